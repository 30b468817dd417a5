"""What the runners tell the operator, as data and as text."""

import json
import shlex
import textwrap
from typing import Any, Dict, List

from .running import Run, outcome_of
from .steps import REFUSAL, listed

MOST_NOTES = 8

HEADLINES = {
    "refused": "Refused: orch.{} has changed nothing.",
    "failed": "Failed: orch.{} has not finished.",
    "would change": "Tested: orch.{} would take the steps below, and nothing is in its way.",
    "changed": "Done: orch.{} has finished.",
    "unchanged": "Done: orch.{} has nothing to change.",
}


def of_run(name: str, run: Run, pillar: Dict[str, Any]) -> Dict[str, Any]:
    """The pillar is the one that the operator gave on the command line."""
    plan, results = run.plan, run.results
    steps = [
        {
            "title": title,
            "outcome": outcome_of(results.get(title)),
            "comment": results.get(title, {}).get("comment", ""),
        }
        for title in plan["titles"]
    ]
    failures = [step["comment"] for step in steps if step["outcome"] == "failed"]
    problems = failures + [text.replace(REFUSAL, "", 1) for text in plan["problems"]]
    outcomes = {step["outcome"] for step in steps}
    if problems:
        verdict = "refused" if plan["is_refused"] or plan["test"] else "failed"
    else:
        verdict = next((v for v in ("would change", "changed") if v in outcomes), "unchanged")

    command = "salt-run kubeadm.orchestrate " + name
    command += " pillar=" + shlex.quote(json.dumps(pillar)) if pillar else ""
    if problems:
        command += " test=True" if plan["test"] else ""
    elif verdict != "would change" and plan["follows"]:
        command = f"salt-run kubeadm.orchestrate {plan['follows'][0]} test=True"
    elif verdict != "would change":
        command = "salt-run kubeadm.fleet"
    warnings = [text for result in results.values() for text in result.get("warnings", [])]
    return {
        "orchestration": name,
        "test": plan["test"],
        "verdict": verdict,
        "problems": problems,
        "steps": steps,
        "changed": run.changed,
        "cordoned": run.cordoned,
        "notes": list(dict.fromkeys(plan["notes"] + warnings)),
        "next": command,
    }


def text_of(report: Dict[str, Any]) -> str:
    lines = [HEADLINES[report["verdict"]].format(report["orchestration"])]

    def section(title: str, items: List[str]) -> None:
        if items:
            lines.append(title + ":")
            lines.extend("  - " + textwrap.indent(item, "    ").lstrip() for item in items)

    section("In the way" if report["verdict"] == "refused" else "Problems", report["problems"])
    if report["test"]:
        section("Plan", [planned(step) for step in report["steps"] if is_work(step)])
    minions: Dict[str, List[str]] = {}
    for minion, changes in report["changed"].items():
        minions.setdefault(", ".join(dict.fromkeys(changes)), []).append(minion)
    section("Changed", [f"{listed(own)}: {changes}" for changes, own in minions.items()])
    not_run = [s["title"] for s in report["steps"] if s["outcome"] == "not run" and is_work(s)]
    if not_run and not report["test"]:
        more = f"; and {len(not_run) - 6} more steps" if len(not_run) > 6 else ""
        lines.append(f"Did not run: {'; '.join(not_run[:6])}{more}")
    if report["cordoned"]:
        lines.append(f"Left cordoned: {', '.join(report['cordoned'])}")
    section("Notes", shortened(report["notes"]))
    lines.append(("Fix that, then run: " if report["problems"] else "Next: ") + report["next"])
    return "\n".join(lines)


def is_work(step: Dict[str, str]) -> bool:
    return step["outcome"] != "unchanged" and not step["title"].startswith("ready ")


def planned(step: Dict[str, str]) -> str:
    is_telling = step["outcome"] == "would change" and not step["comment"].startswith("Would run: ")
    return f"{step['title']}\n{step['comment']}" if is_telling else step["title"]


def shortened(notes: List[str]) -> List[str]:
    """Many nodes tend to warn of the same."""
    minions: Dict[str, List[str]] = {}
    for note in notes:
        minion, _, text = note.partition(": ")
        if text and " " not in minion:
            minions.setdefault(text, []).append(minion)
        else:
            minions[note] = []
    lines = [f"{listed(own)}: {text}" if own else text for text, own in minions.items()]
    if len(lines) > MOST_NOTES:
        return [*lines[:MOST_NOTES], f"and {len(lines) - MOST_NOTES} more, in --out json"]
    return lines


def table_of(rows: List[Dict[str, str]]) -> str:
    cells = [[key.upper() for key in rows[0]]] + [[v or "-" for v in row.values()] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
