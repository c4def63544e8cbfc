"""A state that came from a backup has forgotten what was done since, so it is not trusted (law 21).

Any ordinary call may have been made, or called off, in the lost time: also one of a new run, whose
signal may be a repeat. So each waits until an operator releases its run. Where its tool has
`reconcile`, the receiver is asked first, which lets the run catch up with what it has done.
"""

from collections.abc import Iterator
from types import SimpleNamespace

from bt_exec.kernel.calls import lifecycle
from bt_exec.kernel.safety import budgets, predicted
from bt_exec.kernel.safety.prediction import Prediction
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import (
    CallRecord,
    RequestRecord,
    Restore,
    RunRecord,
    Waiter,
)
from bt_exec.kernel.state.view import View
from bt_exec.kernel.work import wakeups
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.model.budget import amount_of
from bt_exec.model.clock import to_text

HELD = "the store was restored from a backup, and its run has not been released"


def begin(txn: Transaction, taken: int) -> None:
    txn.view.delete(keys.BACKUP)
    # The clock of whoever took it may have been ahead.
    taken = min(taken, txn.now)
    # A backup of a store that is still held has lost no less than that store.
    taken = min(taken, earlier.taken) if (earlier := in_force(txn)) else taken
    txn.meta.restore = Restore(taken, txn.record(facts.StoreRestored(backup=to_text(taken))))
    wakeups.changed(txn, keys.RESTORE_TOPIC)
    for _, request_id in list(txn.view.scan(keys.OPEN_REQUESTS)):
        request = read(txn.view, RequestRecord, keys.request(request_id))
        contract = txn.program.contracts.get(request.tool) if request else None
        if request and contract and contract.reconcile:
            # It may have been approved and made. Nobody is asked before the receiver is.
            lifecycle.enqueue(txn, txn.call(request.run, request.call))


def in_force(txn: Transaction) -> Restore | None:
    restore = txn.meta.restore
    return restore if restore and restore.last_run is None else None


def holds(txn: Transaction, run: RunRecord) -> bool:
    restore = in_force(txn)
    return restore is not None and run.released < restore.seq and not run.is_response


def may_have_been_made(txn: Transaction, run: RunRecord, call: CallRecord) -> bool:
    """A released run may still come to a call that it made in the lost time."""
    restore = txn.meta.restore
    if restore is None or call.doubt or call.checked > restore.seq:
        return False
    if restore.last_run is None:
        return True
    return int(run.id[1:]) <= restore.last_run and not txn.program.trees[run.tree].is_standing


def note_lost_edits(txn: Transaction, request: RequestRecord) -> None:
    """An answer that is given again may not be the one under which the call was made."""
    call = txn.call(request.run, request.call)
    if request.edits and may_have_been_made(txn, txn.run(call.run), call):
        call.may_differ_in = [*dict.fromkeys([*call.may_differ_in, *request.edits])]


def presume_sent(txn: Transaction, call: CallRecord) -> None:
    """Count the call as one that went out when the backup was taken, and is not yet settled."""
    assert txn.meta.restore is not None
    contract = txn.program.contracts[call.tool]
    tool = contract.tool
    given = SimpleNamespace(arguments=tool.arguments.load(call.arguments))
    spends = {budget.name: amount_of(cost(given)) for budget, cost in contract.spends.items()}
    if prediction := Prediction(txn, call, given.arguments).record:
        predicted.add(txn, call, prediction)
    budgets.hold(txn, call, spends)
    call.resend, call.effect, call.has_undo = tool.resend, tool.effect, bool(tool.undo)
    call.doubt, call.first_sent = True, txn.meta.restore.taken


def note_terms(txn: Transaction, call: CallRecord) -> None:
    """Tell the operator whether to send a held call again would be safe, as far as is known now."""
    assert txn.meta.restore is not None
    tool = txn.program.contracts[call.tool].tool
    lost = txn.now + tool.timeout_span - txn.meta.restore.taken
    if not call.doubt:
        call.resend = "never" if tool.key_span and lost >= tool.key_span else tool.resend


def held_calls(view: View) -> Iterator[CallRecord]:
    for _, text in view.scan(keys.watchers(keys.RESTORE_TOPIC)):
        waiter = Waiter.of(text)
        if call := read(view, CallRecord, keys.call(waiter.run, waiter.call)):
            yield call


def release(txn: Transaction, run: RunRecord, by: str) -> None:
    run.released = txn.record(facts.RunReleased(by=by), run.id)
    for call_id in [call_id for call_id, call in run.calls.items() if call.awaits_release]:
        lifecycle.enqueue(txn, txn.call(run.id, call_id))
