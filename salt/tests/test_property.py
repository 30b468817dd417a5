"""On answers with random parts missing or sick, no plan takes a node apart before its time."""

import random
import unittest

from fleets import CONFIG, Fleet

CONTROL_PLANES, WORKERS = ["cp1", "cp2", "cp3"], ["w1", "w2"]
CODES = ["quorum", "unhealthy", "unknown_state", "usage", "no_control_plane_endpoint", None]
GOAL_OF = {"reset": "reset", "restored": "restore", "configured": "config", "joined": "join"}
SEEDS = 3000


def damage(fleet, chance):
    name = chance.choice(CONTROL_PLANES + WORKERS)
    answer, kind = fleet.answers.get(name), chance.randrange(9)
    if answer is None or answer["status"]["state"] == "absent":
        return
    if kind == 0:
        fleet.silence(name)
    elif kind == 1:
        fleet.kill(name)
    elif kind == 2:
        fleet.reinstall(name)
    elif kind == 3:
        fleet.members.get(name, {})["healthy"] = False
        fleet.objects[name]["ready"] = False
        fleet.status(name, healthy=False, fault="sick")
    elif kind == 4:
        fleet.status(name, healthy=False, fault="sick", state=chance.choice(["partial", "unknown"]))
    elif kind == 5:
        answer.pop("nodes", None)
    elif kind == 6:
        answer["status"].pop("etcd", None)
    elif kind == 7:
        fleet.members.pop(name, None)
    else:  # With None it gives no test at all.
        fleet.trial_of(chance.choice(list(GOAL_OF.values())), name, chance.choice(CODES))


def steps_of(fleet, orchestration):
    """Return the state of each step, and the minion or the node that it is about."""
    return [
        (step["data"]["state"], arguments.get("node", minion), arguments)
        for step in fleet.plan(orchestration)["steps"]
        if "state" in (step["data"] or {})
        for minion, arguments in step["data"]["arguments"].items()
    ]


def works(fleet, name):
    member = fleet.members.get(name)
    return member["healthy"] if member else fleet.objects.get(name, {}).get("ready", False)


class NothingIsTakenApartEarly(unittest.TestCase):
    def check_trials(self, fleet, steps, first, exempt):
        for state, name, _ in steps[first:]:
            if state in GOAL_OF and (state, name) not in exempt:
                self.assertIn((name, "ensure_" + GOAL_OF[state]), fleet.passed, steps)

    def test_cluster(self):
        taken_apart = 0
        for seed in range(SEEDS):
            chance = random.Random(seed)
            fleet = Fleet(config=chance.choice(["", CONFIG]))
            removed = chance.sample(["cp2", "cp3", "w2"], chance.randrange(3))
            promote = chance.choice([[], ["w1"]])
            fleet.pillar.update(
                removed=removed,
                promote=promote,
                control_planes=[n for n in CONTROL_PLANES if n not in removed] + promote,
                workers=[n for n in WORKERS if n not in removed + promote],
                states=chance.choice([{}, {"prepare": "p"}]),
            )
            for _ in range(chance.randrange(4)):
                damage(fleet, chance)
            with self.subTest(seed=seed):
                steps = [s for s in steps_of(fleet, "cluster") if not s[2].get("ahead")]
                taken_apart += self.check_cluster(fleet, steps)
        self.assertGreater(taken_apart, SEEDS / 4)

    def check_cluster(self, fleet, steps):
        # Removing what is dead already takes nothing apart, and is the way to a quorum.
        places = [
            place
            for place, (state, name, _) in enumerate(steps)
            if state == "reset" or (state == "removed" and works(fleet, name))
        ]
        if not places:
            return False
        joined = [name for state, name, _ in steps if state == "joined"]
        self.check_trials(fleet, steps, places[0], exempt={("configured", n) for n in joined})
        down = {name for name, member in fleet.members.items() if not member["healthy"]}
        for place, (state, name, _) in enumerate(steps):
            before = [step[:2] for step in steps[:place]]
            if state == "removed" and name in fleet.members and name not in down:
                self.assertIn(("reset", name), before)
            if state == "reset" and name in joined:
                self.assertEqual(set(), down - {n for s, n in before if s == "removed"}, steps)
        return True

    def test_restore(self):
        taken_apart = 0
        for seed in range(SEEDS):
            chance = random.Random(seed)
            fleet = Fleet(restore={"node": "cp1", "from": "/snapshot", "force": True})
            code, is_due = chance.choice([("quorum", True), (None, True), (None, False)])
            for _ in range(chance.randrange(5)):
                damage(fleet, chance)
            if "cp1" in fleet.answers:
                fleet.trial("cp1", code, changed=is_due)
                serving = [n for n in ("cp2", "cp3") if fleet.members.get(n, {}).get("healthy")]
                fleet.result("cp1", other_servers=[f"192.0.2.{n[-1]}:2379" for n in serving])
            with self.subTest(seed=seed):
                code = fleet.refused.get(("cp1", "ensure_restore"), code)
                taken_apart += self.check_restore(fleet, steps_of(fleet, "restore"), code)
        self.assertGreater(taken_apart, SEEDS / 4)

    def check_restore(self, fleet, steps, code):
        reset = {name for state, name, _ in steps if state == "reset"}
        if not reset:
            return False
        # A join has no cluster to be tested on yet, and the resets are the cure for `quorum`.
        exempt = {("joined", name) for name in CONTROL_PLANES}
        if code == "quorum":
            exempt.add(("restored", "cp1"))
            for name in "cp2", "cp3":
                is_dead = not fleet.members.get(name, {}).get("healthy")
                is_empty = (
                    name in fleet.answers and fleet.answers[name]["status"]["state"] == "absent"
                )
                self.assertTrue(name in reset or is_dead or is_empty, steps)
        self.check_trials(fleet, steps, 0, exempt)
        if ("restored", "cp1") not in [step[:2] for step in steps]:
            status = fleet.answers["cp1"]["status"]
            self.assertTrue(status["healthy"] and "etcd" in status, steps)
            self.assertEqual(set(), reset & set(fleet.members), steps)
        return True
