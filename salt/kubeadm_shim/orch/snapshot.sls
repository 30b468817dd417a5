#!py
"""Takes a snapshot on a control plane that is healthy."""


def run() -> dict:
    planner = "salt://kubeadm_shim/orch/planner.py"
    return __salt__["slsutil.renderer"](planner, job="states", name="snapshot", source_env=__env__)
