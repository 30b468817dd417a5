"""Runs salt/_modules and salt/_states against the real binary, with a stand-in for Salt's loader.

usage: without_salt.py SALT_DIRECTORY FUNCTIONS_JSON
"""

import inspect
import json
import pathlib
import sys
import types
import unittest

DIRECTORY, CONTRACT = pathlib.Path(sys.argv[1]), json.loads(pathlib.Path(sys.argv[2]).read_text())


class CommandExecutionError(Exception):
    pass


def load(path, salt_version=3006, **dunders):
    salt = types.ModuleType("salt")
    salt.version = types.SimpleNamespace(__version_info__=(salt_version, 0))
    exceptions = types.SimpleNamespace(CommandExecutionError=CommandExecutionError)
    sys.modules.update({"salt": salt, "salt.version": salt.version, "salt.exceptions": exceptions})
    module = types.ModuleType(path)
    vars(module).update(dunders)
    exec((DIRECTORY / path).read_text(), vars(module))
    return module


def functions(config=None, hidden=False):
    known = {"config.get": (config or {}).get, **({} if hidden else {"kubeadm.ensure": None})}
    return {"kubeadm_shim.call": load("_modules/kubeadm_shim.py", __salt__=known).call}


def modules(salt_version=3006, config=None):
    return load("_modules/kubeadm.py", salt_version, __salt__=functions(config), __context__={})


def states(test, low=(), hidden=False):
    salt = functions(hidden=hidden)
    return load("_states/kubeadm.py", __salt__=salt, __opts__={"test": test}, __low__=low)


class Module(unittest.TestCase):
    def test_positional_order_is_that_of_the_running_salt(self):
        for version in 3004, 3006:
            module = modules(version)
            for name, function in CONTRACT["functions"].items():
                stock = [p["name"] for p in function["params"] if int(p.get("since", 0)) <= version]
                spec = inspect.getfullargspec(getattr(module, name))
                self.assertEqual(stock, spec.args[: len(stock)])
                self.assertLessEqual({p["name"] for p in function["params"]}, set(spec.args))
                self.assertEqual({}, spec.annotations, "Salt 3004 rejects them")

    def test_values_arrive_whole(self):
        module = modules(3004)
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
            modules().init(upload_cert=True)
        with self.assertRaisesRegex(CommandExecutionError, "static pods"):
            modules().alpha_selfhosting_pivot()
        for path, message in {"/missing": "not installed", "/bin/true": "too old"}.items():
            with self.assertRaisesRegex(CommandExecutionError, message):
                modules(config={"kubeadm_shim:path": path}).version()

    def test_ensure_leaves_goals_and_their_arguments_to_the_binary(self):
        ensure = modules().ensure
        self.assertIn('function "ensure_dance"', ensure("dance")["error"]["message"])
        self.assertIn('argument "import"', ensure("certs", **{"import": "x"})["error"]["message"])

    def test_a_failure_shows_stderr(self):
        with self.assertRaisesRegex(CommandExecutionError, "(?s)see stderr.*\nstderr:\n.*bad"):
            modules().init(service_cidr="bad", dry_run=True)

    def test_the_status_of_a_dead_node_has_a_return_code(self):
        module, conf = modules(), pathlib.Path("/etc/kubernetes/kubelet.conf")
        self.assertEqual(("absent", {}), (module.status()["state"], module.__context__))
        conf.parent.mkdir(exist_ok=True)
        conf.touch()
        self.addCleanup(conf.unlink)
        self.assertEqual((False, {"retcode": 1}), (module.status()["healthy"], module.__context__))


class States(unittest.TestCase):
    def test_salts_own_keywords_do_not_reach_the_shim(self):
        keywords = {"aggregate": True, "shell": "/bin/sh", "env": [{"A": "b"}]}
        self.assertTrue(
            states(False, {"onlyif": "true"}).reset("x", force=True, **keywords)["result"]
        )
        self.assertIn('"env"', states(False).reset("x", force=True, **keywords)["comment"])

    def test_a_hidden_module_is_a_warning(self):
        state = states(False, hidden=True).reset("x", force=True)
        self.assertTrue(state["result"])
        self.assertIn("hides the shim's", state["warnings"][0])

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
            (real.etcd_maintained("x"), False, "(not_in_cluster)"),
            (real.ca_extended("x", min_valid="30d", valid="1d"), False, "--valid"),
            (real.endpoint_set("k8s.example"), False, "(not_in_cluster)"),
            (real.endpoint_set("x", endpoint="https://a"), False, "HOST:PORT"),
            (real.encrypted("/no/file"), False, "/no/file"),
            (real.encrypted("x", **{"from": "/etc/hosts"}), False, "the file cannot be used"),
            (real.configured("x", file={"/etc/a": "/no/source"}), False, "/no/source"),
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
