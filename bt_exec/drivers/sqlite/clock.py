"""The executive's time: the machine's, except that it neither goes back nor stands still."""

import logging
import threading
import time

from bt_exec.model.clock import SECOND

log = logging.getLogger("bt_exec")

PACE_WHILE_AHEAD = 0.99


def wall_clock() -> int:
    return time.time_ns() // 1000


class SteadyClock:
    """If the machine's clock jumps back, this goes on a little slowly until the two meet again."""

    def __init__(self, not_before: int) -> None:
        self._lock = threading.Lock()
        self._anchor = not_before, time.monotonic_ns()
        self._is_ahead = False

    def now(self) -> int:
        with self._lock:
            wall, ticks = wall_clock(), time.monotonic_ns()
            then, ticks_then = self._anchor
            steady = then + int((ticks - ticks_then) * PACE_WHILE_AHEAD / 1000)
            if wall >= steady:
                self._anchor, self._is_ahead = (wall, ticks), False
                return wall
            is_news = steady - wall > SECOND and not self._is_ahead
            self._is_ahead |= is_news
        if is_news:
            log.warning(
                "the machine's clock is %.0f s behind the unit's time. Timers go on; "
                "the unit's time runs 1%% slow until the two meet.",
                (steady - wall) / SECOND,
            )
        return steady
