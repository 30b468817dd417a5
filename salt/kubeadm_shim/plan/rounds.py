"""orch.etcd, orch.encryption, orch.endpoint and orch.ca: a goal, on each node until it holds."""

from typing import Any, Dict, List, NamedTuple

from .fleet import CONTROL_PLANE, IN_A_CLUSTER, Ask, Fleet, Node, Trial, minions_of, survey, trial
from .pillar import Pillar, PillarError, without_none
from .steps import LARGEST_JOB, ONE_STATE, Plan, batches, listed

CONTROL_PLANE_LABELS = {"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"}


class Goal(NamedTuple):
    name: str
    state: str
    arguments: Dict[str, Any]

    def trial(self) -> Trial:
        return trial(self.name, self.arguments, IN_A_CLUSTER)


def encryption_of(pillar: Pillar) -> Goal:
    return Goal("encryption", "encrypted", {"source": pillar.encryption})


def ca_of(pillar: Pillar) -> Goal:
    return Goal("ca", "ca_extended", without_none({"min_valid": pillar.ca_min_valid or None}))


def plan_etcd(plan: Plan, pillar: Pillar, ask: Ask) -> None:
    goal = Goal("etcd", "etcd_maintained", {})
    fleet = survey(pillar.without_workers(), ask, lambda _: goal.trial())
    until_it_holds(plan, fleet, goal, fleet.silent)


def plan_encryption(plan: Plan, pillar: Pillar, ask: Ask) -> None:
    if not pillar.encryption:
        raise PillarError("encryption is missing")
    goal = encryption_of(pillar)
    fleet = survey(pillar.without_workers(), ask, lambda _: goal.trial())
    labels = {name: set(fleet.objects[name]["labels"]) for name in strangers(fleet)}
    check_none_is_missed(plan, [name for name, own in labels.items() if own & CONTROL_PLANE_LABELS])
    until_it_holds(plan, fleet, goal, fleet.silent)


def plan_endpoint(plan: Plan, pillar: Pillar, ask: Ask) -> None:
    if not pillar.endpoint:
        raise PillarError("endpoint is missing")
    goal = Goal("endpoint", "endpoint_set", {"endpoint": pillar.endpoint})
    fleet = survey(pillar, ask, lambda _: goal.trial())
    if any(map(is_due, fleet.members)):
        check_none_is_missed(plan, strangers(fleet))
    until_it_holds(plan, fleet, goal, fleet.silent, on_workers=True)


def plan_ca(plan: Plan, pillar: Pillar, ask: Ask) -> None:
    goal = ca_of(pillar)
    fleet = survey(pillar, ask, lambda _: goal.trial())
    if fleet.members and not fleet.leader:
        plan.refuse(
            "no listed control plane is healthy. If the CA has expired, take the steps under "
            '"The CA has expired" in maintenance.md; for other certificates, run orch.certs'
        )
    needed = [node for node in fleet.control_planes if node.silence]
    until_it_holds(plan, fleet, goal, needed, on_workers=True)
    fleet.report_silent(plan)
    fleet.note_unlisted(plan)


def strangers(fleet: Fleet) -> List[str]:
    """Return the Nodes for which no listed minion answers. A silent one has its own refusal."""
    if fleet.silent:
        return fleet.unlisted()
    return sorted(set(fleet.objects) - {node.name for node in fleet.members})


def check_none_is_missed(plan: Plan, names: List[str]) -> None:
    if names:
        plan.refuse(
            f"the others would wait for {listed(names)}, for which no listed minion answers. "
            "List it; if the machine is gone, take its Node out first"
        )


def is_due(node: Node) -> bool:
    return bool(node.blockers() or node.trial.get("changed"))


def until_it_holds(
    plan: Plan, fleet: Fleet, goal: Goal, missing: List[Node], on_workers: bool = False
) -> None:
    """A listed machine that has yet to join has no part in it."""
    fleet.check_is_one_cluster(plan)
    for node in missing:
        plan.refuse(f"{node.minion} gave no status, and the others need it: {node.silence}")
    control_planes = [node for node in fleet.members if node.role == CONTROL_PLANE]
    workers = [node for node in fleet.members if node.role != CONTROL_PLANE and on_workers]
    nodes = control_planes + workers
    if not control_planes and not missing:
        plan.refuse("no listed control plane is in a cluster. Run orch.cluster first")
    for node in nodes:
        if set(node.blockers()) - {"waiting"}:
            plan.refuse(node.trial_text())
    if not any(map(is_due, nodes)):
        plan.notes += [node.trial_text() for node in control_planes]
        return

    minions = minions_of(nodes)
    turns = [[minion] for minion in minions_of(control_planes)]
    turns += batches(minions_of(workers), min(fleet.pillar.batch, LARGEST_JOB))
    data = {"state": goal.state, "arguments": dict.fromkeys(minions, goal.arguments)}
    would = "\n".join(node.trial_text() for node in nodes)
    plan.install(minions)
    plan.on(goal.state, minions, ONE_STATE, data, turns=turns, would=would)
    plan.ready(minions, fleet.pillar.wait)
