#!py
"""
Runs on a minion, in Salt's py renderer: returns the node's status, what the goals that the master
names would do, and on a control plane the cluster's Nodes. It needs nothing to be installed.
"""

import json
import os
import re
import socket
import subprocess
from typing import Any, Callable, Dict, List, Optional

# The renderer fills these in.
__salt__: Dict[str, Callable[..., Any]]
__opts__: Dict[str, Any]
shim: Dict[str, Any]
questions: Dict[str, Any]  # See plan.fleet.survey.


def find_binary() -> Optional[str]:
    """Return the one that the formula would leave on this node, from Salt's cache if need be."""
    if shim["source"] and not is_installed():
        cached: str = __salt__["cp.cache_file"](shim["source"])
        if cached:
            os.chmod(cached, 0o700)
            return cached
    return str(shim["path"]) if os.path.exists(shim["path"]) else None


def is_installed() -> bool:
    wanted = __salt__["cp.hash_file"](shim["source"])
    if not wanted or not os.path.exists(shim["path"]):
        return False
    return bool(__salt__["file.get_hash"](shim["path"], wanted["hash_type"]) == wanted["hsum"])


def output(argv: List[str], stdin: Any = None) -> Any:
    done = subprocess.run(
        argv,
        input=json.dumps(stdin).encode(),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, "PATH": os.environ.get("PATH", "") + ":/usr/local/bin:/usr/bin"},
        cwd="/",
        check=False,
    )
    try:
        return json.loads(done.stdout.decode(errors="replace"))
    except ValueError:
        raise OSError(f"{argv[0]}: {done.stderr.decode(errors='replace').strip()}") from None


def call(binary: str, function: str, arguments: Dict[str, Any]) -> Dict[str, Any]:
    reply = output([binary, "call", function, "--stdin"], arguments)
    return {key: reply[key] for key in ("ok", "changed", "comment", "result", "warnings", "error")}


def read_nodes() -> Dict[str, Any]:
    flags = ["--kubeconfig=/etc/kubernetes/admin.conf", "--request-timeout=20s", "--output=json"]
    listing = output(["kubectl", "get", "nodes", *flags])
    if not listing["items"]:  # kubectl prints an empty list when it fails, too.
        raise OSError("kubectl lists no Node")
    return {node["metadata"]["name"]: summary(node) for node in listing["items"]}


def summary(node: Dict[str, Any]) -> Dict[str, Any]:
    conditions = {c["type"]: c["status"] for c in node["status"].get("conditions", [])}
    annotations = node["metadata"].get("annotations", {})
    return {
        "ready": conditions.get("Ready") == "True",
        "cordoned": node["spec"].get("unschedulable", False),
        "addresses": [entry["address"] for entry in node["status"].get("addresses", [])],
        "labels": node["metadata"].get("labels", {}),
        "taints": node["spec"].get("taints", []),
        "annotations": {k: v for k, v in annotations.items() if k.startswith("kubeadm-shim/")},
    }


def render(file: str, **given: Any) -> Any:
    return __salt__["slsutil.renderer"]("salt://kubeadm_shim/node/" + file, **given)


def try_goal(binary: str, function: str, arguments: Dict[str, Any]) -> Dict[str, Any]:
    if not function.startswith("ensure_"):
        return call(binary, function, arguments)
    own = render("sources.py", arguments=arguments)
    if "error" not in own:
        return call(binary, function, {**own["arguments"], "test": True})
    blocker = {"code": "usage", "message": own["error"], "hint": "see `files` in fleet.md"}
    return {"changed": False, "error": {"blockers": [blocker], "retryable": False}}


def read_node_ip() -> str:
    try:
        with open("/var/lib/kubelet/kubeadm-flags.env", errors="replace") as file:
            return "".join(re.findall(r"--node-ip=([\w.:,]+)", file.read())[-1:])
    except OSError:
        return ""


def describe_node(binary: str) -> Dict[str, Any]:
    reply = call(binary, "status", {})
    if not reply["ok"]:
        return {"error": reply["error"]["message"]}
    status = reply["result"]
    if "control_plane_endpoint" not in status:
        return {"error": "its kubeadm-shim is older than this formula, so upgrade that"}
    answer = {"hostname": socket.gethostname(), "node_ip": read_node_ip(), "status": status}
    trial = questions["trials"][questions["trial_of"][__opts__["id"]]]
    if trial and status["state"] in trial["states"]:
        answer["trial"] = try_goal(binary, trial["function"], trial["arguments"])
    if status["role"] == "control-plane":
        answer["addresses"] = __salt__["network.ip_addrs"]() + __salt__["network.ip_addrs6"]()
    if status["role"] == "control-plane" and status["healthy"]:
        try:
            answer["nodes"] = read_nodes()
        except OSError as error:
            answer["nodes_error"] = str(error)
    if "nodes" in answer and "drains" in questions:
        answer["drains"] = render("drains.py", **questions["drains"])
    return answer


def run() -> Dict[str, Any]:
    binary = find_binary()
    if binary is None:
        return {"error": "it has no kubeadm-shim, and the file root has none for it"}
    try:
        return describe_node(binary)
    except OSError as error:
        return {"error": str(error)}
