"""Replays a ledger's inputs through a definition, and compares what comes out (law 19)."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from math import inf

from pydantic_core import to_json

from bt_exec.commands.settle import SettleAsked
from bt_exec.commands.table import EVENTS
from bt_exec.kernel.build.program import Program, program_of
from bt_exec.kernel.state import artifacts, keys
from bt_exec.kernel.state.live import State, read
from bt_exec.kernel.state.records import SealedRecord
from bt_exec.kernel.state.view import Overlay, View
from bt_exec.kernel.step import step
from bt_exec.ledger.events import AttemptEnded, Entry, Event
from bt_exec.ledger.facts import CallRefused, ResendRefused
from bt_exec.model.errors import Error, brief, require
from bt_exec.model.unit import Unit
from bt_exec.query.records import Records, meta_of

_SINCE_FORMAT_2 = {
    CallRefused.KIND: "code",
    ResendRefused.KIND: "code",
    "simplex.switched": "by_monitor",
}
"""What entries of these kinds lack if they were written in format 1."""


@dataclass(frozen=True)
class Replay:
    """`difference` is the first one found. Replay is not promised for the `foreign` nodes."""

    entries: int
    difference: str | None
    foreign: list[str]


def check_replay(unit: Unit, source: Records) -> Replay:
    """Run a store's, or a driver's, inputs again in memory. No tool is called."""
    advice = "Give a simulator, an executive or a bt.Store."
    require(isinstance(source, Records), "check_replay", "the source", source, advice)
    program, state, count = program_of(unit), Overlay(), 0

    def verdict(difference: str | None) -> Replay:
        return Replay(count, difference, program.foreign())

    with source._snapshot() as stored:
        if meta_of(stored).pruned_before is not None:
            raise Error("a pruned ledger cannot be replayed. Replay a backup from before that.")
        for entry, again in retold(program, source._entries(), stored, state):
            if entry is None:
                return verdict(f"there is a new last entry, {_shown(again)}")
            if not is_told_alike(entry, again):
                return verdict(f"entry {entry.seq} was {_shown(entry)}, and is now {_shown(again)}")
            count += 1
        rows = (row for row in stored.scan("") if row[0] != keys.BACKUP)
        for was, now in zip_longest(rows, state.scan("")):
            if was != now:
                return verdict(f"the state held {_shown(was)}, and now holds {_shown(now)}")
    return verdict(None)


def retold(
    program: Program, entries: Iterable[Entry], stored: View, state: Overlay, until: float = inf
) -> Iterator[tuple[Entry | None, Entry | None]]:
    """Each entry, beside the one that `program` writes in its place as it steps `state`.

    It ends with the step that writes the entry `until`.
    """
    expected: deque[Entry] = deque()
    live = State(state)
    for entry in entries:
        if not expected and entry.seq > until:
            return
        if not expected and entry.kind in EVENTS:
            effects = step(program, live, entry.instant, _input_of(entry, stored))
            state.apply(live.flush())
            expected.extend(effects.entries)
        yield entry, expected.popleft() if expected else None
    yield from ((None, entry) for entry in expected)


def _input_of(entry: Entry, stored: View) -> Event:
    """The event as it came, with the secrets and large results that the ledger leaves out."""
    sealed = read(stored, SealedRecord, keys.sealed(entry.seq))
    event = EVENTS[entry.kind](**(sealed or entry).data)
    if isinstance(event, AttemptEnded) and event.message:
        event = replace(event, message=artifacts.fetch(stored, event.message))
    if isinstance(event, AttemptEnded | SettleAsked):
        return replace(event, result=artifacts.fetch(stored, event.result))
    return event


def is_told_alike(entry: Entry, again: Entry | None) -> bool:
    if again and (name := _SINCE_FORMAT_2.get(again.kind)) and name not in entry.data:
        again = again._replace(data={k: v for k, v in again.data.items() if k != name})
    return as_text(again) == as_text(entry)


def as_text(value: object) -> str:
    return to_json(value, inf_nan_mode="strings").decode()


def _shown(value: object) -> str:
    return "nothing" if value is None else brief(as_text(value), 300)
