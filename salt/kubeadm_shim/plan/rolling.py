"""orch.roll, and what orch.upgrade shares with it: the nodes leave their work in turn."""

from typing import Any, Iterable, List

from . import draining
from .fleet import CONTROL_PLANE, Ask, Fleet, Node, minions_of, survey
from .pillar import Pillar, PillarError
from .steps import Plan, batches, listed

# node/drain.sls puts this annotation on a Node that it cordons.
CORDONED = "kubeadm-shim/cordoned"


def is_interrupted(node: Node) -> bool:
    return bool(node.status.get("upgrading"))


class Rolling:
    def __init__(self, plan: Plan, fleet: Fleet, leader: Node, version: str) -> None:
        self.plan, self.fleet, self.pillar, self.leader = plan, fleet, fleet.pillar, leader
        self.version = version
        self.cordoned = [node for node in fleet.members if self.was_cordoned(node)]
        plan.cordoned = [node.name for node in self.cordoned]

    def was_cordoned(self, node: Node) -> bool:
        return CORDONED in self.fleet.objects.get(node.name, {}).get("annotations", {})

    def is_under_way(self, node: Node) -> bool:
        return is_interrupted(node) or self.was_cordoned(node)

    def turns(self, nodes: Iterable[Node]) -> List[List[Node]]:
        """Control planes go first and alone. In each role, one that is under way is the first."""
        nodes = sorted(nodes, key=lambda node: not self.is_under_way(node))
        control_planes = [[node] for node in nodes if node.role == CONTROL_PLANE]
        workers = [node for node in nodes if node.role != CONTROL_PLANE]
        return control_planes + list(batches(workers, self.pillar.batch))

    def run(self, what: str, hook: str, nodes: List[Node], **more: Any) -> None:
        if hook:
            self.plan.on(what, minions_of(nodes), hook, {"version": self.version}, **more)

    def take_out(self, nodes: List[Node]) -> None:
        self.run("before drain", self.pillar.hook("before_drain"), nodes)
        self.plan.drain([node.name for node in nodes], self.leader.minion, self.pillar.drain)

    def bring_back(self, nodes: List[Node], kubelet: str = "") -> None:
        """With `kubelet`, a Node stays cordoned until it reports that version."""
        self.plan.ready(minions_of(nodes), self.pillar.wait)
        self.run("after node", self.pillar.hook("after_node"), nodes)
        names, data = [node.name for node in nodes], {"version": kubelet}
        self.plan.kubectl("uncordon", names, self.leader.minion, data, cordons=False)

    def try_drains(self, ask: Ask) -> None:
        cure = ""
        if self.cordoned:
            cure = f"the return of {listed(self.plan.cordoned)} gives it room"
        elif self.pillar.hook("before_drain"):
            cure = "states:before_drain cures this"
        draining.check(self.plan, self.fleet, self.leader, ask, cure)


def plan(plan: Plan, pillar: Pillar, ask: Ask) -> None:
    if not pillar.hook("maintain"):
        raise PillarError("states:maintain is missing")
    fleet = survey(pillar, ask)
    fleet.check_is_one_cluster(plan)
    fleet.check_endpoint(plan)
    fleet.check_has_objects(plan, "a drain")
    if fleet.leader is None:
        fleet.refuse_for_lack_of_leader(plan)
        return
    fleet.check_has_members(plan, "taking a control plane out of its work")
    rolling = Rolling(plan, fleet, fleet.leader, fleet.leader.status["versions"]["cluster"])
    check_can_be_spared(plan, fleet, rolling)
    fleet.note_unlisted(plan)

    plan.install(minions_of(fleet.answering))
    control_planes = [node for node in fleet.members if node.role == CONTROL_PLANE]
    for nodes in rolling.turns(fleet.members):
        if nodes[0] in control_planes:  # Another may have failed since the run began.
            plan.ready([n.minion for n in control_planes if n not in nodes], pillar.wait)
        rolling.take_out(nodes)
        rolling.run("maintain", pillar.hook("maintain"), nodes, may_reboot=True)
        rolling.bring_back(nodes)
    rolling.try_drains(ask)


def check_can_be_spared(plan: Plan, fleet: Fleet, rolling: Rolling) -> None:
    for node in fleet.nodes:
        operation = node.status.get("operation")
        if not node.is_member:
            plan.refuse(f"{node.minion} cannot be checked: {node.fault()}")
        elif operation:
            plan.refuse(f"{node.minion} has not finished `ensure {operation['goal']}`. Run that")
        elif not node.is_ready and not rolling.was_cordoned(node):
            plan.refuse(f"{node.minion} is not healthy: {node.fault()}")
    down = [name for name, member in fleet.etcd.items() if not member["healthy"]]
    if set(down) - set(plan.cordoned):
        plan.refuse(
            f"etcd can spare no other member while one is down ({listed(down)}). Bring it back, "
            "or name it in removed and run orch.cluster"
        )
    if 0 < len(fleet.etcd) < 3:
        plan.notes.append("With under three control planes, the API is down while one reboots")
