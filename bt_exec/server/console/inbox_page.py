"""The inbox: a part of each group of what waits for a person, as cards."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any

from fastapi import Query

from bt_exec.query.failures import Failure, failure_of
from bt_exec.query.rows import HeldCall, Kept, Request, Run
from bt_exec.query.runs import details_if_kept
from bt_exec.query.safeguards import Tripped
from bt_exec.query.stuck import Doubt
from bt_exec.query.suspensions import Suspension
from bt_exec.query.unit import one_moment
from bt_exec.server.access import Reader
from bt_exec.server.console.data import data_router, fields_of
from bt_exec.server.console.inbox import (
    FailureCard,
    doubt_card,
    failure_card,
    held_card,
    request_card,
    suspension_card,
)
from bt_exec.server.console.safeguards import switch_card
from bt_exec.server.console.waiting import Group, partial_looks, waiting_for
from bt_exec.server.identity import Caller
from bt_exec.server.service import Served, Service

PAGE_SIZE = 100

router = data_router()


@dataclass(frozen=True, slots=True)
class Part:
    """`count` is of the whole group, as far as it matches. The `cards` begin at `start`."""

    name: str
    count: int
    start: int
    cards: list[Any]


@dataclass(frozen=True, slots=True)
class Inbox:
    """`roles` and `tools` are what there is to filter by."""

    parts: list[Part]
    page_size: int
    roles: list[str]
    tools: list[str]
    is_complete: bool


@dataclass(frozen=True, slots=True)
class _Wanted:
    words: list[str]
    role: str
    tool: str

    def admits(self, service: Service, thing: Any) -> bool:
        if self.role and not (isinstance(thing, Request) and self.role in thing.roles):
            return False
        if self.tool and self.tool != getattr(thing, "tool", None):
            return False
        text = "\n".join(filter(None, _texts(service, thing))).casefold() if self.words else ""
        return all(word in text for word in self.words)


@router.get("/runs/{run}/failure")
def failure(run: str, _: Reader, service: Served) -> FailureCard | None:
    """None if it is not in the Inbox."""
    with one_moment(service.executive):
        found = failure_of(service.executive, service.run(run).id)
        return failure_card(service, found) if found else None


@router.get("/inbox")
def inbox(
    caller: Reader,
    service: Served,
    show: str = "",
    start: Annotated[int, Query(ge=0, lt=10**12)] = 0,
    search: str = "",
    role: str = "",
    tool: str = "",
) -> Inbox:
    """Every group is counted. With `show`, only the group of that name has cards."""
    wanted = _Wanted(search.casefold().split(), role, tool)
    parts: list[Part] = []
    requests: list[Request] = []
    with waiting_for(service, caller) as groups:
        for group in groups:
            things, count = group.each() if group.count else [], group.count
            if group.name in ("mine", "others"):
                requests += things
            if wanted.words or role or tool:
                things = [thing for thing in things if wanted.admits(service, thing)]
                count = len(things)
            size = PAGE_SIZE if show else _share_of(group)
            # The last page goes when its last card has been dealt with.
            first = start if start < count else max(count - 1, 0) // size * size
            shown = islice(things, first, first + size) if show in ("", group.name) else ()
            cards = [_card(service, caller, thing) for thing in shown]
            parts.append(Part(group.name, count, first, cards))
    roles = sorted({role for request in requests for role in request.roles})
    tools = sorted({request.tool for request in requests if request.tool})
    return Inbox(parts, PAGE_SIZE, roles, tools, not partial_looks(service))


def _share_of(group: Group) -> int:
    """Of the page that shows every group. No crowd of failures may bury the caller's requests."""
    return 20 if group.name == "mine" else 10 if group.for_the_caller else 5


def _card(service: Service, caller: Caller, thing: Any) -> Any:
    match thing:
        case Request():
            return request_card(service, thing)
        case Failure():
            return failure_card(service, thing)
        case Doubt():
            return doubt_card(service, thing)
        case HeldCall():
            return held_card(service, thing)
        case Suspension():
            return suspension_card(service, thing)
        case Tripped():
            return switch_card(service, caller, thing)
    return thing


def _texts(service: Service, thing: Any) -> Iterable[str | None]:
    """What a search looks in. Secrets are masked already, so none can be guessed at."""

    def of_a_run(id: str | None) -> list[str | None]:
        return [id, run.key if (run := details_if_kept(service.executive, id)) else None]

    def of_a_call(call: Request | Doubt | HeldCall) -> list[str | None]:
        return [call.key, call.tool, *(text for _, text in fields_of(call.arguments))]

    match thing:
        case Request():
            words = thing.question or thing.reason
            return [thing.id, thing.run, *thing.roles, words, *of_a_call(thing)]
        case Failure():
            return [thing.run, thing.run_key, thing.tree, thing.reason]
        case Doubt():
            return [thing.run, thing.run_key, thing.reason, *of_a_call(thing)]
        case HeldCall():
            return [*of_a_run(thing.run), *of_a_call(thing)]
        case Tripped(switch=switch):
            return [switch.name, switch.reason, *of_a_run(switch.run)]
        case Suspension():
            return [thing.run, thing.run_key, thing.tree, thing.by]
        case Kept():
            return [thing.id, thing.source, thing.type, thing.error]
        case Run():
            return [thing.id, thing.key, thing.tree, thing.reason]
    return []
