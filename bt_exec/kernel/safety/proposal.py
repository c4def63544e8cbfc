"""The `bt.Proposal` that the gate shows to the nodes above a call (law 17)."""

from collections.abc import Iterator
from typing import Any

from bt_exec.kernel.safety import properties
from bt_exec.kernel.safety.prediction import Prediction
from bt_exec.kernel.state.records import CallRecord
from bt_exec.kernel.state.world import World
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.model.errors import Error
from bt_exec.model.values import redaction


class Proposal:
    def __init__(self, txn: Transaction, call: CallRecord, *, goes_out: bool) -> None:
        self._txn = txn
        self._call = call
        self.tool = txn.program.contracts[call.tool].tool
        self.arguments = self.tool.arguments.load(call.arguments)
        self.path = call.path
        self.goes_out = goes_out
        self.is_resend = call.attempts > 0
        self.may_have_happened = call.doubt

    def worlds(self) -> Iterator[World]:
        for scenario in Prediction(self._txn, self._call, self.arguments).scenarios():
            yield scenario.after

    def breach_of(self, name: str) -> dict[str, Any] | None:
        if (tracker := self._txn.program.trackers.get(name)) is None:
            raise Error(f"no property is named '{name}'. Call site.tracks() in prepare().")
        if not tracker.hears("called", self.tool.name):
            return None
        return properties.judge(self._txn, tracker, self._call, self.arguments).evidence

    def summary(self) -> dict[str, Any]:
        return summary_of(self._call)


def summary_of(call: CallRecord) -> dict[str, Any]:
    return {"key": call.key, "tool": call.tool, "arguments": redaction.shown(call.arguments)}
