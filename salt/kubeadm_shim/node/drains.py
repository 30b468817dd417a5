#!py
"""
Runs on a control plane, in Salt's py renderer: tries the drain of some Nodes, and evicts nothing.
For each it returns what kubectl has said of a failure, and the budgets that hold its pods.
"""

import functools
import json
import os
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Dict, List

# The renderer fills these in.
nodes: List[str]
flags: str


def kubectl(*words: str) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(
        ["kubectl", "--kubeconfig=/etc/kubernetes/admin.conf", *words],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        env={**os.environ, "PATH": os.environ.get("PATH", "") + ":/usr/local/bin:/usr/bin"},
        cwd="/",
        check=False,
    )


def failure_of(node: str, *more: str) -> str:
    """Of a flag that is given twice, the last counts."""
    tried = kubectl("drain", node, *shlex.split(flags), *more, "--dry-run=server", "--timeout=12s")
    return tried.stderr if tried.returncode else ""


def selects(selector: Any, labels: Dict[str, str]) -> bool:
    if selector is None:
        return False
    for term in selector.get("matchExpressions", []):
        has = (
            labels.get(term["key"]) in term["values"] if "values" in term else term["key"] in labels
        )
        if has != (term["operator"] in ("In", "Exists")):
            return False
    return all(labels.get(key) == value for key, value in selector.get("matchLabels", {}).items())


@functools.lru_cache(maxsize=None)
def get(namespace: str, *words: str) -> Any:
    return json.loads(kubectl("get", *words, "-n", namespace, "-o", "json").stdout or "{}")


def budgets_of(namespace: str, pod: str) -> List[Dict[str, Any]]:
    labels = get(namespace, "pod", pod).get("metadata", {}).get("labels", {})
    return [
        {
            "name": budget["metadata"]["name"],
            "needs": budget["status"]["desiredHealthy"],
            "has": budget["status"]["currentHealthy"],
        }
        for budget in get(namespace, "poddisruptionbudgets").get("items", [])
        if selects(budget["spec"].get("selector"), labels)
    ]


def try_drain(node: str) -> Dict[str, Any]:
    """kubectl gets to the budgets only once it has every flag that it asks for."""
    first = failure_of(node)
    lacking = re.findall(r"\(use (--[\w-]+) to", first)
    last = failure_of(node, *lacking) if lacking else first
    pods = sorted(set(re.findall(r'evicting pods/"(\S+)" -n "(\S+)" \(will retry', last)))
    held = {f"{namespace}/{pod}": budgets_of(namespace, pod) for pod, namespace in pods}
    return {"first": first, "last": last, "held": {pod: own for pod, own in held.items() if own}}


def run() -> Dict[str, Any]:
    with ThreadPoolExecutor(16) as pool:
        return dict(zip(nodes, pool.map(try_drain, nodes)))
