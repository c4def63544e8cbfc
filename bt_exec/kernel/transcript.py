"""`context.transcript`: all that one activation of a node has told its reasoner."""

import hashlib
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json

from bt_exec.kernel import keys
from bt_exec.kernel.view import Overlay
from bt_exec.model.reasoner import Note, Observation, ToolSpec

Row = ToolSpec | Observation | Note
ROWS: dict[str, type[Row]] = {"tool": ToolSpec, "observation": Observation, "note": Note}
_TAGS = {kind: tag for tag, kind in ROWS.items()}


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
        self._view.put(self.prefix + keys.number(place.told), text)
        place.told += 1
        # A tool's wording may change with the code, which must not make a finished call new.
        news: Any = row.name if isinstance(row, ToolSpec) else text
        place.trace = int(hashlib.sha256(f"{place.trace} {news}".encode()).hexdigest()[:15], 16)
