import unittest

import yaml
from fleets import CONFIG, Fleet, planner

ALL = ("cp1", "cp2", "cp3", "w1", "w2")
PROMOTED = {"control_planes": ["cp1", "cp2", "cp3", "w1"], "workers": ["w2"]}
SECRET = {"contents_pillar": "secrets:a"}
OTHER_CA = "sha256:" + "0" * 64


def unlist(fleet, name):
    for key in "control_planes", "workers":
        fleet.pillar[key] = [minion for minion in fleet.pillar[key] if minion != name]
    return fleet


def listing(fleet, **pillar):
    fleet.pillar.update(pillar)
    return fleet


def without_kubectl(fleet):
    for name in fleet.pillar["control_planes"]:
        del fleet.answers[name]["nodes"]
        fleet.answers[name]["nodes_error"] = "no kubectl"
    return fleet


def promoting(**pillar):
    fleet = Fleet(promote=["w1"], **pillar)
    return listing(fleet, **PROMOTED)


def sicken(fleet, name):
    """Its minion still answers."""
    fleet.objects[name]["ready"] = False
    fleet.members.get(name, {})["healthy"] = False
    return fleet.status(name, healthy=False, fault="sick")


def without_members(fleet):
    for answer in fleet.answers.values():
        answer["status"].pop("etcd", None)
    return fleet


def changing(**pillar):
    fleet = Fleet(config=CONFIG, **pillar)
    for name in fleet.pillar["control_planes"]:
        fleet.become(name, "control-plane-with-changes")
    return fleet


class Steps(unittest.TestCase):
    def test_each_fleet_gets_its_steps(self):
        for fleet, want in [
            (Fleet(), ""),
            (Fleet(config=CONFIG), ""),
            (Fleet().empty(*ALL), "initialized cp1; joined cp2; joined cp3; joined w1, w2"),
            (
                Fleet(["cp1"], ["w1"], states={"prepare": "p", "network": "n"}).empty("cp1", "w1"),
                "prepare; initialized cp1; pod network; joined w1",
            ),
            (
                Fleet(["cp1", "cp2"], []).empty("cp1", "cp2").status("cp2", state="partial"),
                "initialized cp2; joined cp1",
            ),
            (Fleet().empty("cp1"), "joined cp1"),
            (Fleet().status("w2", state="partial"), "joined w2"),
            (Fleet().status("cp2", state="partial", healthy=False), "joined cp2"),
            (Fleet().reinstall("cp1"), "removed cp1; joined cp1"),
            (unlist(Fleet(removed=["w2"]), "w2"), "drain w2; reset w2; removed w2"),
            (unlist(Fleet(removed=["w2"]), "w2").silence("w2"), "drain w2; removed w2"),
            (unlist(Fleet(removed=["w2"]), "w2").kill("w2"), "removed w2"),
            (
                unlist(Fleet(removed=["w2"]), "w2").status("w2", ca_cert_hash=OTHER_CA),
                "drain w2; removed w2",
            ),
            (unlist(Fleet(removed=["w2"]), "w2").status("w2", name="w9"), "drain w2; removed w2"),
            (Fleet(removed=["long-gone"]), ""),
            (unlist(Fleet(), "w2"), ""),
            (
                unlist(Fleet(removed=["cp3"]), "cp3").kill("cp3").empty("cp2"),
                "removed cp3; joined cp2",
            ),
            (
                unlist(Fleet(removed=["cp3"]), "cp3").empty("cp2"),
                "joined cp2; drain cp3; reset cp3; removed cp3",
            ),
            (
                promoting(),
                "test the join of w1; drain w1; reset w1; removed w1; joined w1",
            ),
            (
                unlist(promoting(removed=["cp3"]), "cp3").kill("cp3"),
                "removed cp3; test the join of w1; drain w1; reset w1; removed w1; joined w1",
            ),
            (sicken(unlist(Fleet(removed=["w2"]), "w2"), "w2"), "reset w2; removed w2"),
            (sicken(unlist(Fleet(removed=["cp3"]), "cp3"), "cp3"), "removed cp3; reset cp3"),
            (
                changing(),
                "configured cp1; configured cp2; configured cp3; configured w1; configured w2",
            ),
            (changing(control_planes=["cp1"], batch="100%"), "configured cp1; configured w1, w2"),
            (
                changing(workers=[]).empty("cp2"),
                "joined cp2; configured cp1; configured cp2; configured cp3",
            ),
            (Fleet(config=CONFIG).empty("cp2", "w1"), "joined cp2; joined w1"),
            (Fleet(config=CONFIG).trial("w2", changed=True), "configured w2"),
            (Fleet(config=CONFIG).trial("cp2", "quorum"), "configured cp2"),
            (Fleet().trial("cp2", "drift"), ""),
            (Fleet(endpoint="K8S.example:6443"), ""),
            (Fleet(endpoint="a:1").status("cp1", control_plane_endpoint="a", endpoint="a:1"), ""),
            (Fleet(endpoint="cluster.lab").status("cp1", control_plane_endpoint=""), ""),
            (Fleet(files={"/a": SECRET}).trial("cp2", changed=True), "configured cp2"),
            (Fleet(files={"/a": SECRET}).empty("cp2", "w1"), "files cp2; joined cp2; joined w1"),
            (
                Fleet(["cp1"], [], files={"/a": SECRET}).empty("cp1"),
                "files cp1; initialized cp1",
            ),
            (
                unlist(Fleet(removed=["w2"]), "w2").empty("w1").hard_to_drain("w2", first=""),
                "joined w1; drain w2; reset w2; removed w2",
            ),
        ]:
            with self.subTest(want, pillar=fleet.pillar):
                self.assertEqual([], fleet.plan("cluster")["problems"])
                self.assertEqual(want, fleet.titles("cluster"))

    def test_refusals_name_the_nodes_and_the_remedy(self):
        for fleet, want in [
            (Fleet().empty(*ALL).silence("cp3"), "no cluster was found.*cp3 gave no status"),
            (Fleet().empty("cp1", "cp2", "cp3"), "no listed control plane is healthy.*restore"),
            (Fleet().empty(*ALL).status("w1", state="partial"), "half of a node is on w1"),
            (Fleet().status("w2", ca_cert_hash=OTHER_CA), r"2 clusters: cp1, cp2, cp3, w1 .*; w2"),
            (Fleet().empty("cp1").silence("cp2"), "has to change.*cp2 gave no status"),
            (changing().silence("cp3"), "has to change.*cp3 gave no status"),
            (Fleet().become("cp3", "empty"), "a healthy member of etcd has its name cp3"),
            (Fleet().become("cp3", "worker"), "cp3 is a worker.*promote"),
            (Fleet().become("w1", "control-plane"), "w1 is a control plane.*removed"),
            (Fleet(removed=["W1"]), "w1 is listed.*removed too"),
            (Fleet().status("w2", name="w1"), "w1 and w2 both"),
            (without_kubectl(Fleet(removed=["x"])), "needs kubectl"),
            (
                Fleet(config=CONFIG).trial("cp2", "drift").trial("w1", "patches_missing"),
                "(?s)cp2: the cause.*the remedy.*w1: the cause",
            ),
            (Fleet(config=CONFIG).trial("cp1", "would_remove"), "cp1: the cause"),
            (Fleet(config=CONFIG).trial("cp1", "quorum patches_missing"), "patches_missing"),
            (Fleet(config=CONFIG, states={"prepare": "p"}).trial("w1", "usage drift"), "drift"),
            (Fleet(merge=True, prune=True), "set one"),
            (Fleet(prune="no"), "prune is neither True nor False"),
            (sicken(promoting(), "cp3"), r"etcd member is down \(cp3\)"),
            (without_members(promoting()), "needs etcd's members"),
            (promoting().trial_of("join", "w1", "unhealthy"), "w1 cannot be promoted.*the cause"),
            (promoting().trial_of("reset", "w1", "usage"), "w1 cannot be promoted"),
            (promoting(config=CONFIG).trial("cp2", "unhealthy"), "w1 cannot be promoted: cp2"),
            (
                promoting(states={"prepare": "p"}).trial("w1", "no_control_plane_endpoint"),
                "w1 cannot be promoted",
            ),
            (unlist(Fleet(removed=["cp3"]), "cp3").silence("cp3"), "ensure remove cp3 --force"),
            (unlist(Fleet(removed=["cp3"]), "cp3").trial("cp3", "quorum"), "cp3 cannot be reset"),
            (
                listing(Fleet().become("w1", "empty"), **PROMOTED),
                "a Node that is Ready has its name",
            ),
            (Fleet(endpoint="").empty(*ALL), "neither endpoint nor config"),
            (
                Fleet(endpoint="b"),
                "endpoint is b, and the cluster has k8s.example:6443.*orch.endpoint",
            ),
            (Fleet(endpoint="cluster.lab"), "the cluster has k8s.example:6443"),
            (Fleet(endpoint="k8s.example:1"), "the cluster has k8s.example:6443"),
            (Fleet().status("cp1", control_plane_endpoint=""), "the cluster has none"),
            (unlist(Fleet(removed=["w2"]), "w2").hard_to_drain("w2"), "w2 cannot be drained"),
            (promoting().hard_to_drain("w1", first=""), "w1 cannot be drained.*budget cache"),
            (Fleet(files={"a": {"source": "/a"}}), "a in files is not a plain, absolute path"),
            (Fleet(files={"/a": {"source": "https://a"}}), "files:/a takes either"),
            (Fleet(files={"/a": {"contents": "hush"}}), "^((?!hush).)*takes either((?!hush).)*$"),
            (Fleet(encryption={"contents_pillar": "kind: Hush"}), "takes only a contents_pillar"),
            (Fleet(encryption="kind: Hush"), "encryption is not a mapping"),
            (Fleet(encryption=SECRET, files={"/keys.yaml": SECRET}).encrypts(), "in files too"),
            (Fleet([], []), "control_planes is missing"),
            (listing(Fleet(), workers="w1"), "workers is not a list"),
            (listing(Fleet(), workers=["cp1"]), "cp1 is listed more than once"),
            (Fleet(removed=["a; b"]), "not the name of a node"),
            (Fleet(version=1.3), "read as the number"),
            (Fleet(batch=0), "batch is neither"),
            (Fleet(config="/etc/kubeadm.yaml"), "it takes no path"),
            (Fleet(config="token: [secret"), "^((?!secret).)*is not YAML((?!secret).)*$"),
            (Fleet(config=CONFIG, init={"config": "/a"}), "cannot stand beside config"),
            (Fleet(nodes={"w1": {"taints": ["a:Never"]}}), "nodes:w1: the taint a:Never"),
            (Fleet(nodes={"w1": {"labels": {"a": "b c"}}}), "a=b c is no label"),
            (Fleet(nodes={"w1": {"labels": {"a": 1.1}}}), "quote it"),
        ]:
            with self.subTest(want):
                self.assertRegex(fleet.refusal("cluster"), want)

    def test_what_this_run_may_cure_is_left_for_the_next(self):
        fleet = unlist(unlist(Fleet(removed=["cp2", "cp3"]), "cp2"), "cp3").kill("cp3")
        self.assertEqual("removed cp3", fleet.trial("cp2", "quorum").titles("cluster"))
        self.assertRegex(fleet.plan("cluster")["problems"][0], "cp2 cannot be reset.*run it again")
        fleet = promoting(states={"prepare": "p"}).trial_of("join", "w1", "unhealthy")
        self.assertEqual("prepare", fleet.titles("cluster"))

    def test_a_sick_node_that_cannot_be_reset_is_named(self):
        fleet = sicken(unlist(Fleet(removed=["w2"]), "w2"), "w2").trial("w2", "usage")
        self.assertEqual("removed w2", fleet.titles("cluster"))
        self.assertIn("w2 keeps its keys", fleet.plan("cluster")["problems"][0])

    def test_any_healthy_control_plane_leads(self):
        fleet = Fleet().status("cp1", healthy=False, fault="sick").empty("w1")
        self.assertEqual(
            {"leader": "cp2", "control_plane": False, "ttl": "1h"},
            fleet.step("cluster", "joined w1")["secret"],
        )
        self.assertEqual(["cp1"], fleet.step("cluster", "ready cp1")["minions"])

    def test_a_silent_worker_fails_the_run_after_all_else(self):
        fleet = Fleet().empty("w1").silence("w2")
        self.assertEqual("joined w1", fleet.titles("cluster"))
        self.assertEqual(["w2 was left out: no answer"], fleet.plan("cluster")["problems"])

    def test_notes(self):
        fleet = unlist(Fleet(version="1.34", nodes={"w1": {"node_ip": "10.0.0.1"}}), "w2")
        notes = "\n".join(fleet.plan("cluster")["notes"])
        self.assertRegex(notes, "(?s)left alone: w2.*takes it to v1.34.*w1 does not have")
        self.assertEqual([], Fleet(version="v1.36").plan("cluster")["notes"])

    def test_a_test_runs_only_what_needs_no_earlier_step(self):
        fleet = changing(states={"prepare": "p"}).empty("w2")
        steps = fleet.plan("cluster", test=True)["steps"]
        self.assertEqual(
            ["install the shim", "prepare"], [s["title"] for s in steps if not s["would"]]
        )
        self.assertIn("maxPods: '' -> '42'", fleet.step("cluster", "configured cp1", True)["would"])

    def test_a_test_tries_init(self):
        fleet = Fleet().empty(*ALL).trial("cp1", "preflight")
        self.assertIn("init would fail on cp1", fleet.plan("cluster", test=True)["problems"][0])
        fleet.pillar["states"] = {"prepare": "p"}
        self.assertEqual([], fleet.plan("cluster", test=True)["problems"])

    def test_what_prepare_brings_is_applied_in_the_same_run(self):
        fleet = Fleet(["cp1"], config=CONFIG, states={"prepare": "p"})
        self.assertEqual("prepare", fleet.step("cluster", "configured cp1")["if_changed"])
        self.assertEqual("prepare", fleet.titles("cluster", test=True))

    def test_the_jobs_do_not_grow_with_the_workers(self):
        for count in 1, 300:
            fleet = Fleet(workers=[f"w{n}" for n in range(count)], config=CONFIG)
            self.assertEqual(2, len(fleet.plan("cluster")["steps"]) + len(fleet.jobs))
            self.assertEqual(2, len(fleet.jobs[0]["trials"]))


class Arguments(unittest.TestCase):
    def test_the_released_keys(self):
        pillar = {"version": "1.34.3", "init": {"token_ttl": 0}, "join": {"cri_socket": "s"}}
        fleet = Fleet(**pillar).empty(*ALL)
        self.assertEqual(
            {
                "control_plane_endpoint": "k8s.example",
                "kubernetes_version": "v1.34.3",
                "token_ttl": 0,
            },
            fleet.arguments("cluster", "initialized cp1", "cp1"),
        )
        self.assertEqual(
            {"api_server_endpoint": "k8s.example:6443", "control_plane": True, "cri_socket": "s"},
            fleet.arguments("cluster", "joined cp2", "cp2"),
        )
        for endpoint, want in {"[::1]": "[::1]:6443", "[::1]:1": "[::1]:1", "a:1": "a:1"}.items():
            fleet.pillar["endpoint"] = endpoint
            joined = fleet.arguments("cluster", "joined w1, w2", "w2")
            self.assertEqual(want, joined["api_server_endpoint"])

    def test_a_node_ip_goes_into_a_document_of_the_files_own_version(self):
        for version, want in {
            "v1beta2": {"node-ip": "10.0.0.1,fd::1"},
            "v1beta4": [{"name": "node-ip", "value": "10.0.0.1,fd::1"}],
        }.items():
            cluster = {"apiVersion": "kubeadm.k8s.io/" + version, "kind": "ClusterConfiguration"}
            nodes = {"cp1": {"node_ip": "10.0.0.1,fd::1", "node_name": "first"}}
            fleet = Fleet(config=[cluster, CONFIG], nodes=nodes).empty(*ALL)
            arguments = fleet.arguments("cluster", "initialized cp1", "cp1")
            init, *others = yaml.safe_load_all(arguments["config"])
            self.assertEqual(cluster["apiVersion"], init["apiVersion"])
            self.assertEqual(want, init["nodeRegistration"]["kubeletExtraArgs"])
            self.assertEqual([cluster, yaml.safe_load(CONFIG)], others)
            self.assertEqual("10.0.0.1", arguments["apiserver_advertise_address"])
            self.assertEqual("first", arguments["node_name"])

    def test_a_change_has_nothing_of_the_first_node(self):
        init = "apiVersion: kubeadm.k8s.io/v1beta3\nkind: InitConfiguration\ncertificateKey: k\n"
        init += "patches: {directory: /p}\n"
        text = "\ufeff---\r\n" + init.replace("\n", "\r\n") + "--- # next\r\n" + CONFIG
        fleet = listing(changing(init={"node_name": "a", "service_cidr": "c"}), config=text)
        self.assertEqual(
            {
                "config": CONFIG,
                "control_plane_endpoint": "k8s.example",
                "service_cidr": "c",
                "patches": "/p",
            },
            fleet.arguments("cluster", "configured cp2", "cp2"),
        )
        self.assertEqual({}, fleet.arguments("cluster", "configured w1", "w1"))

    def test_a_change_says_what_becomes_of_settings_that_are_left_out(self):
        init = {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "InitConfiguration"}
        for switch in "merge", "prune":
            fleet = changing(**{switch: True})
            fleet.pillar["config"] = [{**init, "skipPhases": ["addon/kube-proxy"]}, CONFIG]
            arguments = fleet.arguments("cluster", "configured cp2", "cp2")
            self.assertEqual({switch}, {"merge", "prune"} & set(arguments))
            self.assertEqual(["addon/kube-proxy"], arguments["skip_phases"])
            self.assertEqual({}, fleet.arguments("cluster", "configured w1", "w1"))

    def test_files_go_to_control_planes_alone_and_bring_no_setting(self):
        fleet = Fleet(files={"/a": SECRET}, init={"service_cidr": "c"}).trial("cp1", changed=True)
        self.assertEqual(
            {"file": {"/a": SECRET}}, fleet.arguments("cluster", "configured cp1", "cp1")
        )
        self.assertIsNone(fleet.jobs[0]["trials"][fleet.jobs[0]["trial_of"]["w1"]])


class OtherGoals(unittest.TestCase):
    def test_a_control_plane_joins_only_with_the_keys_that_the_cluster_has(self):
        fleet = Fleet(encryption=SECRET).encrypts().empty("cp2")
        self.assertEqual(
            {"/keys.yaml": SECRET}, fleet.step("cluster", "files cp2")["data"]["files"]
        )
        fleet.changing.add(("cp1", "ensure_encryption"))
        self.assertRegex(fleet.refusal("cluster"), "cp2 would join with keys.*orch.encryption")

    def test_they_are_named_and_not_started(self):
        fleet = Fleet(encryption=SECRET, ca_min_valid="1d")
        self.assertEqual([], fleet.plan("cluster")["follows"])
        fleet.changing.update({("cp1", "ensure_encryption"), ("cp1", "ensure_ca")})
        self.assertEqual(["encryption", "ca"], fleet.plan("cluster")["follows"])
        self.assertEqual("", fleet.titles("cluster"))


class Marks(unittest.TestCase):
    def commands(self, wanted, **node):
        fleet = Fleet(nodes={"w1": wanted})
        fleet.objects["w1"].update(node)
        steps = fleet.plan("cluster")["steps"]
        commands = steps[-1]["data"]["commands"] if len(steps) > 1 else []
        return [command.replace(" --overwrite node w1", "") for command in commands]

    def test_only_what_came_from_the_pillar_goes(self):
        wanted = {"labels": {"a": True}, "taints": [{"key": "t", "effect": "NoExecute"}]}
        own = {"kubeadm-shim/labels": "a", "kubeadm-shim/taints": "t:NoExecute"}
        marked = {
            "labels": {"a": "true", "other": "x"},
            "taints": [{"key": "t", "effect": "NoExecute"}, {"key": "o", "effect": "NoExecute"}],
            "annotations": own,
        }
        self.assertEqual(
            [
                "taint t:NoExecute",
                "label a=true",
                "annotate kubeadm-shim/labels=a kubeadm-shim/taints=t:NoExecute",
            ],
            self.commands(wanted),
        )
        self.assertEqual([], self.commands(wanted, **marked))
        self.assertEqual([], self.commands(wanted, **{**marked, "annotations": {}}))
        self.assertEqual(
            [
                "taint t:NoExecute-",
                "label a-",
                "annotate kubeadm-shim/labels- kubeadm-shim/taints-",
            ],
            self.commands({}, **marked),
        )


class Rows(unittest.TestCase):
    def test_a_bad_pillar_is_named(self):
        fleet = Fleet()
        answer = planner.answer("fleet", {**fleet.pillar, "workers": "w1"}, fleet.ask, True)
        self.assertIn("workers is not a list of names", answer["problems"][0])

    def test_one_a_node(self):
        fleet = Fleet(["cp1"]).become("w1", "worker-with-drift").silence("w2")
        cp1, w1, w2 = planner.answer("fleet", fleet.pillar, fleet.ask, True)
        self.assertEqual(("control-plane", "healthy"), (cp1["role"], cp1["health"]))
        self.assertRegex(cp1["snapshot"] + " " + cp1["expires"], r"^\d{4}-.*Z \d{4}-\d\d-\d\d \w")
        self.assertEqual(("v1.36.3", "maxPods"), (w1["kubelet"], w1["drift"]))
        self.assertEqual(
            ("silent", "no answer", "unknown"), (w2["state"], w2["health"], w2["drift"])
        )

    def test_what_keeps_a_node_from_its_work_comes_first(self):
        fleet = Fleet(["cp1"], ["w1"]).status("w1", operation={"goal": "upgrade", "stage": "run"})
        fleet.objects["w1"]["cordoned"] = True
        fleet.answers["cp1"]["status"]["etcd"]["alarms"] = ["NOSPACE"]
        table = planner.report.table_of(planner.answer("fleet", fleet.pillar, fleet.ask, True))
        self.assertEqual(
            [
                "MINION  NODE  ROLE           STATE     READY  CORDONED  OPERATION     ALARMS ",
                "cp1     cp1   control-plane  complete  yes    no        -             NOSPACE",
                "w1      w1    worker         complete  yes    yes       upgrade: run  -      ",
            ],
            [line[:77] for line in table.splitlines()],
        )


class Waits(unittest.TestCase):
    def test_each_node_is_ready_before_the_next_is_configured(self):
        fleet = Fleet(config=CONFIG)
        for name in ALL:
            fleet.trial(name, changed=True)
        want = [f"{step} {name}" for name in ALL for step in ("configured", "ready")]
        self.assertEqual(want, fleet.all_titles("cluster")[1:])
