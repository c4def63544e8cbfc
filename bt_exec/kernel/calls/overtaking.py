"""An older command that lands after a newer one is in force in its place (law 10).

The run is then ticked, so that its loop, or the alternative that has control, commands again. If
nothing does, and the call was perishable, the run is escalated.
"""

from bt_exec.kernel.build.site import within
from bt_exec.kernel.calls import lifecycle
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import CallRecord, ReflexRecord, RunRecord
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.ledger.events import AttemptEnded


def note_done(txn: Transaction, call: CallRecord) -> None:
    """Its attempt has reported in time."""
    run = txn.run(call.run)
    tree = txn.program.trees.get(run.tree)
    if call.effect == "none" or not (run.alternatives or (tree and tree.has_perishables)):
        return
    for other in [txn.call(run.id, id) for id, its in run.calls.items() if its.phase == "sent"]:
        contract = None if other.wanted else txn.program.contracts.get(other.tool)
        if contract and contract.tool.is_harmless_to_repeat and other.effect != "none":
            other.is_overtaken |= call.wanted
    if call.is_overtaken or (call.turn_of and _has_met_a_response(txn, run, call)):
        _have_it_mended(txn, run, call, _record(txn, call, is_overtaken=True))


def landed_out_of_turn(txn: Transaction, call: CallRecord, event: AttemptEnded) -> None:
    """An attempt of a perishable call that has been settled reports after its timeout."""
    run = txn.run(call.run)
    is_overtaken = (
        run.last_sent > (call.sent or 0) or not call.wanted or _has_met_a_response(txn, run, call)
    )
    if call.effect == "none" or (call.phase == "done" and not is_overtaken):
        return
    seq = _record(txn, call, is_overtaken=is_overtaken)
    if call.phase != "done":
        lifecycle.announce(txn, call, "done", seq, event.result, f".{event.send}")
    if is_overtaken:
        _have_it_mended(txn, run, call, seq)


def escalate(txn: Transaction, run: RunRecord) -> None:
    if run.overtaken:
        (path, reason), run.overtaken = run.overtaken, None
        if reason:
            lifecycle.escalate(txn, run.id, path, reason)


def _record(txn: Transaction, call: CallRecord, *, is_overtaken: bool) -> int:
    return txn.record(facts.CallLandedLate(call.key, call.tool, is_overtaken), call.run)


def _have_it_mended(txn: Transaction, run: RunRecord, call: CallRecord, cause: int) -> None:
    reason = f"an old call of {call.tool} landed late, and is in force"
    run.overtaken = call.path, reason if call.turn_of else ""
    # No loop can command while a reflex holds it.
    if run.ended or run.suspended_by or run.parked or _has_met_a_response(txn, run, call):
        escalate(txn, run)
    else:
        txn.to_tick[run.id] = cause


def _has_met_a_response(txn: Transaction, run: RunRecord, call: CallRecord) -> bool:
    """Whether a reflex that acts has closed its scope, or suspended it, since it went out."""
    is_suspended = any(within(call.path, top) for top in run.suspended)
    closed_by = txn.program.contracts[call.tool].closed_by
    for name in () if run.is_response else txn.program.reflexes if is_suspended else closed_by:
        reflex = txn.view.look(ReflexRecord, keys.reflex(name))
        if reflex and reflex.holds and txn.program.reflexes[name].response:
            return True
    return False
