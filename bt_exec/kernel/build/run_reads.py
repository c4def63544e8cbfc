"""Which parameters of a rule or a grant ask for the state or the signal of the calling run.

A tool belongs to no tree, so their types are known only where the tool is called.
"""

from dataclasses import dataclass
from inspect import Parameter
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from bt_exec.model.binding import UNANNOTATED, Function, Offer, required_parameters, title_of
from bt_exec.model.declarations import TreeDeclaration
from bt_exec.model.errors import Error
from bt_exec.model.signal import Signal
from bt_exec.model.tool import Tool
from bt_exec.model.unit import Unit

What = Literal["state", "signal"]


@dataclass(frozen=True)
class RunRead:
    """With no `kinds`, any will do. One that is optional gets None from a tree that has none."""

    reader: str
    parameter: str
    what: What
    kinds: tuple[type, ...]
    is_optional: bool

    @property
    def offer(self) -> Offer:
        return Offer(self.parameter, None, self._value, by_name_only=True)

    def objection(self, tree: TreeDeclaration) -> str | None:
        if self.is_optional or self._is_in(tree):
            return None
        wanted = " or ".join(kind.__name__ for kind in self.kinds)
        return (
            f"{self.reader} reads the run's {self.what}, and the tree {tree.name} has no "
            f"{wanted or self.what}. Give it one, or let '{self.parameter}' be None too."
        )

    def _is_in(self, tree: TreeDeclaration) -> bool:
        kind = tree.state if self.what == "state" else tree.on
        return kind is not None and issubclass(kind, self.kinds or object)

    def _value(self, given: Any) -> Any:
        if objection := self.objection(tree := given.run.tree):
            raise Error(objection)
        return getattr(given.run, self.what) if self._is_in(tree) else None


def run_reads(function: Function, tool: Tool, unit: Unit) -> list[RunRead]:
    try:
        parameters = required_parameters(function)
    except (TypeError, ValueError):
        return []  # Binding it says what is wrong.
    found = (_read_by(title_of(function), each, tool, unit) for each in parameters)
    return [read for read in found if read]


def _read_by(reader: str, parameter: Parameter, tool: Tool, unit: Unit) -> RunRead | None:
    """The arguments and the world come first, whatever a parameter of their type is named."""
    name, annotation = parameter.name, parameter.annotation
    states = [tree.state for tree in unit.trees.values() if tree.state]
    if isinstance(annotation, str):
        signals = [tree.on for tree in unit.trees.values() if tree.on]
        known = (tool.arguments_type, unit.world, *states, *signals)
        annotation = next((k for k in known if k.__name__ == annotation.rpartition(".")[2]), Any)
    options = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else [annotation]
    kinds = tuple(k for k in options if isinstance(k, type) and k not in _SAY_NOTHING)
    is_taken = issubclass(tool.arguments_type, kinds) or issubclass(unit.world, kinds)
    if is_taken or name in ("arguments", "world", "before", "now"):
        return None
    what: What
    if name == "state" or (name != "signal" and any(issubclass(s, kinds) for s in states)):
        what = "state"
    elif name == "signal" or any(issubclass(kind, Signal) for kind in kinds):
        what = "signal"
    else:
        return None
    return RunRead(reader, name, what, kinds, NoneType in options)


_SAY_NOTHING = (NoneType, UNANNOTATED, Any)
