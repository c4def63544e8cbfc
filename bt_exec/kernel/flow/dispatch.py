"""Takes queued calls to the gate as slots come free, and acts on each decision."""

from bt_exec.kernel.calls import approvals, edits, lifecycle, reasoner_calls, repairs, restores
from bt_exec.kernel.flow import gate
from bt_exec.kernel.safety import allowances, budgets, predicted, properties
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import CallRecord, RunRecord
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.ledger.codes import Refusal
from bt_exec.ledger.events import Send


def take_to_the_gate(txn: Transaction, run: RunRecord, call: CallRecord) -> None:
    if call.doubt and call.attempt_kind == "call" and (objection := _may_not_resend(txn, call)):
        lifecycle.refuse(txn, call, objection)
        return
    txn.at_the_gate = call
    decision = gate.judge(txn, run, call)
    txn.at_the_gate = None
    match decision:
        case gate.Allow():
            send(txn, call, decision)
        case gate.Hold(topic, reason):
            if topic == keys.RESTORE_TOPIC:
                restores.note_terms(txn, call)
            txn.record(facts.CallHeld(call.key, call.tool, reason=reason), call.run, call.cause)
            lifecycle.note_a_wait(txn, call)
            lifecycle.move(txn, call, "held", keys.watching(topic, call.run, call.id))
        case Refusal():
            run.refusals += 1
            txn.to_tick.setdefault(run.id, txn.meta.seq + 1)
            lifecycle.refuse(txn, call, decision, call.cause)
        case gate.Repair(refusal, offered):
            repairs.replace(txn, call, refusal, offered)
        case gate.Reconcile():
            _reconcile_first(txn, call)
        case _:
            if decision.editable and not call.lacks_a_grant:
                call.lacks_a_grant = gate.lacks_a_grant(txn, call)
            approvals.ask(txn, call, decision)


def _reconcile_first(txn: Transaction, call: CallRecord) -> None:
    try:
        restores.presume_sent(txn, call)
    except Exception as error:
        lifecycle.refuse(txn, call, gate.raised("rule", "rules", error), call.cause)
    else:
        call.attempt_kind = "reconcile"
        if not call.attempts:
            lacks = call.lacks_a_grant or gate.lacks_a_grant(txn, call)
            call.may_differ_in = edits.still_possible(txn, call, lacks_a_grant=lacks)
        send(txn, call, gate.Allow())


def _may_not_resend(txn: Transaction, call: CallRecord) -> Refusal | None:
    if (contract := txn.program.contracts.get(call.tool)) is None:
        return None
    tool = contract.tool
    if tool.resend == "never":
        return Refusal("contract", "the tool is no longer one that may be sent again")
    assert call.first_sent is not None
    # The resend may arrive as late as its timeout.
    if tool.key_span and txn.now + tool.timeout_span >= call.first_sent + tool.key_span:
        return Refusal("key lifetime", "the receiver may have forgotten the key")
    return None


def send(txn: Transaction, call: CallRecord, allow: gate.Allow) -> None:
    tool = txn.program.contracts[call.tool].tool
    if call.meters:
        allowances.count_attempt(txn, call, tool)
    call.sends += 1
    call.stop_asked = not call.wanted and call.attempt_kind == "call"
    if call.attempt_kind == "reconcile":
        txn.record(facts.CallReconciling(call.key, call.tool), call.run, call.cause)
    else:
        call.attempts += 1
        if not call.doubt:
            call.resend, call.effect, call.has_undo = tool.resend, tool.effect, bool(tool.undo)
        if not tool.is_harmless_to_repeat:
            call.turn_of = ""  # New code may have changed the tool since it was proposed.
        call.first_sent = txn.now if call.first_sent is None else call.first_sent
        if allow.spends or call.spends:
            budgets.hold(txn, call, allow.spends)
        if allow.prediction:
            predicted.add(txn, call, allow.prediction)
        txn.record(
            facts.CallSent(call.key, call.tool, attempt=call.attempts, passed=allow.passed),
            call.run,
            call.cause,
        )
    call.sent = txn.meta.seq
    run = txn.run(call.run)
    tree = txn.program.trees.get(run.tree)
    if tree and tree.has_perishables and tool.effect != "none" and call.attempt_kind == "call":
        run.last_sent = call.sent
    if call.attempts == 1 and call.attempt_kind == "call":
        properties.observe_call(txn, "called", call)
    among = keys.responding(run.tree) if call.lane == "reflex" else keys.FLYING
    lifecycle.move(txn, call, "sent", keys.flying(call.run, call.id, among))
    txn.commands.append(
        Send(
            call.run, call.id, call.key, call.sends, call.tool, call.arguments,
            call.attempt_kind, call.attempts, call.lane, call.stop_asked,
            reasoner_calls.reasoner_request(txn, call, tool) if tool.prompt else "",
        )
    )  # fmt: skip
