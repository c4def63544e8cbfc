"""The routes that show what holds work up: calls in doubt, reflexes, switches and kept signals."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from fastapi import APIRouter

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import CallRecord, ReflexRecord, SignalRecord, decode
from bt_exec.kernel.state.view import View, first
from bt_exec.model.clock import to_datetime
from bt_exec.model.values import redaction
from bt_exec.query.pages import Page, RunFilter
from bt_exec.query.rows import Kept, Run, Switch
from bt_exec.server.access import Reader
from bt_exec.server.reading import After, Limit
from bt_exec.server.service import Served, Service

router = APIRouter(tags=["Reading"])


@dataclass(frozen=True, slots=True)
class CallInDoubt:
    """`key` is what the receiver was given. `result_schema` is what settling it as done needs."""

    run: str
    run_key: str | None
    key: str
    tool: str
    arguments: Any
    first_sent: datetime | None
    reason: str
    result_schema: Any


@dataclass(frozen=True, slots=True)
class ReflexState:
    name: str
    holds: bool
    closes: list[str]
    onsets: int
    error: str
    tripped_by: list[int]
    """Kept signals that hold it until they are redriven."""


@router.get("/in-doubt")
def calls_in_doubt(
    _: Reader, service: Served, after: After = None, limit: Limit = 100
) -> Page[CallInDoubt]:
    """The calls that a person must settle, by run, newest first. `limit` counts runs."""
    with service.executive._snapshot() as view:
        runs = _runs_that_may_doubt(service, after, limit)
        calls = [call_in_doubt(service, view, r, key) for r in runs.items for key in r.in_doubt]
    return Page(calls, runs.next)


@router.get("/reflexes")
def reflexes(_: Reader, service: Served) -> list[ReflexState]:
    states = []
    with service.executive._snapshot() as view:
        for name, reflex in service.program.reflexes.items():
            now = read(view, ReflexRecord, keys.reflex(name)) or ReflexRecord()
            closes = list(reflex.declared.closes)
            states.append(
                ReflexState(name, now.holds, closes, now.onsets, now.error, now.tripped_by)
            )
    return states


@router.get("/switches")
def switches(_: Reader, service: Served) -> list[Switch]:
    """Each Simplex whose fallback has control, and each property or tool that awaits a re-arm."""
    return service.executive.switches()


@router.get("/kept")
def kept_signals(_: Reader, service: Served, after: After = None, limit: Limit = 100) -> Page[Kept]:
    """Signals whose reducer failed, oldest first. Each waits for a redrive."""
    with service.executive._snapshot() as view:
        start = keys.FAILED_SIGNALS + keys.number(after or 0)
        rows = first(view, keys.FAILED_SIGNALS, limit, start)
    kept = [Kept._of(key, decode(SignalRecord, text)) for key, text in rows]
    return Page(kept, kept[-1].number if len(kept) == limit else None)


@router.get("/roles")
def roles(_: Reader, service: Served) -> dict[str, list[str]]:
    """Who holds each role now."""
    return service.executive.roles()


def _runs_that_may_doubt(service: Service, after: int | None, limit: int) -> Page[Run]:
    """A parked run has that status even while one of its calls is in doubt."""
    filters = (RunFilter("in_doubt"), RunFilter("parked"))
    pages = [service.executive.runs_page(wanted, after, limit) for wanted in filters]
    end = max((page.next for page in pages if page.next is not None), default=None)
    runs = {int(run.id.removeprefix("r")): run for page in pages for run in page.items}
    return Page([runs[n] for n in sorted(runs, reverse=True) if n >= (end or 0)], end)


def call_in_doubt(service: Service, view: View, run: Run, key: str) -> CallInDoubt:
    call = read(view, CallRecord, keys.call(run.id, key.partition("-")[0]))
    assert call is not None, key
    contract = service.program.contracts.get(call.tool)
    return CallInDoubt(
        run.id,
        run.key,
        key,
        call.tool,
        redaction.shown_to_people(call.arguments),
        None if call.first_sent is None else to_datetime(call.first_sent),
        call.reason,
        contract and contract.tool.result.schema,
    )
