"""The part of a long run's entries that is worth reading, chosen in bounded memory."""

from collections import deque
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from bt_exec.query.rows import Entry

MOST_TURNING_POINTS = 10
_TURNING_POINTS = {"simplex.switched", "simplex.followed", "simplex.returned", "switch.released"}
_TURNING_POINTS |= {"run.suspended", "run.resumed", "run.parked", "run.unparked", "run.escalated"}
_TURNING_POINTS |= {"run.cancelling", "planner.aborted", "call.in_doubt", "node.failed"}


class Gap(NamedTuple):
    """`size` entries are left out. `seq` and `time` are those of the first."""

    seq: int
    time: datetime
    size: int


def excerpt(entries: Iterable[Entry], latest: int) -> Iterator[Entry | Gap]:
    """The first entry, the last few turning points, and the `latest` entries.

    The turning points stay because the switch that explains today may be thousands of turns old.
    """
    rest = iter(entries)
    if first := next(rest, None):
        yield first
    earlier: list[Entry | Gap] = []
    recent: deque[Entry] = deque()
    for entry in rest:
        recent.append(entry)
        if len(recent) > latest:
            _retire(recent.popleft(), earlier)
    yield from earlier
    yield from recent


def _retire(entry: Entry, earlier: list[Entry | Gap]) -> None:
    if entry.kind in _TURNING_POINTS:
        earlier.append(entry)
        kept = [index for index, part in enumerate(earlier) if isinstance(part, Entry)]
        if len(kept) > MOST_TURNING_POINTS:
            earlier[: kept[1]] = [_merged(earlier[: kept[1]])]
    elif earlier and isinstance(earlier[-1], Gap):
        earlier[-1] = _merged([earlier[-1], entry])
    else:
        earlier.append(_merged([entry]))


def _merged(parts: list[Entry | Gap]) -> Gap:
    size = sum(part.size if isinstance(part, Gap) else 1 for part in parts)
    return Gap(parts[0].seq, parts[0].time, size)
