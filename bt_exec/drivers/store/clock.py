"""The executive's time: the machine's, except that it does not follow a jump.

Across a jump it goes on by the time that really passes. If the machine's clock went back, it runs a
little slow until the two meet. If that went forward and stays there, it leaps after it in the end,
with a step that keeps the leap out of the budgets. Meanwhile the store holds the difference, for
the next start and for other processes.
"""

import sqlite3
import sys
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple

from bt_exec.drivers.logs import log
from bt_exec.drivers.store import notes
from bt_exec.drivers.store.tables import tables_of
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import Meta
from bt_exec.kernel.state.view import View
from bt_exec.model.clock import SECOND

SMALLEST_JUMP = SECOND
BELIEVED_AFTER = 600 * SECOND
MOST_SLEW = 0.01

_NOTE = "clock"
_QUICK_READING_NS = 1_000_000


def wall_clock() -> int:
    return time.time_ns() // 1000


def elapsed_ns() -> int:
    """Nobody can set it. Unlike `time.monotonic`, it goes on while the machine is asleep."""
    if sys.platform == "linux":
        return time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    if sys.platform == "darwin":
        return time.clock_gettime_ns(time.CLOCK_MONOTONIC)
    return time.monotonic_ns()


def last_instant(view: View) -> int:
    """The unit's time at its latest step."""
    return (read(view, Meta, keys.META) or Meta()).now or 0


class Jump(NamedTuple):
    """The machine's clock has been `lead` ahead of the unit's time, or behind, `since` then."""

    lead: int = 0
    since: int = 0


def unit_time(db: sqlite3.Connection, wall: int) -> int:
    """What the store's unit makes of the machine's time. It is never before its latest step."""
    last, jump = tables_of(db).meta().now or 0, _noted_jump(db)
    known = max(last, jump.since)
    # The clock may have been put right since the note. The reading nearer to what is known says.
    return max(min(wall - jump.lead, wall, key=lambda each: abs(each - known)), last)


def _noted_jump(db: sqlite3.Connection) -> Jump:
    return Jump(*notes.read(db, _NOTE).get(_NOTE, ()))


class SteadyClock:
    """Any thread may ask for the time. The rest is for the engine's."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._lock = threading.Lock()
        self._jump = self._noted = _noted_jump(db)
        self._told = 0
        wall, self._elapsed_ns = _reading()
        self._now_ns = unit_time(db, wall // 1000) * 1000 + wall % 1000

    def now(self) -> int:
        with self._lock:
            wall, elapsed = _reading()
            passed, self._elapsed_ns = elapsed - self._elapsed_ns, elapsed
            steady, slew = self._now_ns + passed, int(passed * MOST_SLEW)
            most = 0 if wall - steady > SMALLEST_JUMP * 1000 else slew
            self._now_ns = steady + max(-slew, min(wall - steady, most))
            now, lead = self._now_ns // 1000, (wall - self._now_ns) // 1000
            if abs(lead) <= SMALLEST_JUMP:
                self._jump = _NO_JUMP
            elif abs(lead - self._jump.lead) > SMALLEST_JUMP:
                self._jump = Jump(lead, now)
            return now

    @property
    def ahead(self) -> int:
        """How far the unit's time is ahead of the machine's clock."""
        return max(-self._jump.lead, 0)

    def leap(self) -> int:
        """Follows a jump forward that has lasted. Returns how far, which is mostly 0."""
        with self._lock:
            lead, since = self._jump
            if lead <= 0 or self._now_ns // 1000 - since < BELIEVED_AFTER:
                return 0
            self._now_ns += lead * 1000
            self._jump = _NO_JUMP
        log.warning("the unit's time leaps %.0f s to meet the machine's clock", lead / SECOND)
        return lead

    def note_a_jump(
        self, db: sqlite3.Connection, in_turn: Callable[[], AbstractContextManager[None]]
    ) -> None:
        """Between commits, and after that of a leap."""
        self.now()
        jump = self._jump
        if jump != self._noted:
            with in_turn():
                notes.write(db, _NOTE, jump if jump.lead else None)
            self._noted = jump
        if jump.lead != self._told:
            # While the unit's time runs slow, a lead below zero shrinks step by step.
            if jump.lead and not self._told <= jump.lead < 0:
                _warn_of(jump.lead)
            self._told = jump.lead


_NO_JUMP = Jump()


def _reading() -> tuple[int, int]:
    """Of both clocks at one moment, so it is taken again if the thread was put aside between."""
    for _ in range(3):
        before, wall, after = elapsed_ns(), time.time_ns(), elapsed_ns()
        if after - before < _QUICK_READING_NS:
            break
    return wall, after


def _warn_of(lead: int) -> None:
    if lead < 0:
        log.warning(
            "the machine's clock is %.0f s behind the unit's time. Timers go on; "
            "the unit's time runs 1%% slow until the two meet.",
            -lead / SECOND,
        )
    else:
        log.warning(
            "the machine's clock has jumped %.0f s ahead of the unit's time. The unit follows if "
            "it stays so for %.0f minutes. Budgets do not count the jump.",
            lead / SECOND,
            BELIEVED_AFTER / SECOND / 60,
        )
