"""
A Node's labels and taints. Two annotations remember which of them came from the pillar, so that
those go when the pillar drops them, and no others. A Node that needs no change gets none, so the
pillar of a cluster that was adopted leaves it as it is.
"""

import re
import shlex
from typing import Any, Dict, List, NamedTuple

OWN_LABELS, OWN_TAINTS = "kubeadm-shim/labels", "kubeadm-shim/taints"

KEY = r"(?:[a-z0-9][a-z0-9.-]*/)?[A-Za-z0-9][\w.-]*"
VALUE = r"(?:[A-Za-z0-9][\w.-]*)?"
EFFECT = "NoSchedule|PreferNoSchedule|NoExecute"


class Marks(NamedTuple):
    labels: Dict[str, str]
    taints: Dict[str, str]  # The value of each KEY:EFFECT.


NONE = Marks({}, {})


def text_of(value: Any) -> str:
    if isinstance(value, float):
        raise ValueError(f"{value} was read as a number, which may have lost digits; quote it")
    return str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)


def read(labels: Any, taints: Any) -> Marks:
    """Take a mapping, and a list of KEY=VALUE:EFFECT or of mappings with those three fields."""
    if not isinstance(labels, dict) or not isinstance(taints, list):
        raise ValueError("labels has to be a mapping, and taints a list")
    marks = Marks({str(key): text_of(value) for key, value in labels.items()}, {})
    for key, value in marks.labels.items():
        if not re.fullmatch(f"{KEY}={VALUE}", f"{key}={value}"):
            raise ValueError(f"{key}={value} is no label that Kubernetes takes")
    for taint in taints:
        if isinstance(taint, dict):
            taint = f"{taint.get('key', '')}={text_of(taint.get('value'))}:{taint.get('effect')}"
        match = re.fullmatch(f"({KEY})(?:=({VALUE}))?:({EFFECT})", str(taint))
        if not match:
            raise ValueError(f"the taint {taint} is not KEY=VALUE:EFFECT, with one of {EFFECT}")
        marks.taints[f"{match.group(1)}:{match.group(3)}"] = match.group(2) or ""
    return marks


def commands(name: str, wanted: Marks, node: Dict[str, Any]) -> List[str]:
    """Return the arguments of the kubectl calls that give a Node its marks. A new one is {}."""
    annotations = node.get("annotations", {})
    labels = node.get("labels", {})
    taints = {f"{t['key']}:{t['effect']}": t.get("value", "") for t in node.get("taints", [])}

    def dropped(annotation: str, present: Dict[str, str], kept: Dict[str, str]) -> List[str]:
        own = annotations.get(annotation, "").split(",")
        return [key + "-" for key in own if key in present and key not in kept]

    label = [f"{key}={value}" for key, value in wanted.labels.items() if labels.get(key) != value]
    taint = [
        key.replace(":", f"={value}:" if value else ":")
        for key, value in wanted.taints.items()
        if taints.get(key) != value
    ]
    annotate = [
        f"{annotation}={','.join(sorted(keys))}" if keys else annotation + "-"
        for annotation, keys in [(OWN_LABELS, wanted.labels), (OWN_TAINTS, wanted.taints)]
        if annotations.get(annotation, "") != ",".join(sorted(keys))
    ]
    calls = [
        ("taint", taint + dropped(OWN_TAINTS, taints, wanted.taints)),
        ("label", label + dropped(OWN_LABELS, labels, wanted.labels)),
    ]
    if label or taint or {OWN_LABELS, OWN_TAINTS} & set(annotations):
        calls.append(("annotate", annotate))
    return [
        " ".join(shlex.quote(word) for word in [verb, "--overwrite", "node", name, *words])
        for verb, words in calls
        if words
    ]
