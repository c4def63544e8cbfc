"""Requests to people: approvals of one call each (law 15), and typed questions."""

import hashlib
from typing import Any

from bt_exec.kernel.calls import lifecycle
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import CallRecord, RequestRecord, Waiter
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.ledger.codes import Refusal
from bt_exec.model.authority import THE_USER, Approval
from bt_exec.model.clock import to_text
from bt_exec.model.values import redaction


def ask_approval(txn: Transaction, call: CallRecord, approval: Approval) -> None:
    within, valid_for = approval.spans()
    request = _reopened(txn, call, approval) or new_request(
        txn, call.run, call.path, approval.role, within, call.key
    )
    request.call, request.tool, request.arguments = call.id, call.tool, call.arguments
    request.valid_for = valid_for
    arguments = redaction.shown(call.arguments)
    publish(txn, request, call.cause, key=call.key, tool=call.tool, arguments=arguments)
    call.request = request.id
    lifecycle.move(txn, call, "approval")
    if approval.role == THE_USER:
        txn.to_tick.setdefault(call.run, request.cause)


def _reopened(txn: Transaction, call: CallRecord, approval: Approval) -> RequestRecord | None:
    """A client that keeps timing out must not keep changing the id that a person is looking at."""
    request = txn.load(RequestRecord, keys.request(call.request)) if call.ticket else None
    if request is None or request.status != "withdrawn" or request.expires <= txn.now:
        return None
    if (request.role, request.arguments) != (approval.role, call.arguments):
        return None
    request.status = "open"
    return request


def approve(txn: Transaction, request: RequestRecord, by: str, at: int) -> None:
    lifecycle.close_request(txn, facts.RequestApproved(request.id, by=by))
    call = txn.call(request.run, request.call)
    if call.approved_until is not None:
        call.also_approved[call.approved_as] = call.approved_until
    call.approved_as, call.approved_until = request.role, at + request.valid_for
    lifecycle.enqueue(txn, call)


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


def expire(txn: Transaction, request_id: str) -> None:
    request = txn.load(RequestRecord, keys.request(request_id))
    if request and request.status == "open":
        lifecycle.close_request(txn, facts.RequestExpired(request.id))
        who = (
            "the user has not" if request.role == THE_USER else f"nobody in the role {request.role}"
        )
        turn_down(txn, request, f"{who} answered in time")


def turn_down(txn: Transaction, request: RequestRecord, reason: str) -> None:
    request.reason = reason
    if request.call:
        call = txn.call(request.run, request.call)
        lifecycle.refuse(txn, call, Refusal("approval", reason), txn.meta.seq)
    else:
        txn.to_tick.setdefault(request.run, txn.meta.seq)
