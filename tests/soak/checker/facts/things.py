"""The calls, requests, runs and reports that a history tells of."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from tests.soak.spec import CHOICES, SECOND, SKEW, Node, Tool


@dataclass(eq=False)
class Call:
    key: str
    run: "Run"
    node: Node
    tool: Tool
    amount: int | None
    proposed: int
    undoes: "Call | None"
    undo: "Call | None" = None
    ending: str | None = None
    """done, refused or withdrawn."""
    ended: int = 0
    ended_at: int = 0
    attempts: int = 0
    sends: int = 0
    """Its attempts, and the times that the receiver was asked about it."""
    is_reconciling: bool = False
    called_at: int = 0
    first_sent_at: int | None = None
    """When the receiver may first have seen its key."""
    is_flying: bool = False
    is_in_doubt: bool = False
    has_landed: bool = False
    approvals: dict[str, "Request"] = field(default_factory=dict)
    """The latest yes of each role."""
    yeses: dict[str, set] = field(default_factory=lambda: defaultdict(set))
    """Who has said yes for each role, since it was last edited."""
    edit: "Request | None" = None
    """The one at which it was last edited."""
    request: "Request | None" = None
    lacks_a_grant: bool = False
    first_amount: int | None = None
    is_rejected: bool = False
    ready: int = 0
    """How much of the history had passed when it was last proposed, resumed or approved."""
    talk: "Talk | None" = None
    cap: int | None = None
    """The limit of the budget under which it first went out, unless that has been retired."""
    turn: "Turn | None" = None
    """Set if it is in an `Every`, harmless to repeat, and neither an undo nor a clean-up."""
    replaces: "Call | None" = None
    offered_by: tuple = ()
    """Each Simplex and monitor that has repaired it, since it last went out."""
    job: str | None = None
    """The key of the start of the job that it updates or cancels."""
    last_sent: int = 0
    awaits_a_person: bool = False
    """The ledger says that it is in doubt."""
    was_let_go: bool = False
    """It was settled though it may have happened."""
    is_dropped: bool = False

    @property
    def may_perish(self):
        return bool(self.turn) and not self.turn.is_committed

    @property
    def must_perish(self):
        return self.may_perish and not self.turn.may_be_committed

    @property
    def may_be_let_go(self):
        """Once it is stopped: in a turn, an alternative, or a job that has ended."""
        is_replaced = self.node.above("every", "sequence", *CHOICES) and self.node.kind != "job"
        is_a_jobs = self.node.kind in ("job_update", "job_cancel")
        return self.tool.is_harmless and not self.undoes and bool(is_replaced or is_a_jobs)

    @property
    def is_urgent(self):
        fallbacks = self.node.under("simplex", 1)
        return self.node["immediate"] or any(simplex["immediate"] for simplex in fallbacks)

    @property
    def is_ordinary(self):
        return not (self.run.is_response or self.is_urgent)

    @property
    def may_have_happened(self):
        return self.ending is None and (self.is_flying or self.is_in_doubt)

    @property
    def stands(self):
        return self.has_landed and not (self.undo and self.undo.has_landed)

    @property
    def takes_back(self):
        return bool(self.undoes) or self.node.kind == "job_cancel"

    @property
    def is_clean_up(self):
        return bool(self.takes_back or self.node.under("finally", 1))

    @property
    def is_new_work(self):
        """It neither puts something right nor settles a doubt."""
        return not (self.is_clean_up or self.is_in_doubt)

    @property
    def is_exempt(self):
        return bool(self.undoes or self.run.is_response) and not self.tool.strict


@dataclass(eq=False)
class Turn:
    """What is known of a call's turn. The ledger does not show when one begins.

    So most things have a bound on each side. A place counts the events of the history.
    """

    after: int
    """The turn began after this place,"""
    by: int
    by_time: int
    """and by this place and time."""
    sample: int | None
    """The place of its sample, if the call's arguments tell."""
    is_committed: bool
    """It has asked for something irreversible, or that spends or has an undo."""
    may_be_committed: bool
    busy_until: int
    """When the receiver had asked to hear from the loop again, as the call was proposed."""
    has_waited: bool = False
    may_have_waited: bool = False


@dataclass(eq=False)
class Request:
    call: Call | None
    role: str
    amount: int | None
    opened_at: int
    terms: list
    """The approvals of its role that its call needed then."""
    approved_at: int | None = None
    expires: float = 0
    is_open: bool = True


@dataclass(eq=False)
class Run:
    id: str
    root: Node
    is_response: bool
    note: str
    """The name that the field has in its stored state."""
    calls: list[Call] = field(default_factory=list)
    statuses: dict[str, str] = field(default_factory=dict)
    aborts: list[tuple[Node, int, int]] = field(default_factory=list)
    """Each saga that was aborted, with the ledger positions of its start and of the abort."""
    was_preempted: dict[Node, bool] = field(default_factory=dict)
    """Whether mode none was the cause of each saga's latest abort."""
    onsets: Counter = field(default_factory=Counter)
    on_fallback: dict[Node, int] = field(default_factory=dict)
    """The ledger position at which it left the advanced side of each Simplex."""
    last_active: dict[Node, int] = field(default_factory=dict)
    has_ended: bool = False
    is_suspended: bool = False
    is_cancelled: bool = False
    is_escalated: bool = False
    is_parked: bool = False
    is_dropped: bool = False
    """It was cancelled while parked, so nothing can undo its work."""
    retries: int = 0
    deferred_retry: tuple | None = None
    """The input that had it retried, if it then had to wait for a migration."""
    retried_back: dict[str, tuple[int, int]] = field(default_factory=dict)
    """The ledger positions of each switch's last spell on its fallback that a retry ended."""
    ended_at: int = 0
    released: int = 0
    """When a person released it from a restore's hold, as a place in the history."""
    winners: dict[Node, list[Node]] = field(default_factory=dict)
    """Of each race that a child with an effect has won."""
    tasks: dict[Node, list[dict]] = field(default_factory=dict)
    """All that each planner has proposed."""
    questions: dict[str, "Question"] = field(default_factory=dict)
    """Those that nobody has declined to answer."""
    talks: dict[Node, "Talk"] = field(default_factory=dict)
    amount: int = 4
    alarms_before: int = 0
    """How often the alarm had changed when it started."""
    lapses: dict[Node, int] = field(default_factory=dict)
    """The ledger position at which each alternative's condition was last seen to have turned."""
    between_turns: Counter = field(default_factory=Counter)
    """The last place at which each loop was seen in no turn."""
    commitments: Counter = field(default_factory=Counter)
    """The last place at which each loop's turn was committed."""
    busy_until: Counter = field(default_factory=Counter)
    """By loop and tool."""
    may_be_busy_until: Counter = field(default_factory=Counter)
    interrupted: int = 0
    """The last place at which it, or a part of it, was suspended, parked or restarted."""
    is_overtaken: bool = False
    """An old command has landed late, and no call or escalation has followed."""

    @property
    def is_standing(self):
        return self.root.name == "standing"

    def beneath(self, node):
        return [call for call in self.calls if node.contains(call.node)]


@dataclass(eq=False)
class Talk:
    """An agent's or a planner's conversation, from a request that had none before it."""

    turns: int = 0
    calls: list[Call] = field(default_factory=list)


@dataclass(frozen=True)
class Question:
    node: Node
    proposed: int


@dataclass(frozen=True)
class Report:
    """A breach or an all-clear. One that states no time is as old as it has been durable."""

    is_breach: bool
    true_time: int
    durable: int
    error: int | None

    @property
    def is_wild(self):
        return (self.error or 0) > SKEW * SECOND

    @property
    def misleads(self):
        """Its clock is far ahead, and it was so long on its way that nobody could tell."""
        return self.is_wild and self.true_time + self.error - self.durable <= 2 * SKEW * SECOND
