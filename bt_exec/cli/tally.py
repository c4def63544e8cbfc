"""Counts what became of each line of input, and reports the bad ones as they are found."""

from collections import Counter

import bt_exec as bt
from bt_exec.cli.output import warn
from bt_exec.views.text import counted

_BAD = ("invalid", "failed")


class Tally:
    def __init__(self) -> None:
        self._reasons: Counter[str] = Counter()

    @property
    def total(self) -> int:
        return self._reasons.total()

    @property
    def has_bad_lines(self) -> bool:
        return any(reason in self._reasons for reason in _BAD)

    def add(self, place: str, reply: bt.Reply) -> None:
        self._reasons[reply.reason or "accepted"] += 1
        if reply.reason in _BAD:
            warn(f"{place}: {reply.detail}")

    def __str__(self) -> str:
        parts = ", ".join(f"{count:,} {reason}" for reason, count in sorted(self._reasons.items()))
        return f"Read {counted(self.total, 'signal')}{parts and ': '}{parts}."
