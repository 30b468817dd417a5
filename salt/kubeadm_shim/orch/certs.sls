#!py
"""Renews the certificates that are due, and brings back nodes on which they have expired."""


def run() -> dict:
    planner = "salt://kubeadm_shim/orch/planner.py"
    return __salt__["slsutil.renderer"](planner, job="states", name="certs", source_env=__env__)
