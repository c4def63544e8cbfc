"""A call's life cycle. Every change of phase goes through `move`, and is in the table below.

The one fact to keep in mind is `doubt`: once an attempt has had an unknown outcome, only `done`,
the tool's `reconcile` or a person settles the call (law 10). `refuse` and `withdraw` respect that.
Only a call that is harmless to repeat is let go in spite of it, when a newer one takes its place.
"""

from pydantic_core import to_json

from bt_exec.kernel.calls import rejections
from bt_exec.kernel.safety import budgets, predicted, properties
from bt_exec.kernel.state import artifacts, keys
from bt_exec.kernel.state.records import (
    SETTLED,
    CallRecord,
    OpenCall,
    Phase,
    RequestRecord,
    SessionRecord,
    SignalRecord,
    TicketRecord,
    UndoEntry,
    encode,
)
from bt_exec.kernel.work import notices, wakeups
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.ledger.codes import Refusal
from bt_exec.ledger.events import Stop
from bt_exec.model.notices import CallInDoubt, RunEscalated
from bt_exec.model.signal import KERNEL
from bt_exec.model.values import redaction
from bt_exec.model.values.unset import data_in, marked

# fmt: off
NEXT: dict[Phase, set[Phase]] = {
    "withdrawn": {"queued", "backoff", "refused", "done"},  # where a new call starts
    "queued":    {"sent", "held", "approval", "backoff", "in_doubt",
                  "withdrawn", "refused", "done"},
    "held":      {"queued", "withdrawn", "refused", "done"},
    "approval":  {"queued", "backoff", "in_doubt", "withdrawn", "refused", "done"},
    "sent":      {"backoff", "in_doubt", "withdrawn", "refused", "done"},
    "backoff":   {"queued", "withdrawn", "done"},
    "in_doubt":  {"withdrawn", "refused", "done"},
    "done":      {"undone"},
    "refused":   set(),
    "undone":    set(),
}
# fmt: on

_RESTORED = keys.watchers(keys.RESTORE_TOPIC)


def move(txn: Transaction, call: CallRecord, phase: Phase, place: str = "") -> None:
    assert phase in NEXT[call.phase], (call.phase, phase)
    if call.phase == "approval":
        close_request(txn, facts.RequestWithdrawn(call.request))
    if call.place:
        txn.view.delete(call.place)
    if call.phase == "queued":
        txn.dequeued.append(call.place)
    if place:
        txn.view.put(place, f"{call.run} {call.id}")
    if call.lane == "reflex" and call.phase == "sent":
        _pass_the_slot_on(txn, call.place.rsplit("/", 2)[0] + "/")
    call.phase, call.place = phase, place
    run = txn.run(call.run)
    if phase in SETTLED:
        assert not call.doubt
        run.calls.pop(call.id, None)
        if call.ticket and (ticket := txn.load(TicketRecord, keys.ticket(run.id, call.ticket))):
            ticket.joinable_until, ticket.settled = txn.now + ticket.joins_for, txn.meta.seq
            run.joinable_until = max(run.joinable_until or 0, ticket.joinable_until)
            if phase in ("done", "undone") and call.effect != "none":
                session = txn.load_or_new(SessionRecord, keys.session(run.id))
                session.last_landed, session.last_done[call.tool] = txn.meta.seq, call.ticket
        if phase != "withdrawn":
            # A withdrawal is the tree's own doing, so it is no news to it.
            txn.to_tick.setdefault(run.id, txn.meta.seq)
    else:
        is_final = call.effect == "irreversible"
        may_be_final = is_final and (phase == "sent" or call.doubt)
        run.calls[call.id] = OpenCall(call.path, phase, may_be_final, place.startswith(_RESTORED))


def _pass_the_slot_on(txn: Transaction, slots: str) -> None:
    """To the call that has waited longest. If no attempt is left to pass one on, all are woken."""
    for _, waiter in txn.view.first(keys.watchers(slots)):
        if txn.view.first(slots):
            enqueue(txn, txn.call(*waiter.split()))
        else:
            wakeups.changed(txn, slots)


def enqueue(txn: Transaction, call: CallRecord) -> None:
    """The oldest run goes first, so that work in hand ends before new work starts.

    But a node's later calls go behind every run that exists by then, so that no loop starves them.
    """
    run = txn.run(call.run)
    is_new = call.cause == txn.meta.seq
    if is_new and call.path in run.nodes and not call.undoes:
        call.queues_as = f"r{txn.meta.runs + 1}"
    if call.not_before is not None and call.not_before > txn.now:
        note_a_wait(txn, call)
        move(txn, call, "backoff", keys.timer(call.not_before, call.id))
    else:
        place = keys.queued(call.lane, run.priority, call.queues_as or run.id, call.cause)
        move(txn, call, "queued", place)


def note_a_wait(txn: Transaction, call: CallRecord) -> None:
    """From now on a perishable call goes stale at the next beat, which its loop must watch for."""
    if call.turn_of and not call.has_waited:
        call.has_waited = True
        txn.to_tick.setdefault(call.run, txn.cause)


def try_later(txn: Transaction, call: CallRecord, pause: int, reason: str) -> None:
    call.not_before = txn.now + pause
    txn.record(
        facts.CallDelayed(
            call.key, call.tool, reason=reason, next=call.attempt_kind, seconds=pause / 1e6
        ),
        call.run,
    )
    move(txn, call, "backoff", keys.timer(call.not_before, call.id))


def withdraw(txn: Transaction, call: CallRecord) -> None:
    """The tree no longer wants it. What may have happened still has to be settled."""
    if call.is_dropped and call.wanted:
        txn.run(call.run).dropped.remove(call.id)
    call.wanted = False
    if call.phase == "sent" and not call.stop_asked:
        call.stop_asked = True
        txn.record(facts.CallStopAsked(call.key, call.tool), call.run)
        txn.commands.append(Stop(call.key))
    elif call is txn.at_the_gate:
        pass  # A monitor has objected to it and stopped its subtree, so it is about to be refused.
    elif not (call.settled or call.phase == "sent") and (call.may_be_left or not call.doubt):
        drop(txn, call)


def drop(txn: Transaction, call: CallRecord, for_good: str | None = None) -> None:
    """Unless there is a reason to drop it `for_good`, its node may resume it."""
    txn.record(facts.CallWithdrawn(call.key, call.tool, for_good, call.doubt), call.run)
    if call.doubt:
        call.doubt, call.attempt_kind = False, "call"
        if not for_good and (contract := txn.program.contracts.get(call.tool)):
            # With no try left it cannot be resumed, so its node is to make a new one.
            call.reopened = call.attempts >= contract.tool.tries
        uncount(txn, call)
    move(txn, call, "withdrawn")
    rejections.forget_the_edit(txn, call)
    if for_good:
        call.is_dropped, call.reason = True, for_good
        run = txn.run(call.run)
        run.dropped += [call.id] if call.wanted else []
        if (contract := txn.program.contracts.get(call.tool)) and contract.tool.effect != "none":
            run.unanswered[call.tool] = for_good


def done(
    txn: Transaction, call: CallRecord, result: str, by: str, *, by_a_person: bool = False
) -> None:
    """`result` is as `artifacts.keep` returned it."""
    call.doubt = False
    txn.run(call.run).unanswered.pop(call.tool, None)
    call.keep_result(result)
    seq = txn.record(
        facts.CallDone(
            call.key, call.tool, by, artifacts.shown(result), call.has_uses, by_a_person
        ),
        call.run,
    )
    if call.spends:
        budgets.spend(txn, call, call.key)
    move(txn, call, "done")
    if not call.attempts:
        # It went out in time that a restore has lost.
        properties.observe_call(txn, "called", call)
    properties.observe_call(txn, "done", call)
    if call.is_in_a_saga and not call.undoes:
        _log_for_undo(txn, call, seq)
    if call.undoes:
        original = txn.call(call.run, call.undoes)
        txn.record(facts.CallUndone(original.key, original.tool), original.run, seq)
        move(txn, original, "undone")
    # The prediction stands until the reducer of this signal has made it real.
    if call.has_uses or not announce(txn, call, "done", seq, result):
        uncount(txn, call)


def refuse(txn: Transaction, call: CallRecord, refusal: Refusal, cause: int | None = None) -> None:
    """It is not to be sent again."""
    by, reason = refusal.by, refusal.reason
    if refusal.raised:
        txn.note_error(by, reason)
    if call.turn_of:
        call.doubt = False
    if call.doubt:
        call.no_resend = True
        txn.record(
            facts.ResendRefused(call.key, call.tool, by, reason, refusal.code), call.run, cause
        )
        # If even asking the receiver is refused, nothing is left to try.
        next_step = give_up if call.attempt_kind == "reconcile" else resolve_doubt
        next_step(txn, call, f"it may have happened, and the resend was refused ({by}): {reason}")
        return
    call.refused_by, call.has_raised = by, refusal.raised or refusal.quotes_an_error
    remarks = [remark for remark in call.remarks if remark != reason]
    call.reason = f"{call.tool} was refused ({by}): {reason}"
    if remarks:
        call.reason = f"{call.reason.removesuffix('.')}. Before that, {'; '.join(remarks)}"
    seq = txn.record(
        facts.CallRefused(call.key, call.tool, by, reason, refusal.code), call.run, cause
    )
    uncount(txn, call)
    move(txn, call, "refused")
    txn.run(call.run).last_refused = call.id
    if not call.reopened:
        properties.observe_call(txn, "refused", call)
    if call.undoes:
        escalate(txn, call.run, call.path, f"the undo failed: {call.reason}", seq)
    if refusal.code != "schema":
        announce(txn, call, "refused", seq)


def resolve_doubt(txn: Transaction, call: CallRecord, reason: str, pause: int = 0) -> None:
    """Take the next step toward knowing: ask the receiver, send again, or ask a person."""
    call.doubt = call.was_doubted = True
    note_a_wait(txn, call)
    if call.may_be_left and not call.wanted:
        drop(txn, call)
        return
    contract = txn.program.contracts.get(call.tool)
    if contract is None:
        give_up(txn, call, reason)
        return
    tool, checks = contract.tool, call.sends - call.attempts
    may_check = contract.reconcile is not None and checks < call.attempts + tool.tries - 1
    may_resend = (
        "never" not in (tool.resend, call.resend)
        and call.attempts < tool.tries
        and not call.no_resend
    )
    if may_check and (call.attempt_kind == "call" or not may_resend):
        call.attempt_kind = "reconcile"
    elif may_resend:
        call.attempt_kind = "call"
    else:
        give_up(txn, call, reason)
        return
    tried = call.attempts if call.attempt_kind == "call" else checks + 1
    try_later(txn, call, max(pause, tool.pause_after(tried)), reason)


def uncount(txn: Transaction, call: CallRecord) -> None:
    """It certainly has not happened, so it takes no capacity."""
    if call.is_pending:
        budgets.free(txn, call)
    if call.predicted:
        predicted.forget(txn, call.predicted)
        call.predicted = ""


def escalate(
    txn: Transaction, run_id: str, path: str, reason: str, cause: int | None = None
) -> None:
    """A clean-up did not happen. The run will end as failed, whatever its tree says."""
    run = txn.run(run_id)
    run.not_cleaned_up[path] = txn.record(
        facts.RunEscalated(node=path, reason=reason), run_id, cause
    )
    run.why = run.reason = reason
    run.dismissed_by = None
    notices.send(txn, RunEscalated, run_id, node=path, reason=reason)


def close_request(txn: Transaction, ending: facts.RequestClosed) -> None:
    request = txn.load(RequestRecord, keys.request(ending.request))
    assert request is not None
    if request.status == "open":
        request.status = ending.STATUS
        txn.view.delete(keys.open_request(request.cause))
        for due in request.times:
            txn.view.delete(keys.timer(due, request.id))
        txn.record(ending, request.run)
        if not request.call:
            txn.run(request.run).questions.remove(request.id)


def give_up(txn: Transaction, call: CallRecord, reason: str) -> None:
    txn.to_tick.setdefault(call.run, txn.cause)
    if call.turn_of:
        drop(txn, call, f"gave up after try {call.attempts}: {reason}")
        return
    call.reason = reason
    seq = txn.record(facts.CallInDoubt(call.key, call.tool, reason=reason), call.run)
    move(txn, call, "in_doubt")
    announce(txn, call, "in_doubt", seq)
    shown = redaction.shown_to_people(call.arguments)
    notices.send(
        txn, CallInDoubt, call.run, call=call.key, tool=call.tool, arguments=shown, reason=reason
    )


def _log_for_undo(txn: Transaction, call: CallRecord, seq: int) -> None:
    if call.effect == "irreversible":
        # Each call of a gateway has a path of its own, and the record must not grow with them.
        path = call.path.rpartition("/")[0] if call.ticket else call.path
        txn.run(call.run).irreversible[path] = seq
    elif call.has_undo:
        call.undo_entry = keys.undo_entry(call.run, seq)
        txn.view.put(call.undo_entry, encode(UndoEntry(call.id, call.path, seq)))


def announce(
    txn: Transaction,
    call: CallRecord,
    ending: str,
    cause: int,
    result: str = "null",
    again: str = "",
) -> bool:
    """Turn the outcome into a signal, if anything listens for it."""
    kind = f"call.{ending}.{call.tool}"
    if kind not in txn.program.routes:
        return False
    data = {
        "key": call.key,
        "run": call.run,
        "arguments": data_in(call.arguments),
        "result": data_in(artifacts.fetch(txn.view, result)),
        "reason": "" if ending == "done" else call.reason,
        "by": call.refused_by if ending == "refused" else "",
    }
    signal = SignalRecord(
        kind, KERNEL, f"{call.key}.{ending}{again}", txn.now, marked(to_json(data).decode(), data)
    )
    signal.through = [*txn.run(call.run).through]
    if ending == "done":
        signal.predicted, call.predicted = call.predicted, ""
    txn.outcomes.append((signal, cause))
    return True
