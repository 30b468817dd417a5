"""The part of orch.cluster that rolls the pillar's `config` and `files` over the nodes."""

from typing import Any, Dict, List, Set

from .fleet import Fleet, Node, Trial, minions_of, trial
from .pillar import Pillar
from .steps import Plan, batches

# Not even the operator's own `prepare` can cure these.
HOPELESS = {"drift", "immutable", "untranslatable", "would_remove"}


def trial_for(pillar: Pillar, minion: str) -> Trial:
    return trial("config", pillar.config_arguments(minion)) if pillar.configures(minion) else None


def changes_of(node: Node) -> List[Dict[str, Any]]:
    return list((node.trial_result().get("config") or {}).get("changes", []))


def roll(
    plan: Plan, fleet: Fleet, leader: Node, joined: Set[Node], held_back: Set[Node]
) -> List[Node]:
    """
    Add the steps, and return the nodes that have to change.
    A worker whose promotion is held back is left alone.
    """
    pillar = fleet.pillar
    if not pillar.configures(leader.minion):
        return []
    stored = [c["component"] for c in changes_of(leader) if c["component"].startswith("configmap/")]
    is_unsure = bool(leader.blockers())
    kubelets_change = is_unsure or any("kubelet-config" in name for name in stored)

    def is_due(node: Node, cluster_changes: bool) -> bool:
        if node in joined:  # It has what was stored before this run, and the patches of its join.
            given = pillar.join_arguments(node.minion).get("patches")
            return cluster_changes or pillar.patches(node.minion) != given
        check_trial(plan, pillar, node)
        has_own = bool(node.blockers() or node.trial.get("changed"))
        return node.is_member and (has_own or cluster_changes)

    due = []
    for node in [node for node in fleet.control_planes if node not in held_back]:
        arguments = {node.minion: pillar.config_arguments(node.minion)}
        if is_due(node, cluster_changes=node in joined and (is_unsure or bool(stored))):
            due.append(node)
            plan.state("configured", arguments, would=describe([node]))
            plan.ready([node.minion], pillar.wait)
        elif node.is_member and pillar.hook("prepare"):  # That may bring other patches.
            plan.state("configured", arguments, if_changed="prepare")

    workers = [node for node in fleet.workers if pillar.config and is_due(node, kubelets_change)]
    for nodes in batches(workers, pillar.batch):
        arguments = {node.minion: pillar.config_arguments(node.minion) for node in nodes}
        plan.state("configured", arguments, would=describe(nodes))
        plan.ready(minions_of(nodes), pillar.wait)
    return due + workers


def check_trial(plan: Plan, pillar: Pillar, node: Node) -> None:
    may_be_prepared = pillar.hook("prepare") and not HOPELESS.intersection(node.blockers())
    if node.blockers() and not node.may_pass_later() and not may_be_prepared:
        plan.refuse(node.trial_text())


def describe(nodes: List[Node]) -> str:
    lines = []
    for node in nodes:
        if node.blockers():
            lines.append("Would try, although it is refused now: " + node.trial_text())
        lines += [
            "{minion}: {component} {setting}: {from!r} -> {to!r}".format(minion=node.minion, **c)
            for c in changes_of(node)
        ]
    return "\n".join(lines) or "Would take what the cluster stores by then"
