"""The records that the kernel stores.

A field at its default is left out of the stored JSON, so defaults are part of the format, as is
each `name=`.
A position, an instant, a key or a request's id has its type from `meanings`. Lengths of time are
microseconds, and payloads are JSON text.
"""

from collections.abc import Callable
from decimal import Decimal
from functools import cache
from typing import Any, Literal, NamedTuple, TypeVar

from msgspec import Struct, field, json

from bt_exec.kernel.state.meanings import Instant, Key, Position, RequestId
from bt_exec.ledger.codes import RequestStatus
from bt_exec.ledger.events import AttemptKind, Lane
from bt_exec.model.authority import Effect
from bt_exec.model.clock import to_datetime
from bt_exec.model.signal import Envelope
from bt_exec.model.tool import Resend

R = TypeVar("R")

Phase = Literal[
    "queued", "held", "approval", "sent", "backoff", "in_doubt",
    "done", "refused", "withdrawn", "undone",
]  # fmt: skip
SETTLED: frozenset[Phase] = frozenset({"done", "refused", "withdrawn", "undone"})

Back = Literal["never", "rearm", "dwell"]
Result = Literal["succeeded", "failed", "cancelled"]
RunStatus = Literal["running", "waiting", "suspended", "in_doubt", "parked"] | Result


class Record(Struct, omit_defaults=True):
    """Not pydantic: each step reads and writes several, and msgspec is many times faster."""


class Pruning(Record):
    """How far a prune has come. `oldest_kept` is where the oldest run that stays began."""

    before: Instant
    cause: Position
    oldest_kept: Position
    stage: int = 0
    cursor: Key = ""
    runs: int = 0
    is_routine: bool = False
    """The retention began it, and not a person."""
    is_brief: bool = False
    rows_kept: int = 0
    oldest_takers: dict[str, Position] = field(default_factory=dict)
    """For each buffered type, where the oldest run began that may take it, but for the `loops`."""
    loops: dict[str, list[str]] = field(default_factory=dict)
    """Runs that have a loop, with the buffered types that each may take."""


class Transient(Record):
    """What a prune must know of a row: a sample's date and `type`, or where a result came from."""

    time: Instant
    type: str = ""
    run: str = ""
    path: str = ""
    cause: Position = 0
    is_sent_once: bool = False


class Incident(Record):
    """The time around one or more switches or onsets. `seq` ends the step of the last."""

    start: Instant
    end: Instant
    seq: Position

    def covers(self, instant: int) -> bool:
        return self.start <= instant <= self.end


class RetentionRecord(Record):
    terms: dict[str, int] | None = None
    incidents: list[Incident] = field(default_factory=list)
    next_survey: Position = 0
    """Before this, the retention's prunes are brief."""
    given_up: dict[str, str] = field(default_factory=dict)
    """The tool, by key, of the latest pruned calls of which an attempt may yet land."""


class Restore(Record):
    """The latest start on a backup, which was `taken` at that instant."""

    taken: Instant
    seq: Position
    last_run: int | None = None
    """Set when the hold ends: the number of the last run that may have acted in the lost time."""


class DeathsRecord(Record):
    """How many deaths in a row a tool was in flight at, and the ledger position of the latest."""

    count: int = 0
    latest: Position = 0


class Meta(Record):
    """`change_count` counts ticks and changes, which orders them more finely than `now` can."""

    unit: str = ""
    identity: str = ""
    partition: str = ""
    is_a_partition: bool = False
    version: str = ""
    now: Instant | None = None
    seq: Position = 0
    runs: int = 0
    change_count: int = field(default=0, name="pulse")
    wakeups: int = 0
    review_due: Instant | None = None
    pruning: Pruning | None = None
    pruned_before: Instant | None = None
    prune_due: Instant | None = None
    """With a retention, the next prune begins then, or at the position `prune_due_by`."""
    prune_due_by: Position = 0
    skipped: int = 0
    """By how much the unit's time has leapt, in all."""
    restore: Restore | None = None
    has_stopped: bool = False
    restarted: int = 0
    """The `change_count` at the latest start that found a run in a loop."""
    deaths: dict[str, DeathsRecord] = field(default_factory=dict)
    set_aside: list[str] = field(default_factory=list)


class Yes(Record):
    """To the approval of `role`, by one who `held` that role or the one that it passed to."""

    role: str
    by: str
    held: str
    until: Instant
    """After this, it does not count toward another request."""


class CallRecord(Record):
    """`id` names the node's activation. A call that is reopened keeps it and gets a new `key`."""

    run: str
    id: str
    path: str
    tool: str
    arguments: str
    cause: Position
    generation: int = 0
    effect: Effect = "none"
    has_undo: bool = False
    is_in_a_saga: bool = False
    phase: Phase = "withdrawn"
    place: Key = ""
    """The key that lists it in a queue, among the timers, in flight or on hold."""
    lane: Lane = "ordinary"
    queues_as: str = ""
    """The run in whose place it queues, if not its own."""
    undoes: str = ""
    made_up: list[str] = field(default_factory=list)
    """The arguments that a factory has filled in, such as the time. They make no call new."""
    variant: str = ""
    """As `Tool.variant_of` gave it. A call that has none is like every variant."""
    ticket: int = 0
    """If it came through a gateway, its number in its run's session."""
    wanted: bool = True
    reopened: bool = False
    turn_of: str = ""
    """If it is perishable, the path of the loop's child whose turn it belongs to."""
    has_waited: bool = False
    is_let_go: bool = False
    """Like a perishable call, it is not sent again once it is no longer wanted."""
    is_overtaken: bool = False
    """A newer call of its run was done while it was in flight, and no longer wanted."""
    is_dropped: bool = False
    """It is withdrawn for good, though its node may still want it."""
    offered_by: list[tuple[str, str]] = field(default_factory=list)
    """The path of each judge that has replaced its arguments, with the name of its check."""

    attempt_kind: AttemptKind = field(default="call", name="errand")
    sends: int = 0
    sent: Position | None = None
    attempts: int = 0
    excused: int = 0
    """Attempts that do not count toward its tries."""
    first_sent: Instant | None = None
    not_before: Instant | None = None
    stop_asked: bool = False
    doubt: bool = False
    """An attempt had an unknown outcome, and nothing has settled it since."""
    was_doubted: bool = False
    resend: Resend = "idempotent"
    """As with `effect`, the term under which it went out: the code may change later."""
    no_resend: bool = False
    checked: Position = 0
    """After a restore, the ledger position at which it was found not to have happened."""
    done_by: int = 0
    landed: bool = False
    """A late report said that it is done, while another attempt was in flight."""

    request: RequestId = ""
    approved_as: str = ""
    approved_until: Instant | None = None
    also_approved: dict[str, Instant] = field(default_factory=dict)
    """Until when the yes of each role that was asked before `approved_as` holds."""
    yeses: list[Yes] = field(default_factory=list)
    edited_by: str = ""
    proposed: str = ""
    """Once it has been edited, the arguments that its node gave."""
    lacks_a_grant: bool = False
    """When it could first be edited it was outside its tool's grant, which no edit gets round."""
    may_differ_in: list[str] = field(default_factory=list)
    """The arguments that an approver may have changed in time that a restore has lost."""
    remarks: list[str] = field(default_factory=list)
    """What approvers have done to it or said of it, for whoever proposed it."""
    spends: dict[str, Decimal] = field(default_factory=dict)
    is_pending: bool = False
    """Its `spends` are held against the budgets."""
    predicted: Key = ""
    undo_entry: Key = field(default="", name="trail")
    refused_by: str = ""
    has_raised: bool = False
    """Its `reason` quotes an exception that nobody wrote for a model to read."""
    previously: dict[str, list[bool]] = field(default_factory=dict)
    """What each property's `previously` parts were when it first went out."""
    meters: dict[str, Key] = field(default_factory=dict)
    """For each node above it that has an allowance, the key of what has been used."""
    transcript: Key = ""
    transcript_length: int = field(default=0, name="told")
    """A reasoner is shown this many rows from under the key `transcript`."""
    withheld: tuple[int, int] | None = None
    """The range of rows that are blanked for this request."""
    turn: int = 0
    may_use_tools: bool = False
    rejected: list[tuple[str, str]] = field(default_factory=list)
    messages: dict[int, str] = field(default_factory=dict)
    """Replies in their provider's own form, by how many were rejected before each."""
    has_uses: bool = False
    """Its result is not an answer, but calls that the reasoner proposes."""
    result: str = "null"
    reason: str = ""

    @property
    def key(self) -> str:
        return f"{self.id}-{self.generation}" if self.generation else self.id

    @property
    def settled(self) -> bool:
        return self.phase in SETTLED

    @property
    def is_to_be_made_anew(self) -> bool:
        return self.reopened or self.phase == "undone"

    @property
    def shown_reason(self) -> str:
        if not self.has_raised:
            return self.reason
        return f"{self.tool} was refused ({self.refused_by}): it failed with an error"

    @property
    def note(self) -> str:
        said = ["Your arguments were unsafe"] * bool(self.offered_by) + self.remarks
        if self.offered_by or self.edited_by:
            said.append("The call was made with these instead")
        return " ".join(f"{each.removesuffix('.')}." for each in said)

    @property
    def may_be_left(self) -> bool:
        """Whether it may be withdrawn though it may have happened."""
        return bool(self.turn_of) or self.is_let_go

    def keep_result(self, result: str) -> None:
        # msgspec leaves a default out only if it is the very same object, and replay compares rows.
        self.result = "null" if result == "null" else result


class Waiter(NamedTuple):
    """The value of an index row: a run, or one of its calls or requests."""

    run: str
    call: str = ""
    request: RequestId = ""

    def __str__(self) -> str:
        return " ".join(self)

    @classmethod
    def of(cls, text: str) -> "Waiter":
        return cls(*text.split(" "))


class OpenCall(Struct, array_like=True, frozen=True, omit_defaults=True):
    """What a run needs to know of an unsettled call without loading it."""

    path: str
    phase: Phase
    may_be_final: bool
    """It is irreversible, and may have happened."""
    awaits_release: bool = False


class RunRecord(Record):
    """Paths name nodes. Nothing here grows with the turns of a loop."""

    id: str
    tree: str
    origin: str
    version: str
    cause: Position
    key: str | None = None
    is_response: bool = False
    through: list[str] = field(default_factory=list)
    """The trees that notices have started on the way to this run, its own included."""
    occasions: int = 0
    """A count from which notices about it get their ids."""
    priority: int = 0
    status: RunStatus = "running"
    mode: str | None = None
    result: Result | None = None
    """Set when the tree has finished. The run ends once its calls have settled too."""
    called_off: bool = False
    is_dropped: bool = False
    """It was cancelled while parked."""
    why: str = ""
    """The reason of the latest failure of a node."""
    reason: str = ""
    parked: list[str] = field(default_factory=list)
    ended_at: Instant | None = None
    cancelled_by: str | None = None
    suspended_by: str | None = None
    dismissed_by: str | None = None
    """Who has said that its failure needs nothing more."""
    retried_by: str | None = None
    """Set until the tree has been reopened, which may have to wait for a migration."""
    not_acted: bool = False
    """What the person who had it retried has stated."""
    released: Position = 0
    """The ledger position at which it was last released from a restore's hold."""
    beyond_retry: str = ""
    """Why its record no longer says what stands, so that going on could do something twice."""
    last_switches: "dict[Key, SwitchRecord]" = field(default_factory=dict, name="last_latches")
    """Those that it had when it failed."""
    renamed: list[dict[str, str]] = field(default_factory=list)
    past_migrations: list[str] = field(default_factory=list)
    """Those that are behind it though its version does not declare them, as after a rollback."""

    state: str = "null"
    writes: int = 0
    """How many rows its log of writes has had."""
    blackboard: Any = None
    nodes: dict[str, list[Any]] = field(default_factory=dict)
    has_resting_nodes: bool = False
    """Some that it has reached are not among its `nodes`, but in rows of their own."""
    keeps_turns: bool = False
    """Its loops have kept, from its start, the turns that they may take again."""
    grafts: dict[str, str] = field(default_factory=dict)
    """The root of each subtree that it has grown, and a digest of what from."""
    reactivated: dict[str, int] = field(default_factory=dict)
    """How often each subtree has begun anew within its present turn."""
    alternatives: dict[str, bool] = field(default_factory=dict)
    """Those that have acted and may act again, each with whether its condition has turned."""

    ticked: int = 0
    watches: list[str] = field(default_factory=list)
    due: Instant | None = None
    polled: bool = False
    last_refused: str = ""
    refusals: int = 0
    """Refusals by the gate since anything last came from outside."""
    letters: Key = ""
    """Where signals for its key wait, if any has come while it or a predecessor ran."""
    hears_from: Position = 0
    """If its signal came while a predecessor ran, that signal's position."""
    joinable_until: Instant | None = None
    """Until then a caller's repeat may need one of its calls, so no prune drops it."""
    was_held: bool = False
    """It has been parked, or suspended by a person, since its last tick."""
    busy_until: dict[str, Instant] = field(default_factory=dict)
    """By loop and tool: when a receiver has asked to hear from the loop again."""
    last_sent: Position = 0
    """Of its latest attempt with an effect, if its tree has perishable calls."""
    overtaken: tuple[str, str] | None = None
    """Until the next tick: the path of a call that has landed after a newer one.

    With it is what people are to be told if nothing mends that.
    """
    unanswered: dict[str, str] = field(default_factory=dict)
    """For each tool whose latest perishable call with an effect was dropped, why."""

    calls: dict[str, OpenCall] = field(default_factory=dict)
    dropped: list[str] = field(default_factory=list)
    """The ids of dropped calls that their nodes still wait for."""
    questions: list[RequestId] = field(default_factory=list)
    switches: list[Key] = field(default_factory=list, name="latches")
    suspended: list[str] = field(default_factory=list)
    paused: list[str] = field(default_factory=list)
    unwinding: list[str] = field(default_factory=list)
    cut_short: list[str] = field(default_factory=list)
    """Nodes that were stopped and have since finished unwinding."""
    irreversible: dict[str, Position] = field(default_factory=dict)
    not_cleaned_up: dict[str, Position] = field(default_factory=dict)

    @property
    def ended(self) -> bool:
        return self.status == self.result


class RequestRecord(Record):
    """A question to a person, or, when it has a `call`, a request to approve that call."""

    id: RequestId
    run: str
    path: str
    role: str
    cause: Position
    expires: Instant
    status: RequestStatus = "open"
    call: str = ""
    tool: str = ""
    arguments: str = "null"
    valid_for: int = 0
    question: str = ""
    schema: str = "null"
    answer: str = "null"
    reason: str = ""
    reopened: bool = False
    words: str = ""
    """The approval's own, for people."""
    people: int = 1
    approved_by: list[str] = field(default_factory=list)
    asked_by: list[str] = field(default_factory=list)
    edits: list[str] = field(default_factory=list)
    """The arguments that may be changed. `schema` describes them."""
    edited_by: str = ""
    proposed: str = ""
    passes_to: str = ""
    passes_at: Instant | None = None
    """None once it has passed."""
    warns_at: Instant | None = None
    is_expiring: bool = False
    told_as: str = ""
    """Its id, for notices. The verifier renames `id`, but cannot look into a signal."""

    @property
    def roles(self) -> list[str]:
        """Those that may answer it now."""
        has_passed = self.passes_to and self.passes_at is None
        return [self.role, self.passes_to] if has_passed else [self.role]

    @property
    def times(self) -> list[int]:
        return [due for due in (self.passes_at, self.warns_at, self.expires) if due is not None]


class SessionRecord(Record):
    """A run's dealings with the caller of its gateway."""

    tickets: int = 0
    waiting: list[int] = field(default_factory=list)
    """The tickets that its gateway has yet to take."""
    has_begun: bool = False
    is_closed: bool = False
    failure: str = ""
    """Why the caller has given it up."""
    has_ended_well: bool = False
    """Its caller or their silence has ended it, and nothing above its gateway."""
    was_given_up: bool = False
    is_ended_by_its_model: bool = False
    news: str = ""
    """What the caller is told in place of its next calls that have an effect."""
    told: list[str] = field(default_factory=list)
    """The marks of those calls, and when the first was."""
    told_at: Instant | None = None
    told_until: Position = 0
    """The caller knows of what was undone before this."""
    last_effect: Position = 0
    """When a call with an effect was last taken, and when one last landed or was undone."""
    last_landed: Position = 0
    last_done: dict[str, int] = field(default_factory=dict)
    """The number of the last call of each tool with an effect to be done."""


class TicketRecord(Record):
    """One asking for a call. Once it is taken it has a `call`, or `joins` another's, or neither."""

    run: str
    number: int
    by: str
    tool: str
    arguments: str = ""
    """As the caller wrote them, until the call is made."""
    is_wanted: bool = True
    reason: str = ""
    """Why it is not."""
    call: str = ""
    joins: Key = ""
    latest: Key = ""
    """The last ticket to have joined it. Only that one's caller is still waiting."""
    is_owed: bool = False
    """Its caller has not had the outcome."""
    will_collect: bool = False
    """Its caller says when they have, so that one who dies is still owed it."""
    indexes: list[Key] = field(default_factory=list)
    mark: str = ""
    """A digest of its arguments as they were written and bound."""
    variant: str = ""
    """As a call's."""
    settled: Position = 0
    done_before: Position = 0
    """When the last equal call before it that is done was proposed."""
    standing: str = ""
    """A digest of its run's state. From another run, only an equal state may see its result."""
    joins_for: int = 0
    joinable_until: Instant | None = None


class ReflexRecord(Record):
    holds: bool = False
    onsets: int = 0
    fired_at: Position = 0
    onset_key: str = ""
    tripped_by: list[Position] = field(default_factory=list)
    last_trip: Position = 0
    error: str = ""


class SwitchRecord(Record):
    """While it is engaged, the fallback has control. With no `run` it is the whole unit's."""

    name: str = ""
    rule: str = ""
    run: str = ""
    back: Back = "never"
    is_engaged: bool = False
    engaged_at: Instant = 0
    armed_at: Position = 0
    """The ledger position at which control last went to the advanced side."""
    why: str = ""
    by_monitor: bool = False
    is_finished: bool = False
    """The fallback has done its work."""
    is_followed: bool = False
    """It is released, but the run is still on the fallback."""


class ScopeRecord(Record):
    """The values of a subtree that has its own. They are as in a `RunRecord`."""

    state: str = "null"
    blackboard: Any = None
    inputs: str = "null"
    outputs: str = ""
    """The state as its inputs last gave it, and what it last gave out."""
    undos: int = 0
    """How many there had been around it when it took its inputs."""


class RoleRecord(Record):
    """`declared` is None once the code no longer has the role. `changes` are operators'."""

    name: str
    declared: list[str] | None = None
    changes: dict[str, bool] = field(default_factory=dict)

    @property
    def holders(self) -> list[str]:
        if self.declared is None:
            return []
        standing = dict.fromkeys(self.declared, True) | self.changes
        return [person for person, holds in standing.items() if holds]


class FieldRecord(Record):
    """A field of the world as it was last stored. An idle one is no longer in the code."""

    shape: str
    is_table: bool = False
    is_idle: bool = False
    default: str = ""
    """A digest of it. A field that is still at its default may go."""


class Protections(Record):
    """What a definition's protections rest on, for the next one to be compared with.

    A function is known by a digest, which only the same `python` can compare.
    """

    version: str
    python: str = ""
    partitioning: str = ""
    keys: dict[str, str] = field(default_factory=dict)
    """Each tree whose runs have keys, with its key function."""
    windows: dict[str, int] = field(default_factory=dict)
    spenders: dict[str, list[str]] = field(default_factory=dict)
    orders: dict[str, dict[str, tuple[str, bool]]] = field(default_factory=dict)
    """The signals of each order, with their key function and whether they are protective."""
    properties: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The form of each, and its `per`."""
    switches: dict[str, list[str]] = field(default_factory=dict)
    """The trees that follow each unit-wide switch."""
    closed: dict[str, dict[str, bool]] = field(default_factory=dict)
    """The tools that each reflex closes, and whether they are strict."""


class SealedRecord(Record):
    """The data of an input that the ledger has only with masks."""

    time: Instant
    data: dict[str, Any]


class DwellRecord(Record):
    condition: str = ""
    since: Instant | None = None
    error: str = ""


class HistoryRecord(Record):
    """What a temporal property remembers of one unit, run or key, and when it last broke."""

    memory: list[Any] | None = None
    broken_at: Position = 0
    evidence: dict[str, Any] = field(default_factory=dict)


class BudgetRecord(Record):
    pending: Decimal = Decimal(0)
    spent: Decimal = Decimal(0)
    latest: dict[str, Decimal] = field(default_factory=dict)
    """What a request of each prompt is taken to cost: the most that one has, of late."""


class UsedRecord(Record):
    """What has been used of an allowance."""

    turns: int = 0
    tokens: int = 0
    calls: int = 0
    cost: Decimal | None = None


class ChangeRecord(Record):
    """A topic whose watchers are not all woken. A pass covers changes up to `pass_began`."""

    change_count: int = field(name="pulse")
    cause: Position
    pass_began: int = 0
    cursor: Key = ""


class PredictionRecord(Record):
    """An unsettled call that changes the world: the fields it uses, and which way values move."""

    tool: str
    arguments: str
    fields: list[str]
    moves: list[tuple[str, str, int]]
    overwrites: list[str] = field(default_factory=list)
    """The cells that it sets rather than adds to, and so may hide another call's change in."""


class SignalRecord(Record):
    """An accepted signal. `text` is the event as it came; `predicted` is its call's prediction."""

    type: str
    source: str
    id: str
    time: Instant
    text: str
    nanoseconds: int = 0
    stated_time: str = ""
    arrived: Instant = 0
    """When it became durable, if that is not its `time`."""
    ahead: int = 0
    kept_as: Position = 0
    seq: Position = 0
    predicted: Key = ""
    error: str = ""
    """Why it is kept for redrive."""
    through: list[str] = field(default_factory=list)
    """As of the run that it comes from, if the kernel sent it."""

    @property
    def envelope(self) -> Envelope:
        return Envelope(self.id, self.source, self.type, to_datetime(self.time))


class Mark(Record):
    """A signal that an order has taken. `time` is as it was stated, or else when it `arrived`."""

    time: Instant
    arrived: Instant
    seq: Position
    nanoseconds: int = 0
    clock: str | None = None
    """The source that stated its time. None is the unit's own clock."""
    is_protective: bool = False
    ahead: int = 0
    """How far the unit's own clock was known to be ahead."""


class OrderRecord(Record):
    marks: list[Mark]


class UndoEntry(NamedTuple):
    """A finished call that a saga may have to undo, or must stop at."""

    call: str
    path: str
    seq: Position


_encoder = json.Encoder()
_decoder: Callable[[Any], json.Decoder[Any]] = cache(json.Decoder)


def encode(record: object) -> str:
    return _encoder.encode(record).decode()


def decode(kind: type[R], text: str) -> R:
    record: R = _decoder(kind).decode(text)
    return record
