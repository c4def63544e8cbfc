"""WaitForJob: starts work elsewhere, and waits for the signal that it has ended."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from py_trees.common import Status

from bt_exec.model.authority import Approval
from bt_exec.model.binding import Function
from bt_exec.model.errors import require
from bt_exec.model.signal import Signal
from bt_exec.model.tool import Tool
from bt_exec.nodes.leaves.act import Act, Arguments
from bt_exec.sdk import RUNNING, SUCCESS, Bound, CallView, Facts, Offer, Site, is_true, signal_name


class WaitForJob(Act):
    """Calls `start`, then waits for the `ended` signal whose fields `match` the call's result.

    The signal may come before the call's own outcome. It goes `into` the state, and the node
    fails if `succeeded` says no to it. While it waits, the job holds no slot.
    """

    _perishes = False

    @dataclass
    class Memory:
        job_failed: bool = False

    def __init__(
        self,
        start: Tool,
        arguments: Arguments = None,
        *,
        ended: type[Signal],
        match: Mapping[str, Function],
        succeeded: Function | None = None,
        into: str | None = None,
        approval: Approval | None = None,
        name: str | None = None,
        version: int = 0,
    ) -> None:
        super().__init__(start, arguments, into=into, approval=approval, name=name, version=version)
        self._ended = ended
        require(isinstance(match, Mapping), self.name, "match", match, "Map fields to functions.")
        self._functions = dict(match)
        self._judge = succeeded or (lambda: True)
        self._at_hand: Any = None

    def prepare(self, site: Site) -> None:
        super().prepare(site)
        self._buffer = site.awaits(self._ended, list(self._functions))
        site.state_field(self._into, self._ended)
        kind = self.tool.result_type if isinstance(self.tool.result_type, type) else None
        self._match = {
            field: self._bind(function, "result", kind)
            for field, function in self._functions.items()
        }
        self._succeeded = self._bind(self._judge, "ended", self._ended)

    def _bind(self, function: Function, subject: str, kind: type | None) -> Bound:
        """A function that is also offered what is at hand, under the name `subject`."""
        at_hand = Offer(subject, kind, lambda _: self._at_hand)
        return self.site.bind(function, subject=subject, also=[at_hand])

    def diagram_facts(self) -> Facts:
        return {"note": f"then waits for {signal_name(self._ended)}"}

    def rewind(self) -> None:
        super().rewind()
        self.memory = self.Memory()

    def finish(self, call: CallView) -> Status:
        context = self.context
        if not self.memory.job_failed:
            self._at_hand = call.result
            values = {field: value(context) for field, value in self._match.items()}
            self._at_hand = context.take(self._buffer, values)
            if self._at_hand is None:
                return RUNNING
            context.store(self._into, self._at_hand)
            self.memory.job_failed = not is_true(self._succeeded, context)
        return self.fail(f"the job {self.name} failed") if self.memory.job_failed else SUCCESS
