"""What callers of a gateway ask for, and when a repeat joins an earlier call (law 18).

Each asking gets a ticket. Clients ask again when they time out, so an index lists the latest ticket
for each tool and its arguments. For an irreversible call through `Unit.gateway` its scope is the
caller, who may reconnect into another run. Otherwise it is the run, which is the job.

Arguments are listed twice. As validated, 40 is 40.0. As written, they outlive a new parameter.
"""

import hashlib

from pydantic_core import from_json

from bt_exec.kernel.build.site import Site
from bt_exec.kernel.calls import lifecycle, restores
from bt_exec.kernel.calls.likeness import digest_of, made_up, may_be_one
from bt_exec.kernel.state import artifacts, keys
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
from bt_exec.model.clock import SECOND
from bt_exec.model.errors import brief
from bt_exec.model.tool import Tool
from bt_exec.model.values.edition import since_edition
from bt_exec.model.values.unset import MARK, unmarked
from bt_exec.sdk.calls import validated

A_READ_IS_OWED_FOR = 300 * SECOND
_IN_ANOTHER_SESSION = (
    "the same call has been asked for in another of this caller's sessions, so it is not made "
    "in this one. Do not ask again"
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


def join(
    txn: Transaction, run: RunRecord, gateway: Site, ticket: TicketRecord
) -> CallRecord | bool:
    """With the run mounted: deal with it if it is a repeat. Returns any call that it joins."""
    assert gateway.service is not None
    found = (each for each in _earlier(txn, run, gateway, ticket) if _may_be_joined(txn, *each))
    # An edit may have made one call into another that was refused.
    for earlier, call in sorted(found, key=lambda it: not it[1].edited_by):
        # Another session may serve another customer, whom no rule has allowed to see this.
        is_alike = earlier.standing == _standing(run)
        if earlier.run == run.id or (
            is_alike and (call.settled or call.tool not in gateway.service.keeps)
        ):
            _follow(txn, ticket, earlier, call)
            return call
        if call.phase != "refused":
            turn_away(txn, ticket, _IN_ANOTHER_SESSION)
            return True
    return False


def admit(txn: Transaction, run: RunRecord, gateway: Site, ticket: TicketRecord) -> TicketRecord:
    """Returns the ticket whose call is to be made: it, or a withdrawn one."""
    assert gateway.service is not None
    if txn.program.contracts[ticket.tool].tool.effect != "none":
        session_of(txn, run).last_effect = txn.meta.seq
    for earlier, call in _earlier(txn, run, gateway, ticket):
        if (
            earlier.run == run.id
            and call.phase == "withdrawn"
            and not (call.is_dropped or call.reopened)
        ):
            # In a later turn of a loop above, the call is a new one, and needs the arguments.
            earlier.is_wanted, earlier.reason, earlier.arguments = True, "", ticket.arguments
            _follow(txn, ticket, earlier, call)
            return earlier
        done = call.cause if call.phase == "done" else earlier.done_before
        ticket.done_before = max(ticket.done_before, done)
    ticket.standing, ticket.joins_for = _standing(run), gateway.service.joins_for
    ticket.is_owed |= ticket.will_collect
    txn.view.apply(dict.fromkeys(ticket.indexes, key_of(ticket)))
    return ticket


def list_as_it_is(txn: Transaction, call: CallRecord) -> str | None:
    """Its arguments are no longer its caller's, who is told the new ones and may ask for those.

    Returns why it must not be made, if it now repeats another call of theirs.
    """
    if not (call.ticket and since_edition(2)):
        return None
    ticket, tool = stored(txn, call.run, call.ticket), txn.program.contracts[call.tool].tool
    is_the_callers = _is_final(tool) and txn.program.trees[txn.run(call.run).tree].is_of_sessions
    digest = digest_of(tool, tool.arguments.load(call.arguments), call.made_up)
    index = _index("" if is_the_callers else call.run, ticket.by, digest)
    for other, its in _listed(txn, [index]) if _is_final(tool) else ():
        if other is not ticket and its.phase != "refused" and _may_be_joined(txn, other, its):
            return "the same call has been asked for already"
    ticket.indexes, ticket.variant = [*dict.fromkeys([*ticket.indexes, index])], ""
    txn.view.put(index, key_of(ticket))
    return None


def collect(txn: Transaction, ticket: TicketRecord) -> None:
    if first := txn.load(TicketRecord, ticket.joins) if ticket.joins else ticket:
        first.is_owed = False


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


def hand_on_the_news(txn: Transaction, ended: RunRecord, tree: str) -> None:
    """Unless it gave the work up itself, the caller still takes its undone calls to stand."""
    session = txn.view.look(SessionRecord, keys.session(ended.id))
    heir = txn.view.get(keys.run_with_key(tree, ended.key or ""))
    if session is None or session.was_given_up or heir is None or heir == ended.id:
        return
    calls = [decode(CallRecord, text) for _, text in txn.view.scan(keys.call(ended.id, ""))]
    numbers = sorted(call.ticket for call in calls if call.ticket and call.phase == "undone")
    undone = (stored(txn, ended.id, number) for number in numbers)
    tools = brief(", ".join(it.tool for it in undone if it.settled > session.told_until), 300)
    news = session.news if session.told_at is None else ""
    if tools:
        news = f"the last session has ended, and these calls of it have been undone: {tools}"
    if (run := txn.load(RunRecord, keys.run(heir))) and news:
        record = session_of(txn, run)
        record.news, record.told, record.told_at = news, [], None


def unlist(txn: Transaction, run_id: str) -> None:
    """The run is being pruned."""
    for key, text in [*txn.view.scan(keys.tickets(run_id))]:
        for index in decode(TicketRecord, text).indexes:
            if txn.view.get(index) == key:
                txn.view.delete(index)


def _earlier(
    txn: Transaction, run: RunRecord, gateway: Site, ticket: TicketRecord
) -> list[tuple[TicketRecord, CallRecord]]:
    """It also notes on the ticket where that would be listed."""
    assert gateway.service is not None
    try:
        tool = txn.program.contracts[ticket.tool].tool
        arguments = validated(tool, written := gateway.service.arguments(tool, ticket.arguments))
        ticket.mark = digest_of(tool, [text if MARK in (text := str(written)) else from_json(text)])
    except Exception:
        return []  # The gate refuses it.
    digests = [ticket.mark, digest := digest_of(tool, arguments, made_up(tool, arguments, written))]
    ticket.variant = tool.variant_of(arguments)
    digests += [digest + ticket.variant] if ticket.variant else []
    is_the_callers = _is_final(tool) and txn.program.trees[run.tree].is_of_sessions
    ticket.indexes = [_index("" if is_the_callers else run.id, ticket.by, d) for d in digests]
    # New code may have made the tool irreversible since.
    listed = _listed(txn, [*ticket.indexes, *(_index(run.id, ticket.by, d) for d in digests)])
    return [
        (earlier, call)
        for earlier, call in listed
        if earlier.mark == ticket.mark or may_be_one(earlier.variant, ticket.variant)
    ]


def _index(run_id: str, by: str, digest: str) -> str:
    return keys.joins(f"{run_id} {by}", digest)


def _listed(txn: Transaction, indexes: list[str]) -> list[tuple[TicketRecord, CallRecord]]:
    listed = dict.fromkeys(filter(None, map(txn.view.get, indexes)))
    found = filter(None, (txn.load(TicketRecord, key) for key in listed))
    calls = ((each, txn.load(CallRecord, keys.call(each.run, each.call))) for each in found)
    return [(each, call) for each, call in calls if call]


def _may_be_joined(txn: Transaction, ticket: TicketRecord, call: CallRecord) -> bool:
    """What is harmless to make anew is not joined after a write that may have outdated it."""
    tool, until = txn.program.contracts[call.tool].tool, ticket.joinable_until or 0
    session = txn.view.look(SessionRecord, keys.session(ticket.run)) or SessionRecord()
    if tool.effect == "none":
        until = min(until, until - ticket.joins_for + A_READ_IS_OWED_FOR)
        if max(session.last_effect, session.last_landed) >= call.cause:
            return False
    if not call.settled:
        return True
    if txn.now >= until:
        return False
    if call.phase == "done":
        is_outdated = tool.is_harmless_to_repeat and session.last_effect >= ticket.settled
        is_owed = ticket.is_owed and not (is_outdated or _is_taken_back(txn, ticket, call))
        return _is_final(tool) or is_owed
    request = txn.view.look(RequestRecord, keys.request(call.request))
    was_rejected = request is not None and request.status == "rejected"
    return call.phase == "refused" and (ticket.is_owed or was_rejected or call.landed)


def _is_taken_back(txn: Transaction, ticket: TicketRecord, call: CallRecord) -> bool:
    """Whether its caller has since called its undo, with the arguments that undo it."""
    contract = txn.program.contracts[call.tool]
    if (undo := contract.tool.undo) is None:
        return False
    try:
        result = contract.tool.result.load(artifacts.fetch(txn.view, call.result))
        given = contract.undo_arguments(contract.tool.arguments.load(call.arguments), result)
        arguments = validated(undo, given)
        digest = digest_of(undo, arguments, made_up(undo, arguments, given))
    except Exception:
        return False
    later = _listed(txn, [_index(scope, ticket.by, digest) for scope in ("", ticket.run)])
    done = (it.cause if it.phase == "done" else asked.done_before for asked, it in later)
    return max(done, default=0) > call.cause


def _follow(txn: Transaction, ticket: TicketRecord, first: TicketRecord, call: CallRecord) -> None:
    ticket.joins, ticket.arguments = key_of(first), ""
    first.latest, first.is_owed = key_of(ticket), ticket.is_owed or ticket.will_collect
    txn.record(facts.SessionJoined(call.key, call.tool, first.run), ticket.run)


def _is_final(tool: Tool) -> bool:
    return tool.effect == "irreversible" and not tool.repeats


def _is_unsent(txn: Transaction, run: RunRecord, call: CallRecord) -> bool:
    if call.settled or call.doubt or call.phase == "sent":
        return False
    return not (txn.meta.restore and restores.may_have_been_made(txn, run, call))


def _standing(run: RunRecord) -> str:
    return hashlib.sha256(unmarked(run.state).encode()).hexdigest()[:24]
