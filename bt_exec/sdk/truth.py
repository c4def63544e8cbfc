"""How the answers of users' functions are read, so that a slip is never taken for a yes (law 6)."""

from collections.abc import Awaitable, Iterator
from typing import Any, Protocol

from py_trees.common import Status
from pydantic import BaseModel

from bt_exec.model.binding import Bound
from bt_exec.model.errors import Error, brief
from bt_exec.model.values.codec import holds_nan, is_nan


class Look(Protocol):
    """One look at a world, real or predicted, which knows what has been read of it."""

    @property
    def model(self) -> Any:
        """The world, as an instance of the unit's class."""

    def read_nan(self) -> bool: ...

    def shown_reads(self) -> dict[str, Any]:
        """Some of what was read, as evidence."""


def truth(answer: object, world: Look | None = None, *inputs: object) -> bool:
    """A safety check's answer. Raises unless it is True or False, with no NaN behind it."""
    if answer not in (True, False):
        raise Error(f"it returned {brief(repr(answer), 60)}, not True or False")
    if (world and world.read_nan()) or any(map(holds_nan, inputs)):
        raise Error("it read NaN")
    return bool(answer)


def is_true(guard: Bound, given: object) -> bool:
    """An ordinary guard may answer with any value, except those that are true only by accident."""
    answer = guard(given)
    if type(answer) is bool:
        return answer
    is_unfinished = callable(answer) or isinstance(answer, Iterator | Awaitable)
    if is_unfinished or isinstance(answer, Status) or is_nan(answer):
        shown = f"a {type(answer).__name__}" if is_unfinished else answer
        raise Error(f"{guard.name} returned {shown}. Return True or False.")
    return bool(answer)


def in_place(returned: object, model: BaseModel) -> None:
    """A function that should change `model` must not hand back a changed copy, to be lost."""
    if returned is not model and type(returned) in type(model).__mro__[:2]:
        raise Error(f"it returned a new {type(returned).__name__}. Change the given one in place.")
