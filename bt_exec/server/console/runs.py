"""The list of runs, and all that one run's page shows."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from fastapi import Query, Response

from bt_exec.model.errors import Error
from bt_exec.query.finding import Count, count_among, count_runs, find_runs, runs_among
from bt_exec.query.pages import RunFilter
from bt_exec.query.people import requests_of
from bt_exec.query.rows import Run, RunStatus
from bt_exec.query.runs import details_of
from bt_exec.query.safeguards import each_tripped, runs_held_by
from bt_exec.query.stuck import doubts_of, held_in
from bt_exec.query.unit import one_moment
from bt_exec.server.access import Reader
from bt_exec.server.console.background import Circumstance, background_of
from bt_exec.server.console.data import data_router
from bt_exec.server.console.effects import CallLine, Told, call_lines, outcome, told, unsent_line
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
from bt_exec.views.explanation import Line, explain
from bt_exec.views.story import LATEST_STEPS

RUNS_A_PAGE = 50
LONGEST_SEARCH = 1_024
ENTRIES_IN_A_REPLAY = 5_000

router = data_router()


@dataclass(frozen=True, slots=True)
class ListedRun:
    run: Run
    started: datetime | None
    came: Told


@dataclass(frozen=True, slots=True)
class RunList:
    """`counts` are by status, of the runs that the other filters admit."""

    items: list[ListedRun]
    next: int | None
    counts: dict[RunStatus, Count]


@dataclass(frozen=True, slots=True)
class RunPage:
    """`position` is that of its latest entry. Until it moves, its tree and story stay the same."""

    run: Run
    started: datetime | None
    is_held: bool
    """A person has suspended it, though its status may tell of something graver."""
    is_ending: bool
    """Its tree has stopped, so it is too late to cancel it."""
    position: int
    requests: list[RequestCard]
    doubts: list[DoubtCard]
    held: list[HeldCard]
    switches: list[SwitchCard]
    came: Told
    calls: list[CallLine]
    last_path: str
    """The node of its latest call, on which the tree of a finished run opens."""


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
    find: Annotated[str, Query(max_length=LONGEST_SEARCH)] = "",
    held_by: str | None = None,
    after: After = None,
) -> RunList:
    """`find` is a part of a key, and `held_by` a reflex."""
    executive = service.executive
    wanted = RunFilter(status, tree, mode, responses=True, text=find.strip())
    with one_moment(executive):
        if held_by is None:
            page = find_runs(executive, wanted, after, RUNS_A_PAGE)
            counts = count_runs(executive, wanted)
        else:
            held = runs_held_by(executive, held_by)
            page = runs_among(executive, held, wanted, after, RUNS_A_PAGE)
            counts = count_among(executive, held, wanted)
        listed = [
            ListedRun(run, _started(service, run), told(service, run, outcome(service, run)))
            for run in page.items
        ]
    return RunList(listed, page.next, counts)


@router.get("/named")
def named(_: Reader, service: Served, name: str = "") -> str | None:
    """The id of the run that has just this id or key, with or without the space around it."""
    run = service.run_if_kept(name) or service.run_if_kept(name.strip())
    return run.id if run else None


@router.get("/run")
def one_run(name: str, caller: Reader, service: Served) -> RunPage:
    """By id or key. It is in the query, because a key may hold a slash."""
    executive = service.executive
    with one_moment(executive):
        run = service.run(name)
        latest = executive.ledger_page(None, 1, run=run.id, order="newest").items
        tripped = (each for each in each_tripped(executive) if each.switch.run == run.id)
        found, details = outcome(service, run), details_of(executive, run.id)
        return RunPage(
            run,
            _started(service, run),
            details.suspended_by is not None,
            details.is_ending,
            latest[0].seq if latest else 0,
            [request_card(service, request) for request in requests_of(executive, run.id)],
            [doubt_card(service, doubt) for doubt in doubts_of(executive, run)],
            [held_card(service, call) for call in held_in(executive, run.id)],
            [switch_card(service, caller, each) for each in tripped],
            told(service, run, found),
            [*call_lines(found.effects), *map(unsent_line, found.unsent)],
            found.last_path,
        )


@router.get("/runs/{run}/background")
def background(run: str, _: Reader, service: Served) -> list[Circumstance]:
    with one_moment(service.executive):
        return [*background_of(service, service.run(run).id)]


@router.get("/runs/{run}/story")
def story(
    run: str,
    _: Reader,
    service: Served,
    opened: Annotated[str, Query(pattern=r"^(\d{1,12}(,\d{1,12})*)?$")] = "",
) -> list[Line]:
    """`opened` has the `seq` of each gap that its reader has opened, with commas between."""
    gaps = {int(seq) for seq in opened.split(",") if seq}
    return [*explain(service.executive, service.run(run).id, last=LATEST_STEPS, opened=gaps)]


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
