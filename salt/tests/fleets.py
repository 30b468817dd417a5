"""Fleets made of the answers that real minions gave, in fixtures/surveys."""

import ast
import copy
import functools
import json
import pathlib
import re
import sys

SALT = pathlib.Path(__file__).resolve().parent.parent
sys.path.insert(0, str(SALT / "kubeadm_shim"))

import plan as planner  # noqa: E402

DEFAULTS = ast.literal_eval(
    re.search(r'"cluster": (\{.*?\n  \})', (SALT / "kubeadm_shim/map.jinja").read_text(), re.S)[1]
)
CONFIG = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: 42\n"


@functools.lru_cache(maxsize=None)
def recording(name):
    return (SALT.parent / "fixtures/surveys" / f"{name}.json").read_text()


def error_of(codes):
    """Return the error of a trial, with a blocker for each word."""
    blockers = [{"code": c, "message": "the cause", "hint": "the remedy"} for c in codes.split()]
    retryable = set(codes.split()) <= {"quorum", "unhealthy", "cluster_unreachable"}
    return {**blockers[0], "blockers": blockers, "retryable": retryable}


class Fleet:
    """A healthy cluster whose answers a test then edits. It counts the jobs that it is sent."""

    def __init__(self, control_planes=("cp1", "cp2", "cp3"), workers=("w1", "w2"), **pillar):
        self.pillar = {
            **copy.deepcopy(DEFAULTS),
            "control_planes": list(control_planes),
            "workers": list(workers),
            "endpoint": "k8s.example",
            **pillar,
        }
        self.answers, self.objects, self.members, self.jobs = {}, {}, {}, []
        self.refused, self.passed = {}, set()  # Each by the minion and the function.
        self.changing, self.drains = set(), {}  # By the minion and the function; by the Node.
        recorded = json.loads(recording("control-plane"))
        for number, name in enumerate(control_planes):
            self.members[name] = {**recorded["status"]["etcd"]["members"][0], "name": name}
            self.members[name]["id"] = str(number)
            self.become(name, "control-plane")
        for name in workers:
            self.become(name, "worker")
        for name in self.answers:
            self.objects[name] = copy.deepcopy(recorded["nodes"]["worker"])

    def become(self, name, recorded):
        self.answers[name] = json.loads(recording(recorded))
        self.answers[name]["hostname"] = name
        self.answers[name]["addresses"] = [f"192.0.2.{name[-1]}", f"2001:db8::{name[-1]}"]
        if self.answers[name]["status"]["name"]:
            self.answers[name]["status"].update(
                name=name, control_plane_endpoint="k8s.example:6443"
            )
        return self

    def status(self, minion, **fields):
        self.answers[minion]["status"].update(fields)
        return self

    def trial(self, name, code=None, changed=False):
        error = code and error_of(code)
        self.answers[name].setdefault("trial", {"comment": "", "warnings": []})
        self.answers[name]["trial"].update(error=error, changed=changed)
        return self

    def result(self, name, **fields):
        trial = self.answers[name]["trial"]
        trial["result"] = {**(trial.get("result") or {}), **fields}
        return self

    def trial_of(self, goal, name, code):
        """Have a node refuse one goal, whatever it says of the others."""
        self.refused[name, "ensure_" + goal] = code
        return self

    def hard_to_drain(self, name, **fields):
        """Give it a pod with an emptyDir, and a budget that holds that."""
        recorded = json.loads(recording("export-and-drains"))["drains"]["worker"]
        self.drains[name] = {**recorded, **fields}
        return self

    def encrypts(self, path="/keys.yaml"):
        file = {"path": path, "component": "kube-apiserver", "flag": "encryption-provider-config"}
        for answer in self.answers.values():
            if answer["status"]["role"] == "control-plane":
                answer["status"]["files"].append(file)
        return self

    def silence(self, *names):
        for name in names:
            del self.answers[name]
        return self

    def kill(self, name):
        self.objects[name]["ready"] = False
        self.members.get(name, {})["healthy"] = False
        return self.silence(name)

    def empty(self, *names):
        """Make them machines that the cluster has never had."""
        for name in names:
            self.objects.pop(name, None)
            self.members.pop(name, None)
            self.become(name, "empty")
        return self

    def reinstall(self, name):
        return self.kill(name).become(name, "empty")

    def ask(self, minions, questions):
        self.jobs.append(questions)
        answers = {name: dict(self.answers[name]) for name in minions if name in self.answers}
        for name, answer in answers.items():
            trial = questions["trials"][questions["trial_of"][name]]
            if not trial or answer["status"]["state"] not in trial["states"]:
                answer.pop("trial", None)
            elif (name, trial["function"]) in self.refused:
                code = self.refused[name, trial["function"]]
                answer["trial"] = {"error": error_of(code), "changed": False} if code else {}
            elif (name, trial["function"]) in self.changing:
                answer["trial"] = {**answer["trial"], "changed": True}
            if answer.get("trial") and not answer["trial"]["error"]:
                self.passed.add((name, trial["function"]))
            if answer.get("nodes"):
                answer["nodes"] = self.objects
            if answer.get("nodes") and "drains" in questions:
                easy = json.loads(recording("export-and-drains"))["drains"]["cp1"]
                nodes = questions["drains"]["nodes"]
                answer["drains"] = {node: self.drains.get(node, easy) for node in nodes}
            if "etcd" in answer["status"]:
                answer["status"]["etcd"]["members"] = list(self.members.values())
        return answers

    def plan(self, orchestration, test=False):
        return planner.answer(orchestration, self.pillar, self.ask, test)

    def titles(self, orchestration, test=False):
        """Return the steps in one text, without those that only install the shim or wait."""
        plan = self.plan(orchestration, test)
        titles = [step["title"] for step in plan["steps"]]
        return "; ".join(t for t in titles if not t.startswith(("ready ", "install the shim")))

    def all_titles(self, orchestration):
        return [step["title"] for step in self.plan(orchestration)["steps"]]

    def step(self, orchestration, title, test=False):
        return next(s for s in self.plan(orchestration, test)["steps"] if s["title"] == title)

    def arguments(self, orchestration, title, minion):
        return self.step(orchestration, title)["data"]["arguments"][minion]

    def refusal(self, orchestration):
        plan = self.plan(orchestration)
        assert plan["problems"] and not plan["steps"], plan
        return "\n".join(plan["problems"])
