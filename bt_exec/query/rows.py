"""What drivers show of a unit: its runs, open requests and ledger."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self, get_args

from pydantic_core import from_json

from bt_exec.kernel.state.records import Back as Back
from bt_exec.kernel.state.records import (
    CallRecord,
    RequestRecord,
    Restore,
    Result,
    RunRecord,
    SignalRecord,
    SwitchRecord,
)
from bt_exec.kernel.state.records import RunStatus as RunStatus
from bt_exec.ledger.events import Entry as KernelEntry
from bt_exec.model.clock import to_datetime
from bt_exec.model.displayed import Displayed
from bt_exec.model.tool import Resend
from bt_exec.model.values import redaction

ENDED: tuple[RunStatus, ...] = get_args(Result)


class _Traceable(Displayed):
    """Knows where it was read, so it can be drawn. That is no field: a row stays plain data."""

    __slots__ = ("_records",)

    def _read_from(self, records: object) -> Self:
        object.__setattr__(self, "_records", records)
        return self

    def _source(self) -> object:
        """None for a copy."""
        return getattr(self, "_records", None)


@dataclass(frozen=True, slots=True)
class Run(_Traceable):
    """`reason` says why it failed, was cancelled, is parked or in doubt, or who holds it up."""

    id: str
    key: str | None
    mode: str | None
    status: RunStatus
    tree: str
    reason: str
    in_doubt: tuple[str, ...] = ()
    """The keys of its calls that a person must settle."""

    @classmethod
    def _of(
        cls, run: RunRecord, in_doubt: list[CallRecord], requests: list[RequestRecord]
    ) -> "Run":
        reason = "; ".join(run.parked or [f"{call.tool}: {call.reason}" for call in in_doubt])
        keys = tuple(call.key for call in in_doubt)
        reason = run.reason if run.ended or (run.not_cleaned_up and not reason) else reason
        if run.unanswered and not (reason or run.ended):
            dropped = run.unanswered.items()
            reason = "; ".join(f"its last {tool} was dropped: {why}" for tool, why in dropped)
        if run.status == "suspended" and run.suspended_by is not None:
            reason = f"suspended by {run.suspended_by}"
        elif run.status == "suspended" and any(c.awaits_release for c in run.calls.values()):
            reason = "held since the store was restored from a backup"
        if requests:
            reason = f"for {' and '.join(dict.fromkeys(map(_awaited, requests)))}"
        return cls(run.id, run.key, run.mode, run.status, run.tree, reason, keys)


def _awaited(request: RequestRecord) -> str:
    task = f"approve {request.tool}" if request.tool else "answer"
    count = f" ({len(request.approved_by)} of {request.people})" * (request.people > 1)
    return f"{' or '.join(request.roles)} to {task}{count}"


@dataclass(frozen=True, slots=True)
class Request:
    """An open approval, with `tool` and `arguments`, or question, with `question` and `schema`.

    If an approval has arguments that may be changed, its `schema` describes those `edits`.
    """

    id: str
    key: str | None
    run: str
    role: str
    expires: datetime
    tool: str | None
    arguments: Any
    question: str | None
    schema: Any
    reason: str = ""
    """The approval's own words."""
    roles: tuple[str, ...] = ()
    """Who may answer now: `role`, and from `passes_at` the one that it `passes_to`."""
    passes_to: str | None = None
    passes_at: datetime | None = None
    """None once it has passed."""
    people: int = 1
    """How many must say yes, those whom it is `approved_by` so far included."""
    approved_by: tuple[str, ...] = ()
    asked_by: tuple[str, ...] = ()
    """They cannot approve it."""
    edits: tuple[str, ...] = ()
    edited_by: str | None = None
    proposed: Any = None
    """The arguments before any edit, if there has been one."""

    @classmethod
    def _of(cls, request: RequestRecord, run: RunRecord) -> "Request":
        return cls(
            request.id,
            run.key,
            run.id,
            request.role,
            to_datetime(request.expires),
            request.tool or None,
            redaction.shown_to_people(request.arguments),
            request.question or None,
            from_json(request.schema),
            request.words,
            (*request.roles,),
            request.passes_to or None,
            None if request.passes_at is None else to_datetime(request.passes_at),
            request.people,
            (*request.approved_by,),
            (*request.asked_by,),
            (*request.edits,),
            request.edited_by or None,
            redaction.shown_to_people(request.proposed or "null"),
        )


@dataclass(frozen=True, slots=True)
class Switch:
    """A Simplex whose fallback has control, in one `run` or, if that is None, in the whole unit.

    A temporal property that has failed and a tool that is set aside are listed too, because
    they also wait for a re-arm.
    """

    name: str
    run: str | None
    since: datetime
    back: Back
    reason: str
    is_released: bool = False
    """It needs no re-arm: control goes back as soon as the run's calls have settled."""

    @property
    def _awaits_a_rearm(self) -> bool:
        return self.back == "rearm" and not self.is_released

    @classmethod
    def _of(cls, switch: SwitchRecord) -> "Switch":
        since = to_datetime(switch.engaged_at)
        released = "" if switch.is_engaged else "; it is released, but calls have yet to settle"
        why = switch.why + released
        return cls(switch.name, switch.run or None, since, switch.back, why, bool(released))


@dataclass(frozen=True, slots=True)
class Kept:
    """A signal whose reducer failed. `redrive` takes its `number`."""

    number: int
    id: str
    source: str
    type: str
    time: datetime
    error: str

    @classmethod
    def _of(cls, key: str, signal: SignalRecord) -> "Kept":
        number, time = int(key.rpartition("/")[2]), to_datetime(signal.time)
        return cls(number, signal.id, signal.source, signal.type, time, signal.error)


@dataclass(frozen=True, slots=True)
class HeldCall:
    """A call that a restore holds. It is `checked` if it is known not to have been made."""

    run: str
    key: str
    tool: str
    arguments: Any
    checked: bool
    resend: Resend

    @classmethod
    def _of(cls, call: CallRecord, restore: Restore) -> "HeldCall":
        arguments, checked = redaction.shown_to_people(call.arguments), call.checked > restore.seq
        return cls(call.run, call.key, call.tool, arguments, checked, call.resend)


@dataclass(frozen=True, slots=True)
class Restored:
    """The store comes from a backup that was `taken` then, and its runs are not yet released."""

    taken: datetime
    held: list[HeldCall]


@dataclass(frozen=True, slots=True)
class Entry:
    """A line of the ledger. `cause` is the `seq` of the entry that led to it."""

    seq: int
    time: datetime
    kind: str
    run: str | None
    cause: int | None
    version: str
    data: dict[str, Any]

    @classmethod
    def _of(cls, entry: KernelEntry) -> "Entry":
        return cls(entry.seq, to_datetime(entry.instant), *entry[2:])
