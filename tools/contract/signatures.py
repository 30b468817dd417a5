"""Prints the signatures of the functions that Salt would load, as JSON. It needs no Salt.

usage: signatures.py SALT_DIRECTORY
"""

import importlib.abc
import importlib.machinery
import inspect
import json
import pathlib
import sys
import types
from typing import Any, Dict, List
from unittest import mock

# The module orders some parameters by the Salt that loads it.
SALT_VERSIONS = (3004, 3006)


class StandInSalt(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Answers each import from the package salt with a mock."""

    def find_spec(self, name: str, *_: Any) -> Any:
        if name.split(".")[0] != "salt":
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=True)

    def create_module(self, spec: Any) -> Any:
        return mock.MagicMock(__path__=[], __spec__=spec)

    def exec_module(self, module: Any) -> None:
        pass


def load(path: pathlib.Path, salt_version: int) -> types.ModuleType:
    importlib.import_module("salt.version").__version_info__ = (salt_version, 0)
    module = types.ModuleType(path.stem)
    exec(compile(path.read_text(), path, "exec"), vars(module))
    return module


def parameters(function: Any) -> List[Dict[str, str]]:
    return [
        {
            "name": p.name,
            "kind": p.kind.name,
            "default": "" if p.default is p.empty else repr(p.default),
        }
        for p in inspect.signature(function).parameters.values()
    ]


def main() -> None:
    sys.meta_path.insert(0, StandInSalt())
    signatures = {}
    for path in pathlib.Path(sys.argv[1]).glob("_*/*.py"):
        for salt_version in SALT_VERSIONS:
            module = load(path, salt_version)
            for name, function in inspect.getmembers(module, inspect.isfunction):
                if name.startswith("_") or function.__module__ != module.__name__:
                    continue
                label = f"{path.parent.name}/{path.stem}.{name} on Salt {salt_version}"
                signatures[label] = parameters(function)
    json.dump(signatures, sys.stdout)


main()
