"""
Look at the nodes that the master's pillar lists under kubeadm_shim:cluster.
"""

from typing import Any, Callable, Dict

__salt__: Dict[str, Callable[..., Any]]


def fleet() -> Any:
    """
    Return one row a node: role, state, versions, health, drift, nearest expiry and newest snapshot.

    CLI Example: salt-run kubeadm.fleet
    """
    template = "salt://kubeadm_shim/orch/fleet.jinja"
    rows = __salt__["salt.cmd"]("slsutil.renderer", template, with_pillar=True)
    return {"outputter": "table", "data": rows} if isinstance(rows, list) else rows


# Salt 3004 refuses to call a function that has annotations, so they are for the type checker alone.
fleet.__annotations__ = {}
