"""Lets a unit make a `bt.Gateway`."""

from collections.abc import Callable
from typing import Any, ClassVar


class GatewayNode:
    make: ClassVar[Callable[..., Any]]
    """The package sets it, since nodes are layers above the unit."""
