"""The kubeadm documents of the pillar key `config`."""

import copy
import re
from typing import Any, Dict, List, NamedTuple, Optional

import yaml

INIT, JOIN = "InitConfiguration", "JoinConfiguration"
STORED = ("ClusterConfiguration", "KubeletConfiguration", "KubeProxyConfiguration")

# The version of a document that is added. The shim converts it for any release.
DEFAULT_API = "kubeadm.k8s.io/v1beta3"


class Document(NamedTuple):
    text: str  # As it was written, since loading and dumping would change some values.
    fields: Dict[str, Any]


def read(config: Any) -> List[Document]:
    """Take text, one mapping, or a list of either. Raise ValueError if one is no document."""
    documents = []
    for part in config if isinstance(config, list) else [config]:
        text = part if isinstance(part, str) else yaml.safe_dump(plain(part))
        for piece in re.split(r"(?m)^---[ \t]*(?:#.*)?\r?$", text.lstrip("\ufeff")):
            try:
                fields = yaml.safe_load(piece)
            except yaml.YAMLError as error:  # Its own text quotes the line, which may be a secret.
                raise ValueError(f"is not YAML: {getattr(error, 'problem', '')}") from None
            if fields is None:
                continue
            if not isinstance(fields, dict) or not {"kind", "apiVersion"} <= set(fields):
                raise ValueError("has a part without kind and apiVersion; it takes no path")
            documents.append(Document(piece.strip("\r\n") + "\n", fields))
    return documents


def plain(value: Any) -> Any:
    """Replace Salt's own kinds of mapping, which YAML cannot dump."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list) else value


def text_of(documents: List[Document]) -> Optional[str]:
    return "---\n".join(document.text for document in documents) or None


def of_kinds(documents: List[Document], *kinds: str) -> List[Document]:
    return [document for document in documents if document.fields["kind"] in kinds]


def patches_in(documents: List[Document], kind: str) -> Optional[str]:
    patches = [d.fields.get("patches") or {} for d in of_kinds(documents, kind)]
    return patches[0].get("directory") if patches else None


def skipped_phases(documents: List[Document]) -> Optional[List[str]]:
    """Return those of init. Skipping an addon is a setting of the cluster."""
    return next((d.fields.get("skipPhases") or None for d in of_kinds(documents, INIT)), None)


def with_node_ip(documents: List[Document], kind: str, address: str) -> List[Document]:
    """Give the kubelet its address, in the document of a kind. That is added if need be."""
    versions = [d.fields["apiVersion"] for d in documents]
    version = next((v for v in versions if v.startswith("kubeadm.k8s.io/")), DEFAULT_API)
    own = of_kinds(documents, kind)
    fields: Dict[str, Any] = {"apiVersion": version, "kind": kind}
    if own:
        fields = copy.deepcopy(own[0].fields)

    registration = fields["nodeRegistration"] = fields.get("nodeRegistration") or {}
    flags = registration.get("kubeletExtraArgs")
    if isinstance(flags, list) or (not flags and has_listed_args(fields["apiVersion"])):
        others = [flag for flag in flags or [] if flag.get("name") != "node-ip"]
        registration["kubeletExtraArgs"] = others + [{"name": "node-ip", "value": address}]
    else:
        registration["kubeletExtraArgs"] = {**(flags or {}), "node-ip": address}
    return [Document(yaml.safe_dump(fields), fields)] + [d for d in documents if d not in own]


def has_listed_args(api_version: str) -> bool:
    return not re.search(r"/v1(alpha\d|beta[123])$", api_version)
