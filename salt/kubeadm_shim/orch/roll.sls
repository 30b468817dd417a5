#!py
"""Drains each node in turn, applies states:maintain, outlasts a reboot, and uncordons it."""


def run() -> dict:
    planner = "salt://kubeadm_shim/orch/planner.py"
    return __salt__["slsutil.renderer"](planner, job="states", name="roll", source_env=__env__)
