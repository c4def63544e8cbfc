"""Requests to people, from when they open until they close: approvals, and typed questions."""

import hashlib
from typing import Any

from bt_exec.kernel.calls import lifecycle
from bt_exec.kernel.safety import roles
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import RequestRecord, Waiter
from bt_exec.kernel.work import notices
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.ledger.codes import Refusal
from bt_exec.model.authority import THE_USER, is_among
from bt_exec.model.clock import to_text
from bt_exec.model.notices import OfARequest, RequestExpiring, RequestOpened
from bt_exec.model.values import redaction


def new_request(
    txn: Transaction, run: str, path: str, role: str, within: int, subject: str, content: str
) -> RequestRecord:
    """Its id is new each time, so an answer can only ever reach what its giver saw."""
    is_told = any(notices.is_heard(txn, kind) for kind in (RequestOpened, RequestExpiring))
    when = f"{notices.occasion(txn, run)} {role} {content}" if is_told else txn.meta.seq
    digest = hashlib.sha256(f"{txn.meta.identity} {subject} {when}".encode()).hexdigest()
    size = 10
    while txn.load(RequestRecord, keys.request(digest[:size])):
        size += 1
    request = RequestRecord(digest[:size], run, path, role, 0, txn.now + within)
    request.told_as = request.id if is_told else ""
    return txn.add(keys.request(request.id), request)


def publish(txn: Transaction, request: RequestRecord, cause: int | None, **data: Any) -> None:
    is_news = request.status == "open"
    opened = facts.RequestOpened(request.id, request.role, to_text(request.expires), **data)
    request.status, request.cause = "open", txn.record(opened, request.run, cause)
    txn.view.put(keys.open_request(request.cause), request.id)
    _set_timers(txn, request)
    if is_news:
        _tell(txn, RequestOpened, request, request.roles)


def adopt(txn: Transaction) -> None:
    """New code may be the first to listen for requests that are about to expire."""
    if notices.is_heard(txn, RequestExpiring):
        for _, id in [*txn.view.scan(keys.OPEN_REQUESTS)]:
            if request := txn.load(RequestRecord, keys.request(id)):
                _set_timers(txn, request)


def keep_time(txn: Transaction, request_id: str) -> None:
    """Do what has come due. After a time down, that may be several things."""
    request = txn.load(RequestRecord, keys.request(request_id))
    if request is None or request.status != "open":
        return
    if request.expires <= txn.now:
        lifecycle.close_request(txn, facts.RequestExpired(request.id))
        turn_down(txn, request, _why_it_expired(request))
        return
    if request.passes_at is not None and request.passes_at <= txn.now:
        pass_on(txn, request)
    if request.warns_at is not None and request.warns_at <= txn.now:
        txn.view.delete(keys.timer(request.warns_at, request.id))
        request.warns_at, request.is_expiring = None, True
        _tell(txn, RequestExpiring, request, request.roles)


def pass_on(txn: Transaction, request: RequestRecord) -> None:
    assert request.passes_at is not None
    txn.view.delete(keys.timer(request.passes_at, request.id))
    request.passes_at = None
    _set_timers(txn, request)  # Another may have had the same instant.
    txn.record(facts.RequestPassed(request.id, request.passes_to), request.run)
    _tell(txn, RequestOpened, request, [request.passes_to])


def turn_down(txn: Transaction, request: RequestRecord, reason: str) -> None:
    request.reason = reason
    if request.call:
        call = txn.call(request.run, request.call)
        lifecycle.refuse(txn, call, Refusal("approval", reason), txn.meta.seq)
    else:
        txn.to_tick.setdefault(request.run, txn.meta.seq)


def _set_timers(txn: Transaction, request: RequestRecord) -> None:
    is_due_a_warning = request.role != THE_USER and not request.is_expiring
    if is_due_a_warning and request.warns_at is None and notices.is_heard(txn, RequestExpiring):
        request.warns_at = request.expires - (request.expires - txn.now) // 4
    for due in request.times:
        txn.view.put(keys.timer(due, request.id), str(Waiter(request.run, request=request.id)))


def _why_it_expired(request: RequestRecord) -> str:
    if request.role == THE_USER:
        return "the user has not answered in time"
    if given := request.approved_by:
        return f"only {', '.join(given)} approved in time, and it needs {request.people} people"
    return f"nobody in the role {' or '.join(request.roles)} answered in time"


def _tell(txn: Transaction, kind: type[OfARequest], request: RequestRecord, to: list[str]) -> None:
    if request.role == THE_USER or not notices.is_heard(txn, kind):
        return
    holders, barred = roles.holders(txn.view), [*request.asked_by, *request.approved_by]
    for role in to:
        people = [name for name in holders.get(role, ()) if not is_among(name, barred)]
        notices.send(
            txn, kind, request.run, request=request.told_as or request.id, role=role,
            people=people,
            expires=to_text(request.expires), reason=request.words, tool=request.tool or None,
            arguments=redaction.shown_to_people(request.arguments),
            question=request.question or None, edited_by=request.edited_by or None,
        )  # fmt: skip
