"""What the reflexes share in attaching themselves to a unit."""

from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Any

from pydantic import BaseModel

import bt_exec as bt

Scopes = str | Iterable[str]
Where = Callable[[Any], bool]
"""Picks the signals that are meant for one reflex, where several hear the same type."""


def every_signal(signal: bt.Signal) -> bool:
    return True


def require_world(unit: bt.Unit, base: type[BaseModel], name: str) -> None:
    if not issubclass(unit.world, base):
        raise bt.DefinitionError(
            f"reflex {name}: it keeps its state in the world. "
            f"Give the unit a world that inherits from reflexes.{base.__name__}."
        )


def duration(given: timedelta | float, what: str) -> timedelta:
    try:
        length = given if isinstance(given, timedelta) else timedelta(seconds=given)
    except (TypeError, ValueError, OverflowError):
        length = timedelta(0)
    if length <= timedelta(0):
        raise bt.DefinitionError(f"{what} is {given!r}. Give a timedelta or seconds, above zero.")
    return length


def marker(unit: bt.Unit, name: str) -> bt.Tool:
    """A tool that does nothing. A response changes the world through a reducer of its `done`."""

    def mark(state: str) -> None:
        pass

    # Only a crash can use up a try, and a lost mark would leave its reflex stuck.
    return unit.tool(mark, name=name, effect="none", tries=1_000, backoff=0)
