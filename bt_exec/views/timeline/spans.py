"""The stretches of time that a ledger tells of."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime
from heapq import merge
from itertools import takewhile
from typing import Literal

from bt_exec.drivers.simulator.simulator import Simulator
from bt_exec.query.facts import AFTER_THE_GATE, CLOSES_A_REQUEST, SETTLES_A_CALL, refusal_code
from bt_exec.query.records import Records
from bt_exec.query.rows import Entry
from bt_exec.query.runs import details_of

Kind = Literal["run", "mode", "call", "wait", "switch", "repair", "reflex", "restart"]
OPEN = "open"
_OF_THE_UNIT = ("reflex.fired", "reflex.cleared", "driver.started")
_CALL_WAITS = {
    "call.held": "{} is held",
    "call.delayed": "next try of {}",
    "call.in_doubt": "{} is in doubt",
}


@dataclass(slots=True)
class Span:
    """A call's is one attempt. A run's outcome is its status; any other is `open` until it ends."""

    run: str | None
    key: str | None
    kind: Kind
    name: str
    start: datetime
    end: datetime
    outcome: str = OPEN


def spans_of(records: Records, run: str | None = None) -> list[Span]:
    reader, entries = _Reader(records), records.ledger(run=run)
    present = records.now if isinstance(records, Simulator) else None
    if run:
        own = [*entries]
        of_the_unit = (records.ledger(kind=kind) for kind in _OF_THE_UNIT)
        entries = merge(own, *of_the_unit, key=lambda entry: entry.seq)
        if details_of(records, run).has_ended:
            last = next((entry for entry in reversed(own) if entry.kind == "run.ended"), own[-1])
            entries, present = takewhile(lambda entry: entry.seq <= last.seq, entries), last.time
    for entry in entries:
        reader.take(entry)
    runs = [records.run(run)] if run else records.each_run(responses=True)
    statuses = {each.id: each.status for each in runs}
    # A pruned run may have left a few entries behind, as the causes of others.
    spans = [span for span in reader.finish(present) if span.run is None or span.run in statuses]
    for span in spans:
        if span.kind == "run" and span.run:
            span.outcome = statuses[span.run]
    return _during(run, spans) if run else spans


def _during(run: str, spans: list[Span]) -> list[Span]:
    """Without what was over before the run began."""
    first = next((n for n, span in enumerate(spans) if span.run == run), None)
    if first is None:
        return []
    lasting = (s for s in spans[:first] if s.outcome == OPEN or s.end > spans[first].start)
    return [*lasting, *spans[first:]]


class _Reader:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._spans: list[Span] = []
        self._open: dict[str | None, dict[tuple[Kind, str], Span]] = defaultdict(dict)
        self._runs: dict[str | None, Span] = {}
        self._wait_nodes: dict[str, dict[str, str]] = {}
        self._has_started = False
        self._latest: datetime | None = None

    def finish(self, now: datetime | None) -> list[Span]:
        for spans in self._open.values():
            for span in spans.values():
                span.end = now or self._latest or span.end
        return self._spans

    def take(self, entry: Entry) -> None:
        self._latest = entry.time
        match entry.kind, entry.data:
            case "run.started", {"tree": tree, "key": key}:
                self._runs[entry.run] = self._begin(entry, "run", "", tree)
                self._runs[entry.run].key = key
            case "run.retried", _ if entry.run in self._runs:
                self._open[entry.run]["run", ""] = self._runs[entry.run]
            case "run.ended", {"status": status}:
                self._end(entry, "run", "", status)
                for kind, id in [*self._open[entry.run]]:
                    self._end(entry, kind, id)
                del self._open[entry.run]
            case "mode.chosen", {"node": node, "mode": str(mode)}:
                self._begin(entry, "mode", node, mode)
            case "mode.preempted", {"node": node}:
                self._begin(entry, "mode", node, "none")
            case "run.ticked", {"statuses": letters}:
                self._tick(entry, letters)
            case "run.turns_pruned", {"since": since, "statuses": letters}:
                # What was open before the gap is known to have lasted only until then.
                self._tick(
                    replace(entry, time=datetime.fromisoformat(since)), dict.fromkeys(letters, "I")
                )
                self._tick(entry, letters)
            case "request.opened", {"request": request, "role": role}:
                self._end(entry, "wait", entry.data.get("key", ""))
                verb = "approves" if "tool" in entry.data else "answers"
                self._begin(entry, "wait", request, f"{role} {verb}")
            case kind, {"request": str(request)} if kind in CLOSES_A_REQUEST:
                self._end(entry, "wait", request, kind.removeprefix("request."))
            case "run.suspended", {"node": node, "by": reflex}:
                self._begin(entry, "wait", f"{node}/%suspended", f"suspended by {reflex}")
            case "run.resumed", {"node": node}:
                self._end(entry, "wait", f"{node}/%suspended")
            case "run.suspended", {"person": person}:
                self._begin(entry, "wait", "%person", f"suspended by {person}")
            case "run.resumed", {"person": _}:
                self._end(entry, "wait", "%person")
            case "run.parked", _:
                self._begin(entry, "wait", "%parked", "parked")
            case "run.unparked", _:
                self._end(entry, "wait", "%parked")
            case "simplex.switched" | "simplex.followed", {"node": node, "switch": name}:
                self._begin(entry, "switch", node, name)
            case "simplex.returned", {"node": node}:
                self._end(entry, "switch", node)
            case "simplex.repaired", {"node": node, "switch": name}:
                self._begin(entry, "repair", node, name)
                self._end(entry, "repair", node)
            case "reflex.fired", {"reflex": name}:
                self._begin(entry, "reflex", name, name)
            case "reflex.cleared", {"reflex": name}:
                self._end(entry, "reflex", name)
            case "driver.started", _:
                if self._has_started:
                    self._begin(entry, "restart", "", "restart")
                    self._end(entry, "restart", "")
                self._has_started = True
            case "attempt.ended", {"key": key, "ending": ending}:
                self._end(entry, "call", key, "done" if ending == "proposed" else ending)
            case kind, {"key": str(key), "tool": str(tool)} if kind.startswith("call."):
                self._call(entry, key, tool)

    def _call(self, entry: Entry, key: str, tool: str) -> None:
        if entry.kind in _CALL_WAITS:
            self._begin(entry, "wait", key, _CALL_WAITS[entry.kind].format(tool))
        elif entry.kind in ("call.sent", *SETTLES_A_CALL):
            self._end(entry, "wait", key)
        if entry.kind == "call.sent":
            self._begin(entry, "call", key, tool)
        elif entry.kind == "call.unknown":
            self._end(entry, "call", key, "unknown")
        elif entry.kind == "call.refused" and refusal_code(entry.data) not in AFTER_THE_GATE:
            self._begin(entry, "call", key, tool)
            self._end(entry, "call", key, "not sent")

    def _tick(self, entry: Entry, letters: dict[str, str]) -> None:
        if entry.version not in self._wait_nodes:
            trees = (self._records.sketch(entry.version) or {}).get("trees", {}).values()
            rows = (row for tree in trees for row in tree if row.get("family") == "wait")
            self._wait_nodes[entry.version] = {row["path"]: row["name"] for row in rows}
        waits = self._wait_nodes[entry.version]
        for path, letter in letters.items():
            if letter != "R":
                self._end(entry, "mode", path)
                self._end(entry, "wait", path)
                self._end(entry, "switch", path)
            elif path in waits:
                self._begin(entry, "wait", path, waits[path])

    def _begin(self, entry: Entry, kind: Kind, id: str, name: str) -> Span:
        self._end(entry, kind, id)
        key = self._runs[entry.run].key if entry.run in self._runs else None
        span = Span(entry.run, key, kind, name, entry.time, entry.time)
        self._open[entry.run][kind, id] = span
        self._spans.append(span)
        return span

    def _end(self, entry: Entry, kind: Kind, id: str, outcome: str = "") -> None:
        if span := self._open[entry.run].pop((kind, id), None):
            span.end, span.outcome = entry.time, outcome
