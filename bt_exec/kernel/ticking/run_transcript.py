"""`context.transcript(...)`: writes what a node tells its reasoner."""

import hashlib
from collections.abc import Callable

from py_trees.behaviour import Behaviour
from pydantic_core import to_json

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.transcript import REPLY, ROWS, Row
from bt_exec.kernel.state.view import Overlay
from bt_exec.kernel.ticking.run_calls import RunCalls
from bt_exec.kernel.ticking.views import SeenCall
from bt_exec.model.errors import Error
from bt_exec.model.reasoner import ToolSpec
from bt_exec.sdk.transcript import Place

_TAGS = {kind: tag for tag, kind in ROWS.items()}


class RunTranscript:
    def __init__(self, view: Overlay, calls: RunCalls, prefix: str, place: Place) -> None:
        self._view = view
        self._calls = calls
        self._prefix = prefix
        self._place = place

    def add(self, row: Row) -> None:
        place = self._place
        text = to_json({_TAGS[type(row)]: row}, inf_nan_mode="strings").decode()
        self._append(text)
        # A tool's wording may change with the code, which must not make a finished call new.
        news = row.name if isinstance(row, ToolSpec) else text
        place.trace = int(hashlib.sha256(f"{place.trace} {news}".encode()).hexdigest()[:15], 16)

    def consult(
        self, node: Behaviour, case: Callable[[], object], *, may_use_tools: bool
    ) -> SeenCall:
        seen, call = self._calls.make(node, case), self._calls.record_of(node)
        if call and not call.transcript:
            call.transcript, call.may_use_tools = self._prefix, may_use_tools
            call.transcript_length, call.turn = self._place.told, self._place.turn
        return seen

    def end_turn(self, node: Behaviour) -> None:
        """Its messages stay out of the trace, so no call's key rests on a provider's own form."""
        if (call := self._calls.record_of(node)) is None or call.phase != "done":
            raise Error(f"{node.name} has had no reply, so its turn cannot end")
        if call.messages:
            reply = {"rejected": call.rejected, "messages": call.messages}
            self._append(to_json({REPLY: reply}).decode())
        self._place.turn += call.attempts - call.excused or 1

    def _append(self, text: str) -> None:
        self._view.put(self._prefix + keys.number(self._place.told), text)
        self._place.told += 1
