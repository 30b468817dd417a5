#!py
"""Verifies a snapshot, stops the other control planes, restores one, and joins the rest."""


def run() -> dict:
    planner = "salt://kubeadm_shim/orch/planner.py"
    return __salt__["slsutil.renderer"](planner, job="states", name="restore", source_env=__env__)
