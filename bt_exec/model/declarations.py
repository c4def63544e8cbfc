"""The parts of a unit as the user declared them. The kernel checks and binds them."""

from collections.abc import Callable
from dataclasses import dataclass

from py_trees.behaviour import Behaviour
from pydantic import BaseModel

from bt_exec.model.authority import Authority
from bt_exec.model.binding import Function
from bt_exec.model.signal import Signal
from bt_exec.model.tool import Tool


@dataclass(frozen=True)
class Reducer:
    function: Function
    on: type[Signal]
    order: str | None = None
    order_key: Function | None = None
    protective: bool = False


@dataclass(frozen=True)
class Rule:
    """With no `tools` it is an invariant, which judges every call that changes what it reads."""

    name: str
    function: Function
    tools: tuple[Tool, ...] = ()


@dataclass(frozen=True, eq=False)
class Reflex:
    """Made by `Unit.reflex`."""

    name: str
    when: Function
    closes: tuple[str, ...]
    do: Behaviour | None
    onset: Function | None
    on: tuple[type[Signal], ...]
    poll: int
    priority: int
    aborts: bool


@dataclass(frozen=True)
class TreeDeclaration:
    """With no `on`, it is a standing tree or a reflex's response."""

    name: str
    build: Callable[[], Behaviour]
    poll: int
    on: type[Signal] | None = None
    when: Function | None = None
    key: Function | None = None
    again: bool = False
    state: type[BaseModel] | None = None
    start: Function | None = None
    authority: Authority | None = None
    visitors: tuple[object, ...] = ()
