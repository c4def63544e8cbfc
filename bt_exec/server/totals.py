"""Running totals of what an executive has committed since it started, as Prometheus keeps them."""

from collections.abc import Iterable, Iterator, Mapping

from prometheus_client import Counter, Histogram, Metric

from bt_exec.ledger.events import Command, Entry, Send
from bt_exec.model.clock import SECOND
from bt_exec.server.series import Labels

BUCKETS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)
MOST_SERIES = 5_000
"""A user's node may record entries, with any labels."""

# For each kind of entry: its total, and the fields of its data that label it.
_TOTALS = {
    "signal.received": ("signals_received", "Signals received, valid or not.", []),
    "signal.ignored": ("signals_ignored", "Decisions to do nothing with a signal.", ["reason"]),
    "run.started": ("runs_started", "Runs started.", ["tree"]),
    "run.ended": ("runs_ended", "Runs ended.", ["status"]),
    "mode.chosen": ("modes_chosen", "Choices of a mode.", ["mode"]),
    "call.done": ("calls_done", "Calls that happened.", ["tool"]),
    "call.refused": (
        "calls_refused", "Calls that did not happen, by who or what said so.", ["tool", "by"],
    ),
    "reflex.fired": ("reflex_onsets", "Times that a reflex fired.", ["reflex"]),
    "simplex.switched": ("fallbacks", "Switches to a fallback.", ["switch"]),
    "run.escalated": ("escalations", "Clean-ups left to a person.", []),
    "node.failed": ("node_errors", "Exceptions in nodes.", []),
}  # fmt: skip
_TOKENS = ("tokens", "Tokens that reasoners reported.", ["prompt", "direction"])


class Totals:
    def __init__(self) -> None:
        self._counters = {
            name: Counter(f"bt_exec_{name}", words, labels, registry=None)
            for name, words, labels in (*_TOTALS.values(), _TOKENS)
        }
        self._attempts = Histogram(
            "bt_exec_attempt_seconds",
            "From the gate to the outcome.",
            ["tool", "ending"],
            buckets=BUCKETS,
            registry=None,
        )
        self._series: dict[Labels, Counter] = {}
        self._in_flight: dict[tuple[str, int], tuple[str, int]] = {}

    def add(self, entries: Iterable[Entry], commands: Iterable[Command]) -> None:
        sends = {command.key: command.send for command in commands if isinstance(command, Send)}
        for entry in entries:
            kind, data = entry.kind, entry.data
            if kind in _TOTALS:
                name, _, labels = _TOTALS[kind]
                self._count((name, *[str(data.get(label) or "") for label in labels]), 1)
            elif kind == "reasoner.replied":
                for way in ("input", "output"):
                    self._count(("tokens", data["tool"], way), data.get(f"{way}_tokens", 0))
            elif kind in ("call.sent", "call.reconciling"):
                ticket = data["key"], sends.get(data["key"], 0)
                self._in_flight[ticket] = data["tool"], entry.instant
            elif kind == "attempt.ended":
                self._time(entry)

    def collect(self, known: Mapping[str, list[Labels]]) -> Iterator[Metric]:
        """The `known` series are there from 0."""
        for name, metric in {**self._counters, "attempt_seconds": self._attempts}.items():
            for labels in known.get(name, ()):
                metric.labels(*labels)
            for family in metric.collect():
                family.samples = [s for s in family.samples if not s.name.endswith("_created")]
                yield family

    def _count(self, series: Labels, amount: int) -> None:
        if series not in self._series and len(self._series) < MOST_SERIES:
            counter, labels = self._counters[series[0]], series[1:]
            self._series[series] = counter.labels(*labels) if labels else counter
        if amount > 0 and series in self._series:
            self._series[series].inc(amount)

    def _time(self, ended: Entry) -> None:
        if sent := self._in_flight.pop((ended.data["key"], ended.data["send"]), None):
            tool, start = sent
            seconds = (ended.instant - start) / SECOND
            self._attempts.labels(tool, ended.data["ending"]).observe(seconds)
