"""What a history has shown so far. The world and the roles are worked out from the inputs alone."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from tests.soak.spec import GARBLED, ROLES, Node, Tool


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
    approval: "Request | None" = None

    @property
    def may_have_happened(self):
        return self.ending is None and (self.is_flying or self.is_in_doubt)

    @property
    def stands(self):
        return self.has_landed and not (self.undo and self.undo.has_landed)

    @property
    def is_clean_up(self):
        return bool(self.undoes or self.node.under("finally", 1))

    @property
    def is_new_work(self):
        """It neither puts something right nor settles a doubt."""
        return not (self.is_clean_up or self.is_in_doubt)

    @property
    def is_exempt(self):
        return bool(self.undoes or self.run.is_response) and not self.tool.strict


@dataclass(eq=False)
class Request:
    call: Call | None
    role: str
    amount: int | None
    opened_at: int
    approved_at: int | None = None
    is_open: bool = True


@dataclass(eq=False)
class Run:
    id: str
    root: Node
    is_response: bool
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
    retries: int = 0

    def beneath(self, node):
        return [call for call in self.calls if node.contains(call.node)]


class Facts:
    """`call`, `run` and `node` are those of the event in hand, and `input` is its step's."""

    def __init__(self, spec):
        self.spec = spec
        self.calls, self.runs, self.requests = {}, {}, {}
        self.world = defaultdict(bool, level=0, measured=None, epoch=0)
        self.calm_since = None
        self.roles = {role: set(people) for role, people in ROLES.items()}
        self.onsets, self.fired, self.responses = Counter(), Counter(), Counter()
        self.released = Counter()
        self.latches = {}
        """When each engaged switch was engaged, and by what, by its run or None, and its name."""
        self.intents, self.landings, self.queued_responses, self.lost = [], [], [], []
        self.believed_used = 0
        self.input, self.step = None, []

    def turn_to(self, event):
        self.now, self.run = event.time, self.runs.get(event.run)
        self.call = self.calls.get(event.data.get("key"))
        self.node = self.spec.nodes.get(event.data.get("node"))
        if event.seq and not self.step:
            self.input = event

    def learn(self, event):
        if event.seq:
            self.step.append(event)
        if learn := getattr(self, f"_{event.kind.replace('.', '_')}", None):
            learn(event)

    def latch_of(self, run, simplex):
        return None if simplex["scope"] == "unit" else run.id, simplex.name

    def _step_ended(self, event):
        self.step, self.intents = [], []

    def _driver_started(self, event):
        if event.seq == 1:
            self.calm_since = event.time
        self.lost = [call for call in self.calls.values() if call.is_flying]
        for call in self.lost:
            call.is_flying, call.is_in_doubt = False, call.tool.effect != "none"

    def _signal_received(self, event):
        signal, world = json.loads(event.data["text"]), self.world
        if signal["type"] == "sample":
            world.update(level=signal["data"]["level"], measured=event.time)
        elif signal["type"] == "set":
            before = world.copy()
            world.update(signal["data"]["values"])
            for name, reflex in self.spec.reflexes.items():
                has_new_key = reflex.has_onset_key and world["epoch"] != before["epoch"]
                self.onsets[name] += world[name] and (not before[name] or has_new_key)
            is_calm = not (world["hot"] or world["alarm"])
            self.calm_since = (self.calm_since or event.time) if is_calm else None

    def _role_asked(self, event):
        holders = self.roles[event.data["role"]]
        (holders.add if event.data["holds"] else holders.discard)(event.data["person"])

    def _attempt_ended(self, event):
        call, ending = self.call, event.data["ending"]
        if not (call and call.is_flying and event.data["send"] == call.sends):
            return
        call.is_flying = False
        if ending == "unknown" or event.data["result"] == json.dumps(GARBLED):
            call.is_in_doubt = call.tool.effect != "none"
        elif ending == "refused" and call.is_reconciling:
            call.is_in_doubt = False
        if not call.is_in_doubt:
            call.first_sent_at = None

    def _settle_asked(self, event):
        self.call.is_in_doubt = False

    def _reflex_fired(self, event):
        self.fired[event.data["reflex"]] += 1

    def _run_started(self, event):
        tree = event.data["tree"]
        self.runs[event.run] = Run(event.run, self.spec.nodes[tree], tree in self.spec.reflexes)
        self.responses[tree] += 1

    def _run_ticked(self, event):
        self.run.statuses |= event.data["statuses"]
        for path, status in event.data["statuses"].items():
            if status == "R" and path.endswith("/advanced"):
                self.run.last_active[self.spec.nodes[path].parent] = event.time

    def _run_suspended(self, event):
        self.run.is_suspended |= "person" in event.data

    def _run_resumed(self, event):
        self.run.is_suspended &= "person" not in event.data

    def _run_cancelling(self, event):
        self.run.is_cancelled, self.run.is_suspended = True, False

    def _run_escalated(self, event):
        self.run.is_escalated = True

    def _run_ended(self, event):
        self.run.has_ended = True

    def _run_retried(self, event):
        self.run.has_ended = self.run.is_cancelled = False
        self.run.retries += 1
        self.run.last_active.clear()

    def _saga_aborted(self, event):
        self.run.was_preempted[self.node] = self.step[-2].kind == "mode.preempted"
        self.run.aborts.append((self.node, event.data["since"] or 0, event.seq))

    def _simplex_switched(self, event):
        self.latches[self.latch_of(self.run, self.node)] = event.time, event.data["property"]
        self._simplex_followed(event)

    def _simplex_followed(self, event):
        self.run.on_fallback[self.node] = event.seq
        self.run.onsets[self.node] += 1

    def _simplex_returned(self, event):
        self.run.on_fallback.pop(self.node, None)
        self.run.last_active[self.node] = event.time

    def _switch_released(self, event):
        self.latches.pop((event.run, event.data["switch"]), None)
        self.released[event.run, event.data["switch"]] = event.seq

    def _request_opened(self, event):
        amount = event.data.get("arguments", {}).get("amount")
        request = Request(self.call, event.data["role"], amount, event.time)
        self.requests[event.data["request"]] = request

    def _request_approved(self, event):
        request = self.requests[event.data["request"]]
        request.approved_at, request.is_open, request.call.approval = event.time, False, request

    def _request_closed(self, event):
        self.requests[event.data["request"]].is_open = False

    _request_rejected = _request_expired = _request_withdrawn = _request_answered = _request_closed

    def _call_proposed(self, event):
        data = event.data
        tool, undoes = self.spec.tools[data["tool"]], self.calls.get(data.get("undoes"))
        amount = (data["arguments"] or {}).get("amount")
        call = Call(data["key"], self.run, self.node, tool, amount, event.seq, undoes)
        self.calls[call.key] = call
        self.run.calls.append(call)
        if undoes:
            undoes.undo = call
        if self.run.is_response and not tool.strict:
            self.queued_responses.append(call)

    def _call_sent(self, event):
        call = self.call
        call.attempts, call.called_at = call.attempts + 1, call.called_at or event.time
        call.first_sent_at = call.first_sent_at or event.time
        if call.tool.effect != "none":
            self.run.last_active |= dict.fromkeys(call.node.under("simplex", 0), event.time)
        self._call_reconciling(event)

    def _call_reconciling(self, event):
        call = self.call
        call.is_flying, call.is_reconciling = True, event.kind == "call.reconciling"
        call.sends += 1
        self.intents.append((call.key, call.is_reconciling))

    def _call_resumed(self, event):
        self.call.ending, self.call.proposed = None, event.seq

    def _call_ended(self, event):
        call = self.call
        call.ending, call.ended, call.ended_at = event.kind[5:], event.seq, event.time
        call.is_in_doubt = False
        if call.ending == "done":
            self.believed_used += call.tool.takes * call.amount

    _call_done = _call_refused = _call_withdrawn = _call_ended

    def _wire_departed(self, event):
        if (intent := (event.data["key"], event.data["is_reconcile"])) in self.intents:
            self.intents.remove(intent)

    def _wire_landed(self, event):
        self.landings.append(
            (event.time, self.spec.tools[event.data["tool"]], event.data["amount"])
        )
        if self.call:
            self.call.has_landed = True
