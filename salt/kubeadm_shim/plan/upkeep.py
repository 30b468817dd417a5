"""orch.snapshot and orch.certs."""

from .fleet import CONTROL_PLANE, IN_A_CLUSTER, Ask, Node, minions_of, survey, trial
from .pillar import Pillar
from .steps import Plan, batches


def plan_snapshot(plan: Plan, pillar: Pillar, ask: Ask) -> None:
    snapshot = trial("snapshot", pillar.snapshot, IN_A_CLUSTER)
    fleet = survey(pillar.without_workers(), ask, lambda _: snapshot)
    fleet.check_is_one_cluster(plan)
    able = [node for node in fleet.members if node.has_passed()]
    # One that has a recent snapshot goes first. One that is not good is better than none.
    node = min(able, key=lambda n: (not gives_a_good_one(n), n.trial["changed"]), default=None)
    if node is None:
        for node in fleet.nodes:
            plan.refuse(node.trial_text() if node.trial else f"{node.minion}: {node.fault()}")
        return
    plan.install([node.minion])
    if plan.test and not node.trial["changed"]:
        plan.notes.append(node.trial_text())
    else:
        plan.state("snapshot_taken", {node.minion: pillar.snapshot}, would=node.trial_text())


def gives_a_good_one(node: Node) -> bool:
    return node.is_healthy and not node.trial_result().get("snapshot", {}).get("flaw")


def plan_certs(plan: Plan, pillar: Pillar, ask: Ask) -> None:
    arguments = {"min_valid": pillar.min_valid}
    fleet = survey(pillar, ask, lambda _: trial("certs", arguments, IN_A_CLUSTER))
    fleet.check_is_one_cluster(plan)
    due = [node for node in fleet.members if node.blockers() or node.trial["changed"]]
    plan.install(minions_of(due))

    # Without a quorum there is none to lose, and no control plane can come back alone.
    control_planes = [node for node in due if node.role == CONTROL_PLANE]
    expired = [node for node in control_planes if has_expired(node)]
    rounds = [expired] + [[node] for node in control_planes if node not in expired]
    for nodes in rounds:
        would = "\n".join(node.trial_text() for node in nodes)
        plan.state("certs_renewed", {node.minion: arguments for node in nodes}, would=would)
        plan.ready(minions_of(nodes), pillar.wait)

    workers = [node for node in due if node.role != CONTROL_PLANE]
    leader = fleet.leader or next((n for n in fleet.control_planes if n in control_planes), None)
    if workers and leader is None:
        fleet.refuse_for_lack_of_leader(plan)
    elif leader:
        # Those that have expired do no work that a batch would spare.
        lost = [node for node in workers if has_expired(node)]
        secret = fleet.secret(leader, control_plane=False)
        plan.state("certs_renewed", {node.minion: arguments for node in lost}, secret=secret)
        plan.ready(minions_of(lost), pillar.wait)
        for nodes in batches([node for node in workers if not has_expired(node)], pillar.batch):
            plan.state("certs_renewed", {node.minion: arguments for node in nodes})
            plan.ready(minions_of(nodes), pillar.wait)
    if not due:
        plan.notes.append("No certificate is due")
    fleet.report_silent(plan)


def has_expired(node: Node) -> bool:
    """Whether the node is down, and has a certificate that has run out."""
    return not node.is_healthy and bool(node.trial_result().get("certs", {}).get("expired"))
