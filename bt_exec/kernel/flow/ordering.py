"""Whether a signal is too old for the reducers of an order (law 2).

Two clocks may differ by SKEW, and one that is further ahead of ours says little. Where that leaves
the order of two signals in doubt, the protective one wins. An order keeps a mark of the last signal
that it took, and of each earlier one that this is not surely newer than.
"""

import json

from msgspec.structs import replace

from bt_exec.kernel.state.records import Mark, OrderRecord, SignalRecord, decode
from bt_exec.model.clock import SECOND, to_text

SKEW = 10 * SECOND
VISIBLY_AHEAD = SECOND
MOST_MARKS = 16

_NO_SENDER = ""


def mark_of(signal: SignalRecord, *, is_protective: bool) -> Mark:
    if not signal.stated_time:
        return Mark(signal.time, signal.time, signal.seq, is_protective=is_protective)
    time, nanoseconds = map(int, signal.stated_time.split("."))
    arrived = signal.arrived or signal.time
    return Mark(time, arrived, signal.seq, nanoseconds, signal.source, is_protective, signal.ahead)


def marks_in(stored: str | None) -> list[Mark]:
    if stored is None:
        return []
    if stored.startswith("{"):
        return decode(OrderRecord, stored).marks
    # A stamp, which does not say whose clock it was.
    (arrived, _), seq, stated, is_protective = json.loads(stored)
    signal = SignalRecord("", _NO_SENDER, "", arrived, "", stated_time=stated, seq=seq)
    return [mark_of(signal, is_protective=is_protective)]


def objection(new: Mark, marks: list[Mark]) -> str | None:
    """Why the signal is stale, if it is."""
    for old in marks:
        is_either_protective = new.is_protective or old.is_protective
        is_older = (_is_surely_older if is_either_protective else _is_older)(new, old)
        if is_older or (new.is_protective and old.is_protective and _is_a_tie(new, old)):
            return f"it is dated {to_text(new.time)}, and one of {to_text(old.time)} has been taken"
        if old.is_protective and not (new.is_protective or _is_surely_newer(new, old)):
            return (
                f"it is not surely newer than a protective signal dated {to_text(old.time)}, "
                "as clocks may differ. If it is, send it again with a new id and no time"
            )
    return None


def with_mark(marks: list[Mark], new: Mark) -> OrderRecord:
    if not new.is_protective:
        return OrderRecord([new])
    kept = [old for old in marks if not _is_surely_newer(new, old)]
    if len(kept) >= MOST_MARKS:
        latest = max(kept, key=lambda mark: mark.time)
        kept = [replace(latest, clock=_NO_SENDER, is_protective=True)]
    return OrderRecord([*kept, new])


def _is_older(new: Mark, old: Mark) -> bool:
    """Between ordinary signals a time ahead of our clock counts as the time of arrival."""
    is_tie = new.clock is not None and _dated(new) == _dated(old)
    return not is_tie and (_dated(new), new.seq) < (_dated(old), old.seq)


def _is_surely_older(new: Mark, old: Mark) -> bool:
    if new.clock is old.clock is None:
        return (new.time, new.seq) < (old.time, old.seq)
    latest = new.time + _skew(new, old) + (new.ahead if old.clock is None else 0), new.nanoseconds
    # A clock that is seen to be ahead may be further so, by however long its signal took.
    return _lead(old) <= VISIBLY_AHEAD and latest < _dated(old)


def _is_surely_newer(new: Mark, old: Mark) -> bool:
    if new.clock is None:
        # Whatever the other's clock said, it had happened by the time that it arrived.
        has_come_later = (new.arrived, new.seq) >= (old.arrived, old.seq)
        return has_come_later or new.time > old.time + SKEW
    earliest = new.time - _skew(new, old), new.nanoseconds
    return earliest > (old.time, old.nanoseconds) and _lead(new) <= _lead(old) + SKEW


def _is_a_tie(new: Mark, old: Mark) -> bool:
    is_one_clock = new.clock is not None and new.clock == old.clock
    return is_one_clock and (new.time, new.nanoseconds) == (old.time, old.nanoseconds)


def _skew(one: Mark, other: Mark) -> int:
    return 0 if one.clock == other.clock else SKEW


def _lead(mark: Mark) -> int:
    return max(mark.time - mark.arrived, 0)


def _dated(mark: Mark) -> tuple[int, int]:
    return min((mark.time, mark.nanoseconds), (mark.arrived, 0))
