"""
Take over a cluster, change it and look at it. The master's pillar describes it under
kubeadm_shim:cluster, and the formula kubeadm_shim in the file root does the work.
"""

import sys
from typing import Any, Callable, Dict, TextIO

from salt.exceptions import SaltException

__salt__: Dict[str, Callable[..., Any]]
__opts__: Dict[str, Any]
__context__: Dict[str, Any]

_PLANNER = "salt://kubeadm_shim/orch/planner.py"


def _wants_text() -> bool:
    """Whether salt-run has called, with no --out."""
    return str(__opts__.get("fun")).startswith("kubeadm.") and not __opts__.get("output")


def _run(job: str, progress: TextIO, name: str = "", **given: Any) -> Dict[str, Any]:
    def say(line: str) -> None:
        print(line, file=progress, flush=True)

    context = {"job": job, "name": name, "given": given, "say": say, "source_env": "base"}
    try:
        if not __salt__["salt.cmd"]("cp.hash_file", _PLANNER):
            return _refusal(f"The file root lacks {_PLANNER}. Copy the formula kubeadm_shim there")
        return dict(__salt__["salt.cmd"]("slsutil.renderer", _PLANNER, with_pillar=True, **context))
    except SaltException as error:  # salt-run would print this function's help, and exit with 0.
        return _refusal(str(error))


def _refusal(problem: str) -> Dict[str, Any]:
    return {"data": {"problems": [problem]}, "text": problem, "ok": False}


def _shown(answer: Dict[str, Any]) -> Any:
    """salt-run takes its exit code from a mapping, and that outputter prints a text as it is."""
    __context__["retcode"] = code = 0 if answer["ok"] else 1
    if not _wants_text():
        return {**answer["data"], "retcode": code}
    if answer["ok"]:
        return answer["text"]
    return {"outputter": "highstate", "data": answer["text"], "retcode": code}


def orchestrate(name: str, test: bool = False, pillar: Any = None) -> Any:
    """
    Run an orchestration, print a line as each step begins and ends, and close with a report.

    name
        cluster, upgrade, roll, snapshot, restore, certs, etcd, encryption, endpoint or ca.
    test
        Print the plan and all that is in its way, and change nothing.
    pillar
        A mapping to lay over the master's pillar.

    CLI Example: salt-run kubeadm.orchestrate cluster test=True
    """
    if not isinstance(test, bool) or not isinstance(pillar or {}, dict):
        return _shown(_refusal("test takes True or False, and pillar a mapping"))
    progress = sys.stdout if _wants_text() else sys.stderr
    name = str(name).rpartition("orch.")[2]
    return _shown(_run("orchestrate", progress, name, test=test, pillar=pillar or {}))


def adopt(target: Any, tgt_type: str = "glob") -> Any:
    """
    Print the whole pillar for the cluster that some minions are in. Nothing is changed.

    CLI Example: salt-run kubeadm.adopt 'k8s-*' >/srv/pillar/cluster.sls
    """
    answer = _run("adopt", sys.stderr, target=target, tgt_type=tgt_type)
    if not answer["ok"] and _wants_text():  # What is printed may go into a pillar file.
        print(answer["text"], file=sys.stderr)
        answer["text"] = "# kubeadm.adopt has failed."
    return _shown(answer)


def fleet() -> Any:
    """
    Return one row a node: readiness, cordon, open operation, etcd's alarms, versions, drift,
    nearest expiry, newest snapshot and health.

    CLI Example: salt-run kubeadm.fleet
    """
    answer = _run("fleet", sys.stderr)
    if answer["ok"] and not _wants_text():
        return {"outputter": "table", "data": answer["data"]}
    return _shown(answer)


# Salt 3004 refuses to call a function that has annotations, so they are for the type checker alone.
for _function in orchestrate, adopt, fleet:
    _function.__annotations__ = {}
