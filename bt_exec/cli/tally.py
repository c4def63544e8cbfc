"""Counts what became of each line of input, and reports the bad ones as they are found."""

from collections import Counter
from contextlib import suppress

import bt_exec as bt
from bt_exec.cli.lines import Line
from bt_exec.cli.output import say, warn
from bt_exec.model import cloudevent
from bt_exec.views.text import counted

_BAD = ("invalid", "failed")
# No error, but a misspelt type or source looks just the same.
_SUSPECT = ("irrelevant", "unauthorised")
MOST_CAUSES = 5


class Tally:
    def __init__(self) -> None:
        self._reasons: Counter[str] = Counter()
        self._first_places: dict[str, dict[str, str]] = {reason: {} for reason in _SUSPECT}
        self.total = 0

    @property
    def has_bad_lines(self) -> bool:
        return any(reason in self._reasons for reason in _BAD)

    def add(self, line: Line, reply: bt.Reply) -> None:
        self.total += 1
        self._reasons[reply.reason or "accepted"] += 1
        if reply.reason in _BAD:
            warn(f"{line.place}: {reply.detail}{_advice(line, reply)}")
        elif reply.reason in _SUSPECT and len(self._first_places[reply.reason]) < MOST_CAUSES:
            self._first_places[reply.reason].setdefault(reply.detail, line.place)

    def print(self) -> None:
        say(str(self))
        for reason, places in self._first_places.items():
            for cause, place in places.items():
                say(f"  {reason}, first on {place}: {cause}.")

    def __str__(self) -> str:
        parts = ", ".join(f"{count:,} {reason}" for reason, count in sorted(self._reasons.items()))
        return f"Read {counted(self.total, 'signal')}{parts and ': '}{parts}."


def _advice(line: Line, reply: bt.Reply) -> str:
    """A field that stands beside `type` passes for an extension, and is then said to be missing."""
    with suppress(cloudevent.InvalidSignal):
        is_readable = reply.reason == "invalid" and not line.signal.problem
        if is_readable and cloudevent.parse(line.signal.text).data is None:
            return '. A signal\'s own fields go in "data": {...}'
    return ""
