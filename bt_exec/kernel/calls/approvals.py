"""Puts a call to people, and acts on their yes, their edit or their no (law 15).

A yes is kept on the call, and not only on its request, which a preemption may withdraw. An edited
call keeps its key. No attempt has used that yet, and after a restore the key is what shows that
the call was made in the lost time, whether or not it is edited again.
"""

import json

from bt_exec.kernel.calls import lifecycle, rejections, requests, tickets
from bt_exec.kernel.calls.edits import Edit
from bt_exec.kernel.calls.repeats import Repeats
from bt_exec.kernel.safety import approvers
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import CallRecord, RequestRecord, Yes
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.ledger.codes import Refusal
from bt_exec.model.authority import THE_USER, Approval
from bt_exec.model.values import redaction
from bt_exec.model.values.edition import since_edition
from bt_exec.model.values.secrets import masked


def ask(txn: Transaction, call: CallRecord, approval: Approval) -> None:
    within, valid_for = approval.spans()
    call.yeses = [yes for yes in call.yeses if yes.role != approval.role or txn.now < yes.until]
    if (request := _withdrawn(txn, call, approval)) is None:
        request = requests.new_request(
            txn, call.run, call.path, approval.role, within, call.key, masked(call.arguments)
        )
        if approval.passes_to:
            request.passes_to, request.passes_at = approval.passes_to, txn.now + approval.passing
        _keep_the_times(txn, request, call)
    request.call, request.tool, request.arguments = call.id, call.tool, call.arguments
    request.valid_for, request.people, request.words = valid_for, approval.people, approval.reason
    request.asked_by = approvers.askers(txn, call, approval)
    request.approved_by = approvers.signers(txn, call, approval)[: approval.people - 1]
    request.edited_by, request.proposed = call.edited_by, call.proposed
    _offer_edits(txn, request, call, approval)
    requests.publish(
        txn, request, call.cause, key=call.key, tool=call.tool,
        arguments=redaction.shown(call.arguments), people=approval.people,
        reason=approval.reason or None,
    )  # fmt: skip
    call.request = request.id
    lifecycle.move(txn, call, "approval")
    if approval.role == THE_USER:
        txn.to_tick.setdefault(call.run, request.cause)


def approve(
    txn: Transaction, request: RequestRecord, by: str, held: str, at: int, reason: str = ""
) -> None:
    """`held` is the role by which they answer."""
    call = txn.call(request.run, request.call)
    call.remarks += [f"{by} approved it: {reason}"] if reason else []
    request.approved_by += [by] if since_edition(2) else []
    lacks = request.people - max(len(request.approved_by), 1)
    _note_a_yes(call, request, by, held, at, is_the_last=lacks < 1)
    if lacks > 0:
        txn.record(facts.RequestSigned(request.id, by, lacks, reason or None), request.run)
    else:
        lifecycle.close_request(txn, facts.RequestApproved(request.id, by, reason or None))
        lifecycle.enqueue(txn, call)


def edit(
    txn: Transaction, request: RequestRecord, by: str, held: str, at: int, reason: str, new: Edit
) -> None:
    """The call goes back to the gate. Theirs is the only yes, if it is now as they typed it."""
    call, shown = txn.call(request.run, request.call), redaction.shown(new.arguments)
    lifecycle.close_request(txn, facts.RequestEdited(request.id, by, shown, reason or None))
    objection = change(txn, call, new.arguments, by, request.edits)
    call.remarks = [f"{by} changed its arguments{f': {reason}' if reason else ''}"]
    call.yeses, call.also_approved, call.approved_as, call.approved_until = [], {}, "", None
    if new.is_as_typed:
        _note_a_yes(call, request, by, held, at, is_the_last=request.people == 1)
    if objection:
        lifecycle.refuse(txn, call, Refusal("repeat", objection), txn.meta.seq)
    else:
        lifecycle.enqueue(txn, call)


def change(
    txn: Transaction, call: CallRecord, arguments: str, by: str, names: list[str]
) -> str | None:
    """Give it other arguments. Returns why it must not be made, if it is now a repeat."""
    txn.record(facts.CallEdited(call.key, call.tool, by, redaction.shown(arguments)), call.run)
    run = txn.run(call.run)
    repeats = Repeats(txn, run, txn.program.trees[run.tree])
    repeats.forget(call)
    call.proposed, call.arguments, call.edited_by = call.proposed or call.arguments, arguments, by
    call.made_up, call.variant = [path for path in call.made_up if path not in names], ""
    rejections.note_the_edit(txn, call)
    return repeats.admit(call) or tickets.list_as_it_is(txn, call)


def reject(txn: Transaction, request: RequestRecord, by: str, reason: str) -> None:
    """Of a question too, and of a request that is no longer open while its call `goes_on`."""
    call = txn.call(request.run, request.call) if request.call else None
    if call and request.status != "open":
        successor = txn.load(RequestRecord, keys.request(call.request))
        if successor and (successor.status, successor.role) == ("open", request.role):
            request = successor
        elif successor is request:
            request.status = "rejected"
    lifecycle.close_request(txn, facts.RequestRejected(request.id, by, reason or None))
    words = f"{by} rejected it{f': {reason}' if reason else ''}"
    if call:
        call.remarks += [words] if reason else []
        rejections.note(txn, call, f"{by} has rejected the same call{f': {reason}' * bool(reason)}")
    requests.turn_down(txn, request, words)


def goes_on(txn: Transaction, request: RequestRecord) -> bool:
    """Whether it closed with nothing decided, and its call may yet be made. A no still counts."""
    is_undecided = request.status == "withdrawn" or (
        request.status == "edited" and request.people > 1
    )
    call = txn.load(CallRecord, keys.call(request.run, request.call)) if request.call else None
    if not (call and is_undecided and since_edition(2) and call.cause < request.cause):
        return False
    is_over = call.is_dropped or call.reopened or txn.run(call.run).result is not None
    is_unsent = call.phase in ("withdrawn", "queued", "held", "approval") and not call.doubt
    return is_unsent and not is_over


def _note_a_yes(
    call: CallRecord, request: RequestRecord, by: str, held: str, at: int, *, is_the_last: bool
) -> None:
    if since_edition(2):
        others = [yes for yes in call.yeses if (yes.role, yes.by) != (request.role, by)]
        call.yeses = [*others, Yes(request.role, by, held, request.expires)]
    if is_the_last:
        if call.approved_until is not None:
            call.also_approved[call.approved_as] = call.approved_until
        call.approved_as, call.approved_until = request.role, at + request.valid_for


def _withdrawn(txn: Transaction, call: CallRecord, approval: Approval) -> RequestRecord | None:
    """A client that keeps timing out must not keep changing the id that a person is looking at."""
    request = txn.load(RequestRecord, keys.request(call.request)) if call.ticket else None
    if request is None or request.status != "withdrawn" or request.expires <= txn.now:
        return None
    terms = request.role, request.passes_to or None, request.arguments
    return request if terms == (approval.role, approval.passes_to, call.arguments) else None


def _keep_the_times(txn: Transaction, request: RequestRecord, call: CallRecord) -> None:
    """An edit gives an approval no more time, and does not take it back from the second role."""
    last = txn.view.look(RequestRecord, keys.request(call.request)) if call.edited_by else None
    if last and (last.status, last.role) == ("edited", request.role) and txn.now < last.expires:
        request.expires, request.is_expiring = min(last.expires, request.expires), last.is_expiring
        request.warns_at = last.warns_at
        if last.passes_to == request.passes_to:
            request.passes_at = last.passes_at


def _offer_edits(
    txn: Transaction, request: RequestRecord, call: CallRecord, approval: Approval
) -> None:
    """A receiver that has seen the key must not see it with other arguments."""
    tool = txn.program.contracts[call.tool].tool
    names = () if call.attempts or call.doubt else approval.editable
    request.edits = [name for name in tool.arguments_type.model_fields if name in names]
    if request.edits:
        request.schema = json.dumps(tool.edit_of(request.edits).schema)
