#!py
"""Has every API server run the pillar's encryption, and etcd store the objects by it."""


def run() -> dict:
    planner = "salt://kubeadm_shim/orch/planner.py"
    return __salt__["slsutil.renderer"](planner, job="states", name="encryption", source_env=__env__)
