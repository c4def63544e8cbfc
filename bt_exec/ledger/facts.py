"""A type for each fact that the kernel records. Its fields are the entry's `data`.

A field at its default is left out, and one that is added needs a default, since older entries lack
it. Inputs are in `events`, and an operator's command declares its own facts in its file.
"""

from functools import cache
from typing import Any, ClassVar

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import asdict, fields

from bt_exec.ledger.codes import Declined, RefusalCode, RequestStatus
from bt_exec.ledger.events import AttemptKind


class Fact(Struct):
    KIND: ClassVar[str]


def data_of(fact: Fact) -> dict[str, Any]:
    data = asdict(fact)
    if fact.__struct_defaults__:
        for name, default in _optional(type(fact)):
            if data[name] is default:
                del data[name]
    return data


@cache
def _optional(kind: type) -> list[tuple[str, Any]]:
    return [(field.name, field.default) for field in fields(kind) if not field.required]


class OfACall(Fact):
    key: str
    tool: str


class InputDeclined(Fact):
    """An input came to nothing. Each input has a kind of its own for that."""

    reason: Declined
    detail: str


# Signals


class SignalAccepted(Fact):
    KIND = "signal.accepted"
    type: str
    source: str
    id: str
    time: str


class SignalIgnored(InputDeclined):
    KIND = "signal.ignored"


class SignalHeld(Fact):
    """It is for the key of a run that is under way, and that may wait for it."""

    KIND = "signal.held"
    type: str
    source: str
    id: str


class SignalTaken(Fact):
    KIND = "signal.taken"
    type: str
    source: str
    id: str


class SignalOutdated(Fact):
    """A protective signal was too old for its order."""

    KIND = "signal.outdated"
    type: str
    source: str
    id: str


class SignalKept(Fact):
    """Its reducer failed."""

    KIND = "signal.kept"
    error: str
    redrive: int


class WorldChanged(Fact):
    KIND = "world.changed"
    changes: dict[str, Any]


# Runs


class RunStarted(Fact):
    KIND = "run.started"
    tree: str
    key: str | None


class RunTicked(Fact):
    """The first letter of each status that has changed, by the node's path."""

    KIND = "run.ticked"
    statuses: dict[str, str]


class RunParked(Fact):
    KIND = "run.parked"
    differences: list[str]


class RunUnparked(Fact):
    KIND = "run.unparked"


class RunRetried(Fact):
    KIND = "run.retried"
    by: str
    undos: int


class RunReleased(Fact):
    KIND = "run.released"
    by: str


class RunEscalated(Fact):
    KIND = "run.escalated"
    node: str
    reason: str


class RunEnded(Fact):
    KIND = "run.ended"
    status: str
    reason: str


class NodeFailed(Fact):
    KIND = "node.failed"
    node: str
    error: str


class SubtreeGrafted(Fact):
    KIND = "subtree.grafted"
    node: str
    nodes: list[dict[str, Any]]


class SubtreePruned(Fact):
    KIND = "subtree.pruned"
    root: str


# Calls


class CallProposed(OfACall):
    KIND = "call.proposed"
    node: str
    arguments: Any
    undoes: str | None = None
    replaces: str | None = None


class CallEdited(OfACall):
    """An approver has changed its arguments before any attempt. It keeps its key."""

    KIND = "call.edited"
    by: str
    arguments: Any


class CallHeld(OfACall):
    KIND = "call.held"
    reason: str


class CallSent(OfACall):
    KIND = "call.sent"
    attempt: int
    passed: list[str]


class CallReconciling(OfACall):
    KIND = "call.reconciling"


class CallStopAsked(OfACall):
    KIND = "call.stop_asked"


class CallWithdrawn(OfACall):
    """Only a harmless call may have happened. It has a `reason` if it is dropped."""

    KIND = "call.withdrawn"
    reason: str | None = None
    may_have_happened: bool = False


class CallLandedLate(OfACall):
    """An attempt of a perishable call has taken effect after its turn had left it behind."""

    KIND = "call.landed_late"
    is_overtaken: bool


class CallResumed(OfACall):
    KIND = "call.resumed"


class CallDelayed(OfACall):
    KIND = "call.delayed"
    reason: str
    next: AttemptKind
    seconds: float


class CallUnknown(OfACall):
    KIND = "call.unknown"
    reason: str


class CallReconciled(OfACall):
    """It did not happen."""

    KIND = "call.reconciled"
    reason: str
    by: str | None = None


class CallInDoubt(OfACall):
    KIND = "call.in_doubt"
    reason: str


class CallDone(OfACall):
    KIND = "call.done"
    by: str
    result: Any
    proposes: bool = False
    by_a_person: bool = False


class CallUndone(OfACall):
    KIND = "call.undone"


class CallRefused(OfACall):
    """Entries of format 1 have no `code`."""

    KIND = "call.refused"
    by: str
    reason: str
    code: RefusalCode | None = None


class ResendRefused(OfACall):
    KIND = "call.resend_refused"
    by: str
    reason: str
    code: RefusalCode | None = None


class ReasonerReplied(OfACall):
    KIND = "reasoner.replied"
    version: Any
    model: str | UnsetType | None = UNSET
    input_tokens: int | UnsetType = UNSET
    output_tokens: int | UnsetType = UNSET
    cached_tokens: int | UnsetType = UNSET
    cost: str | None = None


class ReasonerRejected(OfACall):
    KIND = "reasoner.rejected"
    reason: str


# Gateways


class SessionRefused(InputDeclined):
    KIND = "session.refused"


class SessionJoined(OfACall):
    """A caller's repeat gets the outcome of this earlier call, which `run` has made."""

    KIND = "session.joined"
    run: str


class SessionTurnedAway(Fact):
    """What a caller asked for has not become a call."""

    KIND = "session.turned_away"
    tool: str
    reason: str


class SessionEnded(Fact):
    KIND = "session.ended"
    is_silent: bool


# Requests to people


class RequestOpened(Fact):
    """An approval names its call, and a question its node."""

    KIND = "request.opened"
    request: str
    role: str
    expires: str
    key: str | None = None
    tool: str | None = None
    arguments: Any = UNSET
    node: str | None = None
    question: str | None = None
    people: int = 1
    reason: str | None = None


class RequestSigned(Fact):
    """A yes that is not yet enough: it `lacks` so many more."""

    KIND = "request.signed"
    request: str
    by: str
    lacks: int
    reason: str | None = None


class RequestPassed(Fact):
    """From now on this role may answer too."""

    KIND = "request.passed"
    request: str
    role: str


class RequestClosed(Fact):
    STATUS: ClassVar[RequestStatus]
    request: str


class RequestApproved(RequestClosed):
    KIND = "request.approved"
    STATUS = "approved"
    by: str
    reason: str | None = None


class RequestEdited(RequestClosed):
    """A yes to other `arguments`. If the gate wants more yeses, another request opens."""

    KIND = "request.edited"
    STATUS = "edited"
    by: str
    arguments: Any
    reason: str | None = None


class RequestAnswered(RequestClosed):
    KIND = "request.answered"
    STATUS = "answered"
    by: str
    answer: Any


class RequestRejected(RequestClosed):
    KIND = "request.rejected"
    STATUS = "rejected"
    by: str
    reason: str | None = None


class RequestExpired(RequestClosed):
    KIND = "request.expired"
    STATUS = "expired"


class RequestWithdrawn(RequestClosed):
    KIND = "request.withdrawn"
    STATUS = "withdrawn"


# Assurance


class ReflexFired(Fact):
    KIND = "reflex.fired"
    reflex: str
    onset: int
    closes: list[str]


class ReflexCleared(Fact):
    KIND = "reflex.cleared"
    reflex: str


class ReflexFailed(Fact):
    KIND = "reflex.failed"
    reflex: str
    error: str


class SwitchReleased(Fact):
    KIND = "switch.released"
    switch: str
    by: str
    by_a_person: bool = False


class DwellFailed(Fact):
    KIND = "dwell.failed"
    switch: str
    error: str


class PropertyBroken(Fact):
    KIND = "property.broken"
    property: str
    evidence: dict[str, Any]


class PropertyFailed(Fact):
    KIND = "property.failed"
    property: str
    error: str


class ToolSetAside(Fact):
    KIND = "tool.set_aside"
    tool: str
    deaths: int


class ToolRearmed(Fact):
    KIND = "tool.rearmed"
    tool: str
    by: str


# Deploys, restores and prunes


class DefinitionAdopted(Fact):
    KIND = "definition.adopted"
    previous: str | None
    foreign: list[str]


class DefinitionMigrated(Fact):
    KIND = "definition.migrated"
    migrations: list[str]


class WorldMigrated(Fact):
    KIND = "world.migrated"
    migrations: list[str]


class RunMigrated(Fact):
    KIND = "run.migrated"
    migrations: list[str]
    by: str
    tree: str


class StoreRestored(Fact):
    KIND = "store.restored"
    backup: str


class StorePruned(Fact):
    KIND = "store.pruned"
    before: str
    runs: int


class StoreTrimmed(Fact):
    """A prune that the retention began has ended."""

    KIND = "store.trimmed"
    before: str
    runs: int


class TurnsPruned(Fact):
    """A sweep leaves it in the place of a run's `entries`, with the `statuses` that they set."""

    KIND = "run.turns_pruned"
    since: str
    entries: int
    statuses: dict[str, str]


# Nodes too may refuse a retry.


class RetryRefused(InputDeclined):
    KIND = "retry.refused"
