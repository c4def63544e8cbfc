"""What a worker can say of the time since a partition's last step, by a clock of its own."""

from typing import NamedTuple

from bt_exec.drivers.sqlite.clock import elapsed_ns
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
    uptime: int


class Witness:
    def __init__(self) -> None:
        self._began_ns = elapsed_ns()
        self._seen: dict[str, _Seen] = {}

    def uptime(self) -> int:
        return (elapsed_ns() - self._began_ns) // 1000

    def since(self, partition: str, last_step: int, now: int, uptime: int) -> Interval:
        seen = self._seen.get(partition)
        # If its own round was lost, the partition's last step is earlier than it remembers.
        if seen is None or last_step < seen.last_step:
            return Interval(was_down=last_step < now - uptime + LATEST_TASK, leap=0)
        leap = (now - seen.now) - (uptime - seen.uptime) if last_step == seen.last_step else 0
        return Interval(was_down=False, leap=leap if leap > SMALLEST_JUMP else 0)

    def note(self, partition: str, last_step: int, now: int, uptime: int) -> None:
        self._seen[partition] = _Seen(last_step, max(now, last_step), uptime)
