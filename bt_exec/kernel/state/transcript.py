"""`context.transcript`: all that one activation of a node has told its reasoner."""

import hashlib
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json, to_json

from bt_exec.kernel.state import artifacts, keys
from bt_exec.kernel.state.records import CallRecord
from bt_exec.kernel.state.view import Overlay, View, first
from bt_exec.model.reasoner import Note, Observation, ToolSpec

Row = ToolSpec | Observation | Note
ROWS: dict[str, type[Row]] = {"tool": ToolSpec, "observation": Observation, "note": Note}
_TAGS = {kind: tag for tag, kind in ROWS.items()}
REPLY = "reply"


@dataclass
class Place:
    """How far a transcript has come. A node that has one keeps these in its memory."""

    told: int = 0
    turn: int = 0
    trace: int = 0
    """A digest of the rows. As a node's activation, it ties each call to all that led to it."""


class Transcript:
    def __init__(self, view: Overlay, prefix: str, place: Place) -> None:
        self._view = view
        self.prefix = prefix
        self.place = place

    def add(self, row: Row) -> None:
        place = self.place
        text = to_json({_TAGS[type(row)]: row}, inf_nan_mode="strings").decode()
        self._append(text)
        # A tool's wording may change with the code, which must not make a finished call new.
        news: Any = row.name if isinstance(row, ToolSpec) else text
        place.trace = int(hashlib.sha256(f"{place.trace} {news}".encode()).hexdigest()[:15], 16)

    def add_reply(self, call: CallRecord) -> None:
        """Its messages stay out of the trace, so no call's key rests on a provider's own form."""
        if call.messages:
            reply = {"rejected": call.rejected, "messages": call.messages}
            self._append(to_json({REPLY: reply}).decode())

    def _append(self, text: str) -> None:
        self._view.put(self.prefix + keys.number(self.place.told), text)
        self.place.told += 1


def rows_before(view: View, call: CallRecord) -> list[str]:
    """As JSON. A large message is stored once, as an artifact, and is fetched here."""

    def whole(text: str) -> str:
        if not text.startswith(f'{{"{REPLY}"'):
            return text
        reply = from_json(text)[REPLY]
        return to_json({REPLY: reply | {"messages": messages_of(view, reply["messages"])}}).decode()

    rows = first(view, call.transcript, call.transcript_length) if call.transcript else []
    return [whole(text) for _, text in rows]


def messages_of(view: View, kept: dict[Any, str]) -> dict[Any, str]:
    return {number: from_json(artifacts.fetch(view, text)) for number, text in kept.items()}
