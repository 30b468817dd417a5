"""orch.cluster: from the nodes as they are to the cluster that the pillar describes."""

from typing import Dict, List, Optional, Set

from . import configuring, draining, joining, leaving, rounds
from .fleet import (
    ANY_STATE,
    CONTROL_PLANE,
    WORKER,
    Ask,
    Fleet,
    Node,
    ask_nodes,
    minions_of,
    survey,
    trial,
)
from .pillar import Pillar, PillarError
from .steps import Plan, listed


def plan(plan: Plan, pillar: Pillar, ask: Ask) -> None:
    fleet = survey(pillar, ask, lambda minion: configuring.trial_for(pillar, minion))
    fleet.check_is_one_cluster(plan)
    fleet.check_endpoint(plan)
    check_names(plan, fleet)
    promoted = check_roles(plan, fleet)
    if pillar.removed or promoted or any(any(marks) for marks in pillar.marks.values()):
        fleet.check_has_objects(plan, "removing a node, or giving it labels and taints,")
    if pillar.removed or promoted:
        fleet.check_has_members(plan, "removing or promoting a node")
    if fleet.members and not fleet.leader:
        fleet.refuse_for_lack_of_leader(plan)
    leader = fleet.leader if fleet.members else choose_founder(plan, fleet)
    if leader is None:
        return

    plan.install(minions_of(fleet.answering))
    if pillar.hook("prepare"):
        plan.apply("prepare", minions_of(fleet.answering), pillar.hook("prepare"), testable=True)
    joiners = [n for n in fleet.control_planes if n in promoted or not (n.is_member or n.silence)]
    if leader.is_member:
        check_other_goals(plan, fleet, leader, ask, joiners)
    joining.give_files(plan, fleet, joiners, joining.encryption_file(fleet, leader))
    start(plan, fleet, leader, ask)

    # etcd takes no new member while one is down. A node that works leaves after the new ones came.
    leavers = leaving.ask_leavers(fleet, leader, ask)
    dead = [name for name in leaving.dead_members(fleet) if name in pillar.removed]
    for name in dead:
        plan.remove(name, leader.minion)
    dead += remove_earlier_lives(plan, fleet, leader)
    new = add_nodes(plan, fleet, leader)
    for node in leaving.check_promotions(plan, fleet, ask, promoted, dead):
        leaving.promote(plan, fleet, leader, node)
        new.add(node)
    reconfigured = configuring.roll(plan, fleet, leader, new, set(promoted) - new)
    staying = [node for node in fleet.members if node not in new and node.name in fleet.objects]
    joining.mark(plan, fleet, leader, {node: fleet.objects[node.name] for node in staying})
    for leaver in leavers:
        leaving.take_out(plan, fleet, leader, leaver, may_be_cured=bool(dead))
    plan.ready([n.minion for n in fleet.members if not n.is_ready and n not in new], pillar.wait)

    if any(node in new or node in reconfigured for node in fleet.control_planes):
        check_control_planes_answer(plan, fleet, "a control plane has to change")
    cure = "the nodes that join give it room" if new - set(promoted) else ""
    draining.check(plan, fleet, leader, ask, cure)
    fleet.report_silent(plan)
    fleet.note_unlisted(plan)
    note_what_stays(plan, fleet, leader)


def check_names(plan: Plan, fleet: Fleet) -> None:
    owners: Dict[str, Node] = {}
    for node in fleet.nodes:
        if node.name in fleet.pillar.removed:
            plan.refuse(f"{node.minion} is listed, and its node {node.name} is in removed too")
        if owners.setdefault(node.name, node) is not node:
            plan.refuse(
                f"{owners[node.name].minion} and {node.minion} both have the node name "
                f"{node.name}. Give one a node_name under nodes"
            )


def check_roles(plan: Plan, fleet: Fleet) -> List[Node]:
    """Return the workers that are to become control planes."""
    promoted = []
    for node in fleet.control_planes:
        if not node.is_member or node.role != WORKER:
            continue
        if is_promoted(fleet, node):
            promoted.append(node)
        else:
            plan.refuse(
                f"{node.minion} is a worker, and is listed in control_planes. Name it in promote "
                f"to have it drained, reset and joined again; or run `kubectl drain {node.name}`, "
                "then `kubeadm-shim ensure reset --force` on it, and then this again"
            )
    for node in fleet.workers:
        if node.is_member and node.role == CONTROL_PLANE:
            plan.refuse(
                f"{node.minion} is a control plane, and is listed in workers. Move {node.name} to "
                "removed and run this; then list it in workers, and run this again"
            )
    return promoted


def is_promoted(fleet: Fleet, node: Node) -> bool:
    return bool({node.minion, node.name} & set(fleet.pillar.promote))


def check_control_planes_answer(plan: Plan, fleet: Fleet, why: str) -> bool:
    silent = [node for node in fleet.control_planes if node.silence]
    for node in silent:
        plan.refuse(
            f"{why}, and the control plane {node.minion} gave no status ({node.silence}). Bring "
            "its minion back; if the machine is gone, move it from control_planes to removed"
        )
    return not silent


def check_other_goals(
    plan: Plan, fleet: Fleet, leader: Node, ask: Ask, joiners: List[Node]
) -> None:
    """Name the orchestrations that the pillar calls for, and that this one never starts."""
    pillar = fleet.pillar

    def why_is_due(goal: rounds.Goal) -> str:
        [tried] = ask_nodes(pillar, ask, {leader.minion: goal.trial()})
        return "" if tried.has_passed() and not tried.trial["changed"] else tried.trial_text()

    if pillar.encryption and leader.encryption_file() in pillar.files:
        raise PillarError(f"{leader.encryption_file()} is that of encryption, and in files too")
    why = why_is_due(rounds.encryption_of(pillar)) if pillar.encryption else ""
    if why and joiners and leader.encryption_file():
        plan.refuse(
            f"{listed(minions_of(joiners))} would join with keys that the cluster does not have. "
            f"Run orch.encryption first ({why})"
        )
    elif why:
        plan.call_for("encryption", f"The pillar's encryption calls for orch.encryption ({why})")
    why = why_is_due(rounds.ca_of(pillar)) if pillar.ca_min_valid else ""
    if why:
        plan.call_for("ca", f"The pillar's ca_min_valid calls for orch.ca ({why})")


def choose_founder(plan: Plan, fleet: Fleet) -> Optional[Node]:
    """No node that answers is in a cluster. Return the one to run init, or to finish its init."""
    if not check_control_planes_answer(plan, fleet, "no cluster was found"):
        return None
    begun = [node for node in fleet.answering if node.state == "partial"]
    if len(begun) > 1 or (begun and begun[0] not in fleet.control_planes):
        plan.refuse(
            f"no control plane works, and half of a node is on {listed(minions_of(begun))}, which "
            "may be of a cluster. Restore that cluster, or give it up with `kubeadm-shim ensure "
            "reset --force` there, which erases the node's keys and its etcd data"
        )
        return None
    if not fleet.pillar.endpoint and not fleet.pillar.config:
        raise PillarError("it has neither endpoint nor config")
    return (begun or fleet.control_planes)[0]


def start(plan: Plan, fleet: Fleet, leader: Node, ask: Ask) -> None:
    """Found the cluster if there is none, and give it its pod network."""
    pillar, is_new = fleet.pillar, not leader.is_member
    if is_new:
        arguments = pillar.init_arguments(leader.minion)
        would = try_init(plan, fleet, leader, ask) if plan.test else ""
        plan.state("initialized", {leader.minion: arguments}, would=would)
    if pillar.hook("network"):
        plan.apply("pod network", [leader.minion], pillar.hook("network"), testable=not is_new)
    if is_new:
        plan.ready([leader.minion], pillar.wait)
        joining.mark(plan, fleet, leader, {leader: {}})


def try_init(plan: Plan, fleet: Fleet, founder: Node, ask: Ask) -> str:
    """Return what init says under test."""
    init = trial("init", fleet.pillar.init_arguments(founder.minion), ANY_STATE)
    [tried] = ask_nodes(fleet.pillar, ask, {founder.minion: init})
    if not tried.trial:
        return ""
    if tried.blockers() and fleet.pillar.hook("prepare"):
        return "Would run init, which fails unless prepare fixes this: " + tried.trial_text()
    if tried.blockers():
        plan.undone.append("init would fail on " + tried.trial_text())
    return tried.trial_text()


def add_nodes(plan: Plan, fleet: Fleet, leader: Node) -> Set[Node]:
    """Join the nodes that are missing, and return them."""
    missing = [n for n in fleet.answering if not n.is_member and n is not leader]
    for node in fleet.control_planes:
        if node in missing:
            joining.join(plan, fleet, leader, [node])
    workers = set(fleet.workers)
    joining.join(plan, fleet, leader, [node for node in missing if node in workers])
    return set(missing)


def remove_earlier_lives(plan: Plan, fleet: Fleet, leader: Node) -> List[str]:
    """An empty control plane whose name the cluster still has was reinstalled or reset."""
    empty = [node for node in fleet.control_planes if node.state == "absent"]
    stale = [node for node in empty if node.name in fleet.etcd or node.name in fleet.objects]
    if stale:
        fleet.check_has_members(plan, "replacing a control plane")
    for node in stale:
        if leaving.is_alive(fleet, node.name):
            other = (
                "a healthy member of etcd" if node.name in fleet.etcd else "a Node that is Ready"
            )
            plan.refuse(
                f"{node.minion} is empty, and {other} has its name {node.name}. If it has just "
                "been reset, run this again in a minute; else give it another node_name under nodes"
            )
        plan.remove(node.name, leader.minion)
    return [node.name for node in stale]


def note_what_stays(plan: Plan, fleet: Fleet, leader: Node) -> None:
    wanted, actual = fleet.pillar.version, leader.status["versions"]["cluster"]
    if wanted and leader.is_member and not (actual + ".").startswith(wanted + "."):
        plan.call_for("upgrade", f"The cluster is at {actual}; orch.upgrade takes it to {wanted}")
    if fleet.pillar.encryption and not leader.is_member:
        plan.call_for("encryption", "A new cluster gets the pillar's keys from orch.encryption")
    for node in fleet.members:
        address = fleet.pillar.node_ip(node.minion).split(",")[0]
        addresses = fleet.objects.get(node.name, {}).get("addresses")
        if address and addresses and address not in addresses:
            plan.notes.append(
                f"{node.minion} does not have its node_ip {address}, which is set only as a node "
                "joins. Move it to removed, and then list it again"
            )
