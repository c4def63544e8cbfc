"""Which of a turn's calls perish (law 10).

A turn that has asked for something costly is *committed*, and is seen through. Otherwise "pay, then
mark as paid" could lose its second half, and the next turn pay again.
"""

from bt_exec.kernel.build.site import Site
from bt_exec.kernel.calls import lifecycle
from bt_exec.kernel.calls.attempts import receiver_of
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import CallRecord, RunRecord
from bt_exec.kernel.ticking.activation import turn_id
from bt_exec.kernel.work.transaction import Transaction


def join_the_turn(txn: Transaction, call: CallRecord, site: Site, body: Site) -> None:
    """For a new call at the site, beneath the loop's child `body`."""
    run = txn.run(call.run)
    if site.tool and site.tool.is_costly:
        _commit(txn, run, body)
    elif site.perishes and is_committed(txn, run, body):
        call.is_let_go = True
    elif site.perishes:
        # A second try is as old as the first.
        call.turn_of, call.has_waited = body.path, call.generation > 0
        if busy_until := run.busy_until:
            if busy_until.get(receiver := receiver_of(call), 0) > txn.now:
                call.not_before = busy_until[receiver]
            else:
                busy_until.pop(receiver, None)


def is_committed(txn: Transaction, run: RunRecord, body: Site) -> bool:
    return body.may_commit and bool(txn.view.get(_commitment(run, body)))


def _commit(txn: Transaction, run: RunRecord, body: Site) -> None:
    """The calls that the turn has made already are seen through too."""
    txn.view.put(_commitment(run, body), "true")
    for call in [txn.call(run.id, call_id) for call_id in (*run.calls, *run.dropped)]:
        if call.turn_of == body.path and call.is_dropped:
            lifecycle.withdraw(txn, call)
            call.reopened = True
            txn.to_tick.setdefault(run.id, txn.cause)
        elif call.turn_of == body.path:
            call.turn_of, call.is_let_go = "", True


def _commitment(run: RunRecord, body: Site) -> str:
    return keys.stash(run.id, body.path, turn_id(run, body), "%committed")
