"""
Run kubeadm-shim. The module kubeadm and the states go through this one, whose name nothing hides.

The minion option or pillar key ``kubeadm_shim:path`` names the binary if it is not on PATH.
"""

import json
import logging
import os
import shutil
import subprocess
from typing import Any, Callable, Dict

from salt.exceptions import CommandExecutionError

log = logging.getLogger(__name__)

__salt__: Dict[str, Callable[..., Any]]

_SCHEMA = 1
_STDERR_LINES = 15
_INSTALL = "apply the state kubeadm_shim, or set kubeadm_shim:path"
_HIDDEN = (
    "another module named kubeadm, such as that of saltext-kubernetes, hides the shim's, so the "
    "functions kubeadm.* are not the fixed ones; the states are not affected, and "
    "`kubeadm_shim.call FUNCTION` reaches each function"
)


def _binary() -> str:
    name = __salt__["config.get"]("kubeadm_shim:path", None) or "kubeadm-shim"
    path = shutil.which(name, path=os.environ.get("PATH", "") + ":/usr/local/bin:/usr/bin")
    if path is None:
        raise CommandExecutionError(f"{name} is not installed: {_INSTALL}")
    return path


def _run(binary: str, function: str, arguments: Dict[str, Any]) -> Dict[str, Any]:
    """The arguments travel on stdin, past Salt's logging."""
    try:
        done = subprocess.run(
            [binary, "call", function, "--stdin"],
            input=json.dumps(arguments, default=str).encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=os.path.expanduser("~") if os.path.isdir(os.path.expanduser("~")) else "/",
            check=False,
        )
    except OSError as error:
        raise CommandExecutionError(f"{binary} cannot be run ({error}): {_INSTALL}") from None
    try:
        reply: Dict[str, Any] = json.loads(done.stdout.decode(errors="replace"))
        current = reply["schema"] >= _SCHEMA and reply["argv"][:1] != ["call"]
    except (ValueError, TypeError, KeyError):
        current = False
    if not current:
        raise CommandExecutionError(
            f"{binary} gave no answer to `call` (exit code {done.returncode}), "
            f"so it is too old or is not kubeadm-shim: {_INSTALL}"
        )
    return reply


def call(function: str, **kwargs: Any) -> Dict[str, Any]:
    """
    Run a function of `kubeadm-shim call`. Return the whole result object, even of a failure.

    CLI Example: salt '*' kubeadm_shim.call ensure_certs test=True
    """
    given = {k: v for k, v in kwargs.items() if v is not None and not k.startswith("__")}
    reply = _run(_binary(), function, given)
    if "kubeadm.ensure" not in __salt__:
        reply["warnings"].append(_HIDDEN)
    for warning in reply["warnings"]:
        log.warning("kubeadm-shim: %s", warning)
    # Salt shows only the error's own text.
    for blocker in (reply["error"] or {}).get("blockers", [])[1:]:
        reply["error"]["hint"] += "\nAlso: {message} ({code}); {hint}".format(**blocker)
    if reply["error"] and reply["stderr"].strip():
        last = reply["stderr"].strip().splitlines()[-_STDERR_LINES:]
        reply["error"]["hint"] += "\nstderr:\n" + "\n".join(last)
    return reply


# Salt 3004 refuses to call a function that has annotations, so they are for the type checker alone.
call.__annotations__ = {}
