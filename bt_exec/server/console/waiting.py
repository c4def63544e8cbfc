"""All that waits for a person, in groups, the most serious first, for the inbox and its count."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from bt_exec.model.authority import is_among
from bt_exec.query.failures import Failure, Failures, Gravity
from bt_exec.query.pages import Page, RunFilter
from bt_exec.query.people import OpenRequests
from bt_exec.query.rows import Request, Run, RunStatus
from bt_exec.query.runs import number_of
from bt_exec.query.safeguards import Tripped, each_tripped
from bt_exec.query.stuck import (
    Doubt,
    backup_taken,
    count_held,
    count_kept,
    doubts_of,
    held_page,
    kept_page,
)
from bt_exec.query.suspensions import Suspension, Suspensions
from bt_exec.query.unit import one_moment
from bt_exec.server.identity import Caller
from bt_exec.server.service import Service

T = TypeVar("T")

AT_A_TIME = 200


@dataclass(frozen=True, slots=True)
class Group:
    """`each` reads its things in the order in which they are shown."""

    name: str
    count: int
    for_the_caller: int
    """How many of them the caller can act on."""
    each: Callable[[], Iterable[Any]]


def grave_among(groups: list[Group]) -> list[Group]:
    """The responses and undos that did not work, of which Safeguards warns too."""
    return [group for group in groups if group.name in ("responses", "escalations")]


class _Indexes(NamedTuple):
    failures: Failures
    requests: OpenRequests
    suspensions: Suspensions


_INDEXES: WeakKeyDictionary[Service, _Indexes] = WeakKeyDictionary()


def partial_looks(service: Service) -> int:
    """Above 0, and rising, for as long as there is more to be found."""
    return sum(index.partial_looks for index in _indexes(service))


@contextmanager
def waiting_for(service: Service, caller: Caller) -> Iterator[list[Group]]:
    executive, indexes = service.executive, _indexes(service)
    failures, requests = indexes.failures.look(executive), indexes.requests.look(executive)
    suspensions = sorted(indexes.suspensions.look(executive), key=_newest_first)

    def operators(name: str, count: int, each: Callable[[], Iterable[Any]]) -> Group:
        return Group(name, count, count if "operate" in caller.rights else 0, each)

    def failed(name: str, gravity: Gravity) -> Group:
        found = [each for each in failures if each.gravity == gravity]
        return operators(name, len(found), partial(sorted, found, key=_newest_first))

    def asked(name: str, is_mine: bool) -> Group:
        found = [each for each in requests if may_answer(caller, each) == is_mine]
        by_deadline = partial(sorted, found, key=lambda request: request.expires)
        return Group(name, len(found), len(found) if is_mine else 0, by_deadline)

    with one_moment(executive):
        runs = executive.run_counts()
        doubts = partial(_doubts, service, runs)
        # Past a page of them, it counts the runs that have one.
        doubted = max(len([*islice(doubts(), AT_A_TIME)]), runs.get("in_doubt", 0))
        switches = [each for each in each_tripped(executive) if each.switch._awaits_a_rearm]
        switches.sort(key=lambda each: each.switch.run is not None)
        rearmable = sum(_may_rearm(service, caller, each) for each in switches)
        # A restore waits for its release even while it holds no call.
        held, is_restored = count_held(executive), backup_taken(executive) is not None
        to_release = max(held, 1) if is_restored and "operate" in caller.rights else 0
        yield [
            failed("responses", "response"),
            failed("escalations", "escalation"),
            Group("held", held, to_release, partial(_all, partial(held_page, executive))),
            operators("doubts", doubted, doubts),
            Group("switches", len(switches), rearmable, lambda: switches),
            operators("kept", count_kept(executive), partial(_all, partial(kept_page, executive))),
            asked("mine", is_mine=True),
            operators("suspended", len(suspensions), lambda: suspensions),
            operators("parked", runs.get("parked", 0), partial(_runs, service, runs, "parked")),
            failed("failures", "failure"),
            asked("others", is_mine=False),
        ]


def may_answer(caller: Caller, request: Request) -> bool:
    is_barred = is_among(caller.name, (*request.asked_by, *request.approved_by))
    return not (is_barred or {*request.roles}.isdisjoint(caller.roles))


def _indexes(service: Service) -> _Indexes:
    return _INDEXES.setdefault(service, _Indexes(Failures(), OpenRequests(), Suspensions()))


def _newest_first(thing: Failure | Suspension) -> int:
    return -number_of(thing.run)


def _may_rearm(service: Service, caller: Caller, tripped: Tripped) -> bool:
    roles = service.rearming_roles(tripped.switch.name, tripped.switch.run)
    return not {*roles}.isdisjoint(caller.roles) if roles else "operate" in caller.rights


def _doubts(service: Service, counts: dict[RunStatus, int]) -> Iterator[Doubt]:
    # A parked run has that status even while one of its calls is in doubt. Its own card says so.
    parked = islice(_runs(service, counts, "parked"), AT_A_TIME)
    for runs in (_runs(service, counts, "in_doubt"), parked):
        for run in runs:
            yield from doubts_of(service.executive, run)


def _runs(service: Service, counts: dict[RunStatus, int], status: RunStatus) -> Iterator[Run]:
    found = _all(partial(service.executive.runs_page, RunFilter(status)))
    return islice(found, counts.get(status, 0))


def _all(page_after: Callable[[int | None, int], Page[T]]) -> Iterator[T]:
    after = None
    while True:
        page = page_after(after, AT_A_TIME)
        yield from page.items
        if (after := page.next) is None:
            return
