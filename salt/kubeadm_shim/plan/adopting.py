"""kubeadm.adopt: the pillar for the cluster that some minions are in."""

import collections
import re
from typing import Any, Dict, List

import yaml

from .fleet import CONTROL_PLANE, Ask, Fleet, Node, minions_of, survey
from .pillar import Pillar
from .steps import Plan, listed

EXPORT = {"function": "export", "arguments": {}, "states": ["complete"]}

# The labels and the taints that kubeadm, the kubelet and Kubernetes' controllers look after.
OF_KUBERNETES = re.compile(
    r"((beta|node|node\.cloudprovider)\.)?kubernetes\.io/"
    r"|node-role\.kubernetes\.io/(control-plane|master)$"
)


def pillar_for(control_planes: List[str], workers: List[str]) -> Pillar:
    """The master's own pillar has no say."""
    given = {"control_planes": control_planes, "workers": workers, "batch": 1}
    return Pillar(collections.defaultdict(lambda: None, given))


def adopt(minions: List[str], ask: Ask) -> Dict[str, Any]:
    """Return the pillar and the warnings, or the problems."""
    if not minions:
        return {"problems": ["No minion matches that target. `salt-key -L` lists them"]}
    in_order = sorted(minions, key=lambda minion: re.sub(r"\d+", lambda n: n[0].zfill(9), minion))
    everyone = survey(pillar_for(in_order, []), ask, lambda _: EXPORT)
    control_planes = [node for node in everyone.members if node.role == CONTROL_PLANE]
    workers = [node for node in everyone.members if node.role != CONTROL_PLANE]
    if not everyone.leader:
        faults = [f"{n.minion}: {n.fault()}" for n in everyone.nodes if n not in workers]
        return {"problems": ["The target has no healthy control plane", *faults]}

    pillar = pillar_for(minions_of(control_planes), minions_of(workers))
    fleet, leader, checks = Fleet(pillar, control_planes + workers), everyone.leader, Plan(True)
    fleet.check_has_objects(checks, "reading the Nodes")
    if not leader.has_passed():
        checks.refuse(leader.trial_text())
    fleet.check_is_one_cluster(checks, "Give a target that has only one")
    if checks.refusals:
        return {"problems": checks.refusals}

    exported = leader.trial_result()["output"]
    cluster = {
        "control_planes": pillar.control_planes,
        "workers": pillar.workers,
        "endpoint": leader.status["control_plane_endpoint"],
        "version": leader.status["versions"]["cluster"],
        "nodes": {n.minion: entry_of(fleet, n) for n in fleet.members if entry_of(fleet, n)},
        # The pillar has keys for those two, and the warnings say what the comments do.
        "config": re.sub(r"(?m)^(#|kubernetesVersion:|controlPlaneEndpoint:).*\n", "", exported),
    }
    return {
        "pillar": {"kubeadm_shim": {"cluster": {k: v for k, v in cluster.items() if v}}},
        "warnings": warnings_of(fleet, [n for n in everyone.nodes if not n.is_member]),
        "problems": [],
    }


def entry_of(fleet: Fleet, node: Node) -> Dict[str, Any]:
    own = fleet.objects.get(node.name, {})
    address = node.answer.get("node_ip", "")
    entry = {
        "node_name": node.name if {node.minion, node.answer["hostname"]} != {node.name} else "",
        "node_ip": address if address.split(",")[0] in own.get("addresses", []) else "",
        "labels": {k: v for k, v in own.get("labels", {}).items() if not OF_KUBERNETES.match(k)},
        "taints": [
            f"{taint['key']}={taint.get('value', '')}".rstrip("=") + ":" + taint["effect"]
            for taint in own.get("taints", [])
            if not OF_KUBERNETES.match(taint["key"])
        ],
    }
    return {key: value for key, value in entry.items() if value}


def warnings_of(fleet: Fleet, left_out: List[Node]) -> List[str]:
    warnings = [f"{node.minion} is left out: {node.fault()}" for node in left_out]
    if fleet.unlisted():
        warnings.append(f"No minion of the target is the Node {listed(fleet.unlisted())}")
    for node in fleet.members:
        drift = node.status["drift"]
        if drift is None or not node.is_ready:
            why = "`kubeadm-shim status` there says why" if node.is_ready else node.fault()
            warnings.append(f"{node.minion} could not be checked in full: {why}")
        if drift:
            warnings.append(
                f"{node.minion} has edits that the pillar lacks, so orch.cluster refuses until "
                f"you put them into config or a patch, or undo them: {settings_of(drift)}"
            )
        if node.status["behind"]:
            behind = settings_of(node.status["behind"])
            warnings.append(f"orch.cluster would bring {node.minion} forward in {behind}")

    keys = {node.encryption_file() for node in fleet.control_planes} - {""}
    paths = {
        file["path"]
        for node in fleet.control_planes
        for file in node.status["files"]
        if file["component"] != "kubelet"
    }
    for place, named in ("files", paths - keys), ("encryption", keys):
        warnings += [
            f"A control plane that joins needs {path}. Supply it under `{place}`"
            for path in sorted(named)
        ]
    return warnings


def settings_of(edits: List[Dict[str, Any]]) -> str:
    return listed([f"{edit['component']} {edit['setting']}" for edit in edits])


class Dumper(yaml.SafeDumper):  # type: ignore[misc]
    def represent_scalar(self, tag: str, value: str, style: Any = None) -> Any:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def text_of(adopted: Dict[str, Any]) -> str:
    """Return a pillar file. Its first line keeps Jinja from what would look like a template."""
    comments = "".join(f"# {' '.join(text.split())}\n" for text in adopted["warnings"])
    fields = adopted["pillar"]
    text: str = comments + yaml.dump(
        fields, Dumper=Dumper, sort_keys=False, default_flow_style=None
    )
    return ("#!yaml\n" if re.search("{[{%#]", text) else "") + text.rstrip("\n")
