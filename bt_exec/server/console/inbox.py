"""What the card of each thing that waits for a person shows."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from bt_exec.model.authority import THE_USER
from bt_exec.query.failures import Failure, escalations_of
from bt_exec.query.people import type_of_answer
from bt_exec.query.prospects import Hindrance, Spending, hindrances_of, spending_of
from bt_exec.query.rows import HeldCall, Request
from bt_exec.query.runs import details_of
from bt_exec.query.stuck import Doubt
from bt_exec.server.console.data import Field, fields_of
from bt_exec.server.console.forms import result_form, schema_for_a_form
from bt_exec.server.service import Service
from bt_exec.views.text import as_written, printable

MOST_ESCALATIONS = 10

_HINDRANCES = {
    "parked": "Its run is parked. Nothing comes of an answer until an operator migrates it.",
    "suspended": "{} has suspended its run. Nothing comes of an answer until it is resumed.",
    "subsumed": "A reflex has suspended its run. Nothing comes of an answer until that clears.",
    "closed": "The reflex “{}” holds such calls. It will not be sent until that clears.",
    "set_aside": "The tool {} is set aside. It will not be sent until that is re-armed.",
    "restored": "The store came from a backup. It will not be sent until its run is released.",
}


@dataclass(frozen=True, slots=True)
class ShownCall:
    tool: str
    description: str
    is_irreversible: bool
    fields: list[Field]
    exactly: str


@dataclass(frozen=True, slots=True)
class ShownSpending:
    budget: str
    amount: str | None
    left: str
    limit: str
    fits: bool

    @classmethod
    def of(cls, each: Spending) -> "ShownSpending":
        amount = None if each.amount is None else f"{each.amount:f}"
        return cls(each.budget.name, amount, f"{each.left:f}", f"{each.budget.limit:f}", each.fits)


@dataclass(frozen=True, slots=True)
class RequestCard:
    """An approval has a `call`. A question has a `question` and a `schema`."""

    id: str
    run: str
    run_key: str | None
    role: str
    expires: datetime
    call: ShownCall | None
    question: str | None
    schema: Any
    is_the_users: bool
    """A chat has put it to its own user, so nobody can answer it here."""
    spending: list[ShownSpending]
    hindrances: list[str]


@dataclass(frozen=True, slots=True)
class DoubtCard:
    key: str
    run: str
    run_key: str | None
    call: ShownCall
    first_sent: datetime | None
    reason: str
    schema: Any


@dataclass(frozen=True, slots=True)
class HeldCard:
    key: str
    run: str
    run_key: str | None
    is_cancelled: bool
    call: ShownCall
    checked: bool
    is_safe_to_resend: bool
    schema: Any


@dataclass(frozen=True, slots=True)
class FailureCard:
    failure: Failure
    since: datetime | None
    reasons: list[str]
    """Each thing that is left to clean up, and why the run ended if that is another."""


def request_card(service: Service, request: Request) -> RequestCard:
    executive, program = service.executive, service.program
    spending = spending_of(executive, program, request.id, executive._instant())
    answer = None if request.tool else type_of_answer(executive, program, request.id)
    return RequestCard(
        request.id,
        request.run,
        request.key,
        request.role,
        request.expires,
        _shown(service, request.tool, request.arguments) if request.tool else None,
        request.question,
        schema_for_a_form(request.schema, answer),
        request.role == THE_USER,
        [*map(ShownSpending.of, spending)],
        [*map(_in_words, hindrances_of(executive, program, request.id))],
    )


def doubt_card(service: Service, doubt: Doubt) -> DoubtCard:
    call = _shown(service, doubt.tool, doubt.arguments)
    where = doubt.key, doubt.run, doubt.run_key
    return DoubtCard(*where, call, doubt.first_sent, doubt.reason, result_form(service, doubt.tool))


def held_card(service: Service, held: HeldCall) -> HeldCard:
    run = details_of(service.executive, held.run)
    return HeldCard(
        held.key,
        run.id,
        run.key,
        run.cancelled_by is not None,
        _shown(service, held.tool, held.arguments),
        held.checked,
        held.resend != "never",
        result_form(service, held.tool),
    )


def failure_card(service: Service, failure: Failure) -> FailureCard:
    is_plain = failure.gravity == "failure"
    standing = [] if is_plain else escalations_of(service.executive, failure.run, MOST_ESCALATIONS)
    reasons = [*(entry.data["reason"] for entry in standing), failure.reason]
    since = standing[-1].time if standing else failure.ended
    return FailureCard(failure, since, [*dict.fromkeys(filter(None, reasons))])


def _in_words(hindrance: Hindrance) -> str:
    return _HINDRANCES[hindrance.kind].format(hindrance.name)


def _shown(service: Service, name: str, arguments: Any) -> ShownCall:
    tool = service.program.unit.tools.get(name)
    description = tool.description.partition("\n\n")[0] if tool else ""
    is_irreversible = tool is None or tool.effect == "irreversible"
    exactly = printable(as_written(arguments))
    return ShownCall(name, description, is_irreversible, fields_of(arguments), exactly)
