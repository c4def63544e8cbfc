"""The inbox: all that waits for a person, each thing as a card."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from fastapi import Query

from bt_exec.model.authority import THE_USER
from bt_exec.query.pages import RunFilter
from bt_exec.query.people import requests_page
from bt_exec.query.rows import HeldCall, Kept, Request, Run
from bt_exec.query.runs import details_of
from bt_exec.query.stuck import Doubt, doubts_page, held_page, kept_page
from bt_exec.query.unit import one_moment
from bt_exec.server.access import Reader
from bt_exec.server.console.data import Field, data_router, fields_of
from bt_exec.server.service import Served, Service
from bt_exec.views.text import as_written, printable

MOST_CARDS = 200

router = data_router()


@dataclass(frozen=True, slots=True)
class ShownCall:
    tool: str
    description: str
    is_irreversible: bool
    fields: list[Field]
    exactly: str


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
class Inbox:
    """`mine` are the requests to one of the caller's roles."""

    mine: list[RequestCard]
    others: list[RequestCard]
    doubts: list[DoubtCard]
    held: list[HeldCard]
    parked: list[Run]
    kept: list[Kept]
    has_more: bool


@router.get("/inbox")
def inbox(
    caller: Reader, service: Served, limit: Annotated[int, Query(ge=1, le=MOST_CARDS)] = 20
) -> Inbox:
    executive = service.executive
    with one_moment(executive):
        held = held_page(executive, None, limit)
        held_cards = [held_card(service, call) for call in held.items]
        mine = requests_page(executive, lambda asked: asked.role in caller.roles, None, limit)
        others = requests_page(executive, lambda asked: asked.role not in caller.roles, None, limit)
        doubts = doubts_page(executive, None, limit)
        parked = executive.runs_page(RunFilter("parked"), None, limit)
        kept = kept_page(executive, None, limit)
    return Inbox(
        [request_card(service, request) for request in mine.items],
        [request_card(service, request) for request in others.items],
        [doubt_card(service, call) for call in doubts.items],
        held_cards,
        parked.items,
        kept.items,
        any(page.next is not None for page in (mine, others, doubts, held, parked, kept)),
    )


def request_card(service: Service, request: Request) -> RequestCard:
    call = _shown(service, request.tool, request.arguments) if request.tool else None
    where = request.id, request.run, request.key
    return RequestCard(
        *where,
        request.role,
        request.expires,
        call,
        request.question,
        request.schema,
        request.role == THE_USER,
    )


def doubt_card(service: Service, doubt: Doubt) -> DoubtCard:
    call = _shown(service, doubt.tool, doubt.arguments)
    where = doubt.key, doubt.run, doubt.run_key
    return DoubtCard(
        *where, call, doubt.first_sent, doubt.reason, service.result_schema(doubt.tool)
    )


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
        service.result_schema(held.tool),
    )


def _shown(service: Service, name: str, arguments: Any) -> ShownCall:
    tool = service.program.unit.tools.get(name)
    description = tool.description.partition("\n\n")[0] if tool else ""
    is_irreversible = tool is None or tool.effect == "irreversible"
    exactly = printable(as_written(arguments))
    return ShownCall(name, description, is_irreversible, fields_of(arguments), exactly)
