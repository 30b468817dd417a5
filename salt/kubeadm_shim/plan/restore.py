"""orch.restore: no control plane is reset unless only they stand in the way of the restore."""

from typing import Any, Dict, List
from urllib.parse import urlsplit

from . import joining
from .fleet import ANY_STATE, WORKER, Ask, Fleet, Node, etcd_of, minions_of, survey, trial
from .pillar import Pillar, PillarError, switch_in
from .steps import Plan, listed

RESET = {"force": True, "last_control_plane": True, "rejoin": True}


def plan(plan: Plan, pillar: Pillar, ask: Ask) -> None:
    minion, path = str(pillar.restore.get("node") or ""), pillar.restore.get("from")
    if minion not in pillar.control_planes or not path:
        raise PillarError("restore needs node, one of control_planes, and from, a path on it")
    if pillar.restore.get("force") is not True and not plan.test:
        plan.refuse(
            "a restore takes back all that was written since the snapshot, and resets the other "
            "control planes. Set restore:force to True; test=True shows the plan"
        )
    arguments: Dict[str, Any] = {"snapshot": path, "force": True}
    for switch in "again", "accept_unreadable", "with_version":
        if switch_in(pillar.restore, switch):
            arguments[switch] = True
    trials = {other: trial("reset", RESET, ANY_STATE) for other in pillar.control_planes}
    trials[minion] = trial("restore", arguments, ANY_STATE)
    fleet = survey(pillar, ask, trials.get)
    fleet.check_is_one_cluster(plan)
    node = fleet.control_planes[pillar.control_planes.index(minion)]
    if not is_verified(plan, node):
        return

    is_due = bool(node.blockers() or node.trial["changed"])
    others = [n for n in fleet.control_planes if n is not node and n.role != WORKER]
    stale = [other for other in others if is_due or not has_joined(other, node)]
    # A half-finished join of the restored cluster can be finished.
    resetting = [
        other for other in stale if other.is_member or (is_due and other.state == "partial")
    ]
    check_can_be_reset(plan, node, resetting)
    if node.blockers():
        check_no_other_serves(plan, fleet, node, resetting)
    if not is_due:
        check_can_be_joined(plan, node, stale, resetting)

    plan.install(minions_of(fleet.answering))
    for other in resetting:
        plan.reset(other.minion, RESET)
    if is_due:
        plan.notes += [f"{minion}: {warning}" for warning in node.trial.get("warnings", [])]
        plan.state(
            "restored", {minion: arguments}, would=f"Would restore {path}, which is verified"
        )
    members = [n for n in fleet.members if n in fleet.workers or n.role == WORKER]
    workers = [worker.minion for worker in members if is_due or not worker.is_ready]
    plan.restart_kubelets(workers)
    rejoin(plan, fleet, node, stale, is_due)
    plan.ready(workers, pillar.wait)

    silent = minions_of([other for other in stale if other.silence])
    if silent:
        plan.notes.append(
            f"No answer from {listed(silent)}. If such a machine returns, keep its kubelet from "
            "starting the old data, and run this without `again`: it is then reset and joined"
        )
    plan.undone += [f"{w.minion} was left out: {w.silence}" for w in fleet.workers if w.silence]


def is_verified(plan: Plan, node: Node) -> bool:
    """Whether the node has passed its test, or only the other control planes stand in its way."""
    waits_for_others = node.blockers() == ["quorum"] and "other_servers" in node.trial_result()
    if node.silence:
        plan.refuse(f"{node.minion} gave no status: {node.silence}")
    elif not node.has_passed() and not waits_for_others:
        plan.refuse(node.trial_text())
    else:
        return True
    return False


def check_can_be_reset(plan: Plan, restoring: Node, resetting: List[Node]) -> None:
    """A bare machine takes the snapshot of any cluster, so the others are compared with that."""
    of_snapshot = restoring.trial_result().get("snapshot", {}).get("ca_cert_hash")
    hashes = set(of_snapshot.split(",")) if of_snapshot else restoring.hashes
    for other in resetting:
        if hashes and other.hashes and not hashes & other.hashes:
            plan.refuse(f"{other.minion} is of another cluster than the snapshot. Check its path")
        elif not other.has_passed():
            plan.refuse(other.trial_text())


def check_no_other_serves(plan: Plan, fleet: Fleet, restoring: Node, resetting: List[Node]) -> None:
    """The restore is refused while any other control plane serves, so each has to be reset here."""
    stopping = {restoring.name, *(other.name for other in resetting)}
    is_healthy: Dict[str, bool] = {}
    for node in fleet.control_planes:
        for name, member in etcd_of(node).items():
            is_healthy[name] = is_healthy.get(name, False) or member["healthy"]
    serving = [name for name, healthy in is_healthy.items() if healthy and name not in stopping]

    own = {address for other in resetting for address in other.answer.get("addresses", [])}
    servers = restoring.trial_result()["other_servers"]
    serving += [server for server in servers if urlsplit("//" + server).hostname not in own]
    if serving:
        plan.refuse(
            f"{listed(serving)} may serve the old data, and no listed minion can stop that. "
            "Bring its minion back, or switch the machine off"
        )


def check_can_be_joined(
    plan: Plan, restored: Node, stale: List[Node], resetting: List[Node]
) -> None:
    """With no restore to follow, the others may have the only data that is still served."""
    members = etcd_of(restored)
    leaving = {other.name for other in stale}
    down = [name for name, member in members.items() if not member["healthy"]]
    in_the_way = [name for name in down if name not in leaving]
    if not members:
        why = "it cannot list etcd's members, so nothing shows who has joined it"
    elif resetting and not restored.is_healthy:
        why = f"it is not healthy ({restored.fault()})"
    elif resetting and in_the_way:
        why = f"no control plane can join it while a member is down ({listed(in_the_way)})"
    else:
        return
    plan.refuse(
        f"{restored.minion} has been restored, and {why}. Fix that; or set restore:again to go "
        "back to the snapshot once more, which loses all that was written since"
    )


def has_joined(other: Node, restored: Node) -> bool:
    """A member has a new id after it has joined the restored cluster."""
    theirs, ours = etcd_of(restored).get(other.name), etcd_of(other).get(other.name)
    if theirs is None or other.state in ("absent", "partial"):
        return False
    return other.silence != "" or ours is None or ours["id"] == theirs["id"]


def rejoin(plan: Plan, fleet: Fleet, restored: Node, stale: List[Node], is_due: bool) -> None:
    """The restored data has the Nodes of the others, which would stop their joins."""
    for other in stale:
        is_left = is_due or other.name in restored.answer.get("nodes", {other.name: {}})
        if is_left and (is_due or other.state != "partial"):
            plan.remove(other.name, restored.minion)
    joiners = [other for other in stale if not other.silence]
    # The snapshot may be from before the pillar's key, so a file that is there stays.
    known = next((node for node in fleet.control_planes if node.encryption_file()), restored)
    joining.give_files(plan, fleet, joiners, joining.encryption_file(fleet, known, replace=False))
    for other in joiners:
        joining.join(plan, fleet, restored, [other])
