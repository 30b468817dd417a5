import unittest

from fleets import Fleet

HOOKS = {"kubeadm_package": "a", "kubelet_package": "b"}


def fleet_for(version="v1.37.2", states=HOOKS, workers=("w1", "w2"), **pillar):
    fleet = Fleet(["cp1", "cp2"], workers, version=version, states=states, **pillar)
    for name in fleet.answers:
        needs(fleet, name, "upgrade apply" if name.startswith("cp") else "upgrade node")
    return fleet


def needs(fleet, name, command, kubelet_pending=True):
    upgrade = {"to": "v1.37.2", "command": command, "kubelet_pending": kubelet_pending}
    return fleet.result(name, upgrade=upgrade)


def upgraded(fleet, *names):
    for name in fleet.answers:
        needs(fleet, name, "" if name in names else "upgrade node", name not in names)
    return fleet


def cordoned(fleet, name):
    fleet.objects[name]["annotations"] = {"kubeadm-shim/cordoned": "true"}
    return fleet


def without_etcd(fleet):
    fleet.members.clear()
    return fleet


def turn(nodes):
    steps = "kubeadm package,test the upgrade of,drain,upgraded,kubelet package,restart the kubelet"
    if nodes.startswith("cp"):
        steps = steps.replace("drain", "pull images,drain")
    return "; ".join(f"{step} {nodes}" for step in steps.split(",") + ["uncordon"])


class Upgrade(unittest.TestCase):
    def test_each_fleet_gets_its_steps(self):
        everything = ("cp1", "cp2", "w1", "w2")
        for fleet, want in [
            (fleet_for(), ["snapshot_taken cp1", *map(turn, everything)]),
            (upgraded(fleet_for(batch=2), "cp1"), [turn("cp2"), turn("w1, w2")]),
            (upgraded(fleet_for(), *everything), []),
            (upgraded(fleet_for("v1.37"), *everything), []),
            (cordoned(upgraded(fleet_for(1.37), *everything), "w1"), ["uncordon w1"]),
            (cordoned(upgraded(fleet_for(), "cp1", "cp2"), "w2"), [turn("w2"), turn("w1")]),
            (
                needs(upgraded(fleet_for(), *everything), "cp2", "upgrade node", False).status(
                    "cp2", upgrading=True, healthy=False
                ),
                [turn("cp2")],
            ),
            (needs(upgraded(fleet_for(), *everything), "w1", ""), [turn("w1")]),
            (
                without_etcd(fleet_for(states={**HOOKS, "etcd_snapshot": "s"})),
                ["etcd snapshot", *map(turn, everything)],
            ),
        ]:
            with self.subTest(want):
                self.assertEqual([], fleet.plan("upgrade")["problems"])
                self.assertEqual("; ".join(want), fleet.titles("upgrade"))

    def test_all_problems_come_at_once_and_before_any_step(self):
        fleet = fleet_for().trial("cp1", "quorum").status("cp2", ready=False).silence("w1")
        fleet.become("w2", "worker-with-drift")
        self.assertRegex(
            fleet.refusal("upgrade"),
            "(?s)cp1: the cause.*cp2 is not healthy.*w1 cannot be checked.*w2: .*maxPods",
        )
        self.assertTrue(fleet.jobs[0]["trials"][0]["arguments"]["ahead"])

    def test_refusals(self):
        for fleet, want in [
            (fleet_for(""), "version is missing"),
            (fleet_for("stable").trial("cp1", "usage"), "cp1: the cause"),
            (fleet_for().status("w2", healthy=False, fault="sick"), "w2 is not healthy: sick"),
            (
                fleet_for().trial("w1", "upgrade_blocked drift"),
                r"(?s)\(upgrade_blocked\).*\(drift\)",
            ),
            (fleet_for(endpoint="other"), "the pillar's endpoint is other"),
            (fleet_for(states={}), "states:kubeadm_package is missing"),
            (fleet_for("v1.32.3").trial("w1", "version_skew"), "w1: the cause"),
            (fleet_for().empty("w2"), "w2 cannot be checked: it is in no cluster"),
            (fleet_for().silence("cp1", "cp2"), "no listed control plane is healthy"),
            (without_etcd(fleet_for()), "states:etcd_snapshot"),
        ]:
            with self.subTest(want):
                self.assertRegex(fleet.refusal("upgrade"), want)

    def test_each_node_is_ready_before_it_is_uncordoned(self):
        titles = fleet_for().all_titles("upgrade")
        for name in "cp1", "cp2", "w1", "w2":
            place = titles.index("restart the kubelet " + name)
            self.assertEqual(["ready " + name, "uncordon " + name], titles[place + 1 : place + 3])

    def test_each_drain_is_tried_and_all_that_stops_it_is_named(self):
        fleet = fleet_for().hard_to_drain("w2")
        self.assertRegex(
            fleet.refusal("upgrade"),
            "w2 cannot be drained: .*local storage: default/cache-.*add --delete-emptydir-data to "
            "the pillar's drain\n.*w2 cannot be drained: the pod default/cache-.* the budget cache",
        )
        self.assertEqual(["cp1", "cp2", "w1", "w2"], fleet.jobs[1]["drains"]["nodes"])
        fleet.hard_to_drain("w2", first="", held={}, last="error: unknown flag: --a\nSee the help")
        self.assertIn("unknown flag: --a. The flags of kubectl", fleet.refusal("upgrade"))

    def test_a_drain_that_may_well_pass_is_no_refusal(self):
        for fleet, note in [
            (cordoned(fleet_for().hard_to_drain("w2", first=""), "w1"), "the return of w1"),
            (
                fleet_for(states={**HOOKS, "before_drain": "c"}).hard_to_drain("w2", first=""),
                "unless states:before_drain",
            ),
            (fleet_for().hard_to_drain("cp1", last='invalid argument "server" for'), "1.18"),
            (
                fleet_for().hard_to_drain("w2", first="", held={}, last="error: global timeout"),
                "^$",
            ),
        ]:
            with self.subTest(note):
                self.assertEqual([], fleet.plan("upgrade")["problems"])
                self.assertRegex("".join(fleet.plan("upgrade")["notes"]), note)

    def test_a_minor_means_the_patch_that_the_cluster_has(self):
        fleet = upgraded(fleet_for("v1.37", upgrade={"patches": "/p"}), "cp1", "cp2")
        self.assertEqual(
            {"version": "v1.37.2", "patches": "/p"}, fleet.arguments("upgrade", "upgraded w1", "w1")
        )

    def test_the_snapshot_is_a_new_one(self):
        fleet = fleet_for(snapshot={"max_age": "6h", "keep": 3})
        self.assertEqual({"keep": 3}, fleet.arguments("upgrade", "snapshot_taken cp1", "cp1"))


class Roll(unittest.TestCase):
    def fleet(self, **pillar):
        return Fleet(states={"maintain": "m"}, **pillar)

    def test_the_order_is_that_of_an_upgrade(self):
        turns = ["cp2", "cp1", "cp3", "w1, w2"]
        self.assertEqual(
            "; ".join(f"drain {n}; maintain {n}; uncordon {n}" for n in turns),
            cordoned(self.fleet(batch=2), "cp2").titles("roll"),
        )
        self.assertEqual(
            ["ready cp2, cp3", "drain cp1", "maintain cp1", "ready cp1", "uncordon cp1"],
            self.fleet().all_titles("roll")[1:6],
        )

    def test_refusals(self):
        unlisted_and_dead = self.fleet().kill("cp3")
        unlisted_and_dead.pillar["control_planes"].remove("cp3")
        for fleet, want in [
            (Fleet(), "states:maintain is missing"),
            (self.fleet().silence("w1"), "w1 cannot be checked"),
            (self.fleet().status("w1", ready=False), "w1 is not healthy"),
            (self.fleet().status("cp2", operation={"goal": "config"}), "`ensure config`"),
            (unlisted_and_dead, r"while one is down \(cp3\)"),
            (self.fleet().hard_to_drain("w1"), "w1 cannot be drained"),
        ]:
            with self.subTest(want):
                self.assertRegex(fleet.refusal("roll"), want)
