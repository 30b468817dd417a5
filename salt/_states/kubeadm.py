"""
Bring a node to a goal with kubeadm-shim.

Each state takes the flags of the kubeadm command behind it, as keywords with underscores. None
returns or logs a secret. The name is only a label, unless a state says otherwise.
"""

import inspect
from typing import Any, Callable, Dict

from salt.exceptions import CommandExecutionError

__salt__: Dict[str, Callable[..., Any]]
__opts__: Dict[str, Any]
__low__: Dict[str, Any]

# Salt reads these keywords itself, and passes them on all the same.
_OF_SALT = {"aggregate"}
_OF_CONDITIONS = {"cwd", "env", "prepend_path", "root", "shell", "success_retcodes", "timeout"}


def _result(name: str, result: Any, comment: str) -> Dict[str, Any]:
    return {"name": name, "result": result, "changes": {}, "comment": comment}


def _failure(name: str, reply: Dict[str, Any]) -> Dict[str, Any]:
    comment = "{message} ({code}); {hint}".format(**reply["error"])
    return {**_result(name, False, comment), "code": reply["error"]["code"]}


def _own(arguments: Dict[str, Any]) -> Dict[str, Any]:
    has_condition = any(key in __low__ for key in ("onlyif", "unless", "check_cmd"))
    foreign = _OF_SALT | _OF_CONDITIONS if has_condition else _OF_SALT
    return {key: value for key, value in arguments.items() if key not in foreign}


def _ensure(name: str, goal: str, arguments: Dict[str, Any]) -> Dict[str, Any]:
    test = bool(__opts__["test"] or arguments.get("dry_run") or arguments.get("ahead"))
    try:
        reply = __salt__["kubeadm_shim.call"]("ensure_" + goal, **{**_own(arguments), "test": test})
    except CommandExecutionError as error:
        return _result(name, False, str(error))

    if not reply["ok"]:
        state = _failure(name, reply)
    else:
        state = _result(name, None if test and reply["changed"] else True, reply["comment"])
    if reply["changed"]:
        state["changes"] = {key: value for key, value in reply["result"].items() if value}
    if reply["warnings"]:
        state["warnings"] = reply["warnings"]
    return state


def initialized(name: str, **kwargs: Any) -> Dict[str, Any]:
    """
    Make this node the first control plane of a cluster, unless it is a control plane already.

    reset_partial
        Reset a half-finished node that cannot be finished.
    """
    return _ensure(name, "init", kwargs)


def joined(name: str, **kwargs: Any) -> Dict[str, Any]:
    """
    Join this node to a cluster, unless it is in that cluster with that role already.

    join_info
        What ``kubeadm.join_info`` returned on a control plane, in place of api_server_endpoint,
        token, discovery_token_ca_cert_hash and certificate_key.
    control_plane
        Join as a control plane.
    ahead
        Only test, on a node that is still in the cluster, as if it had been reset.
    reset_partial
        Reset a half-finished node that cannot be finished.
    """
    return _ensure(name, "join", kwargs)


def configured(name: str, **kwargs: Any) -> Dict[str, Any]:
    """
    Make this node run a configuration, and have the cluster store it. With no arguments, bring the
    node to what the cluster stores.

    config
        The path of a kubeadm config file, or its text.
    merge
        Keep the stored settings that these leave out.
    prune
        Remove them. With neither, such a change is refused.
    file
        A mapping from each file that the settings name to a source on this node, to put there.
    force
        Restart a component onto an edit of such a file that can be neither tried nor undone.
    discard_drift
        Erase what was edited on this node.
    """
    return _ensure(name, "config", kwargs)


def upgraded(name: str, version: Any = None, **kwargs: Any) -> Dict[str, Any]:
    """
    Do kubeadm's part of taking this node to a version, by default the name.

    discard_drift
        Erase what was edited on this node.
    only_pull
        Make the checks and pull the images, as before a drain, and stop there.
    """
    return _ensure(name, "upgrade", {**kwargs, "version": version or name})


def certs_renewed(name: str, **kwargs: Any) -> Dict[str, Any]:
    """
    Renew the certificates that expire within min_valid (30d), and restart what uses them.

    join_info
        What ``kubeadm.join_info`` returns, for a worker whose kubelet certificate has expired.
    """
    return _ensure(name, "certs", kwargs)


def ca_extended(name: str, **kwargs: Any) -> Dict[str, Any]:
    """
    Extend the CAs that end within min_valid (365d) to valid (3650d), with their own keys.

    join_info
        What ``kubeadm.join_info ca=True`` returns, for a node that cannot reach its cluster.
    """
    return _ensure(name, "ca", kwargs)


def endpoint_set(name: str, endpoint: Any = None, **kwargs: Any) -> Dict[str, Any]:
    """Give the cluster an endpoint, by default the name, and have this node use it."""
    return _ensure(name, "endpoint", {"endpoint": endpoint or name, **kwargs})


def encrypted(name: str, source: Any = None, **kwargs: Any) -> Dict[str, Any]:
    """
    Have every API server run an EncryptionConfiguration, and etcd store the objects by it.

    source
        Its path on this node, which may also be given as ``from``. The default is the name.
    """
    path = source or kwargs.pop("from", name)
    return _ensure(name, "encryption", {"source": path, **kwargs})


def snapshot_taken(name: str, **kwargs: Any) -> Dict[str, Any]:
    """
    Save etcd's data and the files of this control plane.

    dir
        Where snapshots are kept (/var/backups/kubeadm-shim/snapshots).
    max_age
        Take none if a good one is younger. Without it, every run takes one.
    keep
        How many of this node's good snapshots stay, and how many others. Without it, all do.
    accept_revision
        Confirm that etcd's revision has gone back on purpose.
    """
    return _ensure(name, "snapshot", kwargs)


def restored(name: str, snapshot: Any = None, **kwargs: Any) -> Dict[str, Any]:
    """
    Make this node the one member of an etcd restored from a snapshot. It needs ``force: True``.
    A repeat changes nothing, so what was written since is safe.

    snapshot
        Its path, which may also be given as ``from``. The default is the state's name.
    again
        Restore it although it has been restored here before.
    accept_unreadable
        Restore it although this node has no key for some of its objects.
    with_version
        Take the control plane back to the snapshot's release, whose packages are installed.
    """
    path = snapshot or kwargs.pop("from", name)
    return _ensure(name, "restore", {"snapshot": path, **kwargs})


def etcd_maintained(name: str, **kwargs: Any) -> Dict[str, Any]:
    """Defragment this node's etcd if that gains much, and disarm NOSPACE once all have room."""
    return _ensure(name, "etcd", kwargs)


def removed(name: str, node: Any = None, **kwargs: Any) -> Dict[str, Any]:
    """
    Take another node out of the cluster: its etcd member, its stored endpoint and its Node.

    node
        Its name. The default is the state's name.
    force
        Evict even a healthy etcd member, on a machine that nobody can log in to.
    """
    return _ensure(name, "remove", {"node": node or name, **kwargs})


def reset(name: str, **kwargs: Any) -> Dict[str, Any]:
    """
    Take this node out of its cluster. It needs ``force: True``.

    last_control_plane
        Even the last control plane of a cluster that has other nodes, or at the cost of the quorum.
    no_backup
        Keep no copy of the last control plane's keys and etcd data.
    rejoin
        Keep your own files among the certificates, for a join that follows.
    """
    return _ensure(name, "reset", kwargs)


def ready(name: str, wait: Any = "10m", **kwargs: Any) -> Dict[str, Any]:
    """
    Wait until this node is healthy and Ready, and on a control plane until etcd has a quorum.
    """
    try:
        limit = None if __opts__["test"] else wait
        reply = __salt__["kubeadm_shim.call"]("status", wait=limit, **_own(kwargs))
    except CommandExecutionError as error:
        return _result(name, False, str(error))
    if not reply["ok"]:
        return _failure(name, reply)
    if __opts__["test"] and not (reply["result"]["healthy"] and reply["result"]["ready"]):
        return _result(name, None, "Would wait for the node to be Ready")
    return _result(name, True, "The node is Ready")


# Salt 3004 refuses to call a function that has annotations, so they are for the type checker alone.
for _function in filter(inspect.isfunction, list(globals().values())):
    if _function.__module__ == __name__:
        _function.__annotations__ = {}
