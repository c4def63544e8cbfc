"""`context.calls`: how a node makes a call, and how that is taken back or forgotten."""

from py_trees.behaviour import Behaviour
from py_trees.common import Status
from pydantic import ValidationError

from bt_exec.kernel.build.site import Site
from bt_exec.kernel.calls import lifecycle, rejections, tickets
from bt_exec.kernel.calls.likeness import made_up
from bt_exec.kernel.calls.repeats import Repeats
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import CallRecord, encode
from bt_exec.kernel.ticking import perishing, turns
from bt_exec.kernel.ticking.activation import activation_id, digest, stash_key
from bt_exec.kernel.ticking.layout import Layout
from bt_exec.kernel.ticking.views import SeenCall
from bt_exec.ledger import facts
from bt_exec.ledger.codes import Refusal
from bt_exec.ledger.events import Lane
from bt_exec.model.errors import Error, brief, describe
from bt_exec.model.signal import Signal
from bt_exec.model.tool import Tool
from bt_exec.model.values import redaction
from bt_exec.model.values.edition import since_edition
from bt_exec.sdk.calls import validated
from bt_exec.sdk.node import ACTIVE, FAILURE, INVALID, SUCCESS, is_doomed


class RunCalls:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._txn, self._run, self._tree = layout.txn, layout.run, layout.tree
        self._proposed_at: set[str] = set()

    def make(self, node: Behaviour, arguments: object = None) -> SeenCall:
        txn, run, site = self._txn, self._run, self._layout.site_of(node)
        tool, call_id = _callers_tool(site), activation_id(run, site)
        is_new = site.path not in run.nodes and site.path not in self._proposed_at
        # A graft that was pruned and grown again looks new, but its calls may stand.
        is_new &= not site.is_grafted
        call = None if is_new else txn.view.look(CallRecord, keys.call(run.id, call_id))
        if call is None or call.is_to_be_made_anew:
            generation = 0 if call is None else call.generation + 1
            if not callable(arguments):
                given = {} if arguments is None else arguments
            elif generation and (writes := site.adapter.seat.mount.writes):
                with writes.as_it_was_for(site):
                    given = arguments()
            else:
                given = arguments()
            if call and call.was_doubted:
                txn.view.put(keys.superseded(call.run, call.key), encode(call))
            call = self._propose(site, site.path, tool, call_id, generation, given)
        elif not call.wanted or (call.phase == "withdrawn" and not call.is_dropped):
            self._resume(call := txn.call(run.id, call_id))
        if call.phase == "refused":
            run.why = brief(call.reason)
        return SeenCall(txn, call)

    def of(self, node: Behaviour) -> SeenCall | None:
        call = self._look(self._layout.site_of(node))
        return None if call is None else SeenCall(self._txn, call)

    def unsettled(self, subtree: Behaviour) -> dict[str, str]:
        top, calls = self._layout.site_of(subtree).path, self._run.calls.items()
        inside = f"{top}/"
        return {id: c.path for id, c in calls if c.path.startswith(inside) or c.path == top}

    def in_doubt(self, subtree: Behaviour) -> SeenCall | None:
        for call_id, call in self._run.calls.items():
            if call.phase == "in_doubt" and self._layout.site_of(subtree).contains(call.path):
                return SeenCall(self._txn, self._txn.call(self._run.id, call_id))
        return None

    def let_go(self, node: Behaviour) -> None:
        if (call := self.record_of(node)) and not call.settled:
            self._let_go(call)

    def undone(self, subtree: Behaviour) -> list[SeenCall]:
        undone = [c for c in self.beneath(self._layout.site_of(subtree)) if c.phase == "undone"]
        return [SeenCall(self._txn, call) for call in sorted(undone, key=lambda call: call.cause)]

    def any_stands(self, subtree: Behaviour) -> bool:
        made = self.beneath(self._layout.site_of(subtree))
        return any(_stands(call) and not call.undoes for call in made)

    def refusal(self, subtree: Behaviour) -> SeenCall | None:
        """It follows the nodes that have failed, the last to have run first."""
        if (call := self._look(self._layout.site_of(subtree))) and call.phase == "refused":
            return SeenCall(self._txn, call)
        failed = (c for c in reversed(subtree.children) if c.status is FAILURE or is_doomed(c))
        return next(filter(None, map(self.refusal, failed)), None)

    # For the kernel

    def record_of(self, node: Behaviour) -> CallRecord | None:
        call_id = activation_id(self._run, self._layout.site_of(node))
        return self._txn.load(CallRecord, keys.call(self._run.id, call_id))

    def beneath(self, site: Site) -> list[CallRecord]:
        view = self._txn.view
        stored = [key for key, _ in view.scan(keys.call(self._run.id, ""))]
        found = (view.look(CallRecord, key) for key in stored)
        return [call for call in found if call and site.contains(call.path)]

    def let_go_of_the_stopped(self, top: Site) -> None:
        for call_id in self.unsettled(top.node):
            call = self._txn.call(self._run.id, call_id)
            if not call.wanted and (site := self._layout.site_at(call.path)) and site.perishes:
                self._let_go(call)

    def stands(self, site: Site) -> bool:
        """Whether the node's call, or one that it proposed, has an effect that is not undone."""
        if site.tools and not site.tool:
            # The conversation has moved on from those calls, but each names its allowance.
            meter = stash_key(self._run, site, keys.USED_MARK)
            made = self.beneath(site) if self._txn.view.get(meter) else ()
            return any(_stands(call) and call.meters.get(site.path) == meter for call in made)
        return (
            (call := self._look(site)) is not None
            and _stands(call)
            and not site.adapter.node.is_void()
        )

    def conclude(self, site: Site, status: Status) -> None:
        """Take the node's call back if it is unsent, or else ask it to stop."""
        run = self._run
        if status is not INVALID:
            call_id = activation_id(run, site)
            if call_id not in run.calls and call_id not in run.dropped:
                return
        if status is SUCCESS:
            raise Error("it succeeded before its call had settled. Return the call's status.")
        if call := self.record_of(site.node):
            lifecycle.withdraw(self._txn, call)

    def reopen(self, site: Site) -> None:
        """If the node's call was refused, let its next tick make a new one."""
        if (call := self.record_of(site.node)) and call.phase == "refused":
            call.reopened = True
        elif call and call.is_dropped:
            lifecycle.withdraw(self._txn, call)
            call.reopened = True

    def forget(self, call_id: str, *, may_recur: bool) -> None:
        """If its activation `may_recur`, the record stays, so that the next call has a new key."""
        call = self._txn.call(self._run.id, call_id)
        if self._is_part_of_a_failed_undo(call):
            return
        if call.is_dropped:
            lifecycle.withdraw(self._txn, call)
        if self._tree.unrepeatable and not call.ticket:
            self._repeats.forget(call)
        if call.ticket:
            pass  # Its caller may yet ask for the outcome.
        elif may_recur:
            call.reopened = True
        elif call.may_be_left:
            if call.was_doubted and call.effect != "none":
                self._txn.view.put(keys.superseded(call.run, call.key), encode(call))
            self._txn.view.delete(keys.call(call.run, call.id))
        elif not (call.was_doubted and call.phase in ("refused", "withdrawn")):
            # Otherwise an attempt may yet report that it happened.
            self._txn.view.delete(keys.call(call.run, call.id))
        if call.undo_entry:
            self._txn.view.delete(call.undo_entry)

    def propose_undo(self, call: CallRecord, undo: Tool, arguments: object) -> None:
        site = self._layout.grafts.nearest_site(call.path)
        self._propose(site, call.path, undo, _undo_id(call), 0, arguments, call.id)

    def _look(self, site: Site) -> CallRecord | None:
        if site.tool is None:
            return None
        run = self._run
        return self._txn.view.look(CallRecord, keys.call(run.id, activation_id(run, site)))

    def _let_go(self, call: CallRecord) -> None:
        contract = self._txn.program.contracts.get(call.tool)
        if contract and contract.tool.is_harmless_to_repeat:
            call.is_let_go, call.wanted = True, False
            if call.phase != "sent":
                lifecycle.drop(self._txn, call)
                self._txn.to_tick.setdefault(self._run.id, self._txn.cause)

    def _resume(self, call: CallRecord) -> None:
        call.wanted = True
        if call.is_dropped:
            self._run.dropped.append(call.id)
        elif call.phase == "withdrawn":
            self._txn.record(facts.CallResumed(call.key, call.tool), call.run)
            lifecycle.note_a_wait(self._txn, call)
            rejections.note_the_edit(self._txn, call)
            self._enqueue(call)

    def _is_part_of_a_failed_undo(self, call: CallRecord) -> bool:
        """A person may yet have it tried again, which takes both the undo and its call."""
        if call.undoes or not (call.has_undo and call.phase == "done"):
            return bool(call.undoes) and call.phase == "refused"
        return self._txn.load(CallRecord, keys.call(call.run, _undo_id(call))) is not None

    def _propose(
        self,
        site: Site,
        path: str,
        tool: Tool,
        call_id: str,
        generation: int,
        given: object,
        undoes: str = "",
    ) -> CallRecord:
        txn, run = self._txn, self._run
        self._proposed_at.add(path)
        try:
            arguments = given if _is_of_a_subclass(tool, given, site) else validated(tool, given)
            text, problem = tool.arguments.dump(arguments), None
        except Exception as error:
            arguments, text, problem = None, "null", describe(error)
            # A value out of range is the gate's to refuse, as is whatever a reasoner proposes.
            if _lacks_a_field(error) and not site.is_grafted:
                txn.note_error(f"the arguments of {path}", problem)
        lane: Lane = "reflex" if run.is_response else "immediate" if site.immediate else "ordinary"
        call = CallRecord(run.id, call_id, path, tool.name, text, 0, generation)
        call.lane, call.undoes, call.is_in_a_saga = lane, undoes, site.undoable
        if tool.name in self._tree.unrepeatable:
            call.made_up = made_up(tool, arguments, given)
            call.variant = tool.variant_of(arguments)
        elif site.is_grafted and (site.approval or tool.approval) and since_edition(2):
            call.made_up = made_up(tool, arguments, given)
        if site.ticket and not undoes:
            ticket = tickets.stored(txn, run.id, site.ticket)
            call.ticket, ticket.call, ticket.arguments = site.ticket, call_id, ""
        for owner, _ in () if undoes else site.allowances:
            call.meters[owner.path] = stash_key(run, owner, keys.USED_MARK)
        if site.turn_of and not undoes:
            perishing.join_the_turn(txn, call, site, site.turn_of)
        undone = txn.call(run.id, undoes).key if undoes else None
        proposed = facts.CallProposed(call.key, call.tool, path, redaction.shown(text), undone)
        call.cause = txn.record(proposed, run.id)
        txn.add(keys.call(run.id, call_id), call)
        if site.loops:
            txn.view.put(keys.stash(run.id, path, call_id, keys.CALL_MARK), call_id)
        if site.bodies and tool.undo and run.keeps_turns and not undoes:
            turns.note_call(txn.view, run, site, call_id)
        if problem:
            lifecycle.refuse(txn, call, Refusal("schema", problem), call.cause)
        else:
            self._enqueue(call)
        return call

    def _enqueue(self, call: CallRecord) -> None:
        reason = rejections.objection(self._txn, call) if self._tree.grafts else None
        if reason or (self._tree.unrepeatable and (reason := self._repeats.admit(call))):
            lifecycle.refuse(self._txn, call, Refusal("repeat", reason), call.cause)
        else:
            lifecycle.enqueue(self._txn, call)

    @property
    def _repeats(self) -> Repeats:
        return Repeats(self._txn, self._run, self._tree)


def _callers_tool(site: Site) -> Tool:
    """Raises unless the node may make its call now."""
    node, mount = site.adapter.node, site.adapter.seat.mount
    if site.tool is None:
        raise Error(f"{node.name} has declared no tool. Call site.calls(tool) in prepare().")
    if node.stage != ACTIVE:
        raise Error(f"{node.name} can make its call only in its own update()")
    if mount.last_caller is node:
        raise Error("a node makes one call. Give it a child for each, or read this one with of().")
    mount.last_caller = node
    return site.tool


def _is_of_a_subclass(tool: Tool, given: object, site: Site) -> bool:
    """Such arguments keep their own fields. The signal and the state only lend theirs."""
    if tool.arguments_type not in type(given).__mro__[1:] or tool.prompt:
        return False
    return not isinstance(given, (Signal, site.state or Signal))


def _undo_id(call: CallRecord) -> str:
    return digest(call.key, "undo")


def _stands(call: CallRecord) -> bool:
    return call.phase == "done" and call.effect != "none"


def _lacks_a_field(error: Exception) -> bool:
    return isinstance(error, ValidationError) and any(
        e["type"] == "missing" for e in error.errors()
    )
