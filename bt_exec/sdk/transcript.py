"""`context.transcript(...)`: all that one activation of a node has told its reasoner."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from py_trees.behaviour import Behaviour

from bt_exec.model.reasoner import Note, Observation, ToolSpec
from bt_exec.sdk.calls import CallView


@dataclass
class Place:
    """How far a transcript has come. A node that has one keeps these in its memory."""

    told: int = 0
    turn: int = 0
    trace: int = 0
    """A digest of the rows. As a node's activation, it ties each call to all that led to it."""


class Transcript(Protocol):
    def add(self, row: ToolSpec | Observation | Note) -> None: ...

    def consult(
        self, node: Behaviour, case: Callable[[], object], *, may_use_tools: bool
    ) -> CallView:
        """As `calls.make`, for a node whose reasoner is also to be shown the rows so far."""

    def end_turn(self, node: Behaviour) -> None:
        """Add the reply that the node has had, and count its tries as turns."""
