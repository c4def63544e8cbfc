"""What is known before each event of a day of callers or users."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial

from tests.soak.checker import checks
from tests.soak.talks.terms import PROMPTS

_NO_LONGER_IN_FLIGHT = (
    "call.done",
    "call.refused",
    "call.unknown",
    "call.delayed",
    "call.withdrawn",
)
BY_KIND = defaultdict(list)
law = partial(checks.law, by_kind=BY_KIND)


@dataclass(eq=False)
class Message:
    """An accepted signal `wrote`. `place` counts the events before it was accepted."""

    id: str
    customer: str
    text: str
    place: int
    time: int
    """When it says that it was written, or else when it became durable."""
    fates: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Run:
    id: str
    key: str
    caller: str
    customer: str
    place: int
    status: str | None = None
    ended: int = 0
    has_switched: bool = False
    was_stopped: bool = False
    """By a monitor, while its caller was still at work."""
    is_closed: bool = False
    is_escalated: bool = False
    was_retried: bool = False
    calls: list["Call"] = field(default_factory=list)
    heard: list[Message] = field(default_factory=list)
    summarised: set[str] = field(default_factory=set)
    was_turned_away: bool = False
    turned_away: set[str] = field(default_factory=set)
    """The messages in the requests that the model's provider has refused."""
    has_forgotten: bool = False
    confirmed_by: set[str] = field(default_factory=set)
    cost: int = 0


@dataclass(eq=False)
class Call:
    key: str
    tool: str
    run: Run
    arguments: dict
    place: int
    wanted: int
    """When it was proposed, or last resumed."""
    heard: int
    """How many messages its run had heard by then."""
    outcome: str | None = None
    settled: int | None = None
    sends: int = 0
    landed: int | None = None
    landed_place: int = 0
    approved_by: set[str] = field(default_factory=set)
    asked_place: int = 0
    """Where its user was last to be asked."""
    shown: list[str] = field(default_factory=list)
    uses: list[dict] = field(default_factory=list)


@dataclass(eq=False)
class Asking:
    by: str
    tool: str
    arguments: dict
    """With the customer that is bound, and the defaults."""
    place: int
    is_valid: bool
    is_open: bool = True
    is_withdrawn: bool = False
    left: int = 0

    def is_for(self, call):
        return (self.by, self.tool, self.arguments) == (call.run.caller, call.tool, call.arguments)


class Facts:
    def __init__(self, terms):
        self.terms, self.place = terms, 0
        self.flags, self.runs, self.calls, self.askings = {}, {}, {}, {}
        self.messages, self.requests = {}, {}
        """By the position of each one's acceptance, and by id."""
        self.charges, self.last_cost, self.estimates = [], {}, {}
        self.last_input, self.was_deployed = None, False
        self._durable, self._letter = {}, None

    def turn_to(self, event):
        self.place += 1

    def learn(self, event):
        if "reply" in event.data:
            self.last_input = event.kind
        if method := getattr(self, f"_{event.kind.replace('.', '_')}", None):
            method(event, event.data)
        if event.kind in _NO_LONGER_IN_FLIGHT:
            self.estimates.pop(event.data["key"], None)

    def call_of(self, event):
        return self.calls[event.data["key"]]

    def _signal_durable(self, event, data):
        self._durable.setdefault(data["letter"].id, event.time)

    def _signal_received(self, event, data):
        self._letter = data["letter"]

    def _signal_accepted(self, event, data):
        if data["type"] == "wrote":
            letter = self._letter
            time = self._durable[letter.id] if letter.error is None else letter.made
            self.messages[event.seq] = Message(
                letter.id, **letter.data, place=self.place, time=time
            )

    def _signal_taken(self, event, data):
        self._hear(event, "taken")

    def _signal_ignored(self, event, data):
        if message := self.messages.get(event.cause):
            message.fates.append("ignored")

    def _hear(self, event, fate):
        if message := self.messages.get(event.cause):
            message.fates.append(fate)
            self.runs[event.run].heard.append(message)

    def _world_changed(self, event, data):
        self.flags |= data["changes"]

    def _run_started(self, event, data):
        caller, _, name = data["key"].rpartition("/")
        self.runs[event.run] = Run(event.run, data["key"], caller or "ann", name[:2], self.place)
        self._hear(event, "started")

    def _run_ended(self, event, data):
        run = self.runs[event.run]
        run.status, run.ended = data["status"], event.time

    def _run_retried(self, event, data):
        run = self.runs[event.run]
        run.status, run.has_switched, run.was_retried = None, False, True
        run.was_stopped = False

    def _run_escalated(self, event, data):
        self.runs[event.run].is_escalated = True

    def _simplex_switched(self, event, data):
        run = self.runs[event.run]
        run.has_switched, run.was_stopped = True, data["by_monitor"] and not run.is_closed

    def _session_ended(self, event, data):
        self.runs[event.run].is_closed = True

    def _simplex_returned(self, event, data):
        self.runs[event.run].has_switched = self.runs[event.run].was_stopped = False

    def _call_proposed(self, event, data):
        run = self.runs[event.run]
        call = Call(
            data["key"],
            data["tool"],
            run,
            data["arguments"],
            self.place,
            event.time,
            len(run.heard),
        )
        self.calls[call.key] = call
        run.calls.append(call)

    def _call_resumed(self, event, data):
        call = self.call_of(event)
        call.wanted, call.outcome = event.time, None

    def _call_sent(self, event, data):
        call = self.call_of(event)
        call.sends += 1
        if call.tool in PROMPTS:
            self.estimates[call.key] = self.last_cost.get(call.tool, 0)

    def _settled(self, event, data):
        call = self.call_of(event)
        call.outcome, call.settled = event.kind.removeprefix("call."), event.time

    _call_done = _call_withdrawn = _call_undone = _settled

    def _call_refused(self, event, data):
        self._settled(event, data)
        if (call := self.call_of(event)).tool == PROMPTS[0] and data["code"] == "receiver":
            call.run.was_turned_away = True
            call.run.turned_away |= {*call.shown}

    def _wire_landed(self, event, data):
        call = self.call_of(event)
        if call.landed is None:
            call.landed, call.landed_place = event.time, self.place

    def _wire_carried(self, event, data):
        call = self.call_of(event)
        call.shown = said_in(data["rows"] or ())
        if call.tool == PROMPTS[1]:
            call.run.summarised |= {*call.shown}

    def _attempt_ended(self, event, data):
        if data["ending"] == "proposed" and not (call := self.call_of(event)).outcome:
            call.uses = json.loads(data["result"])

    def _definition_adopted(self, event, data):
        self.was_deployed = data["previous"] is not None

    def _reasoner_replied(self, event, data):
        cost = self.last_cost[data["tool"]] = int(data["cost"])
        self.charges.append((event.time, cost))
        self.estimates.pop(data["key"], None)
        self.runs[event.run].cost += cost

    def _chat_compacted(self, event, data):
        self.runs[event.run].has_forgotten |= not data["is_summarised"]

    def _request_opened(self, event, data):
        call = self.call_of(event)
        self.requests[data["request"]] = call, data["role"]
        call.asked_place = self.place if data["role"] == "the user" else call.asked_place

    def _request_approved(self, event, data):
        call, role = self.requests[data["request"]]
        call.approved_by.add(role)
        if role == "the user":
            call.run.confirmed_by.add(call.run.heard[-1].id)

    def _caller_asked(self, event, data):
        arguments = {"owner": ""} | data["arguments"] | {"customer": data["customer"]}
        named = data["arguments"].get("customer", data["customer"])
        is_valid = named == data["customer"] and isinstance(arguments["amount"], int)
        asking = Asking(data["by"], data["tool"], arguments, self.place, is_valid)
        self.askings[data["number"]] = asking

    def _caller_leaves(self, event, data):
        self.askings[data["number"]].left = self.place

    def _caller_left(self, event, data):
        self.askings[data["number"]].is_withdrawn |= data["withdraws"]

    def _caller_told(self, event, data):
        self.askings[data["number"]].is_open = False


def said_in(rows):
    """The user's messages in a request to the model."""
    messages = (row["message"] for row in rows if "message" in row)
    return [message["text"] for message in messages if message["role"] == "user"]
