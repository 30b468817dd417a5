"""orch.upgrade: every node is checked before the first is drained."""

from typing import Any, Dict, List

from .fleet import CONTROL_PLANE, Ask, Fleet, Node, minions_of, survey, trial
from .pillar import Pillar, PillarError
from .rolling import Rolling, is_interrupted
from .steps import Plan, listed


def plan(plan: Plan, pillar: Pillar, ask: Ask) -> None:
    if not pillar.version:
        raise PillarError("version is missing")
    for hook in "kubeadm_package", "kubelet_package":
        if not pillar.hook(hook):
            raise PillarError(f"states:{hook} is missing")

    def ahead(minion: str) -> Dict[str, Any]:
        return {**pillar.upgrade_arguments(minion, pillar.version), "ahead": True}

    fleet = survey(pillar, ask, lambda minion: trial("upgrade", ahead(minion)))
    fleet.check_is_one_cluster(plan)
    fleet.check_endpoint(plan)
    fleet.check_has_objects(plan, "an upgrade")
    leader = fleet.leader or next(filter(is_interrupted, fleet.control_planes), None)
    if leader is None:
        fleet.refuse_for_lack_of_leader(plan)
        return
    upgrade = Upgrade(plan, fleet, leader)
    upgrade.decide()
    upgrade.try_drains(ask)


def upgrade_of(node: Node) -> Dict[str, Any]:
    """Return what the node's test says of its upgrade, which is nothing if it could not tell."""
    return dict(node.trial_result().get("upgrade", {}))


def is_due(node: Node) -> bool:
    return bool(upgrade_of(node).get("command") or upgrade_of(node).get("kubelet_pending"))


class Upgrade(Rolling):
    def __init__(self, plan: Plan, fleet: Fleet, leader: Node) -> None:
        version = upgrade_of(leader).get("to", fleet.pillar.version)  # It may have the patch.
        super().__init__(plan, fleet, leader, version)
        self.due = set(filter(is_due, fleet.members))

    def decide(self) -> None:
        for node in self.fleet.nodes:
            self.check(node)
        self.fleet.note_unlisted(self.plan)
        if not self.due and not self.cordoned:
            self.plan.notes.append(f"Every listed node is at {self.version}")
            return

        self.plan.install(minions_of(self.fleet.answering))
        if upgrade_of(self.leader).get("command") == "upgrade apply":
            self.take_snapshot()
        unfinished = self.due | set(self.cordoned)
        for nodes in self.turns(node for node in self.fleet.nodes if node in unfinished):
            due = [node for node in nodes if node in self.due]
            if due:
                self.upgrade(due)
            self.bring_back(nodes, kubelet=self.version)

    def check(self, node: Node) -> None:
        if not node.is_member:
            self.plan.refuse(f"{node.minion} cannot be checked: {node.fault()}")
        elif not node.has_passed():
            self.plan.refuse(node.trial_text())
        elif self.due and not node.is_ready and not self.is_under_way(node):
            self.plan.refuse(f"{node.minion} is not healthy: {node.fault()}")
        if node in self.due:
            self.plan.notes += [f"{node.minion}: {text}" for text in node.trial.get("warnings", [])]

    def take_snapshot(self) -> None:
        if any(map(is_interrupted, self.fleet.control_planes)):  # The run before has taken it.
            return
        leader, own = self.leader.minion, self.pillar.hook("etcd_snapshot")
        if own:
            self.plan.apply("etcd snapshot", [leader], own)
        if self.fleet.etcd:
            fresh = {key: value for key, value in self.pillar.snapshot.items() if key != "max_age"}
            self.plan.state("snapshot_taken", {leader: fresh})
        elif not own:
            self.plan.refuse(
                "the shim can take no snapshot of this cluster's etcd. Name a state that does in "
                "states:etcd_snapshot"
            )

    def upgrade(self, nodes: List[Node]) -> None:
        minions = minions_of(nodes)
        arguments = {m: self.pillar.upgrade_arguments(m, self.version) for m in minions}
        self.run("kubeadm package", self.pillar.hook("kubeadm_package"), nodes)
        if not self.plan.test:  # Only now can the new kubeadm have its say.
            tests = {minion: {**own, "dry_run": True} for minion, own in arguments.items()}
            self.plan.state("upgraded", tests, verb="test the upgrade of")
            if nodes[0].role == CONTROL_PLANE:
                pulls = {minion: {**own, "only_pull": True} for minion, own in arguments.items()}
                self.plan.state("upgraded", pulls, verb="pull images")
        self.take_out(nodes)
        would = f"Would upgrade {listed(minions)} to {self.version}"
        self.plan.state("upgraded", arguments, would=would)
        self.run("kubelet package", self.pillar.hook("kubelet_package"), nodes)
        self.plan.restart_kubelets(minions)
