"""An attempt that outlived its timeout reports after all. Only a *done* is still news.

If the call is unsettled, that settles it. If it has been settled otherwise, the effect is real all
the same: it is counted, the world learns of it, and people are told.
"""

from bt_exec.kernel.calls import lifecycle, overtaking
from bt_exec.kernel.calls.acceptance import objection_to
from bt_exec.kernel.safety import budgets
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import CallRecord, RetentionRecord, RunRecord
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.ledger.events import AttemptEnded


def take(txn: Transaction, event: AttemptEnded) -> None:
    call = txn.load(CallRecord, keys.call(event.run, event.call))
    if call is None or call.key != event.key:
        call = txn.load(CallRecord, keys.superseded(event.run, event.key))
    if event.ending == "done" and call is None:
        _of_a_pruned_call(txn, event)
    if event.ending != "done" or call is None or call.tool not in txn.program.contracts:
        return
    if objection := event.reason or objection_to(txn, call, event.result):
        txn.record(facts.CallUnknown(call.key, call.tool, reason=objection), call.run)
    elif call.may_be_left and call.settled:
        overtaking.landed_out_of_turn(txn, call, event)
    elif call.phase in ("done", "undone"):
        if call.resend == "never" and call.done_by not in (0, event.send):
            happened_twice(txn, call, event)
    elif call.phase == "refused":
        if call.effect != "none" and not call.landed:
            call.landed = True
            _landed_anyway(txn, call, event, "reported done after it was settled as not done")
    elif call.phase == "sent":
        call.landed = True
        call.keep_result(event.result)
    else:
        was_given_up = call.phase == "withdrawn" and call.effect != "none"
        lifecycle.done(txn, call, event.result, "an earlier attempt")
        if was_given_up:
            _escalate(txn, call, "reported done after it was withdrawn")


def happened_twice(txn: Transaction, call: CallRecord, event: AttemptEnded) -> None:
    _landed_anyway(txn, call, event, "happened twice: an earlier attempt is done too")


def _of_a_pruned_call(txn: Transaction, event: AttemptEnded) -> None:
    """Too little is known of it to count it or to command again, so only people can mend it."""
    record = txn.view.look(RetentionRecord, keys.RETENTION)
    if tool := record and record.given_up.get(event.key):
        run = txn.load(RunRecord, keys.run(event.run))
        txn.record(facts.CallLandedLate(event.key, tool, True), run.id if run else None)
        if run:
            run.beyond_retry = reason = f"an old call of {tool} landed after it had been pruned"
            lifecycle.escalate(txn, run.id, run.tree, reason)


def _landed_anyway(txn: Transaction, call: CallRecord, event: AttemptEnded, what: str) -> None:
    _escalate(txn, call, what)
    budgets.spend(txn, call, f"{call.key}.{event.send}")
    lifecycle.announce(txn, call, "done", txn.meta.seq, event.result, f".{event.send}")


def _escalate(txn: Transaction, call: CallRecord, what: str) -> None:
    txn.run(call.run).beyond_retry = reason = f"{call.tool} {what}"
    lifecycle.escalate(txn, call.run, call.path, reason)
