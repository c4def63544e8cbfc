"""The clock of the search. It stands still if it can, and the stored instants move back instead.

Two states that differ only in the time of day are then equal. That is exact as long as nothing
looks at the calendar. As soon as something does, the search starts again with a clock that runs.
"""

from collections.abc import Iterable
from string import digits

from bt_exec.analysis.verifier import reserved
from bt_exec.analysis.verifier.rewriting import held_in, rewritten
from bt_exec.analysis.verifier.states import FIELD, Cell, Rows, States
from bt_exec.kernel.state.meanings import Meaning
from bt_exec.model.clock import SECOND

STILL = (reserved.INSTANTS.start + reserved.INSTANTS.stop) // 2
_FURTHEST = 10 * 365 * 86_400 * SECOND
_AS_LARGE_AS_AN_INSTANT = range(10**15, 10**18)
_AS_ZEROS = str.maketrans(digits, "0" * len(digits))
_A_DATE = "0000-00-00T00"


class NeedsTheCalendar(Exception):
    """Something depends on the date, so the clock cannot stand still."""


def admit(scalars: Iterable[object]) -> None:
    """For whatever comes into the unit from the examples."""
    for value in scalars:
        is_a_date = isinstance(value, str) and _A_DATE in value.translate(_AS_ZEROS)
        if is_a_date or (isinstance(value, int) and abs(value) in _AS_LARGE_AS_AN_INSTANT):
            raise NeedsTheCalendar


def admit_row(key: str, text: str, start: int) -> None:
    """For what a run stores. A date before the calendar's `start` is past on either clock."""
    for instant in held_in(key, text).instants:
        if instant not in reserved.INSTANTS and instant > start:
            raise NeedsTheCalendar


class StillClock:
    def __init__(self, states: States) -> None:
        self._states = states
        self._timed: dict[Cell, dict[tuple[int, int], int]] = {}
        states.on_new_contents = self._notice

    def after(self, state: int, length: int) -> int:
        """The state once so much time has passed, before anything has come of that."""
        if length > _FURTHEST:
            raise NeedsTheCalendar
        flips = 0
        for cell, known in self._timed.items():
            if number := state >> cell.shift & FIELD:
                if (flip := known.get((number, length))) is None:
                    rows = _earlier(cell.contents[number], length)
                    flip = known[number, length] = self._states.difference(state, cell.name, rows)
                flips |= flip
        return state ^ flips

    def _notice(self, cell: Cell, rows: Rows) -> None:
        if cell not in self._timed and _still_instants(rows):
            self._timed[cell] = {}


def _still_instants(rows: Rows) -> set[int]:
    instants = (instant for row in rows.items() for instant in held_in(*row).instants)
    return {instant for instant in instants if instant >= reserved.INSTANTS.start}


def _earlier(rows: Rows, length: int) -> Rows:
    moved = {instant: instant - length for instant in _still_instants(rows)}
    if any(abs(instant - STILL) > _FURTHEST for instant in moved.values()):
        raise NeedsTheCalendar
    return rewritten(rows, Meaning.INSTANT, moved)
