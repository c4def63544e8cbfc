"""`context.transcript(...)`: all that one activation of a node has told its reasoner."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from py_trees.behaviour import Behaviour

from bt_exec.model.reasoner import HistoryRow, ToolSpec
from bt_exec.sdk.calls import CallView


@dataclass
class Place:
    """How far a transcript has come. A node that has one keeps these in its memory."""

    told: int = 0
    turn: int = 0
    trace: int = 0
    """A digest of the rows. As a node's activation, it ties each call to all that led to it."""
    dropped: int = 0
    """How many fewer rows there are than it has `told`, for the sake of summaries."""


class Transcript(Protocol):
    def add(self, row: ToolSpec | HistoryRow) -> None: ...

    def consult(
        self,
        node: Behaviour,
        case: Callable[[], object],
        *,
        may_use_tools: bool,
        without: tuple[int, int] | None = None,
    ) -> CallView:
        """As `calls.make`, for a node whose reasoner is also to be shown the rows so far.

        Those in the range `without`, as `told` counts them, are blanked for this request.
        """

    def end_turn(self, node: Behaviour) -> None:
        """Add the reply that the node has had, and count its tries as turns."""

    def size(self) -> int:
        """In tokens, by an estimate that errs high."""

    def older(self, keep: int) -> int:
        """How many rows come before the latest `keep` tokens. 0 if there is no history in them."""

    def summarise(self, node: Behaviour, rows: int) -> CallView:
        """As `consult`, for a node whose reasoner is to be shown only the first `rows`."""

    def replace(self, rows: int, summary: HistoryRow) -> None:
        """Put it in the place of the history among the first `rows`."""

    def withhold(self, rows: tuple[int, int]) -> None:
        """Blank that range for good."""

    def drop_tools(self) -> None: ...
