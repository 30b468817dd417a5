#!py
"""
Runs on a minion, in Salt's py renderer: turns each `source` and `contents_pillar` among a goal's
arguments into a path. A secret comes from this minion's own pillar, and goes into a file that has
no name and ends with the job.
"""

import functools
import os
import tempfile
from typing import Any, Callable, Dict

# The renderer fills these in.
__salt__: Dict[str, Callable[..., Any]]
arguments: Dict[str, Any]


@functools.lru_cache(maxsize=None)
def fresh_pillar() -> Any:
    """The one in memory may be from before the last edit."""
    return __salt__["pillar.items"]()


def path_of(origin: Dict[str, str]) -> str:
    if "source" in origin:
        cached: str = __salt__["cp.cache_file"](origin["source"])
        if not cached:
            raise LookupError(f"{origin['source']} is not there")
        return cached

    key = origin["contents_pillar"]
    content = fresh_pillar()
    for part in key.split(":"):
        content = content.get(part) if isinstance(content, dict) else None
    if not content or not isinstance(content, (str, bytes)):
        raise LookupError(f"this minion's pillar has no text under {key}")
    with tempfile.TemporaryFile(dir="/run") as file:
        file.write(content if isinstance(content, bytes) else content.encode())
        return f"/proc/{os.getpid()}/fd/{os.dup(file.fileno())}"


def run() -> Dict[str, Any]:
    resolved = dict(arguments)
    try:
        if isinstance(arguments.get("source"), dict):
            resolved["source"] = path_of(arguments["source"])
        if isinstance(arguments.get("file"), dict):
            resolved["file"] = {path: path_of(own) for path, own in arguments["file"].items()}
    except LookupError as error:
        return {"error": str(error)}
    return {"arguments": resolved}
