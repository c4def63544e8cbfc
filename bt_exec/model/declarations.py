"""The parts of a unit as the user declared them. The kernel checks and binds them."""

from collections.abc import Callable
from dataclasses import dataclass

from py_trees.behaviour import Behaviour
from py_trees.visitors import VisitorBase
from pydantic import BaseModel

from bt_exec.model.authority import Authority
from bt_exec.model.binding import Function, required_parameters, title_of
from bt_exec.model.errors import DefinitionError, require
from bt_exec.model.optional import optional
from bt_exec.model.signal import Signal
from bt_exec.model.tool import Tool


@dataclass(frozen=True)
class Reducer:
    function: Function
    on: type[Signal]
    order: str | None = None
    order_key: Function | None = None
    protective: bool = False

    def __post_init__(self) -> None:
        where, order = f"reducer {title_of(self.function)}", self.order
        require(isinstance(order, str | None), where, "order", order, "Give the order's name.")
        if order is None and (self.order_key or self.protective):
            raise DefinitionError(f"{where}: order_key and protective need an order=.")


@dataclass(frozen=True)
class Rule:
    """With no `tools` it is an invariant, which judges every call that changes what it reads."""

    name: str
    function: Function
    tools: tuple[Tool, ...] = ()
    reason: str = optional("")


@dataclass(frozen=True, eq=False)
class Reflex:
    """Made by `Unit.reflex`."""

    name: str
    when: Function
    closes: tuple[str, ...]
    do: Behaviour | None
    onset: Function | None
    relies_on: tuple[type[Signal], ...]
    poll: int
    priority: int
    aborts: bool
    strict: bool
    reason: str = optional("")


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
    result: str | None = None

    def __post_init__(self) -> None:
        where, build, state = f"tree {self.name}", self.build, self.state
        require(callable(build), where, "its builder", build, "Give a function that returns it.")
        if required_parameters(build):
            raise DefinitionError(
                f"{where}: its function takes no parameters, because the tree is built once. "
                "Guards and arguments in it get the signal and the state."
            )
        is_model = state is None or type(state) is type(BaseModel)
        require(is_model, where, "state", state, "Give a pydantic model class.")
        is_authority = isinstance(self.authority, Authority | None)
        require(is_authority, where, "authority", self.authority, "Give a bt.Authority.")
        for visitor in self.visitors:
            require(
                isinstance(visitor, VisitorBase),
                where,
                "a visitor",
                visitor,
                "Give a py_trees visitor.",
            )
        if self.result is not None and self.result not in getattr(state, "model_fields", ()):
            raise DefinitionError(
                f"{where}: result={self.result!r} names no field. Add it to the tree's state=."
            )
        if self.start and not state:
            raise DefinitionError(f"{where}: start= makes the state, so give state= too.")
        if self.again and self.key is None:
            raise DefinitionError(f"{where}: again= is about runs of one key, so give key= too.")
