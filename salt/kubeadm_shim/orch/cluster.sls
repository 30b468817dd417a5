#!py
"""Makes the cluster what the pillar says: builds, joins, reconfigures and removes."""


def run() -> dict:
    planner = "salt://kubeadm_shim/orch/planner.py"
    return __salt__["slsutil.renderer"](planner, job="states", name="cluster", source_env=__env__)
