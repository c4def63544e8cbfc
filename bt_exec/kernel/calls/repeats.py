"""Refuses an irreversible call that a run already has, if a reasoner proposed either of the two.

The run's stash lists its calls of each tool that an agent or a plan may use, under a digest of
their arguments, so a check reads only the calls that are alike. The list outlives the records that
a loop forgets. A turn of an `Every` is a job of its own, with a list that ends with it.
"""

from collections.abc import Iterator
from contextlib import suppress

from pydantic import ValidationError

from bt_exec.kernel.build.site import within
from bt_exec.kernel.build.tree import Tree
from bt_exec.kernel.calls.likeness import digest_of, may_be_one
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import CallRecord, RunRecord
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.model.tool import Tool

_LISTS = "%made/"
_PROPOSED, _WRITTEN = "proposed/", "written/"
_DONE = "done"
"""Stands in a list for the id of a done call whose record is gone, before its variant."""


class Repeats:
    def __init__(self, txn: Transaction, run: RunRecord, tree: Tree) -> None:
        self._txn = txn
        self._run = run
        self._tree = tree

    def admit(self, call: CallRecord) -> str | None:
        """List a call that is new or was withdrawn, or say why it must not be made."""
        if (tool := self._guarded(call)) is None:
            return None
        self._list_earlier_calls(tool)
        if (digest := _digest(tool, call)) is None:
            return None
        # A tree's own calls repeat each other as it is written, and nothing holds up a brake.
        is_proposed = call.path not in self._tree.sites
        among = digest if is_proposed else digest + _PROPOSED
        is_a_brake = call.lane != "ordinary" and not is_proposed
        twin = None if is_a_brake else next(self._alike(call, among), None)
        if twin == _DONE:
            return "the same call has been made already, and its effect stands. Do not ask again"
        if twin:
            return "the same call is under way, and may yet happen. Do not ask again"
        if is_proposed or next(self._alike(call, digest), None) != _DONE:
            self._txn.view.put(self._row(call, digest), call.id)
        return None

    def forget(self, call: CallRecord) -> None:
        """Its record is about to be dropped or reused."""
        if (tool := self._guarded(call)) and (digest := _digest(tool, call)):
            row, view = self._row(call, digest), self._txn.view
            if view.get(row) is not None and _has_happened(call):
                view.put(row, _DONE + call.variant)
            elif not call.was_doubted:
                view.delete(row)

    def _guarded(self, call: CallRecord) -> Tool | None:
        return None if call.undoes else self._tree.unrepeatable.get(call.tool)

    def _alike(self, call: CallRecord, among: str) -> Iterator[str]:
        """`_DONE` or the phase of each other listed call that has happened or may yet."""
        txn, run_id = self._txn, self._run.id
        for job in self._tree.jobs:
            for row, call_id in txn.view.scan(self._list_of(job) + among):
                key = row.rpartition("/")[2]
                if call_id.startswith(_DONE):
                    if may_be_one(call.variant, call_id.removeprefix(_DONE)):
                        yield _DONE
                    continue
                other = txn.load(CallRecord, keys.call(run_id, call_id))
                if other is None or other.key != key:
                    other = txn.load(CallRecord, keys.superseded(run_id, key))
                if other and other.ticket and call.ticket:
                    continue  # Between a gateway's own calls, joining takes the place of this.
                if other and not may_be_one(call.variant, other.variant):
                    continue
                if other and _has_happened(other):
                    yield _DONE
                elif other and not other.settled and other is not call:
                    yield other.phase
                elif not (other and other.was_doubted):
                    # One that was ever in doubt may still be reported done.
                    txn.view.delete(row)

    def _list_earlier_calls(self, tool: Tool) -> None:
        """The run may have made them under code that kept no list, or had other arguments."""
        txn, mark = self._txn, self._list_of(self._tree.root.path) + keys.part(tool.name)
        if txn.view.get(mark) == tool.arguments.shape:
            return
        txn.view.put(mark, tool.arguments.shape)
        for key in [key for key, _ in txn.view.scan(keys.call(self._run.id, ""))]:
            call = txn.load(CallRecord, key)
            if call and self._guarded(call) is tool and (digest := _digest(tool, call)):
                txn.view.put(self._row(call, digest), call.id)

    def _row(self, call: CallRecord, digest: str) -> str:
        job = max((job for job in self._tree.jobs if within(call.path, job)), key=len)
        author = _WRITTEN if call.path in self._tree.sites else _PROPOSED
        return self._list_of(job) + digest + author + call.key

    def _list_of(self, job: str) -> str:
        return keys.stashes(self._run.id, job) + _LISTS


def _has_happened(call: CallRecord) -> bool:
    return call.phase == "done" or call.landed


def _digest(tool: Tool, call: CallRecord) -> str | None:
    """None for arguments that do not fit, which the gate refuses."""
    with suppress(ValidationError):
        return digest_of(tool, tool.arguments.load(call.arguments), call.made_up) + "/"
    return None
