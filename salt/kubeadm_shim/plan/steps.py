"""What a plan is made of."""

from typing import Any, Dict, Iterator, List, Optional, Sequence, TypeVar

T = TypeVar("T")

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
        self.if_it_fails = ""  # It is shown with each step from now on.
        self._steps: Dict[str, Dict[str, Any]] = {}

    def refuse(self, problem: str) -> None:
        self.refusals.append(problem)

    def apply(
        self,
        title: str,
        minions: Sequence[str],
        sls: str,
        data: Optional[Dict[str, Any]] = None,
        testable: bool = False,
        **more: str,
    ) -> None:
        """
        Add a step that applies an SLS. A test runs only one that is testable, which is one that
        needs no earlier step; of the others it says `would`. For `secret` and `if_changed`, see
        orch/steps.jinja.
        """
        if not minions or (self.test and "if_changed" in more):
            return
        unique, count = title, 1
        while unique in self._steps:
            count += 1
            unique = f"{title} ({count})"
        would = more.get("would") or "Would run: " + title
        self._steps[unique] = {
            "title": unique,
            "name": f"{unique}; {self.if_it_fails}" if self.if_it_fails else unique,
            "minions": list(minions),
            "sls": sls,
            "data": data,
            "secret": more.get("secret"),
            "if_changed": more.get("if_changed"),
            "would": would if self.test and not testable else None,
        }

    def state(
        self, state: str, arguments: Dict[str, Dict[str, Any]], verb: str = "", **more: str
    ) -> None:
        """Add a kubeadm state on some minions at once, each with its own arguments."""
        for minions in batches(list(arguments), LARGEST_JOB):
            data = {"state": state, "arguments": {minion: arguments[minion] for minion in minions}}
            title = f"{verb or state} {listed(minions)}"
            self.apply(title, minions, "kubeadm_shim.node", data, False, **more)

    def install(self, minions: Sequence[str]) -> None:
        self.apply("install the shim", minions, "kubeadm_shim", testable=True)

    def ready(self, minions: Sequence[str], wait: str) -> None:
        self.state("ready", {minion: {"wait": wait} for minion in minions})

    def remove(self, name: str, leader: str) -> None:
        data = {"state": "removed", "arguments": {leader: {"node": name}}}
        self.apply("removed " + name, [leader], "kubeadm_shim.node", data)

    def reset(self, minion: str, arguments: Dict[str, Any]) -> None:
        self.state("reset", {minion: arguments})

    def drain(self, names: Sequence[str], leader: str, flags: str) -> None:
        data = {"nodes": list(names), "flags": flags}
        self.apply("drain " + listed(names), [leader], "kubeadm_shim.node.drain", data)

    def restart_kubelets(self, minions: Sequence[str]) -> None:
        title = "restart the kubelet " + listed(minions)
        self.apply(title, minions, "kubeadm_shim.node.restart_kubelet")

    def as_data(self) -> Dict[str, Any]:
        if self.refusals:
            problems = ["Refused, and nothing is changed: " + text for text in self.refusals]
            return {"notes": self.notes, "steps": [], "problems": problems}
        return {"notes": self.notes, "steps": list(self._steps.values()), "problems": self.undone}
