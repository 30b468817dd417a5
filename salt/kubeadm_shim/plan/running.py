"""Carries a plan out, one step at a time, for state.orchestrate and for the runner alike."""

import functools
import re
import textwrap
import time
from typing import Any, Callable, Dict, List, Optional

from .steps import ONE_STATE, Step, listed

# Sends a function with its arguments to some minions, and returns what each has answered. The
# number is the seconds after which the master asks a minion whether it is still at work.
Send = Callable[[List[str], str, Dict[str, Any], int], Dict[str, Any]]

Result = Dict[str, Any]  # That of a Salt state.

LONGEST_WAIT = 1800  # Seconds, for another state run to end and for a machine to come back.
PAUSE = 5
MOST_ROUNDS = 10

# What tells one boot from the next, and then whether this one is about to end.
BOOT = (
    "echo boot $(cat /proc/sys/kernel/random/boot_id)/$(cut -d' ' -f22 /proc/1/stat); "
    "test ! -e /run/systemd/shutdown/scheduled || echo stopping; "
    "systemctl is-system-running | grep stopping; true"
)
KILLED = (-9, -15, 137, 143)


class Reply:
    """What one minion has answered to state.apply."""

    def __init__(self, answer: Any) -> None:
        self.answer = answer
        has_run = isinstance(answer, dict) and all(isinstance(s, dict) for s in answer.values())
        states = answer.values() if has_run else []
        self.states: List[Result] = sorted(states, key=lambda state: state["__run_num__"])
        self.failed = [state for state in self.states if state["result"] is False]
        self.error = "" if has_run else text_of(answer) or "the minion gave no answer"

    def is_busy(self) -> bool:
        return "is running as PID" in self.error

    def is_waiting(self) -> bool:
        return any(state.get("code") == "waiting" for state in self.failed)

    def changed(self, test: bool) -> List[Result]:
        """A state that only tests gives None for a change, with or without details."""
        return [s for s in self.states if (test if s["result"] is None else s["changes"])]

    def fault(self) -> str:
        if not self.failed:
            return self.error
        state = self.failed[0]
        lines = dict.fromkeys(str(state["changes"].get("stderr") or "").splitlines())
        return "\n".join(list(lines)[-5:]) or text_of(state["comment"]) or "a state has failed"

    def summary(self, step: Step, test: bool) -> str:
        if step["sls"] == ONE_STATE:
            return "; ".join(text_of(state["comment"]) for state in self.states)
        if self.answer is None:
            return "it has rebooted"
        names = [str(state.get("__id__")) for state in self.changed(test)]
        return (
            f"{'would change' if test else 'changed'} {listed(names, 3)}" if names else "no change"
        )


def text_of(answer: Any) -> str:
    return "\n".join(map(str, answer)) if isinstance(answer, list) else str(answer or "")


class Run:
    """It remembers what the steps have done, for the report."""

    def __init__(self, plan: Dict[str, Any], send: Send, say: Callable[[str], None]) -> None:
        self.plan, self.send, self.say = plan, send, say
        self.results: Dict[str, Result] = {}  # By title.
        self.changed: Dict[str, List[str]] = {}  # What, by minion.
        self.cordoned: List[str] = list(plan["cordoned"])

    def as_states(self) -> Dict[str, Any]:
        """Return the high data of an orchestration. The first step that fails ends it."""
        states: Dict[str, Any] = {}

        def add(title: str, work: Callable[[], Result], **more: Any) -> None:
            # Salt makes copies of its data, and only a plain function stays the same in those.
            fields = {"func": lambda: work(), "order": len(states) + 1, **more}
            states[title] = {"cmd.call": [{key: value} for key, value in fields.items()]}

        for number, note in enumerate(self.plan["notes"], 1):
            add(f"note {number}", functools.partial(dict, result=True, comment=note))
        for step in self.plan["steps"]:
            add(step["title"], functools.partial(self.take, step), failhard=True)
        for number, problem in enumerate(self.plan["problems"], 1):
            add(f"problem {number}", functools.partial(dict, result=False, comment=problem))
        if not states:
            add("note 1", functools.partial(dict, result=True, comment="Nothing is to be done"))
        return states

    def take_all(self) -> None:
        steps = self.plan["steps"]
        for number, step in enumerate(steps, 1):
            if step["would"]:
                self.take(step)
                continue
            head, began = f"[{number}/{len(steps)}] {step['title']}", time.monotonic()
            self.say(head + " ...")
            result = self.take(step)
            self.say(f"{head}: {outcome_of(result)}, {time.monotonic() - began:.0f} s")
            if result["result"] is False:
                return
            if result["changes"] and step["sls"] == ONE_STATE and not step["turns"]:
                self.say(textwrap.indent(result["comment"], "  "))

    def take(self, step: Step) -> Result:
        if step["would"]:
            result = {"result": None, "comment": step["would"], "changes": {"would": step["what"]}}
        elif step["if_changed"] and not self.results[step["if_changed"]]["changes"]:
            comment = f"Not needed, since {step['if_changed']} has changed nothing"
            result = {"result": True, "comment": comment, "changes": {}}
        else:
            result = self.carry_out(step)
        self.results[step["title"]] = result
        return result

    def carry_out(self, step: Step) -> Result:
        if step["cordons"]:
            self.cordoned += [name for name in step["nodes"] if name not in self.cordoned]
        changes: Dict[str, Any] = {}
        if step["turns"]:
            replies = self.in_rounds(step, changes)
        elif step["may_reboot"]:
            replies = self.through_a_reboot(step, changes)
        else:
            replies = self.apply(step, step["minions"], changes)

        test = self.plan["test"]
        faults = {minion: reply.fault() for minion, reply in replies.items() if reply.fault()}
        if step["cordons"] is False and not faults:
            self.cordoned = [name for name in self.cordoned if name not in step["nodes"]]
        if not test:
            done = [m for m in step["minions"] if step["turns"] or m not in faults]
            self.note_changes(step, [minion for minion in done if minion in changes])
        result: Result = {"changes": {"out": "highstate", "ret": changes} if changes else {}}
        warnings = [
            f"{minion}: {warning}"
            for minion, reply in replies.items()
            for state in reply.states
            for warning in state.get("warnings", [])
        ]
        if warnings:
            result["warnings"] = warnings
        if faults:
            return {**result, "result": False, "comment": self.failure(step, faults)}
        summaries = {minion: reply.summary(step, test) for minion, reply in replies.items()}
        comment = "\n".join(by_minion(step, summaries))
        return {**result, "result": None if test and changes else True, "comment": comment}

    def note_changes(self, step: Step, minions: List[str]) -> None:
        if step["nodes"] and minions:
            minions = [self.plan["minion_of"].get(name, name) for name in step["nodes"]]
        for minion in minions:
            self.changed.setdefault(minion, []).append(step["what"])

    def failure(self, step: Step, faults: Dict[str, str]) -> str:
        leaves = f", and leaves {', '.join(self.cordoned)} cordoned" if self.cordoned else ""
        return "\n".join([f"The step `{step['title']}` failed{leaves}.", *by_minion(step, faults)])

    def apply(self, step: Step, minions: List[str], changes: Dict[str, Any]) -> Dict[str, Reply]:
        """Salt's queue is not used: some releases give a job in it another id, and lose it."""
        data = dict(step["data"] or {})
        if "arguments" in data:
            data["arguments"] = {minion: data["arguments"][minion] for minion in minions}
        pillar = {"kubeadm_shim_step": data} if data else {}
        if step["secret"]:
            join_info = self.fetch_join_info(**step["secret"])
            if isinstance(join_info, str):
                return {minion: Reply(join_info) for minion in minions}
            pillar["kubeadm_shim_join"] = join_info
        arguments = {"mods": step["sls"], "pillar": pillar, "queue": False}
        if self.plan["test"]:
            arguments["test"] = True

        replies: Dict[str, Reply] = {}

        def send(some: List[str]) -> List[str]:
            answers = self.send(some, "state.apply", arguments, 30 if step["may_reboot"] else 120)
            replies.update({minion: Reply(answers.get(minion)) for minion in some})
            return [minion for minion in some if replies[minion].is_busy()]

        self.repeat(send, minions, "to end another state run")
        changes.update({m: r.answer for m, r in replies.items() if r.changed(self.plan["test"])})
        return replies

    def repeat(
        self, attempt: Callable[[List[str]], List[str]], minions: List[str], what: str
    ) -> List[str]:
        """Go on with the minions that an attempt returns, and return those that are left."""
        deadline = time.monotonic() + LONGEST_WAIT
        minions = attempt(minions)
        if minions:
            self.say(f"  waiting for {listed(minions)} {what}")
        while minions and time.monotonic() < deadline:
            time.sleep(PAUSE)
            minions = attempt(minions)
        return minions

    def fetch_join_info(self, leader: str, **arguments: Any) -> Any:
        """Return it, or a text that says why not."""
        arguments["function"] = "join_info"
        reply = self.send([leader], "kubeadm_shim.call", arguments, 180).get(leader)
        if isinstance(reply, dict) and reply["ok"]:
            return reply["result"]
        why = reply["error"]["message"] if isinstance(reply, dict) else reply
        return f"the master got no join data from {leader}: {why or 'it does not answer'}"

    def in_rounds(self, step: Step, changes: Dict[str, Any]) -> Dict[str, Reply]:
        """A node that waits for others gets another turn, as long as some node gets further."""
        replies: Dict[str, Reply] = {}
        turns: List[List[str]] = step["turns"]
        for _ in range(MOST_ROUNDS):
            is_stuck, waiting = True, []
            for minions in turns:
                own = self.apply(step, minions, changes)
                replies.update(own)
                for minion, reply in own.items():
                    said = reply.error or reply.summary(step, False)
                    self.say(f"  {minion}: {said.partition(' (waiting)')[0]}")
                failed = {m: r for m, r in own.items() if r.fault() and not r.is_waiting()}
                if failed:
                    return failed
                waiting.append([minion for minion, reply in own.items() if reply.is_waiting()])
                is_stuck &= all(r.is_waiting() and not r.changed(False) for r in own.values())
            turns = list(filter(None, waiting))
            if is_stuck or not turns:
                break
        return replies

    def through_a_reboot(self, step: Step, changes: Dict[str, Any]) -> Dict[str, Reply]:
        """The state is not applied again afterwards, since it might reboot each time."""
        boots: Dict[str, str] = {}

        def look(some: List[str]) -> List[str]:
            answers = self.send(some, "cmd.run", {"cmd": BOOT, "python_shell": True}, 15)
            boots.update({minion: str(answers.get(minion)) for minion in some})
            return [minion for minion in some if not re.fullmatch(r"boot \S+", boots[minion])]

        away = self.repeat(look, step["minions"], "to come back")
        before = dict(boots)
        replies = {} if away else self.apply(step, step["minions"], changes)
        away = away or self.repeat(look, step["minions"], "to come back")
        for minion in away:
            replies[minion] = Reply(f"it is not back after {LONGEST_WAIT // 60} minutes")
        for minion, reply in replies.items():
            if minion not in away and boots[minion] != before[minion]:
                reply.error = reply.error if reply.answer else ""
                reply.failed = [s for s in reply.failed if not was_killed(s)]
                changes.setdefault(minion, "it has rebooted")
        return replies


def was_killed(state: Result) -> bool:
    return state["changes"].get("retcode") in KILLED


def by_minion(step: Step, texts: Dict[str, str]) -> List[str]:
    """Return a line for each text, with the minions that have it."""
    minions: Dict[str, List[str]] = {}
    for minion, text in texts.items():
        minions.setdefault(text, []).append(minion)
    about = f"{listed(step['nodes'])}, as run on " if step["nodes"] else ""
    return [f"{about}{listed(own)}: {text}" for text, own in minions.items()]


def outcome_of(result: Optional[Result]) -> str:
    if result is None:
        return "not run"
    words = {None: "would change", False: "failed", True: "changed"}
    is_unchanged = result["result"] is True and not result["changes"]
    return "unchanged" if is_unchanged else words[result["result"]]
