"""The rows of what a node has told its reasoner, as they are read for a request."""

from typing import Any

from pydantic_core import from_json, to_json

from bt_exec.kernel.state import artifacts
from bt_exec.kernel.state.records import CallRecord
from bt_exec.kernel.state.view import View, first
from bt_exec.model.reasoner import HistoryRow, Message, Note, Observation, ToolSpec

Row = ToolSpec | HistoryRow
ROWS: dict[str, type[Row]] = {
    "tool": ToolSpec, "observation": Observation, "note": Note, "message": Message,
}  # fmt: skip
REPLY = "reply"
_WITHHELD = "(left out, since a request that held it was turned away)"


def tag_of(text: str) -> str:
    return text[2 : text.index('"', 2)]


def rows_before(view: View, call: CallRecord) -> list[str]:
    """As JSON. A large message is stored once, as an artifact, and is fetched here."""
    rows = first(view, call.transcript, call.transcript_length) if call.transcript else []
    texts = (blanked(key, text, call.withheld) for key, text in rows)
    return [whole(view, text) for text in texts if text]


def blanked(key: str, text: str, rows: tuple[int, int] | None) -> str | None:
    """Only what came from outside is blanked, unless the range begins with the first row."""
    if rows is None or not rows[0] <= int(key.rpartition("/")[2]) < rows[1]:
        return text
    [(tag, row)], is_all = from_json(text).items(), rows[0] == 0
    if tag == "message" and (is_all or row["role"] == "user"):
        row |= {"text": _WITHHELD, "files": []}
    elif tag == "observation" and row["refusal"] is None:
        row["result"] = _WITHHELD
    elif tag in (REPLY, "note") and is_all:
        return None
    return to_json({tag: row}).decode()


def whole(view: View, text: str) -> str:
    if tag_of(text) != REPLY:
        return text
    reply = from_json(text)[REPLY]
    return to_json({REPLY: reply | {"messages": messages_of(view, reply["messages"])}}).decode()


def messages_of(view: View, kept: dict[Any, str]) -> dict[Any, str]:
    return {number: from_json(artifacts.fetch(view, text)) for number, text in kept.items()}
