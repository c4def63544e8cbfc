"""`context.calls`: how a node makes a call, takes it back, or has it undone."""

import hashlib
from collections.abc import Callable
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

from msgspec import json
from py_trees.behaviour import Behaviour
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json, to_jsonable_python

from bt_exec.kernel.build.site import Site
from bt_exec.kernel.build.tree import Tree
from bt_exec.kernel.calls import lifecycle
from bt_exec.kernel.calls.repeats import Repeats
from bt_exec.kernel.safety.proposal import summary_of
from bt_exec.kernel.state import artifacts, keys
from bt_exec.kernel.state.records import CallRecord, RunRecord, UndoEntry, decode, encode
from bt_exec.kernel.state.transcript import Transcript
from bt_exec.kernel.ticking.renaming import first_path
from bt_exec.kernel.work.grafts import Grafts
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.ledger.codes import Refusal
from bt_exec.ledger.events import Lane
from bt_exec.model.errors import Error, brief, describe
from bt_exec.model.signal import Signal
from bt_exec.model.tool import Tool
from bt_exec.model.values import redaction
from bt_exec.model.values.codec import as_json, holds_nan
from bt_exec.sdk.node import Node


def activation_id(run: RunRecord, site: Site) -> str:
    """Names this node in this turn of each loop above it. A call's key is made of it (law 9)."""
    turns = [loop.activation() for loop in site.loops] if site.loops else ()
    path = first_path(site.path, run.renamed) if run.renamed else site.path
    return _digest(run.origin, path, *turns)


def _undo_id(call: CallRecord) -> str:
    return _digest(call.key, "undo")


def _stands(call: CallRecord) -> bool:
    return call.phase == "done" and call.effect != "none"


def _lacks_a_field(error: Exception) -> bool:
    return isinstance(error, ValidationError) and any(
        e["type"] == "missing" for e in error.errors()
    )


@lru_cache(1024)
def _digest(*parts: str | int | None) -> str:
    return hashlib.sha256(json.encode(parts)).hexdigest()[:32]


class RunCalls:
    def __init__(self, txn: Transaction, run: RunRecord, tree: Tree, grafts: Grafts) -> None:
        self._grafts = grafts
        self._txn = txn
        self._run = run
        self._tree = tree
        self._proposed_at: set[str] = set()

    def make(self, node: Node, arguments: Callable[[], object]) -> CallRecord:
        """The node's call, as it now stands. Only a new call asks for `arguments`."""
        site, txn = node.site, self._txn
        assert site.tool is not None, "declare the tool with site.calls() in prepare()"
        call_id = activation_id(self._run, site)
        is_new = site.path not in self._run.nodes and site.path not in self._proposed_at
        # A graft that was pruned and grown again looks new, but its calls may stand.
        is_new &= not site.is_grafted
        call = None if is_new else txn.load(CallRecord, keys.call(self._run.id, call_id))
        if call is None or call.reopened or call.phase == "undone":
            generation = 0 if call is None else call.generation + 1
            if call and call.was_doubted:
                txn.view.put(keys.superseded(call.run, call.key), encode(call))
            return self._propose(site, site.path, site.tool, call_id, generation, arguments())
        call.wanted = True
        if call.phase == "withdrawn":
            txn.record(facts.CallResumed(call.key, call.tool), call.run)
            self._enqueue(call)
        return call

    def of(self, node: Node) -> CallRecord | None:
        """The node's call, if it has made one."""
        call_id = activation_id(self._run, node.site)
        return self._txn.load(CallRecord, keys.call(self._run.id, call_id))

    def result(self, call: CallRecord) -> Any:
        tool = self._txn.program.contracts[call.tool].tool
        return tool.result.load(artifacts.fetch(self._txn.view, call.result))

    def consult(
        self, node: Node, case: Callable[[], object], so_far: Transcript, *, may_use_tools: bool
    ) -> CallRecord:
        """As `make`, for a reasoner that is also to be shown a transcript."""
        call = self.make(node, case)
        if not call.transcript:
            call.transcript, call.may_use_tools = so_far.prefix, may_use_tools
            call.transcript_length, call.turn = so_far.place.told, so_far.place.turn
        return call

    def data(self, call: CallRecord) -> Any:
        """The result in JSON's types."""
        return from_json(artifacts.fetch(self._txn.view, call.result))

    def without_secrets(self, call: CallRecord) -> Any:
        """As `data`, with masks for its secrets."""
        return redaction.shown(artifacts.fetch(self._txn.view, call.result))

    def as_shown(self, call: CallRecord) -> Any:
        """The result as a reasoner may see it, in JSON's types."""
        contract = self._txn.program.contracts[call.tool]
        if contract.shows is None:
            return self.without_secrets(call)
        arguments = contract.tool.arguments.load(call.arguments)
        given = SimpleNamespace(arguments=arguments, result=self.result(call))
        data = redaction.shown(as_json(contract.shows(given), by_alias=True))
        return to_jsonable_python(data, inf_nan_mode="strings")

    def undone(self, subtree: Behaviour) -> list[dict[str, Any]]:
        """The calls beneath it that have been undone. This reads every call of the run."""
        undone = [call for call in self._beneath(subtree) if call.phase == "undone"]
        return [summary_of(call) for call in sorted(undone, key=lambda call: call.cause)]

    def any_stands(self, subtree: Behaviour) -> bool:
        """Whether any call beneath it stands, of whichever turn. This reads every call too."""
        return any(_stands(call) and not call.undoes for call in self._beneath(subtree))

    def reopen(self, node: Node) -> None:
        """If the node's call was refused, let its next tick make a new one."""
        if (call := self.of(node)) and call.phase == "refused":
            call.reopened = True

    def withdraw(self, node: Node) -> None:
        """Take the node's call back if it is unsent; otherwise ask it to stop."""
        if call := self.of(node):
            lifecycle.withdraw(self._txn, call)

    def forget(self, call_id: str, *, may_recur: bool) -> None:
        """If its activation `may_recur`, the record stays, so that the next call has a new key."""
        call = self._txn.call(self._run.id, call_id)
        if self._is_part_of_a_failed_undo(call):
            return
        if self._tree.unrepeatable:
            self._repeats.forget(call)
        if may_recur:
            call.reopened = True
        elif not (call.was_doubted and call.phase in ("refused", "withdrawn")):
            # Otherwise an attempt may yet report that it happened.
            self._txn.view.delete(keys.call(call.run, call.id))
        if call.undo_entry:
            self._txn.view.delete(call.undo_entry)

    def refused_for(self, reason: str) -> dict[str, Any] | None:
        """The call whose refusal gave this reason, if one did."""
        call = self._txn.load(CallRecord, keys.call(self._run.id, self._run.last_refused))
        return summary_of(call) if call and brief(call.reason) == reason else None

    def stands(self, node: Node) -> bool:
        """Whether the node's call, or one that it proposed, has an effect that is not undone."""
        if node.site.tools and not node.site.tool:
            # The conversation has moved on from those calls, but each names its allowance.
            path, meter = node.site.path, self._meter_of(node.site)
            made = self._beneath(node) if self._txn.view.get(meter) else ()
            return any(_stands(call) and call.meters.get(path) == meter for call in made)
        call = self.of(node) if node.site.tool else None
        return call is not None and _stands(call)

    def unsettled(self, subtree: Behaviour) -> list[str]:
        site = self._tree.site_of(subtree)
        return [call_id for call_id, call in self._run.calls.items() if site.contains(call.path)]

    def may_have_committed(self, subtree: Behaviour) -> bool:
        """Whether an irreversible call beneath it is in flight or in doubt."""
        return any(self._run.calls[call].may_be_final for call in self.unsettled(subtree))

    def point_of_no_return(self, subtree: Behaviour) -> int:
        """The ledger position of the last irreversible call done beneath it, or 0."""
        return self._latest(subtree, self._run.irreversible)

    def last_failed_cleanup(self, subtree: Behaviour) -> int:
        return self._latest(subtree, self._run.not_cleaned_up)

    def undo_newest(self, subtree: Behaviour, since: int) -> str | None:
        """Start to undo the newest call done beneath it after `since`, and return its path."""
        site = self._tree.site_of(subtree)
        for key, text in self._txn.view.scan(keys.undo_log(self._run.id)):
            entry = decode(UndoEntry, text)
            if entry.seq <= since:
                break
            if site.contains(entry.path):
                self._txn.view.delete(key)
                self._undo(self._txn.call(self._run.id, entry.call))
                return entry.path
        return None

    def _meter_of(self, owner: Site) -> str:
        return keys.stash(self._run.id, owner.path, activation_id(self._run, owner), keys.USED_MARK)

    def _beneath(self, subtree: Behaviour) -> list[CallRecord]:
        site = self._tree.site_of(subtree)
        stored = [key for key, _ in self._txn.view.scan(keys.call(self._run.id, ""))]
        found = (self._txn.load(CallRecord, key) for key in stored)
        return [call for call in found if call and site.contains(call.path)]

    def _is_part_of_a_failed_undo(self, call: CallRecord) -> bool:
        """A person may yet have it tried again, which takes both the undo and its call."""
        if call.undoes or not (call.has_undo and call.phase == "done"):
            return bool(call.undoes) and call.phase == "refused"
        return self._txn.load(CallRecord, keys.call(call.run, _undo_id(call))) is not None

    def _undo(self, call: CallRecord) -> None:
        contract = self._txn.program.contracts[call.tool]
        try:
            if (undo := contract.tool.undo) is None:
                raise LookupError("it no longer has an undo")
            arguments = contract.tool.arguments.load(call.arguments)
            reversed_arguments = contract.undo_arguments(arguments, self.result(call))
        except Exception as error:
            reason = f"{call.tool} could not be undone: {describe(error)}"
            self._txn.note_error(call.path, reason)
            lifecycle.escalate(self._txn, call.run, call.path, reason)
            self._run.beyond_retry = reason
        else:
            site, undo_id = self._grafts.nearest_site(call.path), _undo_id(call)
            self._propose(site, call.path, undo, undo_id, 0, reversed_arguments, call.id)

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
            arguments = given if self._is_of_a_subclass(tool, given) else validated(tool, given)
            text, problem = tool.arguments.dump(arguments), None
        except Exception as error:
            text, problem = "null", describe(error)
            # A value out of range is the gate's to refuse, as is whatever a reasoner proposes.
            if _lacks_a_field(error) and not site.is_grafted:
                txn.note_error(f"the arguments of {path}", problem)
        lane: Lane = "reflex" if run.is_response else "immediate" if site.immediate else "ordinary"
        call = CallRecord(run.id, call_id, path, tool.name, text, 0, generation)
        call.lane, call.undoes, call.is_in_a_saga = lane, undoes, site.undoable
        for owner, _ in () if undoes else site.allowances:
            call.meters[owner.path] = self._meter_of(owner)
        undone = txn.call(run.id, undoes).key if undoes else None
        proposed = facts.CallProposed(call.key, call.tool, path, redaction.shown(text), undone)
        call.cause = txn.record(proposed, run.id)
        txn.add(keys.call(run.id, call_id), call)
        if site.loops:
            txn.view.put(keys.stash(run.id, path, call_id, keys.CALL_MARK), call_id)
        if problem:
            lifecycle.refuse(txn, call, Refusal("schema", problem), call.cause)
        else:
            self._enqueue(call)
        return call

    def _is_of_a_subclass(self, tool: Tool, given: object) -> bool:
        """Such arguments keep their own fields. The signal and the state only lend theirs."""
        kind = tool.arguments_type
        if type(given) is kind or not isinstance(given, kind) or tool.prompt:
            return False
        return not isinstance(given, (Signal, self._tree.declaration.state or Signal))

    def _enqueue(self, call: CallRecord) -> None:
        if self._tree.unrepeatable and (reason := self._repeats.admit(call)):
            lifecycle.refuse(self._txn, call, Refusal("repeat", reason), call.cause)
        else:
            lifecycle.enqueue(self._txn, call)

    @property
    def _repeats(self) -> Repeats:
        return Repeats(self._txn, self._run, self._tree)

    def _latest(self, subtree: Behaviour, positions: dict[str, int]) -> int:
        site = self._tree.site_of(subtree)
        return max((seq for path, seq in positions.items() if site.contains(path)), default=0)


class JsonText(str):
    """Arguments as a reasoner wrote them."""


def validated(tool: Tool, given: object) -> BaseModel:
    if isinstance(given, JsonText):
        parsed: BaseModel = tool.arguments.parse(str(given))
        if holds_nan(parsed):
            raise Error("its arguments hold NaN")
        return parsed
    kind = tool.arguments_type
    if isinstance(given, BaseModel) and type(given) is not kind:
        # Another model, such as the signal or the state, lends the fields that the tool takes.
        given = {
            name: value for name, value in vars(given).items() if name in kind.__pydantic_fields__
        }
    arguments: BaseModel = tool.arguments.validate(given)
    return arguments
