"""The pillar kubeadm_shim:cluster: checked, and turned into the arguments of each node's states."""

import collections
import copy
import math
import posixpath
import re
from typing import Any, Dict, List, Optional

from . import documents, marks

# The arguments of init that describe the cluster, and not its first node.
CLUSTER_WIDE = (
    "apiserver_cert_extra_sans",
    "cert_dir",
    "control_plane_endpoint",
    "feature_gates",
    "image_repository",
    "pod_network_cidr",
    "service_cidr",
    "service_dns_domain",
    "skip_phases",
)


class PillarError(Exception):
    """The pillar cannot be used. The text goes on from the pillar's name."""


def names_in(cluster: Dict[str, Any], key: str) -> List[str]:
    names = cluster[key] or []
    if not isinstance(names, list) or not all(isinstance(name, (str, int)) for name in names):
        raise PillarError(f"{key} is not a list of names")
    return [str(name) for name in names]


def mapping_in(parent: Dict[str, Any], key: str) -> Dict[str, Any]:
    if not isinstance(parent[key] or {}, dict):
        raise PillarError(f"{key} is not a mapping")
    return {str(name): value for name, value in (parent[key] or {}).items()}


def switch_in(parent: Dict[str, Any], key: str) -> bool:
    if parent.get(key) not in (True, False, None):
        raise PillarError(f"{key} is neither True nor False")
    return bool(parent.get(key))


class Pillar:
    def __init__(self, cluster: Dict[str, Any]) -> None:
        """The values have the defaults of map.jinja."""
        self.control_planes = names_in(cluster, "control_planes")
        self.workers = names_in(cluster, "workers")
        self.removed = [name.lower() for name in names_in(cluster, "removed")]
        self.promote = names_in(cluster, "promote")
        self.init = mapping_in(cluster, "init")
        self.join = mapping_in(cluster, "join")
        self.upgrade = mapping_in(cluster, "upgrade")
        self.snapshot = mapping_in(cluster, "snapshot")
        self.restore = mapping_in(cluster, "restore")
        self.states = mapping_in(cluster, "states")
        nodes = mapping_in(cluster, "nodes")
        self.nodes = {minion: mapping_in(nodes, minion) for minion in nodes}
        self.endpoint = str(cluster["endpoint"] or "")
        self.version = read_version(cluster["version"])
        self.batch = read_batch(cluster["batch"], len(self.workers))
        self.wait = cluster["wait"]
        self.drain = cluster["drain"]
        self.merge = switch_in(cluster, "merge")
        self.prune = switch_in(cluster, "prune")
        self.min_valid = cluster["min_valid"]
        self.ca_min_valid = cluster["ca_min_valid"]
        self.token_ttl = cluster["token_ttl"]
        files = mapping_in(cluster, "files")
        self.files = {path: read_file(path, mapping_in(files, path)) for path in files}
        self.encryption = read_encryption(mapping_in(cluster, "encryption"))
        try:
            self.config = documents.read(cluster["config"] or [])
        except ValueError as error:
            raise PillarError(f"config {error}") from None
        self.marks = {minion: read_marks(minion, own) for minion, own in self.nodes.items()}
        self._check()

    def _check(self) -> None:
        if not self.control_planes:
            raise PillarError("control_planes is missing or empty")
        for minion, count in collections.Counter(self.control_planes + self.workers).items():
            if count > 1:
                raise PillarError(f"{minion} is listed more than once")
        for name in self.removed:
            if not re.fullmatch(r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?", name):
                raise PillarError(f"{name!r} in removed is not the name of a node")
        if self.merge and self.prune:
            raise PillarError("merge keeps what config leaves out and prune removes it, so set one")
        has_path = any("config" in own for own in [self.init, self.join, *self.nodes.values()])
        if has_path and (self.config or any("node_ip" in own for own in self.nodes.values())):
            raise PillarError("the path of a config file cannot stand beside config or a node_ip")

    def without_workers(self) -> "Pillar":
        narrowed = copy.copy(self)
        narrowed.workers = []
        return narrowed

    def hook(self, name: str) -> str:
        """Return the operator's own SLS for a moment, or ""."""
        return self.states.get(name) or ""

    def node_ip(self, minion: str) -> str:
        return str(self.nodes.get(minion, {}).get("node_ip") or "")

    def node_name(self, minion: str) -> str:
        return str(self.nodes.get(minion, {}).get("node_name") or "")

    def init_arguments(self, minion: str) -> Dict[str, Any]:
        given = [d for d in self.config if d.fields["kind"] != documents.JOIN]
        arguments = {
            "control_plane_endpoint": self.endpoint or None,
            "kubernetes_version": self.version or None,
            **self.init,
        }
        return self._of_node(minion, arguments, given, documents.INIT)

    def join_arguments(self, minion: str) -> Dict[str, Any]:
        given = documents.of_kinds(self.config, documents.JOIN)
        arguments = {**self.join, "control_plane": minion in self.control_planes}
        if self.endpoint:
            arguments["api_server_endpoint"] = with_port(self.endpoint)
        return self._of_node(minion, arguments, given, documents.JOIN)

    def _of_node(
        self, minion: str, arguments: Dict[str, Any], given: List[documents.Document], kind: str
    ) -> Dict[str, Any]:
        address = self.node_ip(minion)
        if address:
            given = documents.with_node_ip(given, kind, address)
        if address and minion in self.control_planes:
            arguments["apiserver_advertise_address"] = address.split(",")[0]
        own = self.nodes.get(minion, {})
        arguments.update({k: v for k, v in own.items() if k not in ("node_ip", "labels", "taints")})
        return without_none({"config": documents.text_of(given), **arguments})

    def configures(self, minion: str) -> bool:
        return bool(self.config or (self.files and minion in self.control_planes))

    def config_arguments(self, minion: str) -> Dict[str, Any]:
        """A worker gets its settings from what the control planes have stored."""
        own = self.nodes.get(minion, {})
        arguments: Dict[str, Any] = {"patches": self.patches(minion)}
        if minion in self.control_planes:
            arguments["file"] = self.files or None
        if minion in self.control_planes and self.config:
            stored = documents.of_kinds(self.config, *documents.STORED)
            arguments["config"] = documents.text_of(stored)
            arguments["control_plane_endpoint"] = self.endpoint or None
            arguments["skip_phases"] = documents.skipped_phases(self.config)
            arguments["merge"] = self.merge or None
            arguments["prune"] = self.prune or None
            arguments.update({k: v for k, v in {**self.init, **own}.items() if k in CLUSTER_WIDE})
        return without_none(arguments)

    def patches(self, minion: str) -> Optional[str]:
        """Return the directory that the pillar names for a node, if it names one."""
        places = [self.nodes.get(minion, {}).get("patches")]
        if minion in self.control_planes:
            places += [self.init.get("patches"), documents.patches_in(self.config, documents.INIT)]
        places += [self.join.get("patches"), documents.patches_in(self.config, documents.JOIN)]
        return next((place for place in places if place), None)

    def upgrade_arguments(self, minion: str, version: str) -> Dict[str, Any]:
        patches = self.patches(minion) if self.config else None
        return without_none({"patches": patches, **self.upgrade, "version": version})


def without_none(arguments: Dict[str, Any]) -> Dict[str, Any]:
    return {key: value for key, value in arguments.items() if value is not None}


def with_port(endpoint: str) -> str:
    return endpoint if re.search(r"(^[^:]*|\]):\d+$", endpoint) else endpoint + ":6443"


def read_file(path: str, origin: Dict[str, Any]) -> Dict[str, str]:
    """The errors quote no value, since that may be a secret in the wrong place."""
    if not path.startswith("/") or posixpath.normpath(path) != path or "=" in path:
        raise PillarError(f"{path} in files is not a plain, absolute path")
    if list(origin) == ["source"] and str(origin["source"]).startswith(("salt://", "/")):
        return origin
    if names_a_secret(origin):
        return origin
    raise PillarError(
        f"files:{path} takes either a source, in salt:// or on the node, or a contents_pillar, "
        "which names a key of the control planes' own pillar"
    )


def read_encryption(origin: Dict[str, Any]) -> Dict[str, str]:
    if origin and not names_a_secret(origin):
        raise PillarError(
            "encryption takes only a contents_pillar, which names a key of the control planes' "
            "own pillar"
        )
    return origin


def names_a_secret(origin: Dict[str, Any]) -> bool:
    key = origin.get("contents_pillar")
    return len(origin) == 1 and isinstance(key, str) and bool(re.fullmatch(r"\S+", key))


def read_version(value: Any) -> str:
    if isinstance(value, float) and re.fullmatch(r"1\.\d", str(value)):
        raise PillarError(f"version was read as the number {value}, so write it with a leading v")
    text = str(value or "")
    return "v" + text if text[:1].isdigit() else text


def read_batch(value: Any, workers: int) -> int:
    match = re.fullmatch(r"([1-9]\d*)(%?)", str(value))
    if not match:
        raise PillarError("batch is neither a number above 0 nor a percentage")
    number = int(match.group(1))
    return max(1, math.floor(workers * number / 100)) if match.group(2) else number


def read_marks(minion: str, own: Dict[str, Any]) -> marks.Marks:
    try:
        return marks.read(own.get("labels") or {}, own.get("taints") or [])
    except ValueError as error:
        raise PillarError(f"nodes:{minion}: {error}") from None
