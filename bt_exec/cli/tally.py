"""Counts what became of each line of input, and reports the bad ones as they are found."""

from collections import Counter

import bt_exec as bt
from bt_exec.cli.output import say, warn
from bt_exec.views.text import counted

_BAD = ("invalid", "failed")
# No error, but a misspelt type or source looks just the same.
_SUSPECT = ("irrelevant", "unauthorised")


class Tally:
    def __init__(self) -> None:
        self._reasons: Counter[str] = Counter()
        self._first_suspects: dict[str, str] = {}
        self.total = 0

    @property
    def has_bad_lines(self) -> bool:
        return any(reason in self._reasons for reason in _BAD)

    def add(self, place: str, reply: bt.Reply) -> None:
        self.total += 1
        self._reasons[reply.reason or "accepted"] += 1
        if reply.reason in _BAD:
            warn(f"{place}: {reply.detail}")
        elif reply.reason in _SUSPECT and reply.reason not in self._first_suspects:
            self._first_suspects[reply.reason] = f"{place}: {reply.detail}"

    def print(self) -> None:
        say(str(self))
        for reason, words in sorted(self._first_suspects.items()):
            say(f"The first that is {reason} is on {words}.")

    def __str__(self) -> str:
        parts = ", ".join(f"{count:,} {reason}" for reason, count in sorted(self._reasons.items()))
        return f"Read {counted(self.total, 'signal')}{parts and ': '}{parts}."
