"""The part of a long run's entries that is worth reading, chosen in bounded memory."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from bt_exec.query.rows import Entry

MOST_TURNING_POINTS = 10
MOST_MODES = 3
OPENED_AT_ONCE = 200
_TURNING_POINTS = {"simplex.switched", "simplex.followed", "simplex.returned", "switch.released"}
_TURNING_POINTS |= {"run.suspended", "run.resumed", "run.parked", "run.unparked", "run.escalated"}
_TURNING_POINTS |= {"run.cancelling", "planner.aborted", "call.in_doubt", "node.failed"}
_TURNING_POINTS |= {"mode.preempted", "run.retried"}


class Gap(NamedTuple):
    """`size` entries are left out. `seq` and `time` are those of the first."""

    seq: int
    time: datetime
    size: int


def excerpt(
    entries: Iterable[Entry], latest: int, opened: Collection[int] = ()
) -> Iterator[Entry | Gap]:
    """The first entry, its first mode, the last few turning points, and the `latest` entries.

    The turning points stay because the switch that explains today may be thousands of turns old.
    So do some entries from each `seq` on at which a reader has `opened` a gap.
    """
    rest = iter(entries)
    if first := next(rest, None):
        yield first
    earlier = _Earlier(opened)
    recent: deque[Entry] = deque()
    for entry in rest:
        recent.append(entry)
        if len(recent) > latest:
            earlier.add(recent.popleft())
    yield from earlier.parts
    yield from recent


class _Earlier:
    def __init__(self, opened: Collection[int]) -> None:
        self.parts: list[Entry | Gap] = []
        self._opened, self._left_to_open = opened, 0
        self._turning_points: deque[Entry] = deque()
        self._modes: deque[Entry] = deque()
        self._has_a_mode = False

    def add(self, entry: Entry) -> None:
        if entry.seq in self._opened:
            self._left_to_open = OPENED_AT_ONCE
        is_a_mode = entry.kind == "mode.chosen"
        self.parts.append(entry)
        if self._left_to_open:
            self._left_to_open -= 1
        elif is_a_mode and self._has_a_mode:
            # A loop may choose at every turn, which must not crowd out a switch.
            self._keep(entry, self._modes, MOST_MODES)
        elif entry.kind in _TURNING_POINTS:
            self._keep(entry, self._turning_points, MOST_TURNING_POINTS)
        elif not is_a_mode:
            self._leave_out(len(self.parts) - 1)
        self._has_a_mode |= is_a_mode

    def _keep(self, entry: Entry, kept: deque[Entry], most: int) -> None:
        kept.append(entry)
        if len(kept) > most:
            self._leave_out(self.parts.index(kept.popleft()))

    def _leave_out(self, at: int) -> None:
        parts = self.parts
        start = at - 1 if at and isinstance(parts[at - 1], Gap) else at
        end = at + 2 if at + 1 < len(parts) and isinstance(parts[at + 1], Gap) else at + 1
        size = sum(part.size if isinstance(part, Gap) else 1 for part in parts[start:end])
        parts[start:end] = [Gap(parts[start].seq, parts[start].time, size)]
