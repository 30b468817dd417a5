#!py
"""Checks every node, takes a snapshot, and upgrades the control planes and then the workers."""


def run() -> dict:
    planner = "salt://kubeadm_shim/orch/planner.py"
    return __salt__["slsutil.renderer"](planner, job="states", name="upgrade", source_env=__env__)
