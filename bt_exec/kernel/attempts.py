"""What the end of an attempt means for its call (laws 8 and 10)."""

from types import SimpleNamespace

from bt_exec.kernel import artifacts, calls, keys
from bt_exec.kernel.contracts import Contract
from bt_exec.kernel.events import AttemptEnded, SettleAsked
from bt_exec.kernel.records import CallRecord, Waiter
from bt_exec.kernel.transaction import Transaction
from bt_exec.kernel.world import World
from bt_exec.model.errors import describe


def ended(txn: Transaction, event: AttemptEnded) -> None:
    call = txn.load(CallRecord, keys.call(event.run, event.call))
    if call is None or call.key != event.key or call.phase != "sent" or call.sends != event.send:
        _ended_late(txn, call if call and call.key == event.key else None, event)
        return
    run, contract = txn.run(call.run), txn.program.contracts[call.tool]
    run.refusals = 0
    txn.to_tick.setdefault(run.id, txn.cause)
    if call.landed:
        calls.done(txn, call, call.result, "an earlier attempt")
    elif event.ending == "done":
        if objection := _unacceptable(txn, contract, call, event.result):
            _unknown(txn, call, objection)
        else:
            by = "receiver" if call.errand == "call" else "reconcile"
            calls.done(txn, call, event.result, by)
    elif event.ending == "unknown":
        _unknown(txn, call, event.reason)
    elif call.errand == "reconcile":
        _reconciled(txn, call, event)
    elif event.ending == "busy" and call.doubt:
        calls.resolve_doubt(txn, call, event.reason, event.retry_after)
    elif event.ending == "busy":
        _did_not_happen(txn, call, event.reason, event.retry_after)
    elif event.ending == "stopped" and call.stop_asked:
        call.reopened = not call.doubt
        calls.refuse(txn, call, "stopped", event.reason or "it stopped as asked")
    else:
        calls.refuse(txn, call, "receiver", event.reason)


def lost_in_a_crash(txn: Transaction) -> None:
    for _, text in list(txn.view.scan(keys.FLYING)):
        waiter = Waiter.of(text)
        call = txn.call(waiter.run, waiter.call)
        if call.landed:
            calls.done(txn, call, call.result, "an earlier attempt")
        else:
            _unknown(txn, call, "the executive stopped while it was in flight")


def settle(txn: Transaction, event: SettleAsked) -> None:
    run = txn.find_run(event.run)
    call_id = event.key.partition("-")[0]
    call = txn.load(CallRecord, keys.call(run.id, call_id)) if run else None
    if call is None or call.key != event.key or call.phase != "in_doubt":
        txn.decline("settle.refused", "unknown", f"{event.run} has no call {event.key} in doubt")
    elif not event.happened:
        call.doubt = False
        calls.refuse(txn, call, event.by, "it did not happen")
    else:
        try:
            if contract := txn.program.contracts.get(call.tool):
                contract.tool.result.load(artifacts.fetch(txn.view, event.result))
        except Exception as error:
            detail = f"give the result that {call.tool} would have returned: {describe(error)}"
            txn.decline("settle.refused", "invalid", detail, call.run)
        else:
            calls.done(txn, call, event.result, event.by)


def _unknown(txn: Transaction, call: CallRecord, reason: str) -> None:
    calls.note(txn, "call.unknown", call, reason=reason)
    contract = txn.program.contracts.get(call.tool)
    if contract and contract.tool.effect == "none" and not call.doubt:
        # A call with no effect leaves nothing to be in doubt about.
        call.no_resend = contract.tool.resend == "never"
        _did_not_happen(txn, call, reason)
    else:
        calls.resolve_doubt(txn, call, reason)


def _did_not_happen(txn: Transaction, call: CallRecord, reason: str, pause: int = 0) -> None:
    tool = txn.program.contracts[call.tool].tool
    calls.uncount(txn, call)
    call.errand, call.first_sent = "call", None
    pause = max(pause, tool.pause_after(call.attempts))
    if call.attempts >= tool.tries or call.no_resend:
        calls.refuse(txn, call, "tries", f"gave up after try {call.attempts}: {reason}")
    elif call.wanted:
        calls.try_later(txn, call, pause, reason)
    else:
        call.not_before = txn.now + pause
        calls.drop(txn, call)


def _reconciled(txn: Transaction, call: CallRecord, event: AttemptEnded) -> None:
    if event.ending == "refused":
        calls.note(txn, "call.reconciled", call, reason=event.reason)
        call.doubt = False
        _did_not_happen(txn, call, f"reconcile found that it did not happen: {event.reason}")
    else:
        calls.resolve_doubt(txn, call, event.reason, event.retry_after)


def _ended_late(txn: Transaction, call: CallRecord | None, event: AttemptEnded) -> None:
    """An attempt outlived its timeout. Only a *done* is still news."""
    if event.ending != "done" or (call and call.phase in ("done", "undone")):
        return
    contract = call and txn.program.contracts[call.tool]
    if call and contract and call.doubt:
        if objection := _unacceptable(txn, contract, call, event.result):
            calls.note(txn, "call.unknown", call, reason=objection)
        elif call.phase == "sent":
            call.landed, call.result = True, event.result
        else:
            calls.done(txn, call, event.result, "an earlier attempt")
    elif contract and contract.tool.effect != "none":
        assert call is not None
        reason = f"{call.tool} reported done after it was settled as not having happened"
        calls.escalate(txn, call.run, call.path, reason)


def _unacceptable(txn: Transaction, contract: Contract, call: CallRecord, kept: str) -> str | None:
    """A result that breaks the contract does not show that nothing happened: it is unknown."""
    try:
        result = contract.tool.result.load(artifacts.fetch(txn.view, kept))
    except Exception as error:
        return f"its result breaks the contract: {describe(error)}"
    if contract.verify is None:
        return None
    try:
        world = World(txn.program.world, txn.view).model
        arguments = contract.tool.arguments.load(call.arguments)
        given = SimpleNamespace(arguments=arguments, result=result, world=world)
        return None if contract.verify(given) in (True,) else "its result failed verification"
    except Exception as error:
        return f"verifying its result raised {describe(error)}"
