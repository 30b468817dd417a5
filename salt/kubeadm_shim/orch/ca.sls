#!py
"""Extends the CAs that end within ca_min_valid, on every node."""


def run() -> dict:
    planner = "salt://kubeadm_shim/orch/planner.py"
    return __salt__["slsutil.renderer"](planner, job="states", name="ca", source_env=__env__)
