"""The work of one step in progress: records loaded, entries made, things still to follow up."""

from collections import deque
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

from bt_exec.kernel import keys
from bt_exec.kernel.events import Command, Effects, Entry, Reply
from bt_exec.kernel.records import (
    CallRecord,
    Meta,
    RunRecord,
    RunStatus,
    SignalRecord,
    decode,
    encode,
)
from bt_exec.kernel.view import Overlay, View
from bt_exec.model.clock import to_datetime

if TYPE_CHECKING:
    from bt_exec.kernel.program import Program

R = TypeVar("R")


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
    """Records that it hands out are changed in place, and written back by `finish`."""

    def __init__(self, program: "Program", view: View, now: int) -> None:
        self.program = program
        self.view = Overlay(view)
        self.meta = decode(Meta, view.get(keys.META) or "{}")
        # The unit's time never goes back, whatever the machine's clock does.
        self.now = self.meta.now = now if self.meta.now is None else max(now, self.meta.now)
        self.cause: int | None = None
        self.entries: list[Entry] = []
        self.commands: list[Command] = []
        self.reply = Reply()
        self.has_fired = False
        self.needs_review = False
        self.at_the_gate: CallRecord | None = None
        self.to_tick: dict[str, int | None] = {}
        self.outcomes: deque[tuple[SignalRecord, int]] = deque()
        self._runs: dict[str, RunRecord] = {}
        self._loaded: dict[str, tuple[Any, str | None]] = {}

    @property
    def moment(self) -> datetime:
        return to_datetime(self.now)

    def record(
        self, kind: str, run: str | None = None, cause: int | None = None, /, **data: Any
    ) -> int:
        """Add a ledger entry and return its position."""
        return self.enter(kind, run, cause, data)

    def enter(self, kind: str, run: str | None, cause: int | None, data: dict[str, Any]) -> int:
        self.meta.seq = seq = self.meta.seq + 1
        version = self.program.version
        self.entries.append(Entry(seq, self.now, kind, run, cause or self.cause, version, data))
        return seq

    def decline(self, kind: str, reason: str, detail: str, run: str | None = None) -> None:
        """Record why the input came to nothing, and tell whoever sent it."""
        self.record(kind, run, reason=reason, detail=detail)
        self.reply = Reply(reason, detail)

    def pulse(self) -> int:
        self.meta.pulse += 1
        return self.meta.pulse

    def load(self, kind: type[R], key: str) -> R | None:
        if key not in self._loaded:
            if (text := self.view.get(key)) is None:
                return None
            self._loaded[key] = decode(kind, text), text
        record: R = self._loaded[key][0]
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
        if run_id not in self._runs:
            run = self.load(RunRecord, keys.run(run_id))
            assert run is not None, run_id
            self._runs[run_id] = run
        return self._runs[run_id]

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
        for key, (record, before) in self._loaded.items():
            if type(record) is RunRecord and record.status != record.result:
                record.status = status_of(record)
            if (text := encode(record)) != before:
                self.view.put(key, text)
        self.view.put(keys.META, encode(self.meta))
        return Effects(self.view.writes, self.entries, self.commands, self.reply, self.has_fired)


def status_of(run: RunRecord) -> RunStatus:
    """The status of a run that has not ended: the first of these that applies."""
    if run.parked:
        return "parked"
    phases = {call.phase for call in run.calls.values()}
    if "in_doubt" in phases:
        return "in_doubt"
    if run.suspended or run.suspended_by is not None:
        return "suspended"
    if "approval" in phases or run.questions:
        return "waiting"
    return "running" if phases - {"held"} or run.polled else "waiting"
