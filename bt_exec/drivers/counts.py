"""Running totals of what an executive has committed since it started, for its metrics."""

import threading
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, field

from bt_exec.ledger.events import Command, Entry, Send
from bt_exec.model.clock import SECOND

BUCKETS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)
MOST_SERIES = 5_000

# For each kind of entry: the total that it adds to, and the fields of its data that label it.
_TOTALS = {
    "signal.received": ("signals_received", ()),
    "signal.ignored": ("signals_ignored", ("reason",)),
    "run.started": ("runs_started", ("tree",)),
    "run.ended": ("runs_ended", ("status",)),
    "run.escalated": ("escalations", ()),
    "mode.chosen": ("modes_chosen", ("mode",)),
    "node.failed": ("node_errors", ()),
    "reflex.fired": ("reflex_onsets", ("reflex",)),
    "simplex.switched": ("fallbacks", ("switch",)),
    "call.done": ("calls_done", ("tool",)),
    "call.refused": ("calls_refused", ("tool", "by")),
}
_OTHERS = frozenset({"call.sent", "call.reconciling", "attempt.ended", "reasoner.replied"})
_COUNTED = _OTHERS | _TOTALS.keys()


@dataclass
class Timing:
    """`buckets` has one more than `BUCKETS`, for what took longer than the last."""

    buckets: list[int] = field(default_factory=lambda: [0] * (len(BUCKETS) + 1))
    seconds: float = 0


@dataclass
class Totals:
    """A series is a total's name and then its labels. Attempts are timed by tool and ending."""

    series: Counter[tuple[str, ...]] = field(default_factory=Counter)
    attempts: dict[tuple[str, str], Timing] = field(default_factory=dict)


class Counts:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._totals = Totals()
        self._in_flight: dict[tuple[str, int], tuple[str, int]] = {}

    def totals(self) -> Totals:
        with self._lock:
            return deepcopy(self._totals)

    def add(self, entries: Iterable[Entry], commands: Iterable[Command]) -> None:
        """Those of one commit."""
        sends = {command.key: command.send for command in commands if isinstance(command, Send)}
        with self._lock:
            for entry in entries:
                if entry.kind in _COUNTED:
                    self._add(entry, sends)

    def _add(self, entry: Entry, sends: dict[str, int]) -> None:
        data = entry.data
        if entry.kind in _TOTALS:
            name, labels = _TOTALS[entry.kind]
            self._count((name, *[str(data.get(label) or "") for label in labels]), 1)
        elif entry.kind == "reasoner.replied":
            for way in ("input", "output"):
                self._count(("tokens", data["tool"], way), data.get(f"{way}_tokens", 0))
        elif entry.kind != "attempt.ended":
            self._in_flight[data["key"], sends.get(data["key"], 0)] = data["tool"], entry.instant
        elif sent := self._in_flight.pop((data["key"], data["send"]), None):
            seconds, labels = (entry.instant - sent[1]) / SECOND, (sent[0], data["ending"])
            if (timing := self._totals.attempts.get(labels)) is None:
                timing = self._totals.attempts[labels] = Timing()
            timing.buckets[bisect_left(BUCKETS, seconds)] += 1
            timing.seconds += seconds

    def _count(self, series: tuple[str, ...], amount: int) -> None:
        known = self._totals.series
        if series in known or len(known) < MOST_SERIES:
            known[series] += amount
