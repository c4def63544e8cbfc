"""Puts a monitor's offer in the place of the call that it has refused (law 17)."""

from bt_exec.kernel.calls import lifecycle, tickets
from bt_exec.kernel.calls.repeats import Repeats
from bt_exec.kernel.safety.proposal import Offered
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import CallRecord, encode
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.ledger.codes import Refusal
from bt_exec.model.values import redaction


def replace(txn: Transaction, call: CallRecord, refusal: Refusal, offered: Offered) -> None:
    """The node sees only the new call. It has a new key, and none of the old one's approvals."""
    lifecycle.refuse(txn, call, refusal, call.cause)
    if call.was_doubted:
        txn.view.put(keys.superseded(call.run, call.key), encode(call))
    new = CallRecord(
        call.run, call.id, call.path, call.tool, offered.arguments, 0, call.generation + 1,
        lane=call.lane, is_in_a_saga=call.is_in_a_saga, meters=call.meters,
        turn_of=call.turn_of, has_waited=call.has_waited, offered_by=offered.by,
        ticket=call.ticket, edited_by=call.edited_by, proposed=call.proposed,
        lacks_a_grant=call.lacks_a_grant, remarks=call.remarks,
    )  # fmt: skip
    shown = redaction.shown(new.arguments)
    proposed = facts.CallProposed(new.key, new.tool, new.path, shown, replaces=call.key)
    new.cause = txn.record(proposed, new.run)
    txn.add(keys.call(new.run, new.id), new)
    run = txn.run(new.run)
    repeats = Repeats(txn, run, txn.program.trees[run.tree])
    if reason := repeats.admit(new) or tickets.list_as_it_is(txn, new):
        lifecycle.refuse(txn, new, Refusal("repeat", reason), new.cause)
    else:
        lifecycle.enqueue(txn, new)
