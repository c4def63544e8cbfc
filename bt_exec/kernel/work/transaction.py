"""The work of one step in progress: records loaded, entries made, things still to follow up."""

from collections import deque
from datetime import datetime
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeVar

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import (
    CallRecord,
    Meta,
    RunRecord,
    RunStatus,
    SignalRecord,
    decode,
    encode,
)
from bt_exec.kernel.state.view import Overlay, View
from bt_exec.ledger.events import Command, Effects, Entry, Reply
from bt_exec.model.clock import to_datetime

if TYPE_CHECKING:
    from bt_exec.kernel.build.program import Program

R = TypeVar("R")

MOST_SPARES = 2_000
LONGEST_SPARE = 8_000
_KEPT_AS_SPARES = (RunRecord, CallRecord, Meta)
# A NamedTuple's own constructor is Python code, and a step makes several entries.
_entry = partial(tuple.__new__, Entry)
_phase_of = attrgetter("phase")


def read(view: View, kind: type[R], key: str) -> R | None:
    text = view.get(key)
    return None if text is None else decode(kind, text)


def id_of(view: View, id_or_key: str) -> str | None:
    """The run with this id, or else the latest with this key, even if that has been pruned."""
    run = read(view, RunRecord, keys.run(id_or_key))
    if run and run.id == id_or_key:
        return run.id
    keyed = (run_id for _, run_id in view.scan(keys.runs_with_key(id_or_key)))
    return max(keyed, key=keys.run, default=None)


class Transaction:
    """Records that it hands out are changed in place, and written back by `finish`.

    After that they are *spares*: the next step to read the very same text takes the record instead
    of decoding it. Only one step can take it, so nothing is shared and no result depends on it.
    """

    def __init__(self, program: "Program", view: View, now: int) -> None:
        self.program = program
        self.view = Overlay(view)
        self._runs: dict[str, RunRecord] = {}
        self._loaded: dict[str, tuple[Any, str | None]] = {}
        meta = self.meta = self.load(Meta, keys.META) or self.add(keys.META, Meta())
        self.last_step = now if meta.now is None else meta.now
        # The unit's time never goes back, whatever the machine's clock does.
        self.now = meta.now = now if meta.now is None or meta.now < now else meta.now
        self.cause: int | None = None
        self.entries: list[Entry] = []
        self.commands: list[Command] = []
        self.reply = Reply()
        self.has_fired = False
        self.needs_review = False
        self.at_the_gate: CallRecord | None = None
        self.to_tick: dict[str, int | None] = {}
        self.outcomes: deque[tuple[SignalRecord, int]] = deque()

    @property
    def moment(self) -> datetime:
        return to_datetime(self.now)

    @property
    def elapsed(self) -> int:
        """`now` without its leaps, for windows that a clock must not cut short."""
        return self.now - self.meta.skipped

    def record(
        self, kind: str, run: str | None = None, cause: int | None = None, /, **data: Any
    ) -> int:
        """Add a ledger entry and return its position."""
        return self.enter(kind, run, cause, data)

    def enter(self, kind: str, run: str | None, cause: int | None, data: dict[str, Any]) -> int:
        self.meta.seq = seq = self.meta.seq + 1
        version = self.program.version
        self.entries.append(_entry((seq, self.now, kind, run, cause or self.cause, version, data)))
        return seq

    def decline(self, kind: str, reason: str, detail: str, run: str | None = None) -> None:
        """Record why the input came to nothing, and tell whoever sent it."""
        self.record(kind, run, reason=reason, detail=detail)
        self.reply = Reply(reason, detail)

    def count_a_change(self) -> int:
        self.meta.change_count += 1
        return self.meta.change_count

    def load(self, kind: type[R], key: str) -> R | None:
        if (loaded := self._loaded.get(key)) is None:
            if (text := self.view.get(key)) is None:
                return None
            loaded = self.program.spares.pop(key, None)
            if loaded is None or loaded[1] != text:
                loaded = decode(kind, text), text
            self._loaded[key] = loaded
        record: R = loaded[0]
        return record

    def load_or_new(self, kind: type[R], key: str) -> R:
        return self.load(kind, key) or self.add(key, kind())

    def add(self, key: str, record: R) -> R:
        self._loaded[key] = record, None
        return record

    def remove(self, key: str) -> None:
        self._loaded.pop(key, None)
        self.view.delete(key)

    def run(self, run_id: str) -> RunRecord:
        if (run := self._runs.get(run_id)) is None:
            run = self.load(RunRecord, keys.run(run_id))
            assert run is not None, run_id
            self._runs[run_id] = run
        return run

    def find_run(self, id_or_key: str) -> RunRecord | None:
        return (
            self.load(RunRecord, keys.run(found))
            if (found := id_of(self.view, id_or_key))
            else None
        )

    def call(self, run_id: str, call_id: str) -> CallRecord:
        call = self.load(CallRecord, keys.call(run_id, call_id))
        assert call is not None, call_id
        return call

    def finish(self) -> Effects:
        writes, spares = self.view.writes, self.program.spares
        if len(spares) > MOST_SPARES:
            spares.clear()
        for key, (record, before) in self._loaded.items():
            kind = type(record)
            if kind is RunRecord and record.status != record.result:
                record.status = status_of(record)
            if (text := encode(record)) != before:
                writes[key] = text
            if kind in _KEPT_AS_SPARES and len(text) < LONGEST_SPARE:
                spares[key] = record, text
        return Effects(writes, self.entries, self.commands, self.reply, self.has_fired)


def status_of(run: RunRecord) -> RunStatus:
    """The status of a run that has not ended: the first of these that applies."""
    if run.parked:
        return "parked"
    phases = set(map(_phase_of, run.calls.values()))
    if "in_doubt" in phases:
        return "in_doubt"
    if run.suspended or run.suspended_by is not None:
        return "suspended"
    if "held" in phases and any(call.awaits_release for call in run.calls.values()):
        return "suspended"
    if "approval" in phases or run.questions:
        return "waiting"
    return "running" if phases - {"held"} or run.polled else "waiting"
