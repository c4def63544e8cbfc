"""What the caller of a gateway does: opens a session, asks for calls, leaves them, and closes it.

`bt.Session` sends these, so they have no subcommand or route. `by` is the caller.
"""

from dataclasses import dataclass

from pydantic_core import from_json, to_json

from bt_exec.kernel.build.site import Site
from bt_exec.kernel.build.tree import Tree
from bt_exec.kernel.calls import tickets
from bt_exec.kernel.flow import routing, runs
from bt_exec.kernel.state import keys, signal_buffer
from bt_exec.kernel.state.records import RunRecord, SessionRecord, SignalRecord, TicketRecord
from bt_exec.kernel.ticking.ticker import Mounted
from bt_exec.kernel.work.asked import Asked
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger.codes import Declined
from bt_exec.ledger.events import Reply
from bt_exec.ledger.facts import SessionRefused
from bt_exec.model.clock import to_text
from bt_exec.model.errors import brief, describe
from bt_exec.model.gateway import session_key
from bt_exec.model.signal import KERNEL
from bt_exec.model.values.form import NOTHING, Form
from bt_exec.sdk.node import ACTIVE, FRESH, Node

MOST_IN_HAND = 64
_PARKED = "the session is parked, and takes no call until an operator has seen to it"


@dataclass(frozen=True)
class SessionAsked(Asked):
    """The reply's `runs` has the session's run, whether that is new or not."""

    KIND = "session.asked"
    VALUE = "state"
    gateway: str
    name: str
    by: str
    state: str = "{}"

    def apply(self, txn: Transaction) -> None:
        if (tree := self._tree(txn)) is None or (kind := tree.declaration.on) is None:
            txn.decline(SessionRefused("unknown", f"there is no gateway {brief(self.gateway, 60)}"))
            return
        try:
            record = self._opening(txn, tree)
            opening = signal_buffer.opened(kind, record)
        except Exception as error:
            txn.decline(SessionRefused("invalid", f"its state does not fit: {describe(error)}"))
            return
        earlier = txn.view.get(key := keys.run_with_key(tree.name, session_key(self.by, self.name)))
        run = txn.load(RunRecord, keys.run(earlier)) if earlier else None
        if run is None or _makes_way(txn, tree, run):
            txn.view.delete(key)
            routing.deliver(txn, record, opening)
            if run and run.ended:
                tickets.hand_on_the_news(txn, run, tree.name)
        elif run.ended or _was_opened_by(txn, run, opening):
            txn.reply = Reply(runs=[run.id])
        else:
            detail = "it is open with another state. Close it, or give this one another name"
            txn.decline(SessionRefused("duplicate", detail), run.id)

    def form_of_the_value(self, txn: Transaction) -> Form:
        tree = self._tree(txn)
        return tree.state.form if tree and tree.state else NOTHING

    def _tree(self, txn: Transaction) -> Tree | None:
        tree = txn.program.trees.get(self.gateway)
        return tree if tree and tree.is_of_sessions else None

    def _opening(self, txn: Transaction, tree: Tree) -> SignalRecord:
        kind, state = tree.declaration.on, tree.declaration.state
        assert kind is not None
        given = from_json(self.state)
        if not isinstance(given, dict) or (given and state is None):
            raise ValueError("give a JSON object" if state else "the gateway has no state=")
        members = f'"caller":{to_json(self.by).decode()},"name":{to_json(self.name).decode()}'
        if state and tree.state:
            text = self.state
            if "caller" in state.model_fields:
                text = to_json(given | {"caller": self.by}).decode()
            tree.state.parse(text, "forbid")
            members += f',"state":{text}'
        identity = f"{txn.meta.identity}.{txn.meta.runs}.{session_key(self.by, self.name)}"
        return SignalRecord(
            kind.__signal_type__, KERNEL, identity, txn.now, f'{{"data":{{{members}}}}}'
        )


@dataclass(frozen=True)
class CallAsked(Asked):
    """The reply's `detail` is the ticket. `arguments` are as the caller wrote them."""

    KIND = "session.call_asked"
    VALUE = "arguments"
    run: str
    by: str
    tool: str
    arguments: str
    will_collect: bool = False

    def apply(self, txn: Transaction) -> None:
        if not (found := _gateway_of(txn, self.run, self.by)):
            return
        run, gateway = found
        if not any(tool.name == self.tool for tool in gateway.tools):
            detail = f"{brief(self.tool, 60)} is not on the allowlist"
            txn.decline(SessionRefused("unauthorised", detail), run.id)
            return
        session = tickets.session_of(txn, run)
        ticket = tickets.issue(txn, run, self.by, self.tool, self.arguments)
        ticket.will_collect = self.will_collect
        with Mounted(txn, run):
            node = gateway.adapter.node
            objection = _objection(txn, run, session, node)
            # A repeat gets its outcome whatever has become of the gateway since.
            is_for_the_node = gateway.service and self.tool in gateway.service.keeps
            may_join = objection or not (node.is_fresh or is_for_the_node)
            if session.has_ended_well and gateway.service and gateway.service.keeps:
                # Whoever signed in has gone, so the next session must judge who asks.
                may_join = may_join and not txn.program.trees[run.tree].is_of_sessions
            has_joined = may_join and tickets.join(txn, run, gateway, ticket)
        if objection and not has_joined:
            txn.view.delete(tickets.key_of(ticket))
            txn.decline(SessionRefused(*objection), run.id)
            return
        txn.reply = Reply(detail=tickets.key_of(ticket))
        if not has_joined:
            session.waiting.append(ticket.number)
            run.refusals = 0
            txn.to_tick.setdefault(run.id, txn.cause)

    def form_of_the_value(self, txn: Transaction) -> Form:
        contract = txn.program.contracts.get(self.tool)
        return contract.tool.arguments.form if contract else NOTHING


@dataclass(frozen=True)
class CallLeft(Asked):
    """The caller has stopped waiting. If it `withdraws`, an unsent call is taken back."""

    KIND = "session.call_left"
    ticket: str
    by: str
    withdraws: bool
    has_the_outcome: bool = False

    def apply(self, txn: Transaction) -> None:
        is_a_ticket = keys.is_a_ticket(self.ticket)
        ticket = txn.load(TicketRecord, self.ticket) if is_a_ticket else None
        if ticket is None or ticket.by != self.by:
            txn.decline(SessionRefused("unknown", "the caller has no such ticket"))
        elif self.has_the_outcome:
            tickets.collect(txn, ticket)
        else:
            tickets.leave(txn, ticket, withdraws=self.withdraws)


@dataclass(frozen=True)
class CloseAsked(Asked):
    """With a `failure`, the caller gives the work up."""

    KIND = "session.close_asked"
    run: str
    by: str
    failure: str = ""
    is_its_model: bool = False
    """The agent itself says so, and must not get a new allowance by it."""

    def apply(self, txn: Transaction) -> None:
        if not (found := _gateway_of(txn, self.run, self.by)):
            return
        run, gateway = found
        with Mounted(txn, run):
            node = gateway.adapter.node
            why, is_well = _why_over(txn, run, node), node.has_succeeded and not run.reason
        if why:
            txn.decline(SessionRefused("resolved" if is_well else "failed", why), run.id)
        else:
            session = tickets.session_of(txn, run)
            session.is_ended_by_its_model = self.is_its_model
            session.is_closed, session.failure = True, session.failure or brief(self.failure)
            txn.to_tick.setdefault(run.id, txn.cause)


def _gateway_of(txn: Transaction, name: str, by: str) -> tuple[RunRecord, Site] | None:
    """If it returns None, it has declined the input."""
    if not (run := runs.named(txn, name, SessionRefused)):
        return None
    tree = txn.program.trees.get(run.tree)
    objection: tuple[Declined, str] = (
        "unauthorised",
        f"{brief(by, 60)} is not the caller of {run.id}",
    )
    if tree is None or run.parked or runs.misfits(txn, run):
        ended: tuple[Declined, str] = "resolved", "the session has ended"
        objection = ended if run.ended else ("stale", _PARKED)
    elif tree.gateway is None or tree.gateway.service is None:
        objection = "invalid", f"the tree of {run.id} has no gateway"
    else:
        try:
            with Mounted(txn, run):
                if tree.gateway.service.caller() == by:
                    return run, tree.gateway
        except Exception as error:
            txn.note_error(f"the caller of {tree.gateway.path}", describe(error))
    txn.decline(SessionRefused(*objection), run.id)
    return None


def _objection(
    txn: Transaction, run: RunRecord, session: SessionRecord, node: Node
) -> tuple[Declined, str] | None:
    if why := _why_over(txn, run, node) or (session.is_closed and "the session is closed"):
        return "resolved", why
    if len(session.waiting) + len(run.calls) >= MOST_IN_HAND:
        return "invalid", f"the session has {MOST_IN_HAND} calls in hand. Wait for one to end"
    return None


def _why_over(txn: Transaction, run: RunRecord, node: Node) -> str | None:
    if run.result is None and node.stage in (FRESH, ACTIVE):
        return None
    why = f"the session has been stopped: {run.reason or 'the tree above it has taken over'}"
    if tickets.session_of(txn, run).has_ended_well:
        why = f"the session has ended: {run.reason}" if run.reason else "the session has ended"
    until = _barred_until(txn, txn.program.trees[run.tree], run) if run.ended else 0
    return f"{why}. Its name is free again at {to_text(until)}" if until > txn.now else why


def _makes_way(txn: Transaction, tree: Tree, run: RunRecord) -> bool:
    """One that is closed may still have calls in hand. It sees them through beside the next."""
    if run.ended:
        return txn.now >= _barred_until(txn, tree, run)
    session = txn.view.look(SessionRecord, keys.session(run.id)) or SessionRecord()
    is_barred = session.is_ended_by_its_model and _is_limited(tree)
    return session.is_closed and not (session.failure or is_barred)


def _is_limited(tree: Tree) -> bool:
    assert tree.gateway and tree.gateway.service
    return tree.gateway.service.is_limited or bool(tree.gateway.allowances)


def _barred_until(txn: Transaction, tree: Tree, run: RunRecord) -> int:
    """An agent that was stopped must not get a new run, and so control, just by calling again."""
    assert tree.gateway and tree.gateway.service
    session = txn.view.look(SessionRecord, keys.session(run.id))
    was_stopped = session and session.has_begun and not session.has_ended_well
    was_stopped = was_stopped or (session and session.is_ended_by_its_model and _is_limited(tree))
    if run.is_dropped or not (was_stopped and tree.is_of_sessions):
        return 0
    return (run.ended_at or 0) + tree.gateway.service.idle


def _was_opened_by(txn: Transaction, run: RunRecord, opening: object) -> bool:
    kind = txn.program.trees[run.tree].declaration.on
    assert kind is not None
    try:
        return signal_buffer.reopened(kind, txn.view.get(keys.run_input(run.id)) or "") == opening
    except ValueError:
        return False
