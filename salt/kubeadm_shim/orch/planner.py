#!py
"""
Runs on the master, in Salt's py renderer: loads the package `plan` from the file root, and gives it
a way to reach the minions. So state.orchestrate needs nothing to be synced.
"""

import contextlib
import importlib.util
import io
import os
import sys
from typing import Any, Callable, Dict, List

from salt.exceptions import SaltException

# The renderer fills these in.
__salt__: Dict[str, Callable[..., Any]]
__opts__: Dict[str, Any]
job: str  # One of JOBS.
name: str  # Of the orchestration.
source_env: str
given: Dict[str, Any]  # What a runner was called with.
say: Callable[[str], None]

# The seconds after which the master looks for a minion that has not answered. One that is at work
# then gets as long again.
PATIENCE = 30

PACKAGE = "kubeadm_shim_plan"


def load_package() -> Any:
    files = __salt__["cp.cache_dir"]("salt://kubeadm_shim/plan", source_env, include_pat="*.py")
    init = next(file for file in files if os.path.basename(file) == "__init__.py")
    for loaded in [module for module in sys.modules if module.split(".")[0] == PACKAGE]:
        del sys.modules[loaded]  # The file root may have changed since.
    spec: Any = importlib.util.spec_from_file_location(PACKAGE, init)
    sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[PACKAGE])
    return sys.modules[PACKAGE]


def publish(target: Any, function: str, **how: Any) -> Dict[str, Any]:
    with contextlib.redirect_stdout(io.StringIO()):  # Salt prints a line if no minion has a key.
        answers = __salt__["saltutil.cmd"](target, function, **how)
    return {minion: answer.get("ret") for minion, answer in answers.items()}


def send(
    minions: List[str], function: str, arguments: Dict[str, Any], timeout: int
) -> Dict[str, Any]:
    try:
        return publish(minions, function, kwarg=arguments, timeout=timeout, tgt_type="list")
    except SaltException as error:
        return dict.fromkeys(minions, f"the master has not taken the job: {error}")


def ask(minions: List[str], questions: Dict[str, Any]) -> Dict[str, Any]:
    arguments = {"path": "salt://kubeadm_shim/node/survey.jinja", "questions": questions}
    return send(minions, "slsutil.renderer", arguments, PATIENCE)


def read_pillar(inline: Dict[str, Any]) -> Any:
    stored = __salt__["slsutil.renderer"]("salt://kubeadm_shim/orch/pillar.jinja")
    return __salt__["slsutil.merge"](stored, inline.get("kubeadm_shim", {}).get("cluster", {}))


def states(package: Any) -> Any:
    plan = package.answer(name, read_pillar({}), ask, bool(__opts__.get("test")))
    return package.running.Run(plan, send, lambda _: None).as_states()


def orchestrate(package: Any) -> Any:
    say("Asking the nodes ...")
    plan = package.answer(name, read_pillar(given["pillar"]), ask, given["test"])
    steps = package.running.Run(plan, send, say)
    steps.take_all()
    report = package.report.of_run(name, steps, given["pillar"])
    return {"data": report, "text": package.report.text_of(report), "ok": not report["problems"]}


def fleet(package: Any) -> Any:
    rows = package.answer("fleet", read_pillar({}), ask, True)
    if isinstance(rows, list):
        return {"data": rows, "text": package.report.table_of(rows), "ok": True}
    return refusal(rows["problems"])


def adopt(package: Any) -> Any:
    how = {"tgt_type": given["tgt_type"], "expect_minions": True, "timeout": PATIENCE}
    adopted = package.adopting.adopt(list(publish(given["target"], "test.ping", **how)), ask)
    if adopted["problems"]:
        return refusal(adopted["problems"])
    for warning in adopted["warnings"]:
        say("Warning: " + warning)
    return {"data": adopted, "text": package.adopting.text_of(adopted), "ok": True}


def refusal(problems: List[str]) -> Any:
    return {"data": {"problems": problems}, "text": "\n".join(problems), "ok": False}


JOBS = {"states": states, "orchestrate": orchestrate, "fleet": fleet, "adopt": adopt}


def run() -> Any:
    errors = __salt__["pillar.get"]("_errors")  # With a part of it, a plan might undo the rest.
    if errors and job in ("orchestrate", "fleet"):  # state.orchestrate sees to that itself.
        return refusal(["The master's pillar does not render, so nothing is changed:", *errors])
    return JOBS[job](load_package())
