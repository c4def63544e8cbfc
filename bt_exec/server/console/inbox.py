"""What the card of each thing that waits for a person shows."""

from dataclasses import dataclass
from datetime import datetime
from decimal import MAX_PREC, Decimal, localcontext
from typing import Any
from weakref import WeakKeyDictionary

from bt_exec.commands import retry
from bt_exec.model.authority import THE_USER, is_among
from bt_exec.query.courses import remarks_on
from bt_exec.query.failures import Failure, escalations_of
from bt_exec.query.outcomes import outcome_of
from bt_exec.query.people import type_of_answer
from bt_exec.query.precedents import precedents_for, precedents_of
from bt_exec.query.prospects import (
    Hindrance,
    Spending,
    hindrances_of,
    on_trial,
    promised,
    spending_of,
)
from bt_exec.query.rows import HeldCall, Request
from bt_exec.query.runs import details_of
from bt_exec.query.stuck import Doubt, lost_time_of
from bt_exec.query.suspensions import Suspension, suspended_since
from bt_exec.server.console.data import Change, Field, changes_between, fields_of
from bt_exec.server.console.effects import before_the_undo
from bt_exec.server.console.forms import EditForm, edit_form, result_form, schema_for_a_form
from bt_exec.server.console.precedents import ShownPrecedent, shown_precedents
from bt_exec.server.service import Service
from bt_exec.views.text import as_written, printable
from bt_exec.views.wording import call_text

MOST_ESCALATIONS = 10

_HINDRANCES = {
    "parked": "Its run is parked. Nothing comes of an answer until an operator migrates it.",
    "suspended": "{} has suspended its run. Nothing comes of an answer until it is resumed.",
    "subsumed": "A reflex has suspended its run. Nothing comes of an answer until that clears.",
    "closed": "The reflex “{}” holds such calls. It will not be sent until that clears.",
    "set_aside": "The tool {} is set aside. It will not be sent until that is re-armed.",
    "restored": "The store came from a backup. It will not be sent until its run is released.",
}
_PROMISED: WeakKeyDictionary[Service, tuple[int, dict[str, Decimal]]] = WeakKeyDictionary()
"""As of a position in the ledger, so that a page of cards works it out once."""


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
    reason: str
    promised: str | None
    """Of what is `left`, to calls that are approved and not yet sent."""
    fits_with_them: bool

    @classmethod
    def of(cls, each: Spending, promised: Decimal) -> "ShownSpending":
        amount = None if each.amount is None else f"{each.amount:f}"
        budget, left = each.budget, f"{each.left:f}"
        with localcontext(prec=MAX_PREC):
            all_fit = each.amount is not None and each.amount + promised <= each.left
        others = f"{promised:f}" if promised else None
        limit = f"{budget.limit:f}"
        return cls(budget.name, amount, left, limit, each.fits, budget.reason, others, all_fit)


@dataclass(frozen=True, slots=True)
class Approvers:
    """`left` hold a role that may answer now, and have neither asked for it nor said yes."""

    needed: int
    approved_by: tuple[str, ...]
    asked_by: tuple[str, ...]
    left: int
    remarks: list[tuple[str, str]]


@dataclass(frozen=True, slots=True)
class RequestCard:
    """An approval has a `call`. A question has a `question` and a `schema`."""

    id: str
    run: str
    run_key: str | None
    roles: tuple[str, ...]
    expires: datetime
    passes_to: str | None
    passes_at: datetime | None
    reason: str
    call: ShownCall | None
    question: str | None
    schema: Any
    is_the_users: bool
    """A chat has put it to its own user, so nobody can answer it here."""
    approvers: Approvers
    spending: list[ShownSpending]
    hindrances: list[str]
    edit_form: EditForm | None
    edited_by: str | None
    changes: list[Change]
    precedents: list[ShownPrecedent]
    may_be_drafted: bool
    """The type of its answer is known, and so which parts of that are secret."""


@dataclass(frozen=True, slots=True)
class DoubtCard:
    key: str
    run: str
    run_key: str | None
    call: ShownCall
    first_sent: datetime | None
    reason: str
    schema: Any
    edit_form: EditForm | None
    """For what an approver may have changed in time that a restore has lost."""
    is_made: bool
    """Only its arguments are in doubt."""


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
    edit_form: EditForm | None


@dataclass(frozen=True, slots=True)
class SuspensionCard:
    run: str
    run_key: str | None
    by: str
    since: datetime | None
    approved: list[str]
    """The calls that it holds back, as are the `others`."""
    others: list[str]


@dataclass(frozen=True, slots=True)
class FailureCard:
    failure: Failure
    since: datetime | None
    reasons: list[str]
    """Each thing that is left to clean up, and why the run ended if that is another."""
    precedents: list[ShownPrecedent]
    has_failed_undos: bool
    """A retry would try only those."""
    why_no_retry: str


def request_card(service: Service, request: Request) -> RequestCard:
    executive, program = service.executive, service.program
    answer = None if request.tool else type_of_answer(executive, program, request.id)
    return RequestCard(
        request.id,
        request.run,
        request.key,
        request.roles,
        request.expires,
        request.passes_to,
        request.passes_at,
        request.reason,
        _shown(service, request.tool, request.arguments) if request.tool else None,
        request.question,
        None if request.tool else schema_for_a_form(request.schema, answer),
        request.role == THE_USER,
        _approvers(service, request),
        shown_spending(service, request),
        [_in_words(service, each) for each in hindrances_of(executive, program, request.id)],
        edit_form(service, request.tool or "", request.arguments, request.edits, request.schema),
        request.edited_by,
        changes_between(request.proposed, request.arguments) if request.edited_by else [],
        shown_precedents(precedents_for(executive, program, request)),
        answer is not None,
    )


def shown_spending(
    service: Service, request: Request, arguments: str | None = None
) -> list[ShownSpending]:
    executive, program, now = service.executive, service.program, service.executive._instant()
    if not (spending := spending_of(executive, program, request.id, now, arguments)):
        return []
    position, known = executive.position(), _PROMISED.get(service)
    if known is None or known[0] != position:
        known = _PROMISED[service] = position, promised(executive, program, now)
    return [ShownSpending.of(each, known[1].get(each.budget.name, Decimal(0))) for each in spending]


def doubt_card(service: Service, doubt: Doubt) -> DoubtCard:
    call = _shown(service, doubt.tool, doubt.arguments)
    where = doubt.key, doubt.run, doubt.run_key
    lost = lost_time_of(service.executive, service.program, doubt.run, doubt.key)
    forms = (
        result_form(service, doubt.tool),
        edit_form(service, doubt.tool, doubt.arguments, lost.may_differ_in),
    )
    return DoubtCard(*where, call, doubt.first_sent, doubt.reason, *forms, lost.is_made)


def held_card(service: Service, held: HeldCall) -> HeldCard:
    run = details_of(service.executive, held.run)
    lost = lost_time_of(service.executive, service.program, held.run, held.key)
    return HeldCard(
        held.key,
        run.id,
        run.key,
        run.cancelled_by is not None,
        _shown(service, held.tool, held.arguments),
        held.checked,
        held.resend != "never",
        result_form(service, held.tool),
        edit_form(service, held.tool, held.arguments, lost.may_differ_in),
    )


def suspension_card(service: Service, suspension: Suspension) -> SuspensionCard:
    calls = outcome_of(service.executive, service.program, suspension.run).unsent
    return SuspensionCard(
        suspension.run,
        suspension.run_key,
        suspension.by,
        suspended_since(service.executive, suspension.run),
        [call_text(call.tool, call.arguments) for call in calls if call.approved_until],
        [call_text(call.tool, call.arguments) for call in calls if not call.approved_until],
    )


def failure_card(service: Service, failure: Failure) -> FailureCard:
    is_plain = failure.gravity == "failure"
    standing = [] if is_plain else escalations_of(service.executive, failure.run, MOST_ESCALATIONS)
    reasons = [*(entry.data["reason"] for entry in standing), failure.reason]
    reasons += before_the_undo(service, failure.run, is_mended=is_plain)
    since = standing[-1].time if standing else failure.ended
    precedents = shown_precedents(precedents_of(service.executive, service.program, failure.run))
    told = [*dict.fromkeys(filter(None, reasons))]
    return FailureCard(failure, since, told, precedents, *_retry_of(service, failure))


def _retry_of(service: Service, failure: Failure) -> tuple[bool, str]:
    """The command's own first checks. They tick no node, so they serve for any tree."""
    if failure.status != "failed":
        return False, ""
    subject = service.executive, service.program, failure.run, service.executive._instant()
    undos, objection = on_trial(*subject, retry.outlook) or ([], None)
    return bool(undos), objection or ""


def _approvers(service: Service, request: Request) -> Approvers:
    holders, barred = service.executive.roles(), [*request.asked_by, *request.approved_by]
    left: list[str] = []
    for person in (person for role in request.roles for person in holders.get(role, ())):
        left += [] if is_among(person, barred + left) else [person]
    remarks = remarks_on(service.executive, request)
    said = [(each.data["by"], each.data["reason"]) for each in remarks]
    return Approvers(request.people, request.approved_by, request.asked_by, len(left), said)


def _in_words(service: Service, hindrance: Hindrance) -> str:
    words = _HINDRANCES[hindrance.kind].format(hindrance.name)
    reason = hindrance.kind == "closed" and service.program.unit.reflexes[hindrance.name].reason
    return f"{reason.removesuffix('.')}. {words}" if reason else words


def _shown(service: Service, name: str, arguments: Any) -> ShownCall:
    tool = service.program.unit.tools.get(name)
    description = tool.description.partition("\n\n")[0] if tool else ""
    is_irreversible = tool is None or tool.effect == "irreversible"
    exactly = printable(as_written(arguments))
    return ShownCall(name, description, is_irreversible, fields_of(arguments), exactly)
