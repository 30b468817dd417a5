#!py
"""Gives the cluster the pillar's endpoint, and has every node use it."""


def run() -> dict:
    planner = "salt://kubeadm_shim/orch/planner.py"
    return __salt__["slsutil.renderer"](planner, job="states", name="endpoint", source_env=__env__)
