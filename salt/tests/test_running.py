"""Plans are carried out on minions that answer as a test tells them to, and with no waiting."""

import copy
import itertools
import unittest
from unittest import mock

from fleets import Fleet, planner
from test_upgrade import cordoned, fleet_for

BUSY = ['The function "state.highstate" is running as PID 7 and was started at noon with jid 1']


def state(result=True, changes=True, comment="It is done", **more):
    changes = {"done": True} if changes is True else changes or {}
    fields = {"result": result, "changes": changes, "comment": comment, "__id__": "it", **more}
    return {"the state": {**fields, "__run_num__": 0}}


def waiting(changes):
    return state(False, changes, "it waits (waiting)", code="waiting")


class Minions:
    """Each step succeeds, unless its SLS or its state has a list of answers for that minion."""

    def __init__(self, **answers):
        self.answers, self.sent, self.said = answers, [], []

    def send(self, minions, function, arguments, _timeout):
        data = arguments.get("pillar", {}).get("kubeadm_shim_step", {})
        what = data.get("state") or arguments.get("mods", function).split(".")[-1]
        self.sent += [(what, minion, arguments) for minion in minions]
        answers = {}
        for minion in minions:
            scripted = self.answers.get(f"{what}_{minion}")
            if scripted:
                answers[minion] = scripted.pop(0) if len(scripted) > 1 else scripted[0]
            elif function == "cmd.run":
                answers[minion] = "boot a/1"
            elif data.get("arguments", {}).get(minion, {}).get("dry_run"):
                answers[minion] = state(None)
            else:
                answers[minion] = state(changes=what not in ("ready", "kubeadm_shim"))
        return {minion: answer for minion, answer in answers.items() if answer is not None}

    def run(self, fleet, name, test=False, pillar=None):
        run = planner.running.Run(fleet.plan(name, test), self.send, self.said.append)
        clock = mock.Mock(monotonic=itertools.count(step=10).__next__)
        with mock.patch.object(planner.running, "time", clock):
            run.take_all()
        return planner.report.of_run(name, run, pillar or {})

    def text(self, *arguments, **more):
        return planner.report.text_of(self.run(*arguments, **more)) + "\n"

    def got(self, what):
        return [minion for own, minion, _ in self.sent if own == what]


class Report(unittest.TestCase):
    maxDiff = None

    def test_of_a_success(self):
        minions = Minions(upgraded_w2=[state(None), state(warnings=["mind this"])])
        self.assertEqual(
            """\
Done: orch.upgrade has finished.
Changed:
  - cp1: snapshot_taken, kubeadm package, pull images, drain, upgraded, kubelet package, \
restart the kubelet, uncordon
  - cp2: kubeadm package, pull images, drain, upgraded, kubelet package, restart the \
kubelet, uncordon
  - w1, w2: kubeadm package, drain, upgraded, kubelet package, restart the kubelet, uncordon
Notes:
  - w2: mind this
Next: salt-run kubeadm.fleet
""",
            minions.text(fleet_for(), "upgrade"),
        )
        self.assertEqual(
            [
                "[1/36] install the shim ...",
                "[1/36] install the shim: unchanged, 20 s",
                "[2/36] snapshot_taken cp1 ...",
                "[2/36] snapshot_taken cp1: changed, 20 s",
                "  cp1: It is done",
            ],
            minions.said[:5],
        )

    def test_of_a_refusal(self):
        fleet = cordoned(fleet_for(batch=2).trial("cp2", "drift").silence("w1"), "w2")
        self.assertEqual(
            """\
Refused: orch.upgrade has changed nothing.
In the way:
  - cp2: the cause (drift); the remedy
  - w1 cannot be checked: no answer
Did not run: install the shim; snapshot_taken cp1; kubeadm package cp1; test the upgrade of cp1; \
pull images cp1; drain cp1; and 19 more steps
Left cordoned: w2
Fix that, then run: salt-run kubeadm.orchestrate upgrade pillar='{"a": "b c"}'
""",
            Minions().text(fleet, "upgrade", pillar={"a": "b c"}),
        )

    def test_of_a_failed_drain(self):
        fleet = fleet_for(workers=["w1"])
        failure = state(False, {"stderr": "cannot evict\ncannot evict\nerror: timeout"})
        self.assertEqual(
            """\
Failed: orch.upgrade has not finished.
Problems:
  - The step `drain w1` failed, and leaves w1 cordoned.
    w1, as run on cp1: cannot evict
    error: timeout
Changed:
  - cp1: snapshot_taken, kubeadm package, pull images, drain, upgraded, kubelet package, restart \
the kubelet, uncordon
  - cp2: kubeadm package, pull images, drain, upgraded, kubelet package, restart the \
kubelet, uncordon
  - w1: kubeadm package
Did not run: upgraded w1; kubelet package w1; restart the kubelet w1; uncordon w1
Left cordoned: w1
Fix that, then run: salt-run kubeadm.orchestrate upgrade
""",
            Minions(drain_cp1=[state(), state(), failure]).text(fleet, "upgrade"),
        )

    def test_of_a_test(self):
        minions = Minions(kubeadm_shim_w1=[state(None, changes=False)])
        self.assertEqual(
            """\
Tested: orch.cluster would take the steps below, and nothing is in its way.
Plan:
  - install the shim
    cp1, cp2, cp3, w2: no change
    w1: would change it
  - joined w1
Next: salt-run kubeadm.orchestrate cluster
""",
            minions.text(Fleet().empty("w1"), "cluster", test=True),
        )
        self.assertEqual({("kubeadm_shim", True)}, {(s[0], s[2]["test"]) for s in minions.sent})

    def test_what_the_pillar_also_calls_for_is_next(self):
        report = Minions().run(Fleet(version="v1.37"), "cluster")
        self.assertEqual("unchanged", report["verdict"])
        self.assertEqual("salt-run kubeadm.orchestrate upgrade test=True", report["next"])

    def test_a_silent_worker_fails_the_run(self):
        self.assertEqual("failed", Minions().run(Fleet().silence("w1"), "cluster")["verdict"])


class Steps(unittest.TestCase):
    def test_plain_states_say_the_same(self):
        def results(fleet, minions):
            run = planner.running.Run(fleet.plan("upgrade"), minions.send, print)
            for title, entry in copy.deepcopy(run.as_states()).items():
                result = entry["cmd.call"][0]["func"]()
                yield title, result["result"], result["comment"]

        self.assertEqual(
            [
                (
                    "problem 1",
                    False,
                    "Refused, and nothing is changed: w1 cannot be checked: no answer",
                )
            ],
            list(results(fleet_for().silence("w1"), Minions())),
        )
        steps = results(fleet_for(), Minions(upgraded_cp1=[state(None), state(), None]))
        self.assertEqual(
            "The step `upgraded cp1` failed, and leaves cp1 cordoned.\n"
            "cp1: the minion gave no answer",
            next(comment for _, result, comment in steps if not result),
        )

    def test_whatever_is_no_success_is_a_failure(self):
        for answer in state(False, comment=""), ["Rendering SLS failed"], "no such function", False:
            with self.subTest(answer):
                report = Minions(kubeadm_shim_w1=[answer]).run(Fleet().empty("w2"), "cluster")
                self.assertEqual(["failed", "not run"], [s["outcome"] for s in report["steps"][:2]])

    def test_another_state_run_is_waited_for_and_nothing_is_queued(self):
        minions = Minions(kubeadm_shim_w1=[BUSY, BUSY, state()])
        self.assertEqual({"w1": ["install the shim"]}, minions.run(Fleet(), "cluster")["changed"])
        self.assertEqual(["w2", "w1", "w1"], minions.got("kubeadm_shim")[-3:])
        self.assertFalse(any(arguments["queue"] for _, _, arguments in minions.sent))
        self.assertIn("is running as PID", Minions(kubeadm_shim_w1=[BUSY]).text(Fleet(), "cluster"))

    def test_join_data_goes_only_to_the_node_that_joins(self):
        minions = Minions(call_cp1=[{"ok": True, "result": {"token": "hush"}}])
        report = minions.run(Fleet().empty("w1"), "cluster")
        self.assertEqual(
            ["w1"], [m for _, m, arguments in minions.sent if "hush" in str(arguments)]
        )
        self.assertNotIn("hush", str([report, minions.said]))
        self.assertIn(
            "w1: the master got no join data from cp1: it does not answer",
            Minions(call_cp1=[None]).text(Fleet().empty("w1"), "cluster"),
        )

    def test_a_step_that_follows_prepare_needs_its_change(self):
        for changes, want in (False, []), (True, ["cp1"]):
            minions = Minions(p_cp1=[state(changes=changes)])
            config = {"apiVersion": "a", "kind": "b"}
            minions.run(Fleet(["cp1"], [], config=config, states={"prepare": "p"}), "cluster")
            self.assertEqual(want, minions.got("configured"))


class Rounds(unittest.TestCase):
    def outcome(self, **answers):
        minions = Minions(**{"etcd_maintained_" + name: own for name, own in answers.items()})
        report = minions.run(Fleet().trial("cp1", changed=True), "etcd")
        return report["verdict"], " ".join(minions.got("etcd_maintained"))

    def test_a_node_that_waits_gets_another_turn(self):
        self.assertEqual(
            ("changed", "cp1 cp2 cp3 cp1 cp2 cp1"),
            self.outcome(
                cp1=[waiting(True), waiting(False), state()], cp2=[waiting(True), state()]
            ),
        )

    def test_a_failure_ends_it_at_once(self):
        self.assertEqual(("failed", "cp1 cp2"), self.outcome(cp2=[state(False, code="quorum")]))
        self.assertEqual(("failed", "cp1"), self.outcome(cp1=[None]))

    def test_so_does_a_round_in_which_none_gets_further(self):
        self.assertEqual(("failed", "cp1 cp2 cp3 cp2"), self.outcome(cp2=[waiting(False)]))
        self.assertEqual("failed", self.outcome(cp2=[waiting(True)])[0])


class Reboot(unittest.TestCase):
    def test_the_node_is_awaited_and_its_state_runs_once(self):
        old, new, killed = "boot a/1", "boot b/1", state(False, {"retcode": -15})
        for answer, boots, want in [
            (None, [old, None, "the master has not taken the job", new], ""),
            (killed, [old, old + "\nstopping", None, new], ""),
            (state(), [old, old + "\nstopping", old + "\nstopping", new], ""),
            (state(), [old, old], ""),
            (None, [old, old], "the minion gave no answer"),
            (killed, [old, old], "It is done"),
            (state(False, comment="no disk"), [old, None, new], "no disk"),
            (state(), [old, None], "not back after 30 minutes"),
        ]:
            with self.subTest(answer=answer, boots=boots):
                minions = Minions(m_cp1=[answer], run_cp1=list(boots))
                report = minions.run(Fleet(["cp1"], [], states={"maintain": "m"}), "roll")
                self.assertRegex("".join(report["problems"]), want or "^$")
                self.assertEqual(["cp1"] if want else [], report["cordoned"])
                self.assertEqual(["cp1"], minions.got("m"))
                self.assertGreaterEqual(len(minions.got("run")), len(boots))
