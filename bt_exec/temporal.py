"""Properties of what has happened, for `Unit.require` and the monitor `bt.Holds`.

    called(pay).implies(once(signal(Verified)))
    count(refused(), within=timedelta(minutes=10)) <= 3

A formula's history is the events that it names. Time bounds include both of their ends.
"""

from dataclasses import dataclass

from bt_exec.model import formula as _formula
from bt_exec.model.binding import Function
from bt_exec.model.clock import Duration, span
from bt_exec.model.errors import DefinitionError
from bt_exec.model.formula import Formula, require_formula
from bt_exec.model.signal import Signal, signal_type
from bt_exec.model.tool import Tool

__all__ = [
    "Formula",
    "called",
    "count",
    "done",
    "historically",
    "once",
    "previously",
    "refused",
    "signal",
    "since",
    "world",
]

_MOST_REMEMBERED = 1_000


def called(*tools: Tool, where: Function | None = None) -> Formula:
    """A call goes out, once however often it is sent again. With no tools named, any tool's."""
    return _formula.CallEvent("called", tools, where)


def done(*tools: Tool, where: Function | None = None) -> Formula:
    return _formula.CallEvent("done", tools, where)


def refused(*tools: Tool, where: Function | None = None) -> Formula:
    """A call is refused for good, by the gate, a monitor, a person or the receiver."""
    return _formula.CallEvent("refused", tools, where)


def signal(kind: type[Signal], where: Function | None = None) -> Formula:
    """A signal is accepted. Duplicates and stale signals are not."""
    signal_type(kind, "signal()")
    return _formula.SignalEvent(kind, where)


def world(check: Function) -> Formula:
    """`check` holds of the world. A change in its answer is an event."""
    return _formula.WorldHolds(check)


def previously(formula: Formula) -> Formula:
    """It held at the event before this one."""
    return _formula.Previously(require_formula(formula))


def since(
    kept: Formula, start: Formula, *, within: Duration | None = None, after: Duration = 0
) -> Formula:
    """`start` held at least `after` and at most `within` ago, and `kept` at each event since."""
    low, high = span(after, "after"), None if within is None else span(within, "within")
    if high is not None and (high < low or low > (high - low) * _MOST_REMEMBERED):
        raise DefinitionError(
            f"the window from after={after!r} to within={within!r} is empty, or too narrow to "
            "keep in bounded space. Make `within` at least 0.1% longer than `after`."
        )
    return _formula.Since(require_formula(kept), require_formula(start), low, high)


def once(formula: Formula, *, within: Duration | None = None, after: Duration = 0) -> Formula:
    """It holds now or has held, at least `after` and at most `within` ago."""
    return since(_formula.Always(), formula, within=within, after=after)


def historically(
    formula: Formula, *, within: Duration | None = None, after: Duration = 0
) -> Formula:
    """It has held at every event that was at least `after` and at most `within` ago."""
    return ~once(~require_formula(formula), within=within, after=after)


@dataclass(frozen=True)
class _Count:
    formula: Formula
    within: int | None

    def __le__(self, limit: int) -> Formula:
        if not isinstance(limit, int) or not 0 <= limit <= _MOST_REMEMBERED:
            raise DefinitionError(
                f"compare a count with a whole number up to {_MOST_REMEMBERED:,}. "
                "For a larger cap, use unit.budget()."
            )
        return _formula.AtMost(self.formula, limit, self.within)

    def __lt__(self, limit: int) -> Formula:
        return self <= (limit - 1 if isinstance(limit, int) else limit)

    def __gt__(self, limit: int) -> Formula:
        return ~(self <= limit)

    def __ge__(self, limit: int) -> Formula:
        return ~(self < limit)


def count(formula: Formula, *, within: Duration | None = None) -> _Count:
    """At how many events it has held, this one included. Compare it with <, <=, > or >=."""
    return _Count(require_formula(formula), None if within is None else span(within, "within"))
