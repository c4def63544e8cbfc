"""Steps a ledger's inputs again, through a definition that may be another (law 19)."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import inf

from pydantic_core import to_json

from bt_exec.commands.answer import AnswerRefused
from bt_exec.commands.settle import SettleAsked
from bt_exec.commands.table import EVENTS
from bt_exec.kernel.build.program import Program
from bt_exec.kernel.state import artifacts, keys
from bt_exec.kernel.state.live import State, read
from bt_exec.kernel.state.records import SealedRecord
from bt_exec.kernel.state.view import Overlay, View
from bt_exec.kernel.step import step
from bt_exec.ledger.events import AttemptEnded, Entry, Event, Started
from bt_exec.ledger.facts import CallDone, CallRefused, ResendRefused, SignalIgnored, SwitchReleased
from bt_exec.model.values.edition import as_in
from bt_exec.model.values.shown import is_shown_alike

_SINCE_FORMAT_2 = {
    CallDone.KIND: "by_a_person",
    SwitchReleased.KIND: "by_a_person",
    CallRefused.KIND: "code",
    ResendRefused.KIND: "code",
    "simplex.switched": "by_monitor",
}
"""What entries of these kinds lack if they were written in format 1."""


def retold(
    program: Program, entries: Iterable[Entry], stored: View, state: Overlay, until: float = inf
) -> Iterator[tuple[Entry | None, Entry | None]]:
    """Each entry, beside the one that `program` writes in its place as it steps `state`.

    It ends with the step that writes the entry `until`.
    """
    expected: deque[Entry] = deque()
    live, edition = State(state), 0
    for entry in entries:
        if not expected and entry.seq > until:
            return
        if not expected and entry.kind in EVENTS:
            event = _input_of(entry, stored)
            edition = event.edition if isinstance(event, Started) else edition
            with as_in(edition):
                effects = step(program, live, entry.instant, event)
            state.apply(live.flush())
            expected.extend(effects.entries)
        yield entry, expected.popleft() if expected else None
    yield from ((None, entry) for entry in expected)


def _input_of(entry: Entry, stored: View) -> Event:
    """The event as it came, with the secrets and large results that the ledger leaves out."""
    sealed = read(stored, SealedRecord, keys.sealed(entry.seq))
    event = EVENTS[entry.kind](**(sealed or entry).data)
    if isinstance(event, Started):
        return replace(event, edition=entry.data.get("edition", 0))
    if isinstance(event, AttemptEnded) and event.message:
        event = replace(event, message=artifacts.fetch(stored, event.message))
    if isinstance(event, AttemptEnded | SettleAsked):
        return replace(event, result=artifacts.fetch(stored, event.result))
    return event


def is_told_alike(entry: Entry, again: Entry | None) -> bool:
    if again and (name := _SINCE_FORMAT_2.get(again.kind)) and name not in entry.data:
        again = again._replace(data={k: v for k, v in again.data.items() if k != name})
    if again and again.kind == entry.kind in (SignalIgnored.KIND, AnswerRefused.KIND):
        # The words of its detail, which may be a parser's, differ between releases.
        again = again._replace(data=again.data | {"detail": entry.data["detail"]})
    if as_text(again) == as_text(entry):
        return True
    return again is not None and again[:-1] == entry[:-1] and is_shown_alike(entry.data, again.data)


def as_text(value: object) -> str:
    return to_json(value, inf_nan_mode="strings").decode()
