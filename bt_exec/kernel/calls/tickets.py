"""What callers of a gateway ask for, and when a repeat joins an earlier call (law 18).

Each asking gets a ticket. Clients ask again when they time out, so an index lists the latest ticket
for each tool and its arguments. Its scope is the caller for the sessions of `Unit.gateway`, since
they may reconnect into another run. In any other tree it is the run, which is the job.
"""

import hashlib

from bt_exec.kernel.build.site import Site
from bt_exec.kernel.calls import lifecycle, restores
from bt_exec.kernel.calls.repeats import digest_of
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import (
    CallRecord,
    RequestRecord,
    RunRecord,
    SessionRecord,
    TicketRecord,
    decode,
)
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.model.tool import Tool
from bt_exec.sdk.calls import validated

_IN_ANOTHER_SESSION = (
    "the same call has been asked for in another of this caller's sessions, and has happened or "
    "may yet. Do not ask again"
)


def session_of(txn: Transaction, run: RunRecord) -> SessionRecord:
    return txn.load_or_new(SessionRecord, keys.session(run.id))


def key_of(ticket: TicketRecord) -> str:
    return keys.ticket(ticket.run, ticket.number)


def issue(txn: Transaction, run: RunRecord, by: str, tool: str, arguments: str) -> TicketRecord:
    session = session_of(txn, run)
    session.tickets += 1
    ticket = TicketRecord(run.id, session.tickets, by, tool, arguments)
    return txn.add(key_of(ticket), ticket)


def stored(txn: Transaction, run_id: str, number: int) -> TicketRecord:
    ticket = txn.load(TicketRecord, keys.ticket(run_id, number))
    assert ticket is not None
    return ticket


def join(txn: Transaction, run: RunRecord, gateway: Site, ticket: TicketRecord) -> bool:
    """With the run mounted: deal with it as a repeat, if it is one."""
    found = _earlier(txn, _index(txn, run, gateway, ticket))
    if found is None or not _may_be_joined(txn, *found):
        return False
    earlier, call = found
    if earlier.run == run.id or earlier.standing == _standing(run):
        _follow(txn, ticket, earlier, call)
    elif _is_final(txn.program.contracts[ticket.tool].tool) and call.phase != "refused":
        # The two may serve different customers, and no rule has said that this one may see it.
        turn_away(txn, ticket, _IN_ANOTHER_SESSION)
    else:
        return False
    return True


def admit(txn: Transaction, run: RunRecord, gateway: Site, ticket: TicketRecord) -> TicketRecord:
    """Returns the ticket whose call is to be made: it, or a withdrawn one."""
    assert gateway.service is not None
    found = _earlier(txn, index := _index(txn, run, gateway, ticket))
    if found and found[0].run == run.id and found[1].phase == "withdrawn":
        earlier, call = found
        if not (call.is_dropped or call.reopened):
            earlier.is_wanted, earlier.reason = True, ""
            _follow(txn, ticket, earlier, call)
            return earlier
    ticket.standing, ticket.joins_for = _standing(run), gateway.service.joins_for
    if index:
        ticket.index = index
        txn.view.put(index, key_of(ticket))
    return ticket


def leave(txn: Transaction, ticket: TicketRecord, *, withdraws: bool) -> None:
    """Its caller has stopped waiting, unless they have asked again since."""
    first = txn.load(TicketRecord, ticket.joins) if ticket.joins else ticket
    if first is None or (first.latest or key_of(first)) != key_of(ticket) or not first.is_wanted:
        return
    first.is_owed, run = True, txn.run(first.run)
    call = txn.load(CallRecord, keys.call(run.id, first.call)) if first.call else None
    if withdraws and call is None:
        turn_away(txn, first, "its caller has withdrawn it")
    elif withdraws and call and _is_unsent(txn, run, call):
        first.is_wanted, first.reason = False, "its caller has withdrawn it"
        lifecycle.withdraw(txn, call)
        txn.to_tick.setdefault(run.id, txn.cause)


def turn_away(txn: Transaction, ticket: TicketRecord, reason: str) -> None:
    """If it has a call, that is for its node to withdraw."""
    ticket.is_wanted, ticket.reason, ticket.arguments = False, reason, ""
    if not ticket.call:
        waiting = session_of(txn, txn.run(ticket.run)).waiting
        waiting[:] = [number for number in waiting if number != ticket.number]
        txn.record(facts.SessionTurnedAway(ticket.tool, reason), ticket.run)


def turn_away_those_waiting(txn: Transaction, run: RunRecord, reason: str) -> None:
    session = txn.view.look(SessionRecord, keys.session(run.id))
    for number in [*session.waiting] if session else ():
        turn_away(txn, stored(txn, run.id, number), reason)


def unlist(txn: Transaction, run_id: str) -> None:
    """The run is being pruned."""
    for key, text in [*txn.view.scan(keys.tickets(run_id))]:
        if (index := decode(TicketRecord, text).index) and txn.view.get(index) == key:
            txn.view.delete(index)


def _index(txn: Transaction, run: RunRecord, gateway: Site, ticket: TicketRecord) -> str:
    """Empty for arguments that do not fit, which the gate refuses."""
    assert gateway.service is not None
    try:
        tool = txn.program.contracts[ticket.tool].tool
        arguments = validated(tool, gateway.service.arguments(tool, ticket.arguments))
    except Exception:
        return ""
    is_a_session = txn.program.trees[run.tree].is_of_sessions
    return keys.joins(f"{'' if is_a_session else run.id} {ticket.by}", digest_of(tool, arguments))


def _earlier(txn: Transaction, index: str) -> tuple[TicketRecord, CallRecord] | None:
    key = txn.view.get(index) if index else None
    ticket = txn.load(TicketRecord, key) if key else None
    call = txn.load(CallRecord, keys.call(ticket.run, ticket.call)) if ticket else None
    return (ticket, call) if ticket and call else None


def _may_be_joined(txn: Transaction, ticket: TicketRecord, call: CallRecord) -> bool:
    if not call.settled:
        return True
    if txn.now >= (ticket.joinable_until or 0):
        return False
    if call.phase == "done":
        return ticket.is_owed or _is_final(txn.program.contracts[call.tool].tool)
    request = txn.view.look(RequestRecord, keys.request(call.request))
    was_rejected = request is not None and request.status == "rejected"
    return call.phase == "refused" and (ticket.is_owed or was_rejected or call.landed)


def _follow(txn: Transaction, ticket: TicketRecord, first: TicketRecord, call: CallRecord) -> None:
    ticket.joins, ticket.arguments = key_of(first), ""
    first.latest, first.is_owed = key_of(ticket), ticket.is_owed
    txn.record(facts.SessionJoined(call.key, call.tool, first.run), ticket.run)


def _is_final(tool: Tool) -> bool:
    return tool.effect == "irreversible" and not tool.repeats


def _is_unsent(txn: Transaction, run: RunRecord, call: CallRecord) -> bool:
    if call.settled or call.doubt or call.phase == "sent":
        return False
    return not (txn.meta.restore and restores.may_have_been_made(txn, run, call))


def _standing(run: RunRecord) -> str:
    return hashlib.sha256(run.state.encode()).hexdigest()[:24]
