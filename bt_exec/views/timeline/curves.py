"""Chosen values of the world, as numbers over time."""

import ast
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from fractions import Fraction
from typing import Any

from bt_exec.analysis import past_worlds
from bt_exec.analysis.past_worlds import NotRecorded, NotReplayable, Past, Unknown
from bt_exec.model.binding import name_of
from bt_exec.model.errors import DefinitionError, Error, brief, describe, require
from bt_exec.model.exposure import SECRETS
from bt_exec.model.values.equality import is_numpy, parts
from bt_exec.model.values.secrets import MASK
from bt_exec.query.records import Records

Value = str | Callable[[Any], Any]
Values = Value | Iterable[Value] | Mapping[str, Value]

MOST_PANELS = 12
MOST_CURVES = 10
_EXAMPLES = "such as 'x', 'pose.x', 'joints[2]' or \"tanks['a']\""


@dataclass
class Panel:
    """One chosen value. It has a curve for each number in it, which is NaN where there is none."""

    label: str
    times: list[datetime] = field(default_factory=list)
    curves: dict[str, list[float]] = field(default_factory=dict)

    def add(self, time: datetime, numbers: Mapping[str, float]) -> None:
        for part in numbers:
            if part not in self.curves:
                self.curves[part] = [math.nan] * len(self.times)
        if len(self.curves) > MOST_CURVES:
            raise DefinitionError(
                f"timeline: '{self.label}' holds more than {MOST_CURVES} numbers. "
                f"Choose among them, as in {self.label + next(iter(numbers))!r}."
            )
        self.times.append(time)
        for part, curve in self.curves.items():
            curve.append(numbers.get(part, math.nan))

    def between(self, start: datetime, end: datetime) -> "Panel":
        """It begins with the value that the world then had, and holds its last until the end."""
        last_before = max((n for n, time in enumerate(self.times) if time < start), default=0)
        kept = [n for n in range(last_before, len(self.times)) if self.times[n] <= end]
        times = [max(self.times[n], start) for n in kept] + [end] * bool(kept)
        kept += kept[-1:]
        return Panel(self.label, times, {p: [c[n] for n in kept] for p, c in self.curves.items()})


def panels_of(records: Records, values: Values) -> list[Panel]:
    """Names are read from the ledger, which is quick. Functions get the world's own types."""
    chosen = _labelled(values)
    if not chosen:
        return []
    has_functions = any(map(callable, chosen.values()))
    readers = {label: v if callable(v) else _reader(v) for label, v in chosen.items()}
    if not has_functions:
        with suppress(NotRecorded, _Unreadable):
            return _read(past_worlds.recorded(records), readers)
    try:
        return _read(past_worlds.replayed(records), readers)
    except NotReplayable as error:
        obstacle = error
    try:
        return _read(past_worlds.recorded(records), readers)
    except NotRecorded as error:
        raise Error(f"timeline: {error}, and {obstacle}.") from None


class _NoNumber(Error):
    pass


class _Unreadable(DefinitionError):
    """A replay may yet have it, as a property or as a row that has never changed."""


def _labelled(values: Values) -> dict[str, Value]:
    advice = f"Give names in the world, {_EXAMPLES}, or functions of the world."
    given: Any = [values] if isinstance(values, str) or callable(values) else values
    require(isinstance(given, Iterable), "timeline", "values", values, advice)
    chosen: dict[str, Value] = {}
    for number, each in enumerate(given, 1):
        value = given[each] if isinstance(given, Mapping) else each
        require(isinstance(value, str) or callable(value), "timeline", "a value", value, advice)
        label = name_of(each, f"value {number}") if callable(each) else str(each)
        chosen[f"{label} ({number})" if label in chosen else label] = value
    if len(chosen) > MOST_PANELS:
        raise DefinitionError(f"timeline: it has room for {MOST_PANELS} values. Choose fewer.")
    return chosen


def _reader(name: str) -> Callable[[Any], Any]:
    try:
        steps = [*_steps(ast.parse(name.strip(), mode="eval").body)]
    except (SyntaxError, ValueError):
        raise DefinitionError(
            f"timeline: {brief(name, 80)!r} is not a name, {_EXAMPLES}. Or give a function."
        ) from None

    def read(value: Any) -> Any:
        for number, step in enumerate(steps):
            if value is None:
                return None
            value = _part(value, step, "it" if number else "the world")
        return value

    return read


def _steps(node: ast.expr) -> Iterator[Any]:
    match node:
        case ast.Name(id=name):
            yield name
        case ast.Attribute(value=whole, attr=name):
            yield from (*_steps(whole), name)
        case ast.Subscript(value=whole, slice=index):
            key = ast.literal_eval(index)
            yield from (*_steps(whole), *(key if isinstance(key, tuple) else [key]))
        case _:
            raise ValueError


def _part(whole: Any, step: Any, called: str) -> Any:
    if isinstance(whole, SECRETS) or (type(whole) is str and whole == MASK):
        return whole
    try:
        if isinstance(step, str) and not isinstance(whole, Mapping):
            return getattr(whole, step)
        return whole[step]
    except Unknown:
        raise
    except (LookupError, AttributeError, TypeError):
        names = getattr(type(whole), "model_fields", None)
        if names is None and isinstance(whole, dict):
            names = dict.keys(whole)
        known = f". It has: {brief(', '.join(map(str, names)), 200)}" if names else ""
        if isinstance(whole, list | tuple) or (is_numpy(whole) and whole.ndim):
            known = f". Its length is {len(whole)}"
        raise Error(
            f"{called} has no {step if isinstance(step, str) else [step]!r}{known}"
        ) from None


def _read(past: Past, readers: Mapping[str, Callable[[Any], Any]]) -> list[Panel]:
    """What cannot be read at some time leaves a gap. It is an error only if it never can."""
    panels = [Panel(label) for label in readers]
    problems: dict[str, Exception] = {}
    for time, world in past:
        for panel in panels:
            try:
                numbers = dict(_numbers(readers[panel.label](world)))
            except NotRecorded:
                raise
            except Unknown as error:
                numbers = {}
                missing = Error(f"the ledger has no value for {error.args[0]!r}")
                problems.setdefault(panel.label, missing)
            except Exception as error:
                numbers, problems[panel.label] = {}, error
            panel.add(time, numbers)
    for panel in panels:
        if not panel.curves and (problem := problems.get(panel.label)):
            kind = DefinitionError if isinstance(problem, _NoNumber) else _Unreadable
            why = describe(problem).removesuffix(".")
            raise kind(f"timeline: cannot plot '{panel.label}': {why}.")
    return panels


def _numbers(value: Any) -> Iterator[tuple[str, float]]:
    """Each number in it, under the rest of its name. Of a whole, the other parts are left out."""
    value = value.tolist() if is_numpy(value) else value
    if isinstance(value, SECRETS) or (type(value) is str and value == MASK):
        raise _NoNumber("it is a secret")
    if value is None:
        return
    if (inner := parts(value)) is None:
        yield "", _as_a_float(value)
        return
    found = []
    for name in inner:
        place = f".{name}" if isinstance(name, str) and name.isidentifier() else f"[{name!r}]"
        with suppress(_NoNumber):
            found += [(place + rest, number) for rest, number in _numbers(inner[name])]
    if inner and not found:
        raise _NoNumber("it holds no number")
    yield from found


def _as_a_float(value: Any) -> float:
    """The ledger has a Decimal or a Fraction as text."""
    try:
        if hasattr(value, "total_seconds"):
            return float(value.total_seconds())
        return float(Fraction(value) if isinstance(value, str) and "/" in value else value)
    except (ValueError, TypeError, ArithmeticError):
        kind = "text" if isinstance(value, str) else f"a {type(value).__name__}"
        raise _NoNumber(f"it is {kind}, not a number") from None
