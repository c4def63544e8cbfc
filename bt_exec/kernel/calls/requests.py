"""Requests to people: approvals of one call each (law 15), and typed questions."""

import hashlib
from typing import Any

from bt_exec.kernel.calls import lifecycle
from bt_exec.kernel.safety import roles
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import CallRecord, RequestRecord, Waiter
from bt_exec.kernel.work.grafts import site_of
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.ledger.codes import Declined, Refusal
from bt_exec.ledger.events import AnswerGiven
from bt_exec.model.authority import Approval
from bt_exec.model.clock import to_text
from bt_exec.model.errors import brief, describe
from bt_exec.model.values import redaction


def ask_approval(txn: Transaction, call: CallRecord, approval: Approval) -> None:
    within, valid_for = approval.spans()
    request = new_request(txn, call.run, call.path, approval.role, within, call.key)
    request.call, request.tool, request.arguments = call.id, call.tool, call.arguments
    request.valid_for = valid_for
    arguments = redaction.shown(call.arguments)
    publish(txn, request, call.cause, key=call.key, tool=call.tool, arguments=arguments)
    call.request = request.id
    lifecycle.move(txn, call, "approval")


def new_request(
    txn: Transaction, run: str, path: str, role: str, within: int, subject: str
) -> RequestRecord:
    """Its id is new each time, so an answer can only ever reach what its giver saw."""
    digest = hashlib.sha256(f"{txn.meta.identity} {subject} {txn.meta.seq}".encode()).hexdigest()
    size = 10
    while txn.load(RequestRecord, keys.request(digest[:size])):
        size += 1
    request = RequestRecord(digest[:size], run, path, role, 0, txn.now + within)
    return txn.add(keys.request(request.id), request)


def publish(txn: Transaction, request: RequestRecord, cause: int | None, **data: Any) -> None:
    opened = facts.RequestOpened(request.id, request.role, to_text(request.expires), **data)
    request.cause = txn.record(opened, request.run, cause)
    txn.view.put(keys.open_request(request.cause), request.id)
    waiter = Waiter(request.run, request=request.id)
    txn.view.put(keys.timer(request.expires, request.id), str(waiter))


def answer(txn: Transaction, event: AnswerGiven) -> None:
    request = txn.load(RequestRecord, keys.request(event.request))
    given_at = min(event.at, txn.now)
    if request is None:
        txn.decline(
            facts.AnswerRefused("unknown", f"there is no request {brief(event.request, 60)}")
        )
    elif objection := _objection(txn, request, event, given_at):
        txn.decline(facts.AnswerRefused(*objection), request.run)
    elif event.decision == "approve":
        lifecycle.close_request(txn, facts.RequestApproved(request.id, by=event.by))
        call = txn.call(request.run, request.call)
        if call.approved_until is not None:
            call.also_approved[call.approved_as] = call.approved_until
        call.approved_as, call.approved_until = request.role, given_at + request.valid_for
        lifecycle.enqueue(txn, call)
    elif event.decision == "answer":
        site = site_of(txn, txn.run(request.run), request.path)
        assert site is not None and site.answer is not None
        request.answer = site.answer.stored(event.value)
        given = redaction.shown(request.answer)
        lifecycle.close_request(txn, facts.RequestAnswered(request.id, by=event.by, answer=given))
        txn.to_tick.setdefault(request.run, txn.meta.seq)
    else:
        lifecycle.close_request(txn, facts.RequestRejected(request.id, by=event.by))
        _turn_down(txn, request, f"{event.by} rejected it")


def expire(txn: Transaction, request_id: str) -> None:
    request = txn.load(RequestRecord, keys.request(request_id))
    if request and request.status == "open":
        lifecycle.close_request(txn, facts.RequestExpired(request.id))
        _turn_down(txn, request, f"nobody in the role {request.role} answered in time")


def _turn_down(txn: Transaction, request: RequestRecord, reason: str) -> None:
    request.reason = reason
    if request.call:
        call = txn.call(request.run, request.call)
        lifecycle.refuse(txn, call, Refusal("approval", reason), txn.meta.seq)
    else:
        txn.to_tick.setdefault(request.run, txn.meta.seq)


def _objection(
    txn: Transaction, request: RequestRecord, event: AnswerGiven, given_at: int
) -> tuple[Declined, str] | None:
    decisions = ("approve" if request.call else "answer", "reject")
    if request.status != "open":
        return "resolved", f"request {request.id} is already {request.status}"
    if given_at >= request.expires:
        return "stale", f"request {request.id} expired at {to_text(request.expires)}"
    if not roles.holds(txn, event.by, request.role):
        return "unauthorised", f"{brief(event.by, 60)} does not hold the role {request.role}"
    if event.decision not in decisions:
        return "invalid", f"the decision is {brief(event.decision, 60)!r}, not one of {decisions}"
    if event.decision == "answer":
        site = site_of(txn, txn.run(request.run), request.path)
        if site is None or site.answer is None:
            return "stale", "the node that asked is no longer in the tree"
        try:
            site.answer.stored(event.value)
        except Exception as error:
            return "invalid", f"the answer does not fit: {describe(error)}"
    return None
