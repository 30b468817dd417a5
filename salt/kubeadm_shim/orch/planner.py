#!py
"""
Runs on the master, in Salt's py renderer: loads the package `plan` from the file root, and gives it
a way to ask the minions. So nothing has to be synced.
"""

import contextlib
import importlib.util
import io
import os
import sys
from typing import Any, Callable, Dict, List

# The renderer fills these in.
__salt__: Dict[str, Callable[..., Any]]
question: str
cluster: Dict[str, Any]
test: bool
source_env: str

# The seconds after which the master looks for a minion that has not answered. One that is at work
# then gets as long again.
PATIENCE = 30


def load_package() -> Any:
    files = __salt__["cp.cache_dir"]("salt://kubeadm_shim/plan", source_env, include_pat="*.py")
    init = next(file for file in files if os.path.basename(file) == "__init__.py")
    name = "kubeadm_shim_plan"
    for loaded in [module for module in sys.modules if module.split(".")[0] == name]:
        del sys.modules[loaded]  # The file root may have changed since.
    spec: Any = importlib.util.spec_from_file_location(name, init)
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def ask(minions: List[str], questions: Dict[str, Any]) -> Dict[str, Any]:
    with contextlib.redirect_stdout(io.StringIO()):  # Salt prints a line if no minion has a key.
        answers = __salt__["saltutil.cmd"](
            minions,
            "slsutil.renderer",
            arg=["salt://kubeadm_shim/node/survey.jinja"],
            kwarg={"questions": questions},
            tgt_type="list",
            timeout=PATIENCE,
        )
    return {minion: answer.get("ret") for minion, answer in answers.items()}


def run() -> Any:
    return load_package().answer(question, cluster, ask, test)
