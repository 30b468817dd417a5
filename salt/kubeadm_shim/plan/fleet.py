"""What the listed nodes say of themselves, before anything is decided."""

import json
from typing import Any, Callable, Dict, List, Optional, Sequence

from .pillar import Pillar, with_port
from .steps import Plan, listed

# Sends one job to some minions, and returns what each has answered. node/probe.py is the other end.
Ask = Callable[[List[str], Dict[str, Any]], Dict[str, Any]]

Trial = Optional[Dict[str, Any]]

CONTROL_PLANE, WORKER = "control-plane", "worker"
IN_A_CLUSTER = ("complete", "unknown")
ANY_STATE = ("absent", "partial", *IN_A_CLUSTER)


def trial(goal: str, arguments: Dict[str, Any], states: Sequence[str] = ("complete",)) -> Trial:
    """Have a node test a goal, if it is in one of some states."""
    return {"function": "ensure_" + goal, "arguments": arguments, "states": list(states)}


class Node:
    """One minion's answer. If it gave no status, `silence` says why."""

    def __init__(self, minion: str, answer: Any, given_name: str = "") -> None:
        if not isinstance(answer, dict):
            answer = {"error": str(answer).strip().splitlines()[-1] if answer else "no answer"}
        self.minion = minion
        self.answer: Dict[str, Any] = answer
        self.silence: str = answer.get("error", "")
        self.status: Dict[str, Any] = answer.get("status", {})
        self.trial: Dict[str, Any] = answer.get("trial", {})  # The shim's result object.
        self.role: str = self.status.get("role", "")
        self.state: str = self.status.get("state", "silent")
        self.is_member = self.state in IN_A_CLUSTER
        self.is_healthy: bool = self.status.get("healthy", False)
        self.is_ready = self.is_healthy and bool(self.status["ready"])
        self.hashes = set(filter(None, self.status.get("ca_cert_hash", "").split(",")))
        name = self.status.get("name") if self.is_member else given_name
        self.name: str = (name or answer.get("hostname") or minion).lower()

    def fault(self) -> str:
        """Say why the node is not healthy and Ready."""
        if self.state == "absent":
            return "it is in no cluster"
        return self.silence or self.status["fault"] or "its Node is not Ready"

    def blockers(self) -> List[str]:
        """Return the code of each reason for which the goal is refused."""
        return [blocker["code"] for blocker in (self.trial.get("error") or {}).get("blockers", [])]

    def may_pass_later(self) -> bool:
        """Whether the node says that all which refuses its goal may go away by itself."""
        return bool((self.trial.get("error") or {}).get("retryable"))

    def has_passed(self) -> bool:
        """Whether the node has tested its goal, and is not refused."""
        return bool(self.trial) and not self.blockers()

    def trial_result(self) -> Dict[str, Any]:
        return self.trial.get("result") or {}

    def trial_text(self) -> str:
        if not self.trial:
            return f"{self.minion} has made no test: {self.silence or 'it is ' + self.state}"
        blockers = (self.trial.get("error") or {}).get("blockers", [])
        texts = ["{message} ({code}); {hint}".format(**blocker) for blocker in blockers]
        return "\n".join(f"{self.minion}: {text}" for text in texts or [self.trial["comment"]])

    def encryption_file(self) -> str:
        files = self.status.get("files", [])
        return next((f["path"] for f in files if f["flag"] == "encryption-provider-config"), "")

    def row(self, objects: Dict[str, Dict[str, Any]]) -> Dict[str, str]:
        operation = self.status.get("operation")
        is_cordoned = objects.get(self.name, {}).get("cordoned")
        words = {True: "yes", False: "no", None: "" if self.state == "absent" else "unknown"}
        versions = self.status.get("versions", {})
        first = min(self.status.get("certificates") or [{}], key=lambda c: c.get("expires", ""))
        drift = self.status.get("drift")
        return {
            "minion": self.minion,
            "node": self.name if self.is_member else "",
            "role": self.role,
            "state": self.state,
            "ready": words[self.status.get("ready")],
            "cordoned": words[is_cordoned],
            "operation": "{goal}: {stage}".format(**operation) if operation else "",
            "alarms": ", ".join(self.status.get("etcd", {}).get("alarms", [])),
            "kubeadm": versions.get("kubeadm", ""),
            "kubelet": versions.get("kubelet", ""),
            "control_plane": versions.get("control_plane", ""),
            "drift": "unknown" if drift is None else listed([d["setting"] for d in drift], 3),
            "expires": f"{first['expires'][:10]} {first['name']}" if first else "",
            "snapshot": self.status.get("snapshot", {}).get("taken", ""),
            "health": "healthy" if self.is_ready else self.fault(),
        }


def minions_of(nodes: Sequence[Node]) -> List[str]:
    return [node.minion for node in nodes]


def ask_nodes(pillar: Pillar, ask: Ask, trials: Dict[str, Trial], **more: Any) -> List[Node]:
    """Ask some minions in one job. A trial that several have is sent once."""
    places: Dict[str, int] = {}
    trial_of = {
        minion: places.setdefault(json.dumps(own, sort_keys=True, default=str), len(places))
        for minion, own in trials.items()
    }
    questions = {"trials": [json.loads(text) for text in places], "trial_of": trial_of, **more}
    answers = ask(list(trials), questions) if trials else {}
    return [Node(minion, answers.get(minion), pillar.node_name(minion)) for minion in trials]


class Fleet:
    """The listed nodes, by the role that the pillar gives them."""

    def __init__(self, pillar: Pillar, nodes: List[Node]) -> None:
        self.pillar = pillar
        self.nodes = nodes
        self.control_planes = nodes[: len(pillar.control_planes)]
        self.workers = nodes[len(pillar.control_planes) :]
        self.answering = [node for node in nodes if not node.silence]
        self.silent = [node for node in nodes if node.silence]
        self.members = [node for node in nodes if node.is_member]

        # The leader makes tokens and runs kubectl. One that has listed the Nodes is the better.
        able = [n for n in self.control_planes if n.is_healthy and n.role == CONTROL_PLANE]
        self.leader = min(able, key=lambda node: "nodes" not in node.answer, default=None)
        of_leader = self.leader.answer if self.leader else {}
        self.objects: Dict[str, Dict[str, Any]] = of_leader.get("nodes", {})  # The Nodes, by name.
        self.objects_error = "" if "nodes" in of_leader else of_leader.get("nodes_error", "no list")
        self.etcd = etcd_of(self.leader) if self.leader else {}

    def rows(self) -> List[Dict[str, str]]:
        return [node.row(self.objects) for node in self.nodes]

    def check_is_one_cluster(
        self, plan: Plan, remedy: str = "Take the strangers out of the pillar, or reset them"
    ) -> None:
        clusters: List[List[Node]] = []
        for node in self.members:
            own = next((nodes for nodes in clusters if nodes[0].hashes & node.hashes), None)
            if own is not None:
                own.append(node)
            elif node.hashes:
                clusters.append([node])
        if len(clusters) > 1:
            groups = "; ".join(
                f"{listed(minions_of(nodes))} (CA {min(nodes[0].hashes)[:19]})"
                for nodes in clusters
            )
            plan.refuse(f"the listed nodes are of {len(clusters)} clusters: {groups}. {remedy}")

    def check_endpoint(self, plan: Plan) -> None:
        """A cluster without one goes by the address of its control plane."""
        if not self.leader or not self.pillar.endpoint:
            return
        stored = self.leader.status["control_plane_endpoint"]
        used = self.leader.status["endpoint"]  # It also has the port, which the other may lack.
        actual = [stored, used] if not stored or used.startswith(stored + ":") else [stored]
        if with_port(self.pillar.endpoint).lower() not in [with_port(a).lower() for a in actual]:
            plan.refuse(
                f"the pillar's endpoint is {self.pillar.endpoint}, and the cluster has "
                f"{stored or 'none'}. Correct the pillar, or have orch.endpoint give it that one"
            )

    def refuse_for_lack_of_leader(self, plan: Plan) -> None:
        faults = "; ".join(
            f"{node.minion}: {'it is a worker' if node.role == WORKER else node.fault()}"
            for node in self.control_planes
        )
        plan.refuse(
            f"no listed control plane is healthy ({faults}). Fix one; kubeadm_shim.orch.certs "
            "renews expired certificates, and kubeadm_shim.orch.restore goes back to a snapshot, "
            "which loses all that was written since"
        )

    def check_has_objects(self, plan: Plan, purpose: str) -> None:
        if self.leader and self.objects_error:
            plan.refuse(
                f"{purpose} needs kubectl on a control plane, and on {self.leader.minion} it fails "
                f"({self.objects_error}). Install it, and check that the endpoint answers"
            )

    def check_has_members(self, plan: Plan, purpose: str) -> None:
        """Without the list, a member that is alive or in the way would pass for none."""
        if self.leader and not self.etcd and not has_external_etcd(self.leader):
            plan.refuse(
                f"{purpose} needs etcd's members, and {self.leader.minion} cannot list them. "
                "`kubeadm-shim status` there says why"
            )

    def report_silent(self, plan: Plan) -> None:
        for node in self.silent:
            plan.undone.append(f"{node.minion} was left out: {node.silence}")

    def unlisted(self) -> List[str]:
        known = {node.name for node in self.nodes} | set(self.pillar.removed)
        known.update(node.name.split(".")[0] for node in self.silent)
        return sorted(set(self.objects) - known)

    def note_unlisted(self, plan: Plan) -> None:
        if self.unlisted():
            plan.notes.append("Not in the pillar, and left alone: " + ", ".join(self.unlisted()))

    def secret(self, leader: Node, control_plane: bool) -> Dict[str, Any]:
        """Say how a step gets its join data. Only when it runs is there a cluster to ask."""
        ttl = self.pillar.token_ttl
        return {"leader": leader.minion, "control_plane": control_plane, "ttl": ttl}


def etcd_of(node: Node) -> Dict[str, Dict[str, Any]]:
    """Return etcd's members by name, or by id until they have one, as a control plane sees them."""
    members = node.status.get("etcd", {}).get("members", [])
    return {(member["name"] or member["id"]).lower(): member for member in members}


def has_external_etcd(node: Node) -> bool:
    components = node.status.get("components", [])
    return any(c["name"] == "etcd" and c["health"] == "skipped" for c in components)


def survey(pillar: Pillar, ask: Ask, trial_for: Callable[[str], Trial] = lambda _: None) -> Fleet:
    trials = {minion: trial_for(minion) for minion in pillar.control_planes + pillar.workers}
    return Fleet(pillar, ask_nodes(pillar, ask, trials))
