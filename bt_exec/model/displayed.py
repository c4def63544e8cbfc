"""Lets an object show itself as the last line of a notebook's cell."""

from collections.abc import Callable
from typing import Any, ClassVar


class Displayed:
    __slots__ = ()

    _bundle_of: ClassVar[Callable[[object], Any]]
    """The package sets it, since the views that draw an object are layers above the object."""

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> Any:
        return Displayed._bundle_of(self)
