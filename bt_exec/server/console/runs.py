"""The list of runs, and all that one run's page shows."""

from dataclasses import dataclass
from datetime import datetime

from fastapi import Response

from bt_exec.model.errors import Error
from bt_exec.query.pages import Page, RunFilter
from bt_exec.query.people import requests_of
from bt_exec.query.rows import Run, RunStatus
from bt_exec.query.runs import details_of
from bt_exec.query.safeguards import each_tripped
from bt_exec.query.stuck import doubts_of, held_in
from bt_exec.query.unit import one_moment
from bt_exec.server.access import Reader
from bt_exec.server.console.background import Circumstance, background_of
from bt_exec.server.console.data import data_router
from bt_exec.server.console.inbox import (
    DoubtCard,
    HeldCard,
    RequestCard,
    doubt_card,
    held_card,
    request_card,
)
from bt_exec.server.console.safeguards import SwitchCard, switch_card
from bt_exec.server.reading import After
from bt_exec.server.service import Served, Service
from bt_exec.views import diagram, viewer

RUNS_A_PAGE = 50
ENTRIES_IN_A_REPLAY = 5_000

router = data_router()


@dataclass(frozen=True, slots=True)
class ListedRun:
    run: Run
    started: datetime | None


@dataclass(frozen=True, slots=True)
class RunPage:
    """`position` is that of its latest entry. Until it moves, its tree and story stay the same."""

    run: Run
    started: datetime | None
    is_held: bool
    """A person has suspended it, though its status may tell of something graver."""
    position: int
    requests: list[RequestCard]
    doubts: list[DoubtCard]
    held: list[HeldCard]
    switches: list[SwitchCard]


@dataclass(frozen=True, slots=True)
class Tree:
    """With no Graphviz there is no `svg`, but the tree as `text`, and the `problem`."""

    svg: str = ""
    text: str = ""
    problem: str = ""


@router.get("/runs")
def list_runs(
    _: Reader,
    service: Served,
    status: RunStatus | None = None,
    tree: str | None = None,
    mode: str | None = None,
    after: After = None,
) -> Page[ListedRun]:
    wanted = RunFilter(status, tree, mode, responses=True)
    with one_moment(service.executive):
        page = service.executive.runs_page(wanted, after, RUNS_A_PAGE)
        return Page([ListedRun(run, _started(service, run)) for run in page.items], page.next)


@router.get("/run")
def one_run(name: str, caller: Reader, service: Served) -> RunPage:
    """By id or key. It is in the query, because a key may hold a slash."""
    executive = service.executive
    with one_moment(executive):
        run = service.run(name)
        latest = executive.ledger_page(None, 1, run=run.id, order="newest").items
        tripped = (each for each in each_tripped(executive) if each.switch.run == run.id)
        return RunPage(
            run,
            _started(service, run),
            details_of(executive, run.id).suspended_by is not None,
            latest[0].seq if latest else 0,
            [request_card(service, request) for request in requests_of(executive, run.id)],
            [doubt_card(service, doubt) for doubt in doubts_of(executive, run)],
            [held_card(service, call) for call in held_in(executive, run.id)],
            [switch_card(service, caller, each) for each in tripped],
        )


@router.get("/runs/{run}/background")
def background(run: str, _: Reader, service: Served) -> list[Circumstance]:
    with one_moment(service.executive):
        return [*background_of(service, service.run(run).id)]


@router.get("/runs/{run}/tree")
def tree(run: str, _: Reader, service: Served) -> Tree:
    with one_moment(service.executive):
        picture = diagram.draw(service.executive, service.run(run).id)
    try:
        return Tree(svg=diagram.inline_svg(picture))
    except Error as error:
        return Tree(text=str(picture), problem=str(error))


@router.get("/runs/{run}/replay")
def replay(run: str, _: Reader, service: Served) -> Response:
    data = viewer.replay(service.executive, service.run(run).id, last=ENTRIES_IN_A_REPLAY).json()
    return Response(data, media_type="application/json")


def _started(service: Service, run: Run) -> datetime | None:
    first = service.executive.ledger_page(None, 1, run=run.id).items
    return first[0].time if first else None
