"""Takes queued calls to the gate as slots come free, and acts on each verdict."""

from bt_exec.kernel import budgets, calls, gate, keys, properties, requests
from bt_exec.kernel.events import Send
from bt_exec.kernel.records import CallRecord, encode
from bt_exec.kernel.transaction import Transaction


def judge(txn: Transaction, call: CallRecord) -> None:
    if _key_may_be_forgotten(txn, call):
        calls.refuse(txn, call, "key lifetime", "the receiver may have forgotten the key")
        return
    run = txn.run(call.run)
    match verdict := gate.judge(txn, run, call):
        case gate.Allow():
            _send(txn, call, verdict)
        case gate.Hold(topic, reason):
            calls.note(txn, "call.held", call, call.cause, reason=reason)
            calls.move(txn, call, "held", keys.watching(topic, call.run, call.id))
        case gate.Refuse(check, reason):
            run.refusals += 1
            txn.to_tick.setdefault(run.id, txn.meta.seq + 1)
            calls.refuse(txn, call, check, reason, call.cause)
        case _:
            requests.ask_approval(txn, call, verdict)


def _key_may_be_forgotten(txn: Transaction, call: CallRecord) -> bool:
    contract = txn.program.contracts.get(call.tool)
    if not (contract and contract.tool.key_span and call.doubt and call.errand == "call"):
        return False
    assert call.first_sent is not None
    # The resend may arrive as late as its timeout.
    return txn.now + contract.tool.timeout_span >= call.first_sent + contract.tool.key_span


def _send(txn: Transaction, call: CallRecord, allow: gate.Allow) -> None:
    call.sends += 1
    call.stop_asked = not call.wanted and call.errand == "call"
    if call.errand == "reconcile":
        calls.note(txn, "call.reconciling", call, call.cause)
    else:
        call.attempts += 1
        call.first_sent = txn.now if call.first_sent is None else call.first_sent
        budgets.hold(txn, call, allow.spends)
        if allow.prediction:
            call.predicted = keys.PREDICTED + keys.number(call.cause)
            txn.view.put(call.predicted, encode(allow.prediction))
        calls.note(txn, "call.sent", call, call.cause, attempt=call.attempts, passed=allow.passed)
    call.sent = txn.meta.seq
    if call.sends == 1:
        properties.observe_call(txn, "called", call)
    calls.move(txn, call, "sent", keys.flying(call.run, call.id))
    txn.commands.append(
        Send(
            call.run, call.id, call.key, call.sends, call.tool, call.arguments,
            call.errand, call.attempts, call.lane, call.stop_asked,
        )
    )  # fmt: skip
