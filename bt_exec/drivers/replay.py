"""Replays a ledger's inputs through a definition, and compares what comes out (law 19)."""

from collections import deque
from dataclasses import dataclass, replace
from itertools import zip_longest

from pydantic_core import to_json

from bt_exec.drivers.records import Records
from bt_exec.kernel import artifacts, keys
from bt_exec.kernel.events import EVENTS, AttemptEnded, Entry, Event, SettleAsked
from bt_exec.kernel.program import program_of
from bt_exec.kernel.records import Meta, SealedRecord
from bt_exec.kernel.step import step
from bt_exec.kernel.transaction import read
from bt_exec.kernel.view import Overlay, View
from bt_exec.model.errors import Error, brief
from bt_exec.model.unit import Unit


@dataclass(frozen=True)
class Replay:
    """`difference` is the first one found. Replay is not promised for the `foreign` nodes."""

    entries: int
    difference: str | None
    foreign: list[str]


def check_replay(unit: Unit, source: Records) -> Replay:
    """Run a store's, or a driver's, inputs again in memory. No tool is called."""
    program, state, count = program_of(unit), Overlay(), 0
    expected: deque[Entry] = deque()

    def verdict(difference: str | None) -> Replay:
        return Replay(count, difference, program.foreign())

    with source._snapshot() as stored:
        if (meta := read(stored, Meta, keys.META)) and meta.pruned_before is not None:
            raise Error("a pruned ledger cannot be replayed. Replay a backup from before that.")
        for entry in source._entries():
            if entry.kind in EVENTS and not expected:
                effects = step(program, state, entry.instant, input_of(entry, stored))
                state.apply(effects.writes)
                expected.extend(effects.entries)
            again = expected.popleft() if expected else None
            if _text(again) != _text(entry):
                return verdict(f"entry {entry.seq} was {_shown(entry)}, and is now {_shown(again)}")
            count += 1
        if expected:
            return verdict(f"there is a new last entry, {_shown(expected[0])}")
        for was, now in zip_longest(stored.scan(""), state.scan("")):
            if was != now:
                return verdict(f"the state held {_shown(was)}, and now holds {_shown(now)}")
    return verdict(None)


def input_of(entry: Entry, stored: View) -> Event:
    """The event as it came, with the secrets and large results that the ledger leaves out."""
    sealed = read(stored, SealedRecord, keys.sealed(entry.seq))
    event = EVENTS[entry.kind](**(sealed or entry).data)
    if isinstance(event, AttemptEnded | SettleAsked):
        return replace(event, result=artifacts.fetch(stored, event.result))
    return event


def _text(value: object) -> str:
    return to_json(value, inf_nan_mode="strings").decode()


def _shown(value: object) -> str:
    return "nothing" if value is None else brief(_text(value), 300)
