"""The story of one run, told from the ledger alone: what started it, each step, where it stands."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from bt_exec.drivers.records import Records
from bt_exec.drivers.rows import Entry
from bt_exec.views.text import shown
from bt_exec.views.waits import Waits
from bt_exec.views.wording import sentence


@dataclass(frozen=True, slots=True)
class Line:
    """`seq` and `time` are those of the entry that it tells. The closing lines have neither."""

    seq: int | None
    time: datetime | None
    text: str


def explain(records: Records, run: str) -> Iterator[Line]:
    """`run` is an id or a key. The text holds users' words as they are: escape it for display."""
    story, waits = _Story(records), Waits()
    for entry in records.ledger(run=run):
        waits.note(entry)
        yield from story.lines(entry)
    yield from (Line(None, None, text) for text in waits.sentences())


class _Story:
    def __init__(self, records: Records) -> None:
        self._records = records

    def lines(self, entry: Entry) -> Iterator[Line]:
        match entry.kind:
            case "attempt.ended":
                return  # The entry after it says what the ending means for the call.
            case "run.started":
                yield from self._origin(entry)
                yield _line(entry)
            case "answer.refused":
                yield from map(_line, self._causes(entry, "answer.given"))
                yield _line(entry)
            case "mode.preempted":
                yield _line(entry, self._signal_behind(entry))
            case "run.suspended":
                holding = [e for e in self._reflexes_before(entry) if e.kind == "reflex.fired"]
                yield _line(entry, *map(self._reflex_text, holding))
            case "run.resumed":
                cleared = [e for e in self._reflexes_before(entry) if e.kind == "reflex.cleared"]
                yield _line(entry, *map(self._reflex_text, cleared[-1:]))
            case _:
                yield _line(entry)

    def _origin(self, started: Entry) -> Iterator[Line]:
        for accepted in self._causes(started, "signal.accepted"):
            yield _line(accepted, self._content(accepted))
        yield from map(_line, self._causes(started, "reflex.fired"))

    def _content(self, accepted: Entry) -> str:
        received = next(self._records.causes(accepted), None)
        if received is None or received.kind != "signal.received":
            return ""
        data = json.loads(received.data["text"], parse_float=str).get("data")
        return f"It says: {shown(data)}." if data else ""

    def _causes(self, entry: Entry, kind: str) -> Iterator[Entry]:
        """The nearest cause of this kind, if the input that led to the entry has one."""
        for cause in self._records.causes(entry):
            if cause.kind == kind:
                yield cause
            if cause.kind in (kind, "signal.accepted", "attempt.ended"):
                return

    def _signal_behind(self, entry: Entry) -> str:
        for signal in self._causes(entry, "signal.accepted"):
            return "The cause is {type} (signal {id} from {source}).".format_map(signal.data)
        return ""

    def _reflex_text(self, entry: Entry) -> str:
        words = sentence(entry.kind, entry.data)
        if entry.kind == "reflex.fired":
            words = f"The reflex '{entry.data.get('reflex')}' holds."
        return f"{words} {self._signal_behind(entry)}".rstrip()

    def _reflexes_before(self, entry: Entry) -> list[Entry]:
        """The latest word on each reflex, oldest first.

        A run that starts while a reflex holds has no chain of causes that leads to the reflex.
        """
        latest = {e.data.get("reflex"): e for e in self._reflex_entries if e.seq < entry.seq}
        return sorted(latest.values(), key=lambda e: e.seq)

    @cached_property
    def _reflex_entries(self) -> list[Entry]:
        kinds = ("reflex.fired", "reflex.cleared")
        entries = (entry for kind in kinds for entry in self._records.ledger(kind=kind))
        return sorted((entry for entry in entries if entry.run is None), key=lambda e: e.seq)


def _line(entry: Entry, *more: str) -> Line:
    parts = [sentence(entry.kind, entry.data), *more]
    return Line(entry.seq, entry.time, " ".join(filter(None, parts)))
