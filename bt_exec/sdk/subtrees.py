"""`context.subtrees`: what a node can do to its children besides ticking and stopping them."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any, Protocol

from py_trees.behaviour import Behaviour


class Subtrees(Protocol):
    def is_calm(self, subtree: Behaviour) -> bool:
        """Whether all its calls have settled, and nothing in it is unwinding."""

    def is_unwinding(self, subtree: Behaviour) -> bool:
        """Whether a node in it was stopped, and is still cleaning up."""

    def is_aborting(self, subtree: Behaviour) -> bool:
        """Whether a node in it is unwinding for more than to take a call back, and so will fail."""

    def new_turn(self, child: Behaviour) -> AbstractContextManager[None]:
        """Move a loop's calm child to another turn. Change the loop's `activation` in the block.

        Its nodes are then new, or, in a turn that was taken before, as that turn left them.
        """

    def renew(self, subtree: Behaviour) -> None:
        """Make its nodes new, for an activation that never comes again."""

    def reactivate(self, subtree: Behaviour) -> None:
        """Have a calm subtree begin anew: its nodes are new, and so are their calls."""

    def forget(self, subtree: Behaviour) -> None:
        """Drop what it has stored. Its settled calls can then never be undone."""

    def reopen(self, subtree: Behaviour) -> None:
        """Let the nodes that made it fail, and those that were stopped, try again."""

    def suspend(self, subtree: Behaviour) -> None:
        """Call this on each tick instead of ticking the subtree, to hold its unsent calls."""

    def pause(self, subtree: Behaviour) -> None:
        """Call this on each tick to hold the subtree's new calls, while those sent settle."""

    def unwind(self, node: Behaviour) -> None:
        """Call this in `halt` to go on being ticked, outside the tree, until finished."""

    def contain(self, error: Exception, subtree: Behaviour) -> str:
        """Record an error raised in the subtree, take back what it half did, and stop it.

        Returns the reason.
        """

    def inside(self, node: Behaviour) -> AbstractContextManager[None]:
        """For a node that `keeps` a state: in the block, the state and blackboard are its own."""

    def give_inputs(self, node: Behaviour, inputs: Callable[[], object], *, anew: bool) -> None:
        """Call it on each tick. The first sets the state that the node keeps from `inputs()`.

        After an undo, or if asked to `anew`, it sets the fields whose inputs have changed.
        """

    def give_outputs(self, node: Behaviour, values: Mapping[str, object]) -> None:
        """Set fields of the state around it, unless it has given these values already."""

    def graft(self, node: Behaviour, data: Any) -> Behaviour:
        """Make `node.grow(data)` a child of the node in this run, unless it is one already.

        `data` is in JSON's types. Raises DefinitionError if the subtree is wrong.
        """

    def prune(self, graft: Behaviour) -> None:
        """Remove a calm graft. Its calls stand, and are its own again if it is grafted again."""
