"""The routes that show what holds work up: calls in doubt, reflexes, switches and kept signals."""

from dataclasses import asdict, dataclass
from typing import Any

from fastapi import APIRouter

from bt_exec.query.pages import Page
from bt_exec.query.rows import Kept, Switch
from bt_exec.query.safeguards import ReflexState, reflex_states
from bt_exec.query.stuck import Doubt, doubts_page, kept_page
from bt_exec.server.access import Reader
from bt_exec.server.reading import After, Limit
from bt_exec.server.service import Served

router = APIRouter(tags=["Reading"])


@dataclass(frozen=True, slots=True)
class CallInDoubt(Doubt):
    """`key` is what the receiver was given. `result_schema` is what settling it as done needs."""

    result_schema: Any


@router.get("/in-doubt")
def calls_in_doubt(
    _: Reader, service: Served, after: After = None, limit: Limit = 100
) -> Page[CallInDoubt]:
    """The calls that a person must settle, by run, newest first. `limit` counts runs."""
    page = doubts_page(service.executive, after, limit)
    calls = [
        CallInDoubt(**asdict(doubt), result_schema=service.result_schema(doubt.tool))
        for doubt in page.items
    ]
    return Page(calls, page.next)


@router.get("/reflexes")
def reflexes(_: Reader, service: Served) -> list[ReflexState]:
    return reflex_states(service.executive, service.program)


@router.get("/switches")
def switches(_: Reader, service: Served) -> list[Switch]:
    """Each Simplex whose fallback has control, and each property or tool that awaits a re-arm."""
    return service.executive.switches()


@router.get("/kept")
def kept_signals(_: Reader, service: Served, after: After = None, limit: Limit = 100) -> Page[Kept]:
    """Signals whose reducer failed, oldest first. Each waits for a redrive."""
    return kept_page(service.executive, after, limit)


@router.get("/roles")
def roles(_: Reader, service: Served) -> dict[str, list[str]]:
    """Who holds each role now."""
    return service.executive.roles()
