"""How the base classes of nodes reach the run that is mounted. No node needs this.

One node object serves all runs of its tree. A run's values are put on a node only when something
first looks at it, so a tick costs what it reaches and not what the run has ever reached.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Protocol

from py_trees.behaviour import Behaviour
from py_trees.common import Status

from bt_exec.sdk.context import Context
from bt_exec.sdk.site import Site


class Writes(Protocol):
    """It is told of each tick of a node, if finished nodes may have to write again."""

    def enter(self, site: Any) -> None: ...

    def leave(self, site: Any, *, has_succeeded: bool) -> None: ...

    def pass_by(self, site: Any) -> None: ...

    def as_it_was_for(self, site: Any) -> AbstractContextManager[None]: ...


class Host(Context, Protocol):
    """The context, with what `Node` itself asks of the kernel."""

    has_just_failed: bool
    """The last node to end its tick, of those that remember, has failed."""
    last_caller: Behaviour | None

    @property
    def writes(self) -> Writes | None: ...

    def set_why(self, reason: str) -> None: ...

    def load(self, node: Behaviour) -> None:
        """Put the run's values on the node."""

    def touch(self, site: Site) -> None:
        """The node is about to change, so it is to be saved."""

    def conclude(self, node: Behaviour, status: Status) -> None:
        """A node that has a call or a question is finishing, or with INVALID is being stopped."""

    def reopen(self, node: Behaviour) -> None:
        """If its call or question came to nothing, let its next tick make a new one."""

    def interrupt(self, node: Behaviour) -> None:
        """A running node is about to be stopped, and will forget how far its children had got."""

    def failed_to_stop(self, site: Site, error: Exception) -> None: ...


class Seat:
    """The nodes of a tree share one. It is all that a built tree knows of any run."""

    host: Host | None = None
    is_visited = False
    """The tree has visitors, so each node that is ticked must be yielded."""
    has_choices = False
    """Somewhere the tree has several ways to have an effect."""


def of_the_run(name: str, as_built: Callable[[Any], object]) -> Any:
    """An attribute that the mounted run has its own value of, for a class that has a `_seat`."""
    return _OfTheRun(name, as_built)


class _OfTheRun:
    """It has no `__set__`, so a value that is on the node is found without it."""

    def __init__(self, name: str, as_built: Callable[[Any], object]) -> None:
        self._name = name
        self._as_built = as_built

    def __get__(self, node: Any, owner: type) -> object:
        if node is None:
            return self
        if (host := node._seat.host) is None:
            return self._as_built(node)
        host.load(node)
        return node.__dict__[self._name]
