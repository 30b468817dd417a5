"""The steps that bring nodes into a cluster, which orch.cluster and orch.restore share."""

from typing import Any, Dict, Sequence

from . import marks
from .fleet import Fleet, Node, minions_of
from .steps import Plan


def give_files(plan: Plan, fleet: Fleet, nodes: Sequence[Node], more: Dict[str, Any]) -> None:
    """Put the pillar's files on control planes that are about to join."""
    files = {**more, **fleet.pillar.files}
    if files:
        data = {"files": files}
        plan.on("files", minions_of(nodes), "kubeadm_shim.node.files", data, testable=True)


def encryption_file(fleet: Fleet, member: Node, **how: Any) -> Dict[str, Any]:
    """Return the pillar's, by the path that it has on a control plane of the cluster."""
    path, origin = member.encryption_file(), fleet.pillar.encryption
    return {path: {**origin, **how}} if path and origin else {}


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
    by_node = {
        node.name: marks.commands(node.name, fleet.pillar.marks.get(node.minion, marks.NONE), now)
        for node, now in objects.items()
    }
    commands = [command for own in by_node.values() for command in own]
    if commands:
        plan.apply(
            "labels and taints",
            [leader.minion],
            "kubeadm_shim.node.kubectl",
            {"commands": commands},
            nodes=[name for name, own in by_node.items() if own],
            would="Would run kubectl " + "; ".join(commands),
        )
