"""Figures, the bounds that they are held to, and the Markdown table that shows both."""

import math
import operator
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

TIMES = "\N{MULTIPLICATION SIGN}"
_RELATIONS = {"≥": operator.ge, "≤": operator.le, "<": operator.lt}


def amount(value: float, unit: str = "") -> str:
    """To three significant digits, or whole."""
    places = max(0, 2 - math.floor(math.log10(abs(value)))) if value else 0
    return _with_unit(f"{value:,.{places}f}", unit)


def _with_unit(number: str, unit: str) -> str:
    return number + unit if unit in ("", "%", TIMES) else f"{number} {unit}"


@dataclass(frozen=True)
class Figure:
    """One value for each round."""

    values: Sequence[float]
    unit: str

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    def over(self, other: "Figure", unit: str = TIMES) -> "Figure":
        """The ratio within each round, which a machine's changes of speed affect least."""
        factor = 100 if unit == "%" else 1
        pairs = zip(self.values, other.values, strict=True)
        return Figure([factor * mine / theirs for mine, theirs in pairs], unit)

    def __str__(self) -> str:
        least, most = amount(min(self.values)), amount(max(self.values))
        spread = f" ({least} to {most})" if len(self.values) > 1 else ""
        return amount(self.median, self.unit) + spread


def best(of: Callable[[Iterable[float]], float], figures: Sequence[Figure]) -> Figure:
    """The `min` or the `max` within each round."""
    rounds = zip(*(figure.values for figure in figures), strict=True)
    return Figure([of(values) for values in rounds], figures[0].unit)


@dataclass(frozen=True)
class Bound:
    relation: Literal["≥", "≤", "<"]
    limit: float

    def admits(self, value: float) -> bool:
        return bool(_RELATIONS[self.relation](value, self.limit))


@dataclass(frozen=True)
class Row:
    """A row with no bound is there for comparison."""

    what: str
    figure: Figure
    must: Bound | None = None
    aim: Bound | None = None

    @property
    def fails(self) -> bool:
        return self.must is not None and not self.must.admits(self.figure.median)

    def _verdict(self, bound: Bound | None) -> str:
        if bound is None:
            return ""
        limit = _with_unit(f"{bound.limit:,g}", self.figure.unit)
        verdict = "holds" if bound.admits(self.figure.median) else "**missed**"
        return f"{bound.relation} {limit}: {verdict}"

    def __str__(self) -> str:
        cells = (self.what, str(self.figure), self._verdict(self.must), self._verdict(self.aim))
        return f"| {' | '.join(cells)} |"


def markdown(rows: Iterable[Row]) -> str:
    head = ["| What | Median (range) | Must | Aim |", "|---|---|---|---|"]
    return "\n".join([*head, *map(str, rows)])
