"""orch.restore: the snapshot is verified before any control plane is stopped."""

from typing import List

from . import joining
from .fleet import ANY_STATE, Ask, Fleet, Node, etcd_of, minions_of, survey, trial
from .pillar import Pillar, PillarError
from .steps import Plan, listed


def plan(plan: Plan, pillar: Pillar, ask: Ask) -> None:
    minion, path = str(pillar.restore.get("node") or ""), pillar.restore.get("from")
    if minion not in pillar.control_planes or not path:
        raise PillarError("restore needs node, one of control_planes, and from, a path on it")
    if pillar.restore.get("force") is not True and not plan.test:
        plan.refuse(
            "a restore takes back all that was written since the snapshot, and resets the other "
            "control planes. Set restore:force to True; test=True shows the plan"
        )
    arguments = {"snapshot": path, "force": True}
    restore = trial("restore", arguments, ANY_STATE)
    fleet = survey(pillar, ask, lambda asked: restore if asked == minion else None)
    fleet.check_is_one_cluster(plan)
    node = fleet.control_planes[pillar.control_planes.index(minion)]
    if not is_verified(plan, node):
        return

    is_due = bool(node.failed_trial() or node.trial["changed"])
    others = [other for other in fleet.control_planes if other is not node]
    stale = [other for other in others if is_due or not has_joined(other, node)]
    present = [other for other in stale if not other.silence]
    plan.install(minions_of(fleet.answering))
    for other in present:
        # A half-finished join of the restored cluster can be finished.
        if other.is_member or (is_due and other.state == "partial"):
            plan.state("reset", {other.minion: {"force": True, "last_control_plane": True}})
    if is_due:
        plan.state(
            "restored", {minion: arguments}, would=f"Would restore {path}, which is verified"
        )
    workers = [w.minion for w in fleet.workers if w.is_member and (is_due or not w.is_ready)]
    plan.restart_kubelets(workers)
    rejoin(plan, fleet, node, stale, is_due)
    plan.ready(workers, pillar.wait)

    silent = minions_of([other for other in stale if other.silence])
    if silent:
        plan.notes.append(
            f"No answer from {listed(silent)}. If such a machine returns, keep its kubelet from "
            "starting the old data, and run this again: it is then reset and joined"
        )
    plan.undone += [f"{w.minion} was left out: {w.silence}" for w in fleet.workers if w.silence]


def is_verified(plan: Plan, node: Node) -> bool:
    """The refusal `quorum` is the goal's last, so it shows that all else is in order."""
    if node.silence:
        plan.refuse(f"{node.minion} gave no status: {node.silence}")
    elif node.failed_trial() not in ("", "quorum"):
        plan.refuse(node.trial_text())
    else:
        return True
    return False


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
    for other in stale:
        if not other.silence:
            joining.join(plan, fleet, restored, [other])
