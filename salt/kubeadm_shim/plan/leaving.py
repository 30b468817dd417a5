"""
The part of orch.cluster that takes nodes apart: those in `removed`, and workers that are promoted.

A node that works is drained and reset only if all that follows has passed its test.
"""

from typing import Any, Dict, List, NamedTuple

from . import joining
from .fleet import ANY_STATE, Ask, Fleet, Node, ask_nodes, trial
from .steps import Plan, listed

RESET = {"force": True}
RESET_TO_REJOIN = {"force": True, "rejoin": True}


class Leaver(NamedTuple):
    name: str
    node: Node  # The answer of the minion that should be that node, with the test of its reset.
    is_that_node: bool
    is_alive: bool
    reset: Dict[str, Any]


def is_alive(fleet: Fleet, name: str) -> bool:
    """A Node stays Ready for a while after its machine has died, and etcd's word comes at once."""
    if name in fleet.etcd:
        return bool(fleet.etcd[name]["healthy"])
    return bool(fleet.objects[name]["ready"])


def dead_members(fleet: Fleet) -> List[str]:
    return [name for name in fleet.etcd if not is_alive(fleet, name)]


def ask_leavers(fleet: Fleet, leader: Node, ask: Ask) -> List[Leaver]:
    pillar = fleet.pillar
    names = [name for name in pillar.removed if name in fleet.objects or name in fleet.etcd]
    renamed = {pillar.node_name(minion).lower(): minion for minion in pillar.nodes}
    # A dead member is off etcd's list by the time of its reset, and may not reach the cluster.
    resets = [
        {**RESET, "last_control_plane": True} if name in dead_members(fleet) else RESET
        for name in names
    ]
    trials = {
        renamed.get(n, n): trial("reset", reset, ANY_STATE) for n, reset in zip(names, resets)
    }
    leavers = []
    for name, node, reset in zip(names, ask_nodes(pillar, ask, trials), resets):
        own_name = (node.status.get("name") or "").lower()
        is_that_node = own_name == name and bool(node.hashes & leader.hashes)
        leavers.append(Leaver(name, node, is_that_node, is_alive(fleet, name), reset))
    return leavers


def hold_back(plan: Plan, why: str, may_be_cured: bool) -> None:
    """Refuse the run, unless its other steps may take the cause away."""
    if may_be_cured:
        plan.undone.append(f"{why}. It is left as it is; if this run has cured that, run it again")
    else:
        plan.refuse(why)


def take_out(plan: Plan, fleet: Fleet, leader: Node, leaver: Leaver, may_be_cured: bool) -> None:
    """A minion is reset only if it shows that it is that node. A dead member is removed already."""
    name, node = leaver.name, leaver.node
    can_be_reset = leaver.is_that_node and node.has_passed()
    if leaver.is_alive and leaver.is_that_node and not can_be_reset:
        hold_back(plan, f"{name} cannot be reset: {node.trial_text()}", may_be_cured)
        return
    if leaver.is_alive and name in fleet.etcd and not can_be_reset:
        plan.refuse(
            f"{name} has a healthy etcd member, and no minion {node.minion} answers as that node. "
            f"Drain it and run `kubeadm-shim ensure reset --force` there, or if nobody can, "
            f"`kubeadm-shim ensure remove {name} --force` on {leader.minion}"
        )
        return

    if leaver.is_alive and fleet.objects.get(name, {}).get("ready") and node.state != "absent":
        plan.drain([name], leader.minion, fleet.pillar.drain)
    if can_be_reset:
        plan.install([node.minion])
        plan.reset(node.minion, leaver.reset)
    elif leaver.is_that_node:
        plan.undone.append(
            f"{name} keeps its keys, since its reset is refused: {node.trial_text()}"
        )
    elif node.state != "absent":
        plan.notes.append(
            f"No minion {node.minion} answers as the node {name}, so that machine is not reset. If "
            "it still runs, run `kubeadm-shim ensure reset --force` there, or it registers again"
        )
    if name not in dead_members(fleet):
        plan.remove(name, leader.minion)


def check_promotions(
    plan: Plan, fleet: Fleet, ask: Ask, wanted: List[Node], removed_first: List[str]
) -> List[Node]:
    """Return the workers that can be promoted in this run."""
    if not wanted:
        return []
    pillar = fleet.pillar
    in_the_way = [name for name in dead_members(fleet) if name not in removed_first]
    if in_the_way:
        plan.refuse(
            f"no control plane can join while an etcd member is down ({listed(in_the_way)}). "
            "Bring it back, or name it in removed"
        )
    joins = ask_nodes(pillar, ask, {n.minion: trial("join", join_ahead(fleet, n)) for n in wanted})
    resets = ask_nodes(pillar, ask, {n.minion: trial("reset", RESET_TO_REJOIN) for n in wanted})
    # The change of the configuration comes after the promotion.
    configured = [n for n in fleet.members if pillar.configures(n.minion) and n not in wanted]

    able = []
    for node, *own in zip(wanted, joins, resets):
        failed = next((tried for tried in own + configured if not tried.has_passed()), None)
        if failed is None:
            able.append(node)
            continue
        is_hopeless = "no_control_plane_endpoint" in failed.blockers()
        may_be_cured = bool(removed_first or pillar.hook("prepare")) and not is_hopeless
        hold_back(plan, f"{node.minion} cannot be promoted: {failed.trial_text()}", may_be_cured)
    return able


def join_ahead(fleet: Fleet, node: Node) -> Dict[str, Any]:
    return {**fleet.pillar.join_arguments(node.minion), "ahead": True}


def promote(plan: Plan, fleet: Fleet, leader: Node, node: Node) -> None:
    if not plan.test:  # Only now is there join data, with which etcd and its keys can be checked.
        secret = fleet.secret(leader, control_plane=True)
        plan.state(
            "joined", {node.minion: join_ahead(fleet, node)}, "test the join of", secret=secret
        )
    plan.drain([node.name], leader.minion, fleet.pillar.drain)
    plan.reset(node.minion, RESET_TO_REJOIN)
    plan.remove(node.name, leader.minion)
    joining.join(plan, fleet, leader, [node])
