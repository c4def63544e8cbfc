"""What a rule or a grant may read of the run whose call it judges. Each read is a fresh copy."""

from typing import Any

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import CallRecord
from bt_exec.kernel.state.signal_buffer import reopened
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.model.declarations import TreeDeclaration
from bt_exec.model.errors import Error
from bt_exec.model.values.codec import holds_nan


class CallingRun:
    def __init__(self, txn: Transaction, call: CallRecord) -> None:
        self._txn, self._id = txn, call.run

    @property
    def tree(self) -> TreeDeclaration:
        return self._txn.program.trees[self._txn.run(self._id).tree].declaration

    @property
    def state(self) -> Any:
        codec = self._txn.program.trees[self.tree.name].state
        return _without_nan("state", codec and codec.load(self._txn.run(self._id).state))

    @property
    def signal(self) -> Any:
        kind, stored = self.tree.on, self._txn.view.get(keys.run_input(self._id))
        return _without_nan("signal", reopened(kind, stored) if kind and stored else None)


def _without_nan(what: str, value: Any) -> Any:
    if holds_nan(value):
        raise Error(f"the run's {what} holds NaN")
    return value
