"""The work of one step in progress: records loaded, entries made, things still to follow up."""

from collections import deque
from datetime import datetime
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec.structs import asdict

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import State, read
from bt_exec.kernel.state.records import (
    CallRecord,
    Meta,
    RunRecord,
    RunStatus,
    SignalRecord,
)
from bt_exec.kernel.state.view import View
from bt_exec.ledger.events import Command, Effects, Entry, Reply
from bt_exec.ledger.facts import Fact, InputDeclined, data_of
from bt_exec.model.clock import to_datetime

if TYPE_CHECKING:
    from bt_exec.kernel.build.program import Program

R = TypeVar("R")

# A NamedTuple's own constructor is Python code, and a step makes several entries.
_entry = partial(tuple.__new__, Entry)
_phase_of = attrgetter("phase")


def id_of(view: View, id_or_key: str) -> str | None:
    """The run with this id, or else the latest with this key, even if that has been pruned."""
    run = read(view, RunRecord, keys.run(id_or_key))
    if run and run.id == id_or_key:
        return run.id
    keyed = (run_id for _, run_id in view.scan(keys.runs_with_key(id_or_key)))
    return max(keyed, key=keys.run, default=None)


class Transaction:
    """Records that it hands out are changed in place. If a step raises, its state is spoilt."""

    def __init__(self, program: "Program", state: State, now: int) -> None:
        self.program = program
        self.view = state
        self._runs: dict[str, RunRecord] = {}
        meta = self.meta = state.load(Meta, keys.META) or state.add(keys.META, Meta())
        self.last_step = now if meta.now is None else meta.now
        # The unit's time never goes back, whatever the machine's clock does.
        self.now = meta.now = now if meta.now is None or meta.now < now else meta.now
        self.cause: int | None = None
        self.entries: list[Entry] = []
        self.commands: list[Command] = []
        self.dequeued: list[str] = []
        self.errors: list[str] = []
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

    def trial(self) -> "Transaction":
        """One on a copy of the state. Nothing comes of it unless this one `keep`s it."""
        return Transaction(self.program, State(self.view), self.now)

    def keep(self, trial: "Transaction") -> None:
        """Take over what the trial did to runs and their calls, but none of its entries."""
        self.dequeued += trial.finish().dequeued
        writes = trial.view.flush()
        writes.pop(keys.META, None)
        self.view.apply(writes)
        self._runs = {id: run for id, run in self._runs.items() if keys.run(id) not in writes}

    def record(self, fact: Fact, run: str | None = None, cause: int | None = None) -> int:
        """Add a ledger entry and return its position."""
        meta, data = self.meta, data_of(fact) if fact.__struct_defaults__ else asdict(fact)
        # As `enter`, without the call: a step records several.
        meta.seq = seq = meta.seq + 1
        cause, version = cause or self.cause, self.program.version
        self.entries.append(_entry((seq, self.now, fact.KIND, run, cause, version, data)))
        return seq

    def enter(self, kind: str, run: str | None, cause: int | None, data: dict[str, Any]) -> int:
        self.meta.seq = seq = self.meta.seq + 1
        version = self.program.version
        self.entries.append(_entry((seq, self.now, kind, run, cause or self.cause, version, data)))
        return seq

    def decline(self, fact: InputDeclined, run: str | None = None) -> None:
        """Record why the input came to nothing, and tell whoever sent it."""
        self.record(fact, run)
        self.reply = Reply(fact.reason, fact.detail)

    def note_error(self, place: str, what: str) -> None:
        """A function of the application's has raised, and the step goes on without its answer."""
        self.errors.append(f"{place}: {what}" if place else what)

    def count_a_change(self) -> int:
        self.meta.change_count += 1
        return self.meta.change_count

    def load(self, kind: type[R], key: str) -> R | None:
        record = self.view.load(kind, key)
        if isinstance(record, RunRecord):
            self._runs[record.id] = record
        return record

    def load_or_new(self, kind: type[R], key: str) -> R:
        return self.load(kind, key) or self.add(key, kind())

    def add(self, key: str, record: R) -> R:
        if isinstance(record, RunRecord):
            self._runs[record.id] = record
        return self.view.add(key, record)

    def run(self, run_id: str) -> RunRecord:
        if (run := self._runs.get(run_id)) is None:
            run = self.view.load(RunRecord, keys.run(run_id))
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
        call = self.view.load(CallRecord, keys.call(run_id, call_id))
        assert call is not None, call_id
        return call

    def finish(self) -> Effects:
        for run in self._runs.values():
            if run.status != run.result:
                run.status = status_of(run)
        return Effects(
            self.entries, self.commands, self.reply, self.has_fired, self.dequeued, self.errors
        )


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
