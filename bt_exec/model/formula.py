"""Formulas about the past. `bt_exec.temporal` has the functions that make them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NoReturn

from bt_exec.model.binding import Function
from bt_exec.model.errors import DefinitionError
from bt_exec.model.signal import Signal
from bt_exec.model.tool import Tool

Per = Literal["unit", "run"] | Function
"""Whose history a property is about. A function gives the key of a signal or of arguments."""


@dataclass(frozen=True, eq=False)
class Formula:
    """True or false at each event. Combine formulas with `~`, `&`, `|` and `implies`."""

    def __invert__(self) -> "Formula":
        return Not(self)

    def __and__(self, other: "Formula") -> "Formula":
        return Both(self, require_formula(other))

    def __or__(self, other: "Formula") -> "Formula":
        return ~(~self & ~require_formula(other))

    def implies(self, other: "Formula") -> "Formula":
        return ~(self & ~require_formula(other))

    def __bool__(self) -> NoReturn:
        raise DefinitionError("combine formulas with ~, & and |, not with not, and and or.")

    def operands(self) -> tuple["Formula", ...]:
        return tuple(part for part in vars(self).values() if isinstance(part, Formula))

    def parts(self) -> Iterator["Formula"]:
        """Every formula in it, each after its operands."""
        for operand in self.operands():
            yield from operand.parts()
        yield self


@dataclass(frozen=True, eq=False)
class Always(Formula):
    pass


@dataclass(frozen=True, eq=False)
class CallEvent(Formula):
    """With no `tools`, of any tool."""

    what: Literal["called", "done", "refused"]
    tools: tuple[Tool, ...]
    where: Function | None


@dataclass(frozen=True, eq=False)
class SignalEvent(Formula):
    signal: type[Signal]
    where: Function | None


@dataclass(frozen=True, eq=False)
class WorldHolds(Formula):
    check: Function


@dataclass(frozen=True, eq=False)
class Not(Formula):
    operand: Formula


@dataclass(frozen=True, eq=False)
class Both(Formula):
    left: Formula
    right: Formula


@dataclass(frozen=True, eq=False)
class Previously(Formula):
    operand: Formula


@dataclass(frozen=True, eq=False)
class Since(Formula):
    """`start` held between `after` and `within` microseconds ago, and `kept` ever since."""

    kept: Formula
    start: Formula
    after: int
    within: int | None


@dataclass(frozen=True, eq=False)
class AtMost(Formula):
    operand: Formula
    limit: int
    within: int | None


@dataclass(frozen=True, eq=False)
class Property:
    """A named formula that must hold. As a rule, it judges the calls of the tools in `on`."""

    name: str
    formula: Formula
    per: Per = "unit"
    on: tuple[Tool, ...] = ()
    reason: str = ""


def require_formula(given: object) -> Formula:
    if not isinstance(given, Formula):
        raise DefinitionError(
            f"{given!r} is not a formula. Make one with bt_exec.temporal: "
            "called(tool), signal(Class), world(check), count(...) <= n."
        )
    return given
