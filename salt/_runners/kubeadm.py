"""
Look at the nodes that the master's pillar lists under kubeadm_shim:cluster.
"""

from typing import Any, Callable, Dict

__salt__: Dict[str, Callable[..., Any]]
__context__: Dict[str, Any]


def fleet() -> Any:
    """
    Return one row a node: role, state, versions, health, drift, nearest expiry and newest snapshot.

    CLI Example: salt-run kubeadm.fleet
    """
    template = "salt://kubeadm_shim/orch/fleet.jinja"
    answer = __salt__["salt.cmd"]("slsutil.renderer", template, with_pillar=True)
    if isinstance(answer, list):
        return {"outputter": "table", "data": answer}
    __context__["retcode"] = 1
    return answer["problems"] if isinstance(answer, dict) else answer


# Salt 3004 refuses to call a function that has annotations, so they are for the type checker alone.
fleet.__annotations__ = {}
