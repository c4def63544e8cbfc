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
_FADING = 0.9
"""Of what a prompt has lately cost, with each reply."""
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
    is_parked: bool = False
    was_given_up: bool = False
    finished: int = 0
    """Where its caller last closed it well. A loop above may have begun it again."""
    was_retried: bool = False
    calls: list["Call"] = field(default_factory=list)
    heard: list[Message] = field(default_factory=list)
    summarised: set[str] = field(default_factory=set)
    turned_away: list["Call"] = field(default_factory=list)
    """The requests for the turn in hand that have been refused, or had no reply accepted."""
    cure: set[str] | None = None
    """If the last turn's request got through after those, the messages that it went without."""
    blind_at: int | None = None
    """How many messages it had heard when the newest were last left out."""
    answered: set[str] = field(default_factory=set)
    """The messages in the requests that have had a reply."""
    withheld: set[str] = field(default_factory=set)
    has_withheld: bool = False
    has_forgotten: bool = False
    confirmed_by: set[str] = field(default_factory=set)
    cost: int = 0

    @property
    def whole_tries(self):
        """A lone refusal may be chance. A request with no reply accepted has had its tries."""
        return 1 if self.turned_away and self.turned_away[0].was_rejected else 2

    @property
    def may_leave_out(self):
        return len(self.turned_away) >= self.whole_tries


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
    undoes: str | None
    outcome: str | None = None
    settled: int | None = None
    settled_place: int = 0
    refused_by: str = ""
    was_rejected: bool = False
    """A reply to it, that is."""
    wanted_place: int = 0
    sent_place: int = 0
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
    is_gone: bool = False
    run: Run | None = None
    told: int = 0
    result: str | None = None

    def is_for(self, call):
        return (self.by, self.tool, self.arguments) == (call.run.caller, call.tool, call.arguments)


@dataclass
class News:
    """That a call of `run` has been undone, and when its caller was first refused with that."""

    run: Run
    is_optional: bool
    """Its caller has given the work up, or a prune may have dropped the run that knew."""
    told: int | None = None


class Facts:
    def __init__(self, terms):
        self.terms, self.place = terms, 0
        self.flags, self.runs, self.calls, self.askings = {}, {}, {}, {}
        self.messages, self.requests = {}, {}
        """By the position of each one's acceptance, and by id."""
        self.charges, self.bills, self.late_cost, self.estimates = [], [], {}, {}
        self.news = {}
        """By `name_of` the session."""
        self._asking, self._has_a_reply = None, False
        self.last_input, self.was_deployed = None, False
        self._durable, self._letter, self._prunes_itself = {}, None, False

    def turn_to(self, event):
        self.place += 1

    def learn(self, event):
        if "reply" in event.data:
            self.last_input = event.kind
            if self._prunes_itself:
                self._prune_asked(event, event.data)
        if method := getattr(self, f"_{event.kind.replace('.', '_')}", None):
            method(event, event.data)
        if event.kind in _NO_LONGER_IN_FLIGHT:
            self.estimates.pop(event.data["key"], None)

    def call_of(self, event):
        return self.calls[event.data["key"]]

    def name_of(self, run):
        """A session outlives its run, unless that is a job's."""
        return run.id if self.terms.is_in_a_job else run.key

    def _step_ended(self, event, data):
        self._has_a_reply = False

    def _driver_retention_set(self, event, data):
        self._prunes_itself = True

    def _prune_asked(self, event, data):
        latest = {self.name_of(run): run for run in self.runs.values()}
        for name, news in self.news.items():
            news.is_optional |= bool(latest[name].status)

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

    def _run_parked(self, event, data):
        self.runs[event.run].is_parked = True

    def _run_unparked(self, event, data):
        self.runs[event.run].is_parked = False

    def _run_escalated(self, event, data):
        self.runs[event.run].is_escalated = True

    def _simplex_switched(self, event, data):
        run = self.runs[event.run]
        run.has_switched, run.was_stopped = True, data["by_monitor"] and not run.is_closed

    def _session_ended(self, event, data):
        run = self.runs[event.run]
        run.is_closed = True
        run.finished = run.finished if data["is_silent"] or run.was_given_up else self.place

    def _session_close_asked(self, event, data):
        if data["failure"] and not data["reply"]:
            run = self.runs[data["run"]]
            run.was_given_up = True
            if news := self.news.get(self.name_of(run)):
                news.is_optional = True

    def _session_call_asked(self, event, data):
        self._asking.run = self.runs.get(data["run"])

    def _session_turned_away(self, event, data):
        if is_news(event) and (news := self.news.get(self.name_of(self.runs[event.run]))):
            news.told = news.told or event.time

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
            data.get("undoes"),
        )
        self.calls[call.key], call.wanted_place = call, self.place
        run.calls.append(call)

    def _call_resumed(self, event, data):
        call = self.call_of(event)
        call.wanted, call.wanted_place, call.outcome = event.time, self.place, None

    def _call_sent(self, event, data):
        call = self.call_of(event)
        call.sends, call.sent_place = call.sends + 1, self.place
        if call.tool in PROMPTS:
            self.estimates[call.key] = self.terms.most or self.late_cost.get(call.tool, 0)

    def _settled(self, event, data):
        call = self.call_of(event)
        call.outcome, call.settled = event.kind.removeprefix("call."), event.time
        call.settled_place = self.place

    _call_withdrawn = _settled

    def _call_done(self, event, data):
        self._settled(event, data)
        if (call := self.call_of(event)).tool == PROMPTS[0]:
            run = call.run
            refused = {text for each in run.turned_away for text in each.shown}
            run.cure = refused - {*call.shown} if run.may_leave_out else None
            run.turned_away, run.answered = [], run.answered | {*call.shown}

    def _call_undone(self, event, data):
        self._settled(event, data)
        run = self.runs[event.run]
        name = self.name_of(run)
        since = (
            it for it in self.runs.values() if self.name_of(it) == name and it.place >= run.place
        )
        self.news[name] = News(run, is_optional=any(it.was_given_up for it in since))

    def _call_unknown(self, event, data):
        if (tool := data["tool"]) in PROMPTS and not self._has_a_reply:
            guess = self.terms.most or self.late_cost.get(tool, self.terms.purse / 100)
            self.charges.append((event.time, guess))

    def _call_refused(self, event, data):
        self._settled(event, data)
        call = self.call_of(event)
        call.refused_by = by = data["code"]
        if call.tool == PROMPTS[0]:
            is_turned_away = by == "receiver" or (by == "tries" and call.was_rejected)
            call.run.turned_away = [*call.run.turned_away, call] * is_turned_away

    def _reasoner_rejected(self, event, data):
        self.call_of(event).was_rejected = True

    def _chat_unanswered(self, event, data):
        self.runs[event.run].turned_away = []

    def _chat_withheld(self, event, data):
        run = self.runs[event.run]
        run.has_withheld, run.withheld = True, run.withheld | (run.cure or set())
        run.blind_at = run.blind_at if data["is_older"] else len(run.heard)

    def _wire_billed(self, event, data):
        self.bills.append((data["sent"], data["cost"]))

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
        tool, cost, self._has_a_reply = data["tool"], int(data["cost"]), True
        self.late_cost[tool] = max(cost, self.late_cost.get(tool, 0) * _FADING)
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
        self.askings[data["number"]] = self._asking = asking

    def _caller_put_off(self, event, data):
        self.askings[data["number"]].is_open = False

    def _caller_gone(self, event, data):
        self.askings[data["number"]].is_gone = True

    def _caller_leaves(self, event, data):
        self.askings[data["number"]].left = self.place

    def _caller_left(self, event, data):
        self.askings[data["number"]].is_withdrawn |= data["withdraws"]

    def _caller_told(self, event, data):
        asking = self.askings[data["number"]]
        asking.is_open, asking.told, asking.result = False, self.place, data["result"]


def is_news(turned_away):
    return "have been undone" in turned_away.data["reason"]


def said_in(rows):
    """The user's messages in a request to the model."""
    messages = (row["message"] for row in rows if "message" in row)
    return [message["text"] for message in messages if message["role"] == "user"]
