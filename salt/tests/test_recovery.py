import unittest

from fleets import Fleet

RESTORE = {"node": "cp2", "from": "/snapshot", "force": True}


def restoring(code=None, changed=True, **restore):
    return Fleet(workers=["w1"], restore={**RESTORE, **restore}).trial("cp2", code, changed)


def expired(fleet, *names):
    for name in names:
        certificates = [{"name": "kubelet.conf", "expires": "2001-01-01T00:00:00Z"}]
        fleet.status(name, healthy=False, fault="expired", certificates=certificates)
        fleet.trial(name, changed=True)
    return fleet


def left_behind(fleet, name):
    del fleet.members[name]
    return fleet


class Restore(unittest.TestCase):
    def test_each_fleet_gets_its_steps(self):
        middle = "restored cp2; restart the kubelet w1; removed cp1; removed cp3"
        for fleet, want in [
            (restoring("quorum"), f"reset cp1; reset cp3; {middle}; joined cp1; joined cp3"),
            (restoring().reinstall("cp1").kill("cp3"), f"{middle}; joined cp1"),
            (restoring(changed=False), ""),
            (restoring(changed=False).silence("cp3"), ""),
            (restoring(changed=False).empty("cp1"), "joined cp1"),
            (restoring(changed=False).status("cp1", state="partial"), "joined cp1"),
            (left_behind(restoring(changed=False), "cp3"), "reset cp3; removed cp3; joined cp3"),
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
        ]:
            with self.subTest(want):
                self.assertIn(want, fleet.refusal("restore"))
        self.assertIn("restored cp2", restoring(force=False).titles("restore", test=True))


class Upkeep(unittest.TestCase):
    def test_certs(self):
        for fleet, want in [
            (Fleet(), ""),
            (
                Fleet().trial("cp1", changed=True).trial("cp3", "ca_expiring"),
                "certs_renewed cp1; certs_renewed cp3",
            ),
            (
                expired(Fleet(), "cp1", "cp2", "cp3", "w1", "w2"),
                "certs_renewed cp1, cp2, cp3; certs_renewed w1, w2",
            ),
        ]:
            self.assertEqual(want, fleet.titles("certs"))

    def test_only_an_expired_worker_gets_a_token(self):
        fleet = expired(Fleet(), "w1").trial("w2", changed=True)
        self.assertEqual("leader=0, role=worker", fleet.step("certs", "certs_renewed w1")["secret"])
        self.assertIsNone(fleet.step("certs", "certs_renewed w2")["secret"])

    def test_snapshot(self):
        def due():
            return Fleet().trial("cp1", changed=True).trial("cp2", changed=True).silence("cp3")

        for fleet, want in [
            (due(), "cp1"),
            (due().status("cp1", healthy=False), "cp2"),
            (due().trial("cp2", changed=False), "cp2"),
            (due().trial("cp2", "unhealthy").status("cp1", healthy=False), "cp1"),
        ]:
            self.assertEqual("snapshot_taken " + want, fleet.titles("snapshot"))
        refusal = due().trial("cp1", "unhealthy").empty("cp2").refusal("snapshot")
        self.assertRegex(refusal, "(?s)cp1: the cause.*cp2: it is in no cluster.*cp3: no answer")
