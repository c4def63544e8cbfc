"""The routes that read runs, requests and the ledger. They run on threads, beside the executive."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query

from bt_exec.query.pages import Order, Page, RunFilter
from bt_exec.query.people import requests_page
from bt_exec.query.rows import Entry, Request, Run, RunStatus
from bt_exec.server.access import Name, Reader
from bt_exec.server.identity import Caller
from bt_exec.server.problems import documented
from bt_exec.server.service import Served
from bt_exec.views.explanation import Line, explain

LARGEST_PAGE = 1000
LAST_POSITION = 10**12 - 1

After = Annotated[
    int | None, Query(ge=0, le=LAST_POSITION, description="The `next` of the page before.")
]
Limit = Annotated[int, Query(ge=1, le=LARGEST_PAGE)]

router = APIRouter(tags=["Reading"])
NO_SUCH_RUN = documented({404: "There is no such run."})


@dataclass(frozen=True, slots=True)
class Overview:
    """`position` is the ledger's latest `seq`. `runs` counts them by status."""

    unit: str
    version: str
    position: int
    runs: dict[RunStatus, int]
    signals_waiting: int


@router.get("/me")
def the_caller(name: Name, service: Served) -> Caller:
    """The token's name, roles and rights. Any token may ask."""
    return service.caller(name)


@router.get("/unit")
def overview(_: Reader, service: Served) -> Overview:
    program, executive = service.program, service.executive
    counts, waiting = executive.run_counts(), service.backlog.waiting
    return Overview(program.unit.name, program.version, executive.position(), counts, waiting)


@router.get("/runs")
def list_runs(
    _: Reader,
    service: Served,
    status: RunStatus | None = None,
    tree: str | None = None,
    mode: str | None = None,
    key: str | None = None,
    responses: Annotated[bool, Query(description="Add reflex responses that went well.")] = False,
    after: After = None,
    limit: Limit = 100,
) -> Page[Run]:
    """Newest first."""
    return service.executive.runs_page(RunFilter(status, tree, mode, key, responses), after, limit)


@router.get("/runs/{run}", responses=NO_SUCH_RUN)
def one_run(run: str, _: Reader, service: Served) -> Run:
    """The run with this id, or else the latest with this key."""
    return service.run(run)


@router.get("/runs/{run}/explanation", responses=NO_SUCH_RUN)
def explanation(run: str, _: Reader, service: Served, last: Limit = 100) -> list[Line]:
    """Its story in plain words: its start, mode, last turning points and latest steps."""
    return list(explain(service.executive, service.run(run).id, last=last))


@router.get("/ledger", responses=NO_SUCH_RUN)
def ledger(
    _: Reader,
    service: Served,
    run: str | None = None,
    kind: str | None = None,
    order: Order = "oldest",
    after: After = None,
    limit: Limit = 100,
) -> Page[Entry]:
    """`after` is a `seq`. A page also ends once it holds 4 MB."""
    run_id = None if run is None else service.run(run).id
    return service.executive.ledger_page(after, limit, run=run_id, kind=kind, order=order)


@router.get("/approvals")
def approvals(_: Reader, service: Served, after: After = None, limit: Limit = 100) -> Page[Request]:
    """Open requests to approve a call, oldest first, each with the call's exact arguments."""
    return requests_page(service.executive, lambda asked: asked.is_an_approval, after, limit)


@router.get("/questions")
def questions(_: Reader, service: Served, after: After = None, limit: Limit = 100) -> Page[Request]:
    """Open questions, oldest first, each with the JSON Schema of its answer."""
    return requests_page(service.executive, lambda asked: not asked.is_an_approval, after, limit)
