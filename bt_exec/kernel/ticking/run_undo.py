"""`context.undo`: takes calls off a run's undo log, and has them undone (law 11)."""

from collections.abc import Iterable

from py_trees.behaviour import Behaviour

from bt_exec.kernel.calls import lifecycle
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import CallRecord, UndoEntry, decode
from bt_exec.kernel.ticking import turns
from bt_exec.kernel.ticking.layout import Layout
from bt_exec.kernel.ticking.run_calls import RunCalls
from bt_exec.kernel.ticking.run_subtrees import RunSubtrees
from bt_exec.kernel.ticking.views import SeenCall
from bt_exec.model.errors import Error, describe
from bt_exec.model.exposure import cleared


class RunUndo:
    def __init__(self, layout: Layout, calls: RunCalls, subtrees: RunSubtrees) -> None:
        self._layout = layout
        self._txn, self._run = layout.txn, layout.run
        self._calls = calls
        self._subtrees = subtrees

    def newest(self, subtree: Behaviour, since: int) -> str | None:
        txn, run, site = self._txn, self._run, self._layout.site_of(subtree)
        if self._calls.unsettled(subtree):
            raise Error(f"{subtree.name} has calls that have not settled. Wait for is_calm().")
        for key, text in txn.view.scan(keys.undo_log(run.id)):
            entry = decode(UndoEntry, text)
            if entry.seq <= since:
                break
            if site.contains(entry.path) and turns.is_of_this_turn(txn.view, run, entry, site):
                txn.view.delete(key)
                call = txn.call(run.id, entry.call)
                if run.keeps_turns:
                    turns.note_undo(txn.view, run, call, site)
                self._undo(call)
                return entry.path
        return None

    def rewind(self, subtree: Behaviour, paths: Iterable[str]) -> None:
        paths, run = list(paths), self._run
        if stands := next((path for path in paths if path in run.not_cleaned_up), None):
            # The tree may now rely on that call, so its undo must never be tried again.
            run.beyond_retry = f"its tree went on after the undo of {stands} had failed"
        self._subtrees.scopes.rewind_writes(self._layout.site_of(subtree), paths)
        self._subtrees.rewind(self._layout.site_of(subtree), paths)

    def point_of_no_return(self, subtree: Behaviour) -> int:
        return self._latest(subtree, self._run.irreversible)

    def may_have_committed(self, subtree: Behaviour) -> bool:
        return any(self._run.calls[call].may_be_final for call in self._calls.unsettled(subtree))

    def escalate(self, node: Behaviour, reason: str) -> None:
        path = self._layout.site_of(node).path
        lifecycle.escalate(self._txn, self._run.id, path, cleared(reason))

    def escalation(self, subtree: Behaviour, since: int) -> str | None:
        return self._run.reason if self._latest(subtree, self._run.not_cleaned_up) > since else None

    def _undo(self, call: CallRecord) -> None:
        contract, seen = self._txn.program.contracts[call.tool], SeenCall(self._txn, call)
        try:
            if (undo := contract.tool.undo) is None:
                raise LookupError("it no longer has an undo")
            arguments = contract.undo_arguments(seen.arguments, seen.result)
        except Exception as error:
            reason = f"{call.tool} could not be undone: {describe(error)}"
            self._txn.note_error(call.path, reason)
            lifecycle.escalate(self._txn, call.run, call.path, reason)
            self._run.beyond_retry = reason
        else:
            self._calls.propose_undo(call, undo, arguments)

    def _latest(self, subtree: Behaviour, positions: dict[str, int]) -> int:
        site = self._layout.site_of(subtree)
        return max((seq for path, seq in positions.items() if site.contains(path)), default=0)
