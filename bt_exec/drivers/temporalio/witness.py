"""What a worker can say of the time since a partition's last step, by a clock of its own."""

from typing import NamedTuple

from bt_exec.drivers.store.clock import elapsed_ns
from bt_exec.kernel.step import LONGEST_STALL
from bt_exec.model.clock import SECOND

LATEST_TASK = 10 * SECOND
"""A round is told the time at which its workflow task began, which may be this long ago."""
SMALLEST_JUMP = 60 * SECOND


class Interval(NamedTuple):
    """`leap` is how much of it the server's clock has jumped over."""

    was_down: bool
    leap: int


class _Seen(NamedTuple):
    last_step: int
    now: int
    ticks: int


class Witness:
    def __init__(self) -> None:
        self._awake_since = self._last_beat = 0
        self._seen: dict[str, _Seen] = {}

    def beat(self) -> int:
        """Returns its own clock. If this is not called for long, the worker was not up."""
        ticks = elapsed_ns() // 1000
        if not self._last_beat or ticks - self._last_beat > LONGEST_STALL:
            self._awake_since = ticks
        self._last_beat = ticks
        return ticks

    def since(self, partition: str, last_step: int, now: int, ticks: int) -> Interval:
        seen = self._seen.get(partition)
        # If its own round was lost, the partition's last step is earlier than it remembers.
        has_watched = seen and seen.ticks >= self._awake_since and last_step >= seen.last_step
        woke = now - (ticks - self._awake_since)
        was_down = not has_watched and last_step < woke + LATEST_TASK
        leap = 0
        if seen and last_step == seen.last_step:
            leap = (now - seen.now) - (ticks - seen.ticks)
        return Interval(was_down, leap if leap > SMALLEST_JUMP else 0)

    def note(self, partition: str, last_step: int, now: int, ticks: int) -> None:
        self._seen[partition] = _Seen(last_step, max(now, last_step), ticks)
