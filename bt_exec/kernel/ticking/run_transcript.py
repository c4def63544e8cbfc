"""`context.transcript(...)`: writes what a node tells its reasoner, and shortens it."""

import hashlib
from collections.abc import Callable
from typing import Any

from py_trees.behaviour import Behaviour
from pydantic_core import from_json, to_json

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.transcript import REPLY, ROWS, Row, blanked, tag_of, whole
from bt_exec.kernel.state.view import Overlay
from bt_exec.kernel.ticking.run_calls import RunCalls
from bt_exec.kernel.ticking.views import SeenCall
from bt_exec.model.errors import Error
from bt_exec.model.file import apart_from_files
from bt_exec.model.reasoner import HistoryRow, ToolSpec
from bt_exec.model.summary import BYTES_A_TOKEN, TOKENS_A_PICTURE
from bt_exec.sdk.transcript import Place

_TAGS = {kind: tag for tag, kind in ROWS.items()}
MOST_TOKENS_A_FILE = 5_000


class RunTranscript:
    def __init__(self, view: Overlay, calls: RunCalls, prefix: str, place: Place) -> None:
        self._view = view
        self._calls = calls
        self._prefix = prefix
        self._place = place

    def add(self, row: Row) -> None:
        self._append(text := _text_of(row))
        # A tool's wording may change with the code, which must not make a finished call new.
        self._trace(row.name if isinstance(row, ToolSpec) else text)

    def consult(
        self,
        node: Behaviour,
        case: Callable[[], object],
        *,
        may_use_tools: bool,
        without: tuple[int, int] | None = None,
    ) -> SeenCall:
        seen = self._consult(node, case, self._length, may_use_tools=may_use_tools)
        if without and (call := self._calls.record_of(node)):
            call.withheld = without
        return seen

    def end_turn(self, node: Behaviour) -> None:
        """Its messages stay out of the trace, so no call's key rests on a provider's own form."""
        if (call := self._calls.record_of(node)) is None or call.phase != "done":
            raise Error(f"{node.name} has had no reply, so its turn cannot end")
        if call.messages:
            reply = {"rejected": call.rejected, "messages": call.messages}
            self._append(to_json({REPLY: reply}).decode())
        self._place.turn += call.attempts - call.excused or 1

    def size(self) -> int:
        return sum(self._tokens(text) for _, text in self._rows())

    def older(self, keep: int) -> int:
        """A turn is kept or left out whole, and the last is always kept."""
        texts = [text for _, text in self._rows()]
        count = size = 0
        for place in reversed(range(1, len(texts))):
            size += self._tokens(texts[place])
            if count and size > keep:
                break
            count = place if _begins_a_turn(texts[place - 1], texts[place]) else count
        history = [text for text in texts[:count] if tag_of(text) != "tool"]
        is_a_summary = len(history) == 1 and tag_of(history[0]) == "note"
        return count if history and not is_a_summary else 0

    def summarise(self, node: Behaviour, rows: int) -> SeenCall:
        return self._consult(node, dict, rows, may_use_tools=False)

    def replace(self, rows: int, summary: HistoryRow) -> None:
        *gone, last = (key for key, text in self._rows()[:rows] if tag_of(text) != "tool")
        self._view.apply({**dict.fromkeys(gone), last: (text := _text_of(summary))})
        self._place.dropped += len(gone)
        self._trace(text)

    def withhold(self, rows: tuple[int, int]) -> None:
        writes = {key: blanked(key, text, rows) for key, text in self._rows()}
        self._view.apply(writes)
        self._place.dropped += [*writes.values()].count(None)

    def drop_tools(self) -> None:
        gone = [key for key, text in self._rows() if tag_of(text) == "tool"]
        self._view.apply(dict.fromkeys(gone))
        self._place.dropped += len(gone)

    @property
    def _length(self) -> int:
        return self._place.told - self._place.dropped

    def _rows(self) -> list[tuple[str, str]]:
        return self._view.first(self._prefix, self._length) if self._length else []

    def _tokens(self, text: str) -> int:
        files: list[dict[str, Any]] = []
        if '"media_type"' in text and tag_of(text) != REPLY:
            text = to_json(apart_from_files(from_json(text), files)).decode()
        return len(whole(self._view, text).encode()) // BYTES_A_TOKEN + sum(
            TOKENS_A_PICTURE
            if file["media_type"].startswith("image/")
            else min(len(file["data"]) // BYTES_A_TOKEN, MOST_TOKENS_A_FILE)
            for file in files
        )

    def _consult(
        self, node: Behaviour, case: Callable[[], object], rows: int, *, may_use_tools: bool
    ) -> SeenCall:
        seen, call = self._calls.make(node, case), self._calls.record_of(node)
        if call and not call.transcript:
            call.transcript, call.may_use_tools = self._prefix, may_use_tools
            call.transcript_length, call.turn = rows, self._place.turn
        return seen

    def _trace(self, news: str) -> None:
        place = self._place
        place.trace = int(hashlib.sha256(f"{place.trace} {news}".encode()).hexdigest()[:15], 16)

    def _append(self, text: str) -> None:
        self._view.put(self._prefix + keys.number(self._place.told), text)
        self._place.told += 1


def _text_of(row: Row) -> str:
    return to_json({_TAGS[type(row)]: row}, inf_nan_mode="strings").decode()


def _begins_a_turn(previous: str, text: str) -> bool:
    """A reply goes with the rows that follow it, and a call with the others of its turn."""
    if tag_of(previous) == REPLY or tag_of(text) == "tool":
        return False
    if tag_of(previous) == tag_of(text) == "observation":
        turns = {from_json(each)["observation"]["turn"] for each in (previous, text)}
        return len(turns) == 2
    return tag_of(text) != "observation" or tag_of(previous) != "tool"
