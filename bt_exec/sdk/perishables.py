"""`context.perishables`: how a loop lets go of calls that have gone stale (law 10)."""

from typing import Protocol

from py_trees.behaviour import Behaviour


class Perishables(Protocol):
    """Beneath `let_calls_perish`, a call that is harmless to repeat is *perishable*.

    It is never in doubt. A turn that has asked for something that costs has no such calls.
    """

    def have_waited(self, subtree: Behaviour) -> bool:
        """Whether an unsettled one beneath it has had to wait, as for a backoff or a scope."""

    def count_as_waiting(self, subtree: Behaviour) -> None: ...

    def drop(self, subtree: Behaviour, reason: str) -> None:
        """Those that have waited, and are not in flight, are never sent. Their nodes run on."""

    def why_dropped(self, subtree: Behaviour) -> str | None:
        """The reason, if a node in it waits for a call that has been dropped."""

    def was_interrupted(self, loop: Behaviour) -> bool:
        """True once after each restart, and each suspension of the loop."""

    def is_committed(self, turn: Behaviour) -> bool:
        """Whether the loop's child has asked for something costly in this turn."""

    def is_half_done(self, turn: Behaviour) -> bool:
        """Whether a call of this turn stands for good, and no monitor stops the next."""

    def take_on_an_overtaken(self, loop: Behaviour, *, even_its_own: bool) -> bool:
        """Whether an old attempt of the run has just landed after a newer one.

        The loop must then make its newest call again. If no loop is told yes, the run is escalated.
        """
