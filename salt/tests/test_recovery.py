import unittest

from fleets import Fleet

RESTORE = {"node": "cp2", "from": "/snapshot", "force": True}


def restoring(code=None, changed=True, serving=("192.0.2.1:2379", "[2001:db8::3]:6443"), **restore):
    fleet = Fleet(workers=["w1"], restore={**RESTORE, **restore}).trial("cp2", code, changed)
    return fleet.result("cp2", other_servers=list(serving)) if code and serving else fleet


def expired(fleet, *names):
    for name in names:
        fleet.status(name, healthy=False, fault="expired")
        fleet.trial(name, changed=True).result(name, certs={"expired": ["kubelet.conf"]})
    return fleet


def sick(fleet, *names):
    for name in names:
        fleet.status(name, healthy=False, fault="sick").trial(name, changed=True)
    return fleet


def with_earlier_id(fleet, name):
    """Have a control plane still run the member that it had before the restore."""
    ask = fleet.ask

    def asking(minions, questions):
        answers = ask(minions, questions)
        members = answers[name]["status"]["etcd"]["members"]
        answers[name]["status"]["etcd"]["members"] = [{**m, "id": "old"} for m in members]
        return answers

    fleet.ask = asking
    return fleet


def left_behind(fleet, name):
    del fleet.members[name]
    return fleet


def without_members(fleet):
    del fleet.answers["cp2"]["status"]["etcd"]
    return fleet


class Restore(unittest.TestCase):
    def test_each_fleet_gets_its_steps(self):
        middle = "restored cp2; restart the kubelet w1; removed cp1; removed cp3"
        for fleet, want in [
            (restoring("quorum"), f"reset cp1; reset cp3; {middle}; joined cp1; joined cp3"),
            (restoring().reinstall("cp1").kill("cp3"), f"{middle}; joined cp1"),
            (
                restoring("quorum", serving=["192.0.2.1:2379"]).kill("cp3"),
                f"reset cp1; {middle}; joined cp1",
            ),
            (
                restoring("quorum", serving=["192.0.2.1:2379"])
                .empty("cp3")
                .become("cp3", "worker"),
                "reset cp1; restored cp2; restart the kubelet cp3, w1; removed cp1; joined cp1",
            ),
            (restoring(changed=False), ""),
            (restoring(changed=False).silence("cp3"), ""),
            (restoring(changed=False).empty("cp1"), "joined cp1"),
            (restoring(changed=False).status("cp1", state="partial"), "joined cp1"),
            (left_behind(restoring(changed=False), "cp3"), "reset cp3; removed cp3; joined cp3"),
            (
                with_earlier_id(restoring(changed=False), "cp3"),
                "reset cp3; removed cp3; joined cp3",
            ),
        ]:
            with self.subTest(want):
                self.assertEqual([], fleet.plan("restore")["problems"])
                self.assertEqual(want, fleet.titles("restore"))

    def test_nothing_is_stopped_unless_the_snapshot_is_verified(self):
        for fleet, want in [
            (restoring("bad_snapshot"), "cp2: the cause"),
            (restoring().silence("cp2"), "cp2 gave no status"),
            (restoring(force="False"), "Set restore:force"),
            (restoring(node="w1"), "one of control_planes"),
            (restoring().status("cp3", ca_cert_hash="sha256:0"), "2 clusters"),
            (restoring(again="no"), "again is neither True nor False"),
            (restoring("quorum").silence("cp3"), "cp3, [2001:db8::3]:6443 may serve the old data"),
            (restoring("quorum", serving=()), "cp2: the cause"),
            (restoring("quorum unhealthy"), "cp2: the cause (unhealthy)"),
            (restoring("bad_snapshot quorum"), "cp2: the cause (bad_snapshot)"),
            (restoring("quorum").trial("cp3", "usage"), "cp3: the cause"),
            (
                restoring("quorum", serving=["192.0.2.3:6443"]).kill("cp3"),
                "192.0.2.3:6443 may serve the old data",
            ),
            (
                restoring().result("cp2", snapshot={"ca_cert_hash": "sha256:0"}),
                "cp1 is of another cluster than the snapshot",
            ),
            (without_members(restoring(changed=False)), "cannot list etcd's members"),
            (left_behind(restoring(changed=False), "cp3").kill("cp1"), "a member is down (cp1)"),
            (
                left_behind(restoring(changed=False), "cp3").status("cp2", healthy=False),
                "it is not healthy",
            ),
        ]:
            with self.subTest(want):
                self.assertIn(want, fleet.refusal("restore"))
        self.assertIn("restored cp2", restoring(force=False).titles("restore", test=True))

    def test_the_others_keep_a_backup_and_their_own_files(self):
        self.assertEqual(
            {"force": True, "last_control_plane": True, "rejoin": True},
            restoring("quorum").arguments("restore", "reset cp1", "cp1"),
        )

    def test_with_version_reaches_the_restore(self):
        fleet = restoring("quorum", with_version=True)
        self.assertTrue(fleet.arguments("restore", "restored cp2", "cp2")["with_version"])

    def test_a_control_plane_that_joins_again_keeps_its_keys(self):
        fleet = restoring("quorum").encrypts()
        fleet.pillar["encryption"] = {"contents_pillar": "a"}
        files = fleet.step("restore", "files cp1, cp3")["data"]["files"]
        self.assertEqual({"/keys.yaml": {"contents_pillar": "a", "replace": False}}, files)

    def test_again_reaches_the_test_and_the_restore(self):
        fleet = restoring("quorum", again=True)
        self.assertTrue(fleet.arguments("restore", "restored cp2", "cp2")["again"])
        job = fleet.jobs[0]
        self.assertTrue(job["trials"][job["trial_of"]["cp2"]]["arguments"]["again"])
        self.assertNotIn("again", restoring().arguments("restore", "restored cp2", "cp2"))


class Upkeep(unittest.TestCase):
    def test_certs(self):
        for fleet, want in [
            (Fleet(), ""),
            (
                Fleet().trial("cp1", changed=True).trial("cp3", "ca_expiring"),
                "certs_renewed cp1; certs_renewed cp3",
            ),
            (sick(Fleet(), "cp1", "cp2"), "certs_renewed cp1; certs_renewed cp2"),
            (
                expired(Fleet(), "cp1", "cp2", "cp3", "w1", "w2"),
                "certs_renewed cp1, cp2, cp3; certs_renewed w1, w2",
            ),
        ]:
            self.assertEqual(want, fleet.titles("certs"))

    def test_only_an_expired_worker_gets_a_token(self):
        fleet = expired(Fleet(), "w1").trial("w2", changed=True)
        self.assertEqual("cp1", fleet.step("certs", "certs_renewed w1")["secret"]["leader"])
        self.assertIsNone(fleet.step("certs", "certs_renewed w2")["secret"])

    def test_snapshot(self):
        def due():
            return Fleet().trial("cp1", changed=True).trial("cp2", changed=True).silence("cp3")

        for fleet, want in [
            (due(), "cp1"),
            (due().status("cp1", healthy=False), "cp2"),
            (due().trial("cp2", changed=False), "cp2"),
            (due().trial("cp2", changed=False).result("cp2", snapshot={"flaw": "a key"}), "cp1"),
            (due().trial("cp2", "unhealthy").status("cp1", healthy=False), "cp1"),
        ]:
            self.assertEqual("snapshot_taken " + want, fleet.titles("snapshot"))
        refusal = due().trial("cp1", "unhealthy").empty("cp2").refusal("snapshot")
        self.assertRegex(refusal, "(?s)cp1: the cause.*cp2: it is in no cluster.*cp3: no answer")
