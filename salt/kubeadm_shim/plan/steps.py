"""What a plan is made of."""

from typing import Any, Dict, Iterator, List, Optional, Sequence, TypeVar

T = TypeVar("T")

Step = Dict[str, Any]

ONE_STATE = "kubeadm_shim.node"
REFUSAL = "Refused, and nothing is changed: "

# Each minion of a job gets the arguments of all, so the cost of one job grows with the square.
LARGEST_JOB = 100


def batches(items: Sequence[T], size: int) -> Iterator[List[T]]:
    for start in range(0, len(items), size):
        yield list(items[start : start + size])


def listed(names: Sequence[str], most: int = 10) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


class Plan:
    """Steps that run in order. A refusal, whenever it is made, leaves none of them."""

    def __init__(self, test: bool) -> None:
        self.test = test
        self.notes: List[str] = []
        self.refusals: List[str] = []
        self.undone: List[str] = []  # What makes the run fail after its last step.
        self.cordoned: List[str] = []  # The Nodes that an earlier run has left so.
        self.follows: List[str] = []  # The orchestrations that the pillar calls for besides.
        self.minion_of: Dict[str, str] = {}  # By the name of its Node.
        self._steps: Dict[str, Step] = {}

    def refuse(self, problem: str) -> None:
        self.refusals.append(problem)

    def call_for(self, orchestration: str, why: str) -> None:
        self.follows.append(orchestration)
        self.notes.append(why)

    def apply(
        self,
        title: str,
        minions: Sequence[str],
        sls: str,
        data: Optional[Dict[str, Any]] = None,
        testable: bool = False,
        **more: Any,
    ) -> None:
        """
        Add a step that applies an SLS. A test runs only one that is testable, which is one that
        needs no earlier step; of the others it says `would`. The other fields are these:

        what        The step without its nodes, for the report.
        nodes       The Nodes that it is about, if it runs kubectl on a control plane.
        cordons     Whether it cordons those, or with False ends their cordon.
        secret      The arguments of the join_info that it needs, and in `leader` whom to ask.
        if_changed  It runs only if the step of this title has changed something.
        turns       It runs on these groups of minions in rounds, until it holds on all.
        may_reboot  It ends when its minions are back.
        """
        if not minions or (self.test and "if_changed" in more):
            return
        unique, count = title, 1
        while unique in self._steps:
            count += 1
            unique = f"{title} ({count})"
        would = more.get("would") or "Would run: " + title
        self._steps[unique] = {
            **dict.fromkeys(["cordons", "secret", "if_changed", "turns", "may_reboot"]),
            "what": title,
            "nodes": [],
            **more,
            "title": unique,
            "minions": list(minions),
            "sls": sls,
            "data": data,
            "would": would if self.test and not testable else None,
        }

    def on(self, what: str, minions: Sequence[str], sls: str, data: Any, **more: Any) -> None:
        """Add a step whose title names its minions."""
        self.apply(f"{what} {listed(minions)}", minions, sls, data, what=what, **more)

    def state(
        self, state: str, arguments: Dict[str, Dict[str, Any]], verb: str = "", **more: Any
    ) -> None:
        """Add a kubeadm state on some minions at once, each with its own arguments."""
        for minions in batches(list(arguments), LARGEST_JOB):
            data = {"state": state, "arguments": {minion: arguments[minion] for minion in minions}}
            self.on(verb or state, minions, ONE_STATE, data, **more)

    def kubectl(self, what: str, nodes: Sequence[str], leader: str, data: Any, **more: Any) -> None:
        """Add the step of node/WHAT.sls."""
        title, sls = f"{what} {listed(nodes)}", f"{ONE_STATE}.{what}"
        data = {**data, "nodes": list(nodes)}
        self.apply(title, [leader], sls, data, what=what, nodes=list(nodes), **more)

    def install(self, minions: Sequence[str]) -> None:
        self.apply("install the shim", minions, "kubeadm_shim", {"is_step": True}, testable=True)

    def ready(self, minions: Sequence[str], wait: str) -> None:
        self.state("ready", {minion: {"wait": wait} for minion in minions})

    def remove(self, name: str, leader: str) -> None:
        data = {"state": "removed", "arguments": {leader: {"node": name}}}
        title = "removed " + name
        self.apply(title, [leader], ONE_STATE, data, what="removed", nodes=[name], cordons=False)

    def reset(self, minion: str, arguments: Dict[str, Any]) -> None:
        self.state("reset", {minion: arguments})

    def drain(self, names: Sequence[str], leader: str, flags: str) -> None:
        self.kubectl("drain", names, leader, {"flags": flags}, cordons=True)

    def drained(self) -> List[str]:
        return [name for step in self._steps.values() if step["cordons"] for name in step["nodes"]]

    def restart_kubelets(self, minions: Sequence[str]) -> None:
        self.on("restart the kubelet", minions, ONE_STATE + ".restart_kubelet", None)

    def as_data(self) -> Dict[str, Any]:
        refusals = [REFUSAL + text for text in self.refusals]
        return {
            "test": self.test,
            "is_refused": bool(refusals),
            "steps": [] if refusals else list(self._steps.values()),
            "titles": list(self._steps),  # Also of a plan that is refused.
            "problems": refusals or self.undone,
            "notes": self.notes,
            "cordoned": self.cordoned,
            "follows": self.follows,
            "minion_of": self.minion_of,
        }
