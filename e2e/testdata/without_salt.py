"""Runs salt/_modules and salt/_states against the real binary, with a stand-in for Salt's loader.

usage: without_salt.py SALT_FOLDER FUNCTIONS_JSON
"""

import inspect
import json
import pathlib
import sys
import types
import unittest

FOLDER, CONTRACT = pathlib.Path(sys.argv[1]), json.loads(pathlib.Path(sys.argv[2]).read_text())


class CommandExecutionError(Exception):
    pass


def load(kind, salt_version=3006, config=None, **dunders):
    salt = types.ModuleType("salt")
    salt.version = types.SimpleNamespace(__version_info__=(salt_version, 0))
    exceptions = types.SimpleNamespace(CommandExecutionError=CommandExecutionError)
    sys.modules.update({"salt": salt, "salt.version": salt.version, "salt.exceptions": exceptions})
    module = types.ModuleType(kind)
    vars(module).update({"__salt__": {"config.get": (config or {}).get}, **dunders})
    exec((FOLDER / kind / "kubeadm.py").read_text(), vars(module))
    return module


def states(test):
    functions = {"kubeadm." + k: v for k, v in vars(load("_modules")).items()}
    return load("_states", __salt__=functions, __opts__={"test": test})


class Module(unittest.TestCase):
    def test_positional_order_is_that_of_the_running_salt(self):
        for version in 3004, 3006:
            module = load("_modules", version)
            for name, function in CONTRACT["functions"].items():
                stock = [p["name"] for p in function["params"] if int(p.get("since", 0)) <= version]
                spec = inspect.getfullargspec(getattr(module, name))
                self.assertEqual(stock, spec.args[: len(stock)])
                self.assertLessEqual({p["name"] for p in function["params"]}, set(spec.args))
                self.assertEqual({}, spec.annotations, "Salt 3004 rejects them")

    def test_values_arrive_whole(self):
        module = load("_modules", 3004)
        self.assertRegex(module.version(__pub_jid=1)["clientVersion"]["gitVersion"], r"^v1\.")
        text = module.init(
            None,
            6444,
            ["a.example", "b.example"],
            control_plane_endpoint="k8s.example",
            feature_gates={"IPv6DualStack": True},
            ignore_preflight_errors=["all"],
            token_ttl=0,
            dry_run=True,
        )
        self.assertIn("kubeadm join k8s.example:6444", text)
        self.assertIn("a.example b.example", text)
        self.assertNotIn("expiration:", text)

    def test_failures_name_the_remedy(self):
        with self.assertRaisesRegex(CommandExecutionError, "nearest is upload_certs"):
            load("_modules").init(upload_cert=True)
        with self.assertRaisesRegex(CommandExecutionError, "static pods"):
            load("_modules").alpha_selfhosting_pivot()
        for path, message in {"/missing": "not installed", "/bin/true": "too old"}.items():
            with self.assertRaisesRegex(CommandExecutionError, message):
                load("_modules", config={"kubeadm_shim:path": path}).version()

    def test_ensure_leaves_goals_and_their_arguments_to_the_binary(self):
        ensure = load("_modules").ensure
        self.assertIn('function "ensure_dance"', ensure("dance")["error"]["message"])
        self.assertIn('argument "import"', ensure("certs", **{"import": "x"})["error"]["message"])


class States(unittest.TestCase):
    def test_results(self):
        initialized = states(test=True).initialized
        self.assertIn("(preflight)", initialized("x")["comment"])  # This host has no runtime.
        would = initialized("x", token="abcdef.s3cr3t0123456789", ignore_preflight_errors="all")
        self.assertIsNone(would["result"])
        self.assertEqual(["run kubeadm init"], would["changes"]["actions"])
        self.assertNotIn("s3cr3t", json.dumps(would))

        real = states(test=False)
        for state, result, comment in [
            (real.reset("x", force=True), True, "in no cluster"),
            (real.reset("x"), False, "--force"),
            (real.initialized("x"), False, "(preflight)"),
            (real.joined("x", join_info="an error"), False, "join_info"),
            (real.upgraded("v1.34.3"), False, "(not_in_cluster)"),
            (real.certs_renewed("x", min_valid="soon"), False, "not a duration"),
            (real.snapshot_taken("x", max_age="30d", keep=3), False, "(not_in_cluster)"),
            (real.restored("/no/snapshot"), False, "--force"),
            (real.restored("/no/snapshot", force=True), False, "/no/snapshot"),
            (real.restored("x", force=True, **{"from": "/no/other"}), False, "/no/other"),
            (real.removed("cp3"), False, "(not_in_cluster)"),
            (real.removed("x", node="../a"), False, "../a"),
            (real.ready("x"), False, "(not_in_cluster)"),
        ]:
            self.assertEqual((result, {}), (state["result"], state["changes"]), state)
            self.assertIn(comment, state["comment"])


unittest.main(argv=sys.argv[:1])
