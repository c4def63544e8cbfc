"""The story of one run, told from the ledger: what started it, each step, where it stands."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice

from bt_exec.model.clock import to_datetime
from bt_exec.query.people import requests_of
from bt_exec.query.records import Records
from bt_exec.query.rows import Entry
from bt_exec.query.runs import details_of
from bt_exec.views.excerpt import Gap, excerpt
from bt_exec.views.text import content_of, counted, moment
from bt_exec.views.waits import Waits
from bt_exec.views.wording import sentence

# The entry after an attempt's ending says what it means for the call. The rest are for diagrams.
_UNTOLD = ("attempt.ended", "run.ticked", "subtree.grafted", "subtree.pruned", "signal.held")
_AT_ONCE = timedelta(seconds=5)


@dataclass(frozen=True, slots=True)
class Line:
    """`seq` and `time` are those of the entry that it tells. The closing lines have neither.

    A line that stands for entries that are `left_out` has those of the first of them.
    """

    seq: int | None
    time: datetime | None
    text: str
    left_out: int = 0


def explain(
    records: Records, run: str, *, last: int | None = None, opened: Collection[int] = ()
) -> Iterator[Line]:
    """`run` is an id or a key. The text holds users' words as they are: escape it for display.

    With `last`, only that many steps are told, after the start, the mode and the last turning
    points. A gap whose `seq` is among those `opened` gives up its first steps.
    """
    story, waits = _Story(records), Waits()
    steps = _steps(records.ledger(run=run), waits)
    for part in steps if last is None else excerpt(steps, last, opened):
        if isinstance(part, Gap):
            yield Line(part.seq, part.time, f"... {counted(part.size, 'step')} left out", part.size)
        else:
            yield from story.lines(part)
    closing = waits.sentences(details_of(records, run), requests_of(records, run))
    yield from (Line(None, None, text) for text in closing)


def _steps(entries: Iterable[Entry], waits: Waits) -> Iterator[Entry]:
    for entry in entries:
        waits.note(entry)
        is_offline_reply = entry.kind == "reasoner.replied" and not entry.data["model"]
        if not (entry.kind in _UNTOLD or is_offline_reply):
            yield entry


class _Story:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._of_kind: dict[str, list[Entry]] = {}
        self._just_told: Entry | None = None

    def lines(self, entry: Entry) -> Iterator[Line]:
        before, self._just_told = self._just_told, entry
        match entry.kind, entry.data:
            case "call.delayed", {"reason": reason} if (
                before and before.data.get("reason") == reason
            ):
                yield Line(entry.seq, entry.time, sentence(entry.kind, entry.data | {"reason": ""}))
            case "run.started", _:
                yield from self._origin(entry)
                yield _line(entry)
            case "signal.taken", _:
                received = islice(self._records.causes(entry), 1, 2)
                yield _line(entry, *(content_of(each.data.get("text", "")) for each in received))
            case "answer.refused", _:
                yield from map(_line, self._causes(entry, "answer.given"))
                yield _line(entry)
            case "mode.preempted", _:
                yield _line(entry, self._signal_behind(entry))
            case ("run.suspended", {"by": name}) | ("planner.aborted", {"reflex": name}):
                fired = self._last("reflex.fired", entry, reflex=name)
                yield _line(entry, self._failure_of(fired, entry) or self._signal_behind(fired))
            case "call.held", _:
                yield _line(entry, *self._failures_that_close_scopes(entry))
            case "request.approved" | "request.rejected" | "request.answered", _:
                yield _line(entry, *map(_given_earlier, self._causes(entry, "answer.given")))
            case "run.resumed", {"node": _}:
                cleared = self._last("reflex.cleared", entry)
                yield _line(entry, _words(cleared), self._signal_behind(cleared))
            case "simplex.followed", {"switch": name}:
                switched = self._last("simplex.switched", entry, switch=name, scope="unit")
                yield _line(entry, f"It was switched in run {switched.run}." if switched else "")
            case "simplex.returned", {"switch": name}:
                # The release of a run's own switch is one of its entries, and is told already.
                released = self._last("switch.released", entry, switch=name)
                yield _line(entry, _words(released) if released and not released.run else "")
            case _:
                yield _line(entry)

    def _origin(self, started: Entry) -> Iterator[Line]:
        for accepted in self._causes(started, "signal.accepted"):
            received = islice(self._records.causes(accepted), 1)
            yield _line(accepted, *(content_of(each.data.get("text", "")) for each in received))
        yield from map(_line, self._causes(started, "reflex.fired"))

    def _causes(self, entry: Entry, kind: str) -> Iterator[Entry]:
        """The nearest cause of this kind, if the input that led to the entry has one."""
        for cause in self._records.causes(entry):
            if cause.kind == kind:
                yield cause
            if cause.kind in (kind, "signal.accepted", "attempt.ended"):
                return

    def _signal_behind(self, entry: Entry | None) -> str:
        for signal in self._causes(entry, "signal.accepted") if entry else ():
            return "The cause is {type} (signal {id} from {source}).".format_map(signal.data)
        return ""

    def _failures_that_close_scopes(self, held: Entry) -> Iterator[str]:
        for name in {entry.data["reflex"]: None for entry in self._earlier("reflex.failed", held)}:
            if (fired := self._last("reflex.fired", held, reflex=name)) and fired.data["closes"]:
                yield self._failure_of(fired, held)

    def _failure_of(self, fired: Entry | None, before: Entry) -> str:
        """The exception of this reflex, if it has raised one since it last cleared."""
        name = fired and fired.data["reflex"]
        failed = self._last("reflex.failed", before, reflex=name)
        cleared = self._last("reflex.cleared", before, reflex=name)
        return _words(failed) if failed and not (cleared and cleared.seq > failed.seq) else ""

    def _last(self, kind: str, before: Entry, **data: object) -> Entry | None:
        """A run that starts under a reflex or a switch has no chain of causes that leads to it."""
        earlier = self._earlier(kind, before)
        return next((entry for entry in earlier if data.items() <= entry.data.items()), None)

    def _earlier(self, kind: str, before: Entry) -> Iterator[Entry]:
        if kind not in self._of_kind:
            self._of_kind[kind] = list(self._records.ledger(kind=kind))
        entries = self._of_kind[kind]
        end = bisect_left(entries, before.seq, key=lambda entry: entry.seq)
        return (entries[index] for index in reversed(range(end)))


def _given_earlier(answer: Entry) -> str:
    """An answer waits in the store while no executive is up."""
    given = to_datetime(answer.data["at"])
    return f"It was given at {moment(given)}." if answer.time - given > _AT_ONCE else ""


def _words(entry: Entry | None) -> str:
    return sentence(entry.kind, entry.data) if entry else ""


def _line(entry: Entry, *more: str) -> Line:
    return Line(entry.seq, entry.time, " ".join(filter(None, [_words(entry), *more])))
