"""Whose yes counts toward an approval (law 15)."""

from collections.abc import Iterable
from itertools import product
from types import SimpleNamespace

from bt_exec.kernel.safety.calling_run import CallingRun
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import CallRecord, SignalRecord, TicketRecord
from bt_exec.kernel.state.world import World
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.model.authority import THE_USER, Approval, is_among
from bt_exec.model.errors import brief
from bt_exec.model.signal import KERNEL
from bt_exec.model.values.edition import since_edition


def askers(txn: Transaction, call: CallRecord, approval: Approval) -> list[str]:
    """Whoever started its run, called it through a gateway, or is named by `asked_by`."""
    if approval.role == THE_USER or not since_edition(2):
        return []
    signal = txn.view.look(SignalRecord, keys.run_input(call.run))
    names = [signal.source] if signal and signal.source != KERNEL else []
    if call.ticket and (ticket := txn.view.look(TicketRecord, keys.ticket(call.run, call.ticket))):
        names.append(ticket.by)
    contract = txn.program.contracts[call.tool]
    # An edit neither clears whom the proposal named, nor lets its editor name themselves.
    versions = filter(None, (call.proposed, call.arguments))
    for text, function in product(versions, approval.askers):
        given = SimpleNamespace(
            arguments=contract.tool.arguments.load(text),
            world=World(txn.program.world, txn.view).model,
            run=CallingRun(txn, call),
        )
        names += _names_in(contract.asker(function)(given))
    return [*dict.fromkeys(names)]


def signers(txn: Transaction, call: CallRecord, approval: Approval) -> list[str]:
    """Those whose yes to the call as it now is counts toward this approval."""
    barred = askers(txn, call, approval)
    return [
        yes.by
        for yes in call.yeses
        if yes.role == approval.role
        and yes.held in (approval.role, approval.passes_to)
        and not is_among(yes.by, barred)
    ]


def are_enough(txn: Transaction, call: CallRecord, approval: Approval) -> bool:
    """Of an approval that was given, perhaps on easier terms than now hold."""
    if any(yes.role == approval.role for yes in call.yeses):
        return len(signers(txn, call, approval)) >= approval.people
    return approval.people == 1


def _names_in(answer: object) -> list[str]:
    names = [*answer] if isinstance(answer, Iterable) and not isinstance(answer, str) else [answer]
    if not all(isinstance(name, str | None) for name in names):
        raise TypeError("asked_by must give a name, several, or None")
    return [brief(name) for name in names if isinstance(name, str)]
