"""The `bt.Proposal` that the gate shows to the nodes above a call (law 17)."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from bt_exec.kernel.safety import properties
from bt_exec.kernel.safety.prediction import Prediction
from bt_exec.kernel.state.records import CallRecord
from bt_exec.kernel.state.world import World
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.model.errors import Error
from bt_exec.model.values import redaction
from bt_exec.model.values.unset import lent
from bt_exec.sdk.calls import validated


class Offered(NamedTuple):
    arguments: str
    by: list[tuple[str, str]]


class Proposal:
    instead: Offered | None = None

    def __init__(
        self, txn: Transaction, call: CallRecord, *, goes_out: bool, refusal: str | None = None
    ) -> None:
        self.refusal = refusal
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

    def offers_of(self, judge: Any) -> list[str]:
        return [check for path, check in self._call.offered_by if path == judge.site.path]

    def offer(self, judge: Any, check: str, arguments: object) -> Any:
        call, by = self._call, (judge.site.path, check)
        # By a resend the world has moved on, so each check may speak again.
        earlier = [] if call.attempts else call.offered_by
        if by in earlier or not call.wanted or (call.doubt and not call.turn_of):
            return None
        if isinstance(arguments, Mapping):
            arguments = lent(self.arguments, type(self.arguments)) | dict(arguments)
        text = self.tool.arguments.dump(validated(self.tool, self.tool.unless_misspelt(arguments)))
        self.instead = Offered(text, [*earlier, by])
        return redaction.shown(text)

    def summary(self) -> dict[str, Any]:
        return summary_of(self._call)


def summary_of(call: CallRecord) -> dict[str, Any]:
    return {"key": call.key, "tool": call.tool, "arguments": redaction.shown(call.arguments)}
