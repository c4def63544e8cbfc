"""The far side of every call. It is slow and loses answers, but keeps to the tool's contract."""

import json
from collections import defaultdict
from dataclasses import dataclass

from tests.soak.reasoners import Reasoners
from tests.soak.spec import GARBLED, REASONERS, SECOND, TIMEOUT

FATES = {
    "refused": 3, "busy": 2, "lost": 2, "lands unanswered": 3, "garbled": 1, "lands garbled": 1,
    "large": 1,
}  # fmt: skip
DELAYS = [0, 0, 0, 0.5, 1, 2, 3]


@dataclass(eq=False)
class Attempt:
    """It reaches the receiver at `arrives`, and its answer is back at `answers`."""

    tool: str
    key: str
    amount: int
    is_reconcile: bool
    number: int
    fate: str
    arrives: int
    answers: int
    stop_asked: bool = False
    is_void: bool = False
    is_cut_off: bool = False
    """Its process died before it had left."""
    answer: tuple[str, dict] | None = None
    reasoner_request: dict | None = None
    job: str | None = None


class Receivers:
    def __init__(self, spec, random, note, jobs):
        self._tools, self._random, self._note = spec.tools, random, note
        self.trouble = random.choice([0.05, 0.2, 0.5])
        self._lateness, self.jobs = spec.lateness, jobs
        self._attempts = defaultdict(list)
        self._landed = set()
        self._reasoners = Reasoners(random)

    def accept(self, tool, key, arguments, is_reconcile, reasoner_request, now):
        random, amount = self._random, json.loads(arguments).get("amount")
        is_troubled = random.random() < self.trouble
        fate = random.choices([*FATES], [*FATES.values()])[0] if is_troubled else "done"
        there, back = random.choice(DELAYS), random.choice([0, 0, 0, 1])
        if random.random() < self.trouble * self._lateness:
            there, back = random.choice([(TIMEOUT + 2, 0), (1, TIMEOUT), (1, 4 * TIMEOUT)])
        times = now + int(there * SECOND), now + int((there + back) * SECOND)
        attempt = Attempt(tool, key, amount, is_reconcile, len(self._attempts[key]), fate, *times)
        attempt.job = json.loads(arguments).get("job")
        self._attempts[key].append(attempt)
        about = {"tool": tool, "key": key, "amount": amount, "is_reconcile": is_reconcile}
        if reasoner_request:
            attempt.reasoner_request = json.loads(reasoner_request)
            about["turn"] = attempt.reasoner_request["about"]["turn"]
        self._note("wire.departed", **about)
        return attempt

    def arrive(self, attempt):
        if not attempt.is_cut_off:
            attempt.answer = self._answer(attempt)

    def has_happened(self, key, before=None):
        """A no is final for the attempts made so far: those still on their way are turned down."""
        for attempt in self._attempts[key][:before]:
            attempt.is_void = True
        return key in self._landed

    def result_of(self, key):
        attempts = self._attempts[key]
        return key if attempts and attempts[0].tool == "launch" else "ok"

    def _answer(self, attempt):
        fate = attempt.fate
        if fate == "busy":
            return "busy", {"reason": "busy", "retry_after": self._random.choice([0, 4 * SECOND])}
        if fate == "lost":
            return "unknown", {"reason": "no answer"}
        if attempt.is_reconcile:
            has_happened = self.has_happened(attempt.key, attempt.number)
            return _done(self.result_of(attempt.key)) if has_happened else _no("refused")
        if fate == "refused" or attempt.is_void:
            return _no("refused")
        if attempt.stop_asked and self._random.random() < 0.5:
            return _no("stopped")
        if attempt.tool in REASONERS:
            return self._reasoners.reply(attempt)
        if fate != "garbled":
            self._land(attempt)
        if fate == "lands unanswered":
            return "unknown", {"reason": "no answer"}
        if fate == "large" and attempt.tool != "launch":
            return _done("x" * 5000)
        return _done(GARBLED if "garbled" in fate else self.result_of(attempt.key))

    def _land(self, attempt):
        if attempt.key not in self._landed or self._tools[attempt.tool].resend == "never":
            self._landed.add(attempt.key)
            self._note("wire.landed", tool=attempt.tool, key=attempt.key, amount=attempt.amount)
            if attempt.tool == "launch":
                self.jobs.start(attempt.key)
            elif attempt.tool == "abort":
                self.jobs.cancel(attempt.job)


def _done(result):
    return "done", {"result": json.dumps(result)}


def _no(ending):
    return ending, {"reason": "the receiver said no"}
