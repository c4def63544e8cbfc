"""`context.undo`: how a node has calls undone, and reports what could not be (law 11)."""

from collections.abc import Iterable
from typing import Protocol

from py_trees.behaviour import Behaviour


class Undo(Protocol):
    """Only calls at a site that is `undoable` are logged. Positions are in the ledger."""

    def newest(self, subtree: Behaviour, since: int) -> str | None:
        """Start to undo the newest call done beneath it after `since`, and return its path.

        None if none is left. The subtree must be calm.
        """

    def rewind(self, subtree: Behaviour, paths: Iterable[str]) -> None:
        """In `reopen`: let the undone calls at these paths, and the nodes above them, run again."""

    def point_of_no_return(self, subtree: Behaviour) -> int:
        """The position of the last irreversible call done beneath it, or 0."""

    def may_have_committed(self, subtree: Behaviour) -> bool:
        """Whether an irreversible call beneath it is in flight or in doubt."""

    def escalate(self, node: Behaviour, reason: str) -> None:
        """Report that a clean-up did not happen. The run will end as failed."""

    def escalation(self, subtree: Behaviour, since: int) -> str | None:
        """If a clean-up beneath it has failed after `since`, the run's latest such reason."""
