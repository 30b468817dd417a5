"""The steps that bring nodes into a cluster, which orch.cluster and orch.restore share."""

from typing import Any, Dict, Sequence

from . import marks
from .fleet import Fleet, Node, minions_of
from .steps import Plan


def join(plan: Plan, fleet: Fleet, leader: Node, nodes: Sequence[Node]) -> None:
    """Join nodes of one role at once."""
    if not nodes:
        return
    arguments = {node.minion: fleet.pillar.join_arguments(node.minion) for node in nodes}
    secret = fleet.secret(leader, control_plane=nodes[0] in fleet.control_planes)
    plan.state("joined", arguments, secret=secret)
    plan.ready(minions_of(nodes), fleet.pillar.wait)
    mark(plan, fleet, leader, {node: {} for node in nodes})


def mark(plan: Plan, fleet: Fleet, leader: Node, objects: Dict[Node, Dict[str, Any]]) -> None:
    """Give nodes their labels and taints. Each comes with its Node as it is now."""
    commands = [
        command
        for node, now in objects.items()
        for command in marks.commands(
            node.name, fleet.pillar.marks.get(node.minion, marks.NONE), now
        )
    ]
    if commands:
        plan.apply(
            "labels and taints",
            [leader.minion],
            "kubeadm_shim.node.kubectl",
            {"commands": commands},
            would="Would run kubectl " + "; ".join(commands),
        )
