"""
The decisions of the orchestrations, as plain functions that need no Salt.

Each takes the pillar and a way to ask the minions, and fills in a Plan. orch/steps.jinja lays
that out.
"""

from typing import Any, Dict

from . import cluster, fleet, restore, upgrade, upkeep
from .pillar import Pillar, PillarError
from .steps import Plan

PLANNERS = {
    "cluster": cluster.plan,
    "upgrade": upgrade.plan,
    "restore": restore.plan,
    "certs": upkeep.plan_certs,
    "snapshot": upkeep.plan_snapshot,
}


def answer(question: str, values: Dict[str, Any], ask: fleet.Ask, test: bool) -> Any:
    """Return the plan of an orchestration, or for "fleet" the rows of that runner."""
    plan = Plan(test)
    try:
        if question == "fleet":
            return [node.row() for node in fleet.survey(Pillar(values), ask).nodes]
        PLANNERS[question](plan, Pillar(values), ask)
    except PillarError as error:
        plan.refuse(f"the master's pillar kubeadm_shim:cluster: {error}; see pillar.example")
    return plan.as_data()
