"""What goes into a step and what comes out.

Each event is recorded whole, as the first ledger entry of its step, which makes replay exact
(law 19). So events hold only JSON values; `KIND` is the name of that entry.
"""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple, get_args

import msgspec
from msgspec import Struct

from bt_exec.model.values.edition import EDITION

Ending = Literal["done", "refused", "busy", "stopped", "unknown", "proposed"]
"""Busy and stopped are refusals too. Proposed is a reasoner's reply that asks for tools."""

AttemptKind = Literal["call", "reconcile"]

Lane = Literal["reflex", "immediate", "ordinary"]
"""Each lane has its own queue and its own slots, which the others cannot take."""
LANES: tuple[Lane, ...] = get_args(Lane)


class Event:
    """An input. Those of operators are in `commands`."""

    KIND: ClassVar[str]


@dataclass(frozen=True)
class Started(Event):
    """A driver took over the state. Whatever was in flight before has an unknown outcome."""

    KIND = "driver.started"
    identity: str
    partition: str = ""
    calls_survive: bool = False
    """Unless this is set: the calls in flight will still be reported, as on Temporal."""
    was_down: bool = True
    """The unit could not see for a time before this."""
    backup: int | None = None
    """The state is a backup, taken at this instant."""
    edition: int = EDITION
    """Of the release's ways. An entry that has none is of edition 0."""


@dataclass(frozen=True)
class Stopping(Event):
    """A driver is stopping on purpose, so the calls that it leaves in flight did not kill it."""

    KIND = "driver.stopping"


@dataclass(frozen=True)
class SignalReceived(Event):
    """`problem` is set when the text could not be read whole; `text` is then its start."""

    KIND = "signal.received"
    text: str
    problem: str = ""
    at: int | None = None
    """When it became durable, if that was before this step."""
    ahead: int = 0
    """How far the unit's time was ahead of the machine's clock, which had been put back."""


@dataclass(frozen=True)
class Advanced(Event):
    """Time has passed, and this many slots are free in each lane."""

    KIND = "driver.advanced"
    slots: dict[Lane, int]
    only: list[str] | None = None
    """If given, the places in the ordinary queue whose calls may go. The others stay queued."""


@dataclass(frozen=True)
class ClockSet(Event):
    """The unit's time has leapt `by` to meet a clock that was set forward. No such time passed."""

    KIND = "driver.clock_set"
    by: int


@dataclass(frozen=True)
class RetentionSet(Event):
    """A driver has other terms of retention than the state had, or none."""

    KIND = "driver.retention_set"
    terms: dict[str, int] | None
    is_new_store: bool = False
    incidents: list[list[int]] = field(default_factory=list)
    """The instant and position of the latest ones from when there was no retention."""


@dataclass
class AttemptEnded(Event):
    """The driver's report on one `Send`. `result` is JSON text."""

    KIND = "attempt.ended"
    run: str
    call: str
    key: str
    send: int
    ending: Ending
    result: str = "null"
    reason: str = ""
    retry_after: int = 0
    usage: dict[str, Any] | None = None
    """The model that replied, its tokens, and its `cost`, which is None if a real one gave none."""
    died: bool = False
    """Its outcome is unknown because the process that made it was lost."""
    message: str = ""
    """A reasoner's reply in its provider's own form, as JSON text."""


_RARE = {
    "at": None,
    "ahead": 0,
    "only": None,
    "died": False,
    "message": "",
    "was_down": True,
    "backup": None,
    "edition": 0,
    "not_acted": False,
    "remark": "",
    "changes": "",
}


def data_of(event: Event) -> dict[str, Any]:
    """As it is stored: without the fields that are seldom set, unless they are."""
    data = vars(event).copy()
    for name in _RARE.keys() & data:
        if data[name] == _RARE[name]:
            del data[name]
    return data


class Send(Struct):
    """Make one attempt, once this step is durable, and report it with `AttemptEnded`."""

    run: str
    call: str
    key: str
    send: int
    tool: str
    arguments: str
    attempt_kind: AttemptKind = msgspec.field(name="errand")
    attempt: int
    lane: Lane
    stop: bool
    reasoner_request: str = msgspec.field(default="", name="briefing")
    """For a reasoner, the conversation so far."""

    def ended(self, ending: Ending, **details: Any) -> AttemptEnded:
        return AttemptEnded(self.run, self.call, self.key, self.send, ending, **details)


@dataclass(frozen=True, slots=True)
class Stop:
    """Ask the attempt in flight under `key` to stop. Its outcome is still reported."""

    key: str


Command = Send | Stop


class Entry(NamedTuple):
    """A line of the ledger. `cause` is the `seq` of the entry that led to it."""

    seq: int
    instant: int
    kind: str
    run: str | None
    cause: int | None
    version: str
    data: dict[str, Any]


@dataclass(slots=True)
class Reply:
    """What became of an input. If it came to nothing, `reason` is one word and `detail` more."""

    reason: str = ""
    detail: str = ""
    runs: list[str] = field(default_factory=list)

    @property
    def accepted(self) -> bool:
        return not self.reason


class Effects(Struct):
    """Store the entries with the state in one transaction; only then carry out the commands."""

    entries: list[Entry]
    commands: list[Command]
    reply: Reply
    has_fired: bool
    """A reflex fired."""
    dequeued: list[str]
    """The places in a queue that calls have left."""
    errors: list[str]
    """Where and what, for each exception of the application's that the step contained (law 6)."""
