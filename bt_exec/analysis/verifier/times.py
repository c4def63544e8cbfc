"""The clock of the search. It stands still if it can, and the stored instants move back instead.

Two states that differ only in the time of day are then equal. That is exact as long as nothing
looks at the calendar. As soon as something does, the search starts again with a clock that runs.

The still clock shows an odd time, so that an instant is known by its value wherever it is stored.
"""

import re

from bt_exec.analysis.verifier.states import FIELD, Cell, Rows, States
from bt_exec.model.clock import SECOND

STILL = 7_500_000_000_000_000
_FURTHEST = 10 * 365 * 86_400 * SECOND
# In a key an instant has 10^17 added.
_INSTANT = re.compile(r"(?<![0-9A-Za-z.])(10|)(7[0-9]{15})(?![0-9A-Za-z])")
_A_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}"
_LIKE_A_TIME = re.compile(rf"{_A_DATE}|(?<![0-9A-Za-z.])[0-9]{{16,18}}(?![0-9A-Za-z])")
_A_DEADLINE_BY_THE_CALENDAR = re.compile(r'"due":(?!7[0-9]{15}[,}])-?[0-9]')


class NeedsTheCalendar(Exception):
    """Something depends on the date, so the clock cannot stand still."""


def admit(text: str) -> None:
    """For whatever comes into the unit from the examples."""
    if _LIKE_A_TIME.search(text):
        raise NeedsTheCalendar


def admit_run(text: str) -> None:
    if _A_DEADLINE_BY_THE_CALENDAR.search(text):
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
        if cell not in self._timed and _INSTANT.search("\n".join([*rows, *rows.values()])):
            self._timed[cell] = {}


def _earlier(rows: Rows, length: int) -> Rows:
    def moved(found: re.Match[str]) -> str:
        instant = int(found[2]) - length
        if abs(instant - STILL) > _FURTHEST:
            raise NeedsTheCalendar
        return f"{found[1]}{instant}"

    return {_INSTANT.sub(moved, key): _INSTANT.sub(moved, text) for key, text in rows.items()}
