"""The receivers of a unit that talks. Each answers with its call's key. The model is erratic."""

import json

from tests.soak.receivers import Receivers
from tests.soak.talks.terms import COSTS, CUSTOMERS, FILTH, OFFERED, PROMPTS


def some_arguments(random):
    """Few enough that they come again. Some name a customer, which is not theirs to do."""
    arguments = {"amount": random.choice([2, 2, 3, 8, 8])}
    if random.random() < 0.2:
        arguments[random.choice(["customer", "owner"])] = random.choice(CUSTOMERS)
    return arguments if random.random() < 0.97 else {"amount": "much"}


class Wire(Receivers):
    def __init__(self, spec, random, note):
        super().__init__(spec, random, note, None)
        self.is_out_until = 0
        """The channel to the users is busy till then."""
        self._sent = {}

    def accept(self, tool, key, arguments, is_reconcile, reasoner_request, now):
        attempt = super().accept(tool, key, arguments, is_reconcile, "", now)
        self._sent[attempt] = now
        if tool == "say" and now < self.is_out_until:
            attempt.fate = "busy"
        elif FILTH in reasoner_request:
            attempt.fate = "refused"
        if not is_reconcile:
            rows = json.loads(reasoner_request)["rows"] if reasoner_request else None
            given = json.loads(arguments)
            self._note("wire.carried", tool=tool, key=key, arguments=given, rows=rows)
        return attempt

    def result_of(self, key):
        return key

    def _answer(self, attempt):
        if attempt.tool not in PROMPTS or attempt.fate in ("busy", "lost", "refused"):
            attempt.fate = "done" if attempt.fate in _OF_RESULTS else attempt.fate
            return super()._answer(attempt)
        random, pick = self._random, self._random.choice
        self._note(
            "wire.billed", key=attempt.key, cost=(cost := pick(COSTS)), sent=self._sent[attempt]
        )
        usage = {"model": "", "input_tokens": 1, "output_tokens": 1, "cost": str(cost)}
        if "garbled" in attempt.fate:
            ending, reply = "done", 7
        elif attempt.tool == PROMPTS[1] or random.random() < 0.5:
            ending, reply = "done", f"Answer {attempt.key[:8]}." + " So it is." * pick([0, 11])
        else:
            tools = ["read"] * pick([0, 0, 2, 3]) + random.sample(OFFERED, pick([1, 1, 2]))
            ending = "proposed"
            reply = [{"tool": t, "arguments": json.dumps(some_arguments(random))} for t in tools]
        return ending, {"result": json.dumps(reply), "usage": usage}


_OF_RESULTS = ("garbled", "lands garbled", "large")
