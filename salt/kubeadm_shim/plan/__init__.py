"""
The decisions of the orchestrations, as plain functions that need no Salt.

Each takes the pillar and a way to ask the minions, and fills in a Plan. running.py carries that
out, and report.py tells the operator.
"""

from typing import Any, Dict, List

from . import adopting, cluster, fleet, report, restore, rolling, rounds, running, upgrade, upkeep
from .pillar import Pillar, PillarError
from .steps import Plan

__all__ = ["PLANNERS", "adopting", "answer", "report", "running"]

PLANNERS = {
    "cluster": cluster.plan,
    "upgrade": upgrade.plan,
    "roll": rolling.plan,
    "restore": restore.plan,
    "certs": upkeep.plan_certs,
    "snapshot": upkeep.plan_snapshot,
    "etcd": rounds.plan_etcd,
    "encryption": rounds.plan_encryption,
    "endpoint": rounds.plan_endpoint,
    "ca": rounds.plan_ca,
}


def answer(question: str, values: Dict[str, Any], ask: fleet.Ask, test: bool) -> Any:
    """Return the plan of an orchestration, or for "fleet" the rows of that runner."""
    plan = Plan(test)

    def ask_and_note(minions: List[str], questions: Dict[str, Any]) -> Dict[str, Any]:
        answers = ask(minions, questions)
        plan.minion_of.update({fleet.Node(m, own).name: m for m, own in answers.items()})
        return answers

    try:
        if question == "fleet":
            return fleet.survey(Pillar(values), ask).rows()
        if question in PLANNERS:
            PLANNERS[question](plan, Pillar(values), ask_and_note)
        else:
            plan.refuse(f"there is no orchestration {question}; there are {', '.join(PLANNERS)}")
    except PillarError as error:
        plan.refuse(f"the master's pillar kubeadm_shim:cluster: {error}; see pillar.example")
    return plan.as_data()
