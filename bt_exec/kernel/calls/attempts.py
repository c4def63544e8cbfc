"""What the end of an attempt means for its call (laws 8 and 10)."""

from bt_exec.kernel.calls import late_reports, lifecycle, overtaking, reasoner_calls
from bt_exec.kernel.calls.acceptance import objection_to
from bt_exec.kernel.safety import deaths
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import CallRecord, Waiter
from bt_exec.kernel.work import wakeups
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.ledger.codes import Refusal
from bt_exec.ledger.events import AttemptEnded, Started

MOST_CRASHES_EXCUSED = 5
RESTART_TOPIC = "restart"
_MADE_SOMEHOW = (
    "it was made since the backup, but an approver may have changed its {}. Settle it as having "
    "happened, and give any change with `bt-exec settle --set`"
)


def receiver_of(call: CallRecord) -> str:
    """Of a perishable call: the same for each call that its loop makes of its tool."""
    return f"{call.turn_of}/%{keys.part(call.tool)}"


def ended(txn: Transaction, event: AttemptEnded) -> None:
    call = txn.load(CallRecord, keys.call(event.run, event.call))
    reasoner = txn.program.contracts.get(call.tool) if call and event.usage else None
    if call and reasoner:
        reasoner_calls.note_cost(txn, call, reasoner.tool, event)
    if call is None or call.key != event.key or call.phase != "sent" or call.sends != event.send:
        late_reports.take(txn, event)
        return
    run = txn.run(call.run)
    run.refusals = 0
    txn.to_tick.setdefault(run.id, txn.cause)
    if event.died:
        deaths.count(txn, [call])
        _excuse(call)
    elif call.attempt_kind == "call":
        txn.meta.deaths.pop(call.tool, None)
    if call.turn_of and event.retry_after:
        run.busy_until[receiver_of(call)] = txn.now + event.retry_after
    if call.landed:
        lifecycle.done(txn, call, call.result, "an earlier attempt")
        if event.ending == "done" and call.attempt_kind == "call" and call.resend == "never":
            late_reports.happened_twice(txn, call, event)
    elif reasoner:
        reasoner_calls.take_reply(txn, call, reasoner.tool, event)
    elif event.ending == "done":
        if objection := objection_to(txn, call, event.result):
            _unknown(txn, call, objection)
        elif call.may_differ_in and not call.attempts:
            call.keep_result(event.result)
            lifecycle.give_up(txn, call, _MADE_SOMEHOW.format(" or ".join(call.may_differ_in)))
        else:
            call.done_by = event.send if call.attempt_kind == "call" else 0
            lifecycle.done(txn, call, event.result, "receiver" if call.done_by else "reconcile")
            if run.calls or call.turn_of or call.is_overtaken:
                overtaking.note_done(txn, call)
    elif event.ending == "unknown":
        _unknown(txn, call, event.reason)
    elif call.attempt_kind == "reconcile":
        _reconciled(txn, call, event)
    elif event.ending == "busy" and call.doubt:
        lifecycle.resolve_doubt(txn, call, event.reason, event.retry_after)
    elif event.ending == "busy":
        _did_not_happen(txn, call, event.reason, event.retry_after)
    elif event.ending == "stopped" and call.stop_asked:
        call.reopened = not call.doubt
        lifecycle.refuse(txn, call, Refusal("stopped", event.reason or "it stopped as asked"))
    else:
        lifecycle.refuse(txn, call, Refusal("receiver", event.reason))


def lost_in_a_crash(txn: Transaction, event: Started) -> None:
    """A call whose tool is gone never survives, since no report on it could be judged."""
    waiters = [Waiter.of(text) for _, text in txn.view.scan(keys.FLYING)]
    in_flight = [txn.call(waiter.run, waiter.call) for waiter in waiters]
    if not (event.calls_survive or event.backup is not None or txn.meta.has_stopped):
        deaths.count(txn, in_flight)
    txn.meta.has_stopped = False
    if not event.calls_survive and txn.view.first(keys.watchers(RESTART_TOPIC)):
        txn.meta.restarted = txn.count_a_change()
        wakeups.changed(txn, RESTART_TOPIC)
    for call in in_flight:
        if event.calls_survive and call.tool in txn.program.contracts:
            continue
        # Even if the call is only dropped: a saga may be waiting for it to settle.
        txn.to_tick.setdefault(call.run, txn.cause)
        if call.landed:
            lifecycle.done(txn, call, call.result, "an earlier attempt")
        else:
            _excuse(call)
            _unknown(txn, call, "the executive stopped while it was in flight")


def _excuse(call: CallRecord) -> None:
    """A reasoner has not failed because we did. The bound stops a call that crashes us."""
    if call.effect == "none":
        call.excused = min(call.excused + 1, MOST_CRASHES_EXCUSED)


def _unknown(txn: Transaction, call: CallRecord, reason: str) -> None:
    txn.record(facts.CallUnknown(call.key, call.tool, reason=reason), call.run)
    contract = txn.program.contracts.get(call.tool)
    if contract and contract.tool.effect == "none" and not call.doubt:
        # A call with no effect leaves nothing to be in doubt about.
        call.no_resend = contract.tool.resend == "never"
        reasoner_calls.pay_for(txn, call, f"{call.key}.{call.sends}.lost", None)
        _did_not_happen(txn, call, reason, is_an_error=True)
    else:
        lifecycle.resolve_doubt(txn, call, reason)


def _did_not_happen(
    txn: Transaction, call: CallRecord, reason: str, pause: int = 0, *, is_an_error: bool = False
) -> None:
    tool = txn.program.contracts[call.tool].tool
    lifecycle.uncount(txn, call)
    lifecycle.note_a_wait(txn, call)
    call.attempt_kind, call.first_sent = "call", None
    pause = max(pause, tool.pause_after(call.attempts - call.excused) if call.attempts else 0)
    if call.attempts - call.excused >= tool.tries or call.no_resend:
        reason = f"gave up after try {call.attempts}: {reason}"
        lifecycle.refuse(txn, call, Refusal("tries", reason, quotes_an_error=is_an_error))
    elif call.wanted:
        lifecycle.try_later(txn, call, pause, reason)
    else:
        call.not_before = txn.now + pause
        lifecycle.drop(txn, call)


def _reconciled(txn: Transaction, call: CallRecord, event: AttemptEnded) -> None:
    if event.ending == "refused":
        seq = txn.record(facts.CallReconciled(call.key, call.tool, reason=event.reason), call.run)
        call.doubt, call.checked = False, seq if txn.meta.restore else 0
        _did_not_happen(txn, call, f"reconcile found that it did not happen: {event.reason}")
    else:
        lifecycle.resolve_doubt(txn, call, event.reason, event.retry_after)
