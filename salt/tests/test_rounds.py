import unittest

from fleets import Fleet

SECRET = {"contents_pillar": "secrets:a"}
CONTROL_PLANES = [["cp1"], ["cp2"], ["cp3"]]


def due(**pillar):
    return Fleet(encryption=SECRET, **pillar).trial("cp2", changed=True)


def unlisted(fleet, name):
    fleet.objects[name] = {"labels": {"node-role.kubernetes.io/control-plane": ""}}
    return fleet


class Rounds(unittest.TestCase):
    def test_each_goal_goes_to_its_nodes(self):
        for name, turns, arguments in [
            ("etcd", CONTROL_PLANES, {}),
            ("encryption", CONTROL_PLANES, {"source": SECRET}),
            ("endpoint", [*CONTROL_PLANES, ["w1", "w2"]], {"endpoint": "k8s.example"}),
            ("ca", [*CONTROL_PLANES, ["w1", "w2"]], {"min_valid": "2d"}),
        ]:
            with self.subTest(name):
                _, step, _ = due(batch=2, ca_min_valid="2d").plan(name)["steps"]
                self.assertEqual(turns, step["turns"])
                self.assertEqual(arguments, step["data"]["arguments"]["cp3"])
                self.assertEqual([], Fleet(encryption=SECRET).plan(name)["steps"])

    def test_a_node_that_waits_is_due_and_one_that_has_yet_to_join_has_no_part(self):
        fleet = Fleet().empty("cp2", "cp3", "w2").trial("w1", "waiting")
        self.assertEqual("endpoint_set cp1, w1", fleet.titles("endpoint"))

    def test_a_full_etcd_needs_no_healthy_node(self):
        fleet = due()
        for name in "cp1", "cp2", "cp3":
            fleet.status(name, healthy=False, fault="NOSPACE")
        self.assertEqual("etcd_maintained cp1, cp2, cp3", fleet.titles("etcd"))
        self.assertIn("The CA has expired", fleet.refusal("ca"))

    def test_a_silent_worker_gets_its_ca_later(self):
        plan = due().silence("w1").plan("ca")
        self.assertEqual(
            (3, ["w1 was left out: no answer"]), (len(plan["steps"]), plan["problems"])
        )

    def test_refusals(self):
        for name, fleet, want in [
            ("encryption", Fleet(), "encryption is missing"),
            ("endpoint", Fleet(endpoint=""), "endpoint is missing"),
            ("endpoint", due().trial("w2", "cluster_unreachable"), "w2: the cause"),
            ("endpoint", due().silence("w2"), "w2 gave no status"),
            ("endpoint", unlisted(due(), "x"), "would wait for x"),
            ("endpoint", due().reinstall("w2"), "would wait for w2"),
            ("encryption", unlisted(due(), "x"), "would wait for x"),
            ("encryption", due().trial("cp3", "waiting immutable"), "cp3: the cause"),
            ("etcd", due().silence("cp3"), "cp3 gave no status"),
            ("etcd", Fleet().empty("cp1", "cp2", "cp3"), "Run orch.cluster first"),
            ("ca", due().silence("cp3"), "cp3 gave no status"),
            ("etdc", Fleet(), "there is no orchestration etdc; there are cluster, "),
        ]:
            with self.subTest(want):
                self.assertRegex(fleet.refusal(name), want)
