import unittest

import yaml
from fleets import DEFAULTS, Fleet, planner, recording


def running():
    fleet = Fleet(["cp10", "cp2"], ["w1"])
    for name in "cp10", "cp2":
        fleet.become(name, "export-and-drains")
    fleet.objects["w1"] = yaml.safe_load(recording("export-and-drains"))["nodes"]["worker"]
    return fleet


def adopt(fleet, *more):
    return planner.adopting.adopt([*fleet.answers, *more], fleet.ask)


class Adopt(unittest.TestCase):
    def test_the_file_is_a_pillar_that_changes_nothing(self):
        fleet = running().status("w1", name="w1.example")
        fleet.objects["w1.example"] = fleet.objects.pop("w1")
        fleet.answers["w1"]["node_ip"] = "192.0.2.12"
        printed = planner.adopting.text_of(adopt(fleet)) + "\n"
        cluster = yaml.safe_load(printed)["kubeadm_shim"]["cluster"]
        self.assertEqual(
            {
                "control_planes": ["cp2", "cp10"],
                "workers": ["w1"],
                "endpoint": "k8s.example:6443",
                "version": "v1.36.3",
                "nodes": {
                    "w1": {
                        "node_name": "w1.example",
                        "node_ip": "192.0.2.12",
                        "labels": {"disk": "ssd", "node-role.kubernetes.io/worker": ""},
                        "taints": ["only=db:NoSchedule"],
                    }
                },
                "config": "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n",
            },
            cluster,
        )
        fleet.pillar = {**DEFAULTS, **cluster}
        self.assertEqual(["install the shim"], fleet.all_titles("cluster"))

    def test_warnings(self):
        fleet = running().encrypts().become("w1", "worker-with-drift").become("new1", "empty")
        policy = {"path": "/policy", "component": "kube-apiserver", "flag": "audit-policy-file"}
        fleet.answers["cp2"]["status"]["files"].append(policy)
        fleet.objects["stranger"] = {}
        self.assertRegex(
            "\n".join(adopt(fleet, "gone")["warnings"]),
            "(?s)gone is left out: no answer.*new1 is left out: it is in no cluster.*the Node "
            "stranger.*w1 has edits.*kubelet maxPods.*/policy.*`files`.*/keys.yaml.*`encryption`",
        )

    def test_text_is_not_taken_for_a_template(self):
        fleet = running()
        fleet.answers["cp2"]["trial"]["result"]["output"] += "clusterName: '{{ a }}'\n"
        self.assertRegex(planner.adopting.text_of(adopt(fleet)), "^#!yaml\n")

    def test_refusals(self):
        for fleet, want in [
            (running().silence("cp10", "cp2", "w1"), "No minion matches"),
            (running().silence("cp10", "cp2"), "no healthy control plane"),
            (running().status("w1", ca_cert_hash="sha256:0"), "2 clusters.*Give a target"),
            (running().trial("cp2", "usage"), "cp2: the cause"),
        ]:
            with self.subTest(want):
                self.assertRegex(adopt(fleet)["problems"][0], want)
