"""Adds one run to the report. Only its unsettled calls and open requests are held in memory."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal

from bt_exec.analysis.report.figures import MODES, TOKENS, Tallies
from bt_exec.analysis.report.scratch import RunFact
from bt_exec.query.facts import AFTER_THE_GATE

_OF_AUTHORITY = ("authority", "allowance", "grant")


@dataclass(slots=True)
class _Call:
    is_stopped: bool = False
    troubles: dict[str, int] = field(default_factory=dict)


class RunStory:
    def __init__(self, tallies: Tallies) -> None:
        self._tallies = tallies
        self._tree = self._mode = ""
        self._status = "open"
        self._calls: dict[str, _Call] = {}
        self._requests: dict[str, RunFact] = {}
        self._troubles: dict[str, int] = {}
        self._stops: Counter[str] = Counter()
        """By tool, those that no escalation has followed."""

    def tell(self, facts: Iterator[RunFact], begin: int | None) -> None:
        start = next(facts)
        if start.kind != "run.started" or (begin is not None and start.time < begin):
            return
        self._tree = start.name
        for fact in facts:
            topic, _, how = fact.kind.partition(".")
            if topic == "call":
                self._of_a_call(how, fact)
            elif topic == "request":
                self._of_a_request(how, fact)
            else:
                self._of_the_run(fact)
        self._sum_up()

    def _of_the_run(self, fact: RunFact) -> None:
        match fact.kind:
            case "mode.chosen" if fact.name in MODES:
                self._mode = self._mode or fact.name
            case "reasoner.replied":
                self._of_a_reply(fact)
            case "run.escalated":
                self._tallies.escalations += 1
                self._judge_stops("escalated_stops")
            case "run.parked":
                self._troubles.setdefault("parked", fact.time)
            case "run.unparked":
                self._recover(self._troubles, fact)
            case "run.retried":
                self._status = "open"
            case "run.ended":
                self._status = fact.name
                self._recover(self._troubles, fact)

    def _of_a_reply(self, fact: RunFact) -> None:
        *tokens, cost = fact.subject.split(" ")
        spent = self._tallies.tokens[fact.name, fact.detail]
        spent.update(
            dict(zip(TOKENS, map(int, tokens), strict=True)), replies=1, unpriced=int(not cost)
        )
        if cost:
            self._tallies.costs[fact.name, fact.detail] += Decimal(cost)

    def _of_a_call(self, how: str, fact: RunFact) -> None:
        stage = self._tallies.stages[self._tree, fact.name]
        if how in ("proposed", "resumed"):
            stage["calls"] += 1
            self._calls[fact.subject] = _Call()
        elif (call := self._calls.get(fact.subject)) is None:
            return  # A late report on a call that is settled.
        elif how == "unknown":
            call.troubles.setdefault("unknown outcome", fact.time)
        elif how == "in_doubt":
            call.troubles.setdefault("in doubt", fact.time)
        elif how == "reconciled":
            self._recover(call.troubles, fact)
        elif how == "resend_refused":
            self._note_refusal(fact)
        elif how == "stop_asked":
            self._note_stop(call, fact)
        else:
            stage[how] += 1
            if how == "refused":
                self._note_refusal(fact)
            if how != "done":
                self._note_stop(call, fact)
            self._recover(self._calls.pop(fact.subject).troubles, fact)

    def _note_refusal(self, fact: RunFact) -> None:
        if fact.code not in AFTER_THE_GATE:
            self._tallies.refusals[fact.name, fact.detail] += 1
            self._tallies.authority.calls += fact.code in _OF_AUTHORITY

    def _note_stop(self, call: _Call, fact: RunFact) -> None:
        if not call.is_stopped:
            call.is_stopped = True
            self._stops[fact.name] += 1
            self._tallies.stages[self._tree, fact.name]["stops"] += 1

    def _judge_stops(self, verdict: str) -> None:
        for tool, count in self._stops.items():
            self._tallies.stages[self._tree, tool][verdict] += count
        self._stops.clear()

    def _of_a_request(self, how: str, fact: RunFact) -> None:
        if how == "opened":
            self._requests[fact.subject] = fact
            self._tallies.roles[fact.name]["asked"] += 1
        elif opened := self._requests.pop(fact.subject, None):
            self._tallies.roles[opened.name][how] += 1
            if how not in ("expired", "withdrawn"):
                self._tallies.waited(opened.name, fact.time - opened.time)

    def _recover(self, troubles: dict[str, int], fact: RunFact) -> None:
        for trouble, began in troubles.items():
            self._tallies.recovered(trouble, fact.time - began)
        troubles.clear()

    def _sum_up(self) -> None:
        tallies = self._tallies
        tallies.runs[self._tree, self._mode][self._status] += 1
        if self._status != "open":
            self._judge_stops("clean_stops")
        for opened in self._requests.values():
            tallies.roles[opened.name]["open"] += 1
        for troubles in (self._troubles, *(call.troubles for call in self._calls.values())):
            for trouble in troubles:
                tallies.troubles[trouble]["open"] += 1
