#!py
"""Defragments etcd's members where that gains much, and brings a full etcd to take writes."""


def run() -> dict:
    planner = "salt://kubeadm_shim/orch/planner.py"
    return __salt__["slsutil.renderer"](planner, job="states", name="etcd", source_env=__env__)
