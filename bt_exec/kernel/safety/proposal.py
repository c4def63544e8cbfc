"""A call at the gate, as the nodes above it see it before it takes effect (law 17)."""

from collections.abc import Iterator
from typing import Any

from bt_exec.kernel.build.trackers import Tracker
from bt_exec.kernel.safety import properties
from bt_exec.kernel.safety.prediction import Prediction, Scenario
from bt_exec.kernel.state.records import CallRecord
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.model.values import redaction


class Proposal:
    """`goes_out` is False if it must still be approved, after which it is judged again."""

    def __init__(self, txn: Transaction, call: CallRecord, *, goes_out: bool) -> None:
        self._txn = txn
        self._call = call
        self.tool = txn.program.contracts[call.tool].tool
        self.arguments = self.tool.arguments.load(call.arguments)
        self.path = call.path
        self.goes_out = goes_out
        self.is_resend = call.attempts > 0
        self.may_have_happened = call.doubt

    def scenarios(self) -> Iterator[Scenario]:
        """The predicted worlds. A check must hold in the `world` of each."""
        return Prediction(self._txn, self._call, self.arguments).scenarios()

    def breach_of(self, tracker: Tracker) -> dict[str, Any] | None:
        """The evidence, if sending it would break the property."""
        if not tracker.hears("called", self.tool.name):
            return None
        return properties.judge(self._txn, tracker, self._call, self.arguments).evidence

    def summary(self) -> dict[str, Any]:
        return summary_of(self._call)


def summary_of(call: CallRecord) -> dict[str, Any]:
    return {"key": call.key, "tool": call.tool, "arguments": redaction.shown(call.arguments)}
