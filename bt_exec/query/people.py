"""What people are asked, and who they are."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from bt_exec.kernel.build.program import Program
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import State, read
from bt_exec.kernel.state.records import RequestRecord, RoleRecord, RunRecord, decode
from bt_exec.kernel.state.view import View
from bt_exec.kernel.work.grafts import site_of
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.model.values.codec import Codec
from bt_exec.query import following
from bt_exec.query.pages import MOST_SEARCHED, Page, Paged
from bt_exec.query.records import Records, meta_of, open_requests_of, run_named
from bt_exec.query.rows import Entry, Request


class Asked(NamedTuple):
    """Enough of an open request to count or choose it, without reading its run."""

    id: str
    role: str
    is_an_approval: bool

    @classmethod
    def _of(cls, request: RequestRecord) -> "Asked":
        return cls(request.id, request.role, bool(request.tool))


class OpenRequests(following.Index[Request]):
    """Each is read once, so counting and sorting them costs little however many there are."""

    KINDS = ("request.opened", "request.signed", "request.passed")

    def _forget(self) -> None:
        self._found: dict[str, Request] = {}

    def _hear(self, records: Paged, view: View, entry: Entry) -> None:
        self._found.pop(entry.data.get("request", ""), None)

    def _read_on(self, records: Paged, view: View) -> tuple[list[Request], bool]:
        known, self._found, unread = self._found, {}, 0
        for _, id in view.scan(keys.OPEN_REQUESTS):
            unread += id not in known
            if id in known:
                self._found[id] = known[id]
            elif unread <= following.MOST_READ and (request := request_if_kept(records, id)):
                self._found[id] = request
        return [*self._found.values()], unread <= following.MOST_READ


def each_asked(records: Records) -> Iterator[Asked]:
    """The open requests, oldest first."""
    with records._snapshot() as view:
        for _, id in view.scan(keys.OPEN_REQUESTS):
            if request := read(view, RequestRecord, keys.request(id)):
                yield Asked._of(request)


def requests_page(
    records: Records, is_wanted: Callable[[Asked], bool], after: int | None, limit: int
) -> Page[Request]:
    """The open ones, oldest first."""
    requests: list[Request] = []
    with records._snapshot() as view:
        found = view.scan(keys.OPEN_REQUESTS, keys.open_request(after or 0))
        for searched, (key, id) in enumerate(found, 1):
            request = read(view, RequestRecord, keys.request(id))
            if request and is_wanted(Asked._of(request)):
                requests.append(Request._of(request, run_named(view, request.run)))
            if len(requests) == limit or searched == MOST_SEARCHED:
                return Page(requests, int(key.removeprefix(keys.OPEN_REQUESTS)))
    return Page(requests, None)


def requests_of(records: Records, run_id: str) -> list[Request]:
    """The open ones of one run, however many other runs have some."""
    with records._snapshot() as view:
        run = run_named(view, run_id)
        return [Request._of(request, run) for request in open_requests_of(view, run)]


def request_if_kept(records: Records, id: str) -> Request | None:
    """Whether it is open or closed."""
    with records._snapshot() as view:
        request = read(view, RequestRecord, keys.request(id))
        run = read(view, RunRecord, keys.run(request.run)) if request else None
    return Request._of(request, run) if request and run else None


def type_of_answer(records: Records, program: Program, id: str) -> Codec | None:
    """None unless it is a question whose node is in the tree, or in one of its run's grafts."""
    with records._snapshot() as view:
        request = read(view, RequestRecord, keys.request(id))
        run = read(view, RunRecord, keys.run(request.run)) if request else None
        trial = Transaction(program, State(view), meta_of(view).now or 0)
        site = site_of(trial, run, request.path) if run and request else None
    return site.answer if site else None


def is_named_in_a_role(records: Records, person: str) -> bool:
    """Also true of one from whom an operator has taken the role."""
    with records._snapshot() as view:
        roles = [decode(RoleRecord, text) for _, text in view.scan(keys.ROLES)]
    return any(person in (role.declared or ()) or person in role.changes for role in roles)
