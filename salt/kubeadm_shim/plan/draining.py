"""Tries the drains of a plan before its first step. Nothing is evicted."""

import re
from typing import Any, Dict, List

from .fleet import Ask, Fleet, Node, ask_nodes
from .steps import Plan


def check(plan: Plan, fleet: Fleet, leader: Node, ask: Ask, budgets_may_change: str = "") -> None:
    """If the run itself may give a disruption budget room, `budgets_may_change` says how."""
    names = plan.drained()
    if not names or fleet.objects_error:
        return
    drains = {"nodes": names, "flags": fleet.pillar.drain}
    [tried] = ask_nodes(fleet.pillar, ask, {leader.minion: None}, drains=drains)
    if "drains" not in tried.answer:
        plan.refuse(f"{leader.minion} could not try the drains: {tried.fault()}. Run this again")
        return

    for name, trial in tried.answer["drains"].items():
        if 'invalid argument "server"' in trial["last"]:
            plan.notes.append("The drains are not tried, since that needs kubectl 1.18")
            return
        for why in lacking_flags(trial) + other_errors(trial):
            plan.refuse(f"{name} cannot be drained: {why}")
        for pod, budgets in trial["held"].items():
            why = f"the pod {pod} is held by {' and '.join(map(budget_text, budgets))}"
            if budgets_may_change:
                plan.notes.append(f"The drain of {name} fails unless {budgets_may_change}: {why}")
            else:
                plan.refuse(
                    f"{name} cannot be drained: {why}. Give it more healthy pods, move the pod in "
                    "states:before_drain, or add --disable-eviction to the pillar's drain"
                )


def lacking_flags(trial: Dict[str, Any]) -> List[str]:
    found = re.findall(r"(?m)^cannot delete (.*) \(use (--\S+) to \w+\): (.*)$", trial["first"])
    return [
        f"kubectl does not delete {kind}: {pods}. If they may go, add {flag} to the pillar's drain"
        for kind, flag, pods in found
    ]


def other_errors(trial: Dict[str, Any]) -> List[str]:
    """A try that only ran out of time, as on a node with many pods, has found nothing."""
    is_slow = re.search("global timeout|context deadline", trial["last"])
    if not trial["last"] or trial["held"] or (is_slow and "will retry" not in trial["last"]):
        return []
    lines = trial["last"].strip().splitlines()
    line = next((line for line in lines if line.lower().startswith("error")), lines[-1])
    return [f"{line.rstrip('.')}. The flags of kubectl are in the pillar's drain"]


def budget_text(budget: Dict[str, Any]) -> str:
    return "the budget {name}, which needs {needs} healthy pods and has {has}".format(**budget)
