"""Renumbers ledger positions, of which the kernel uses only the order.

Positions that runs share are ranked among themselves. One that only a run holds is ranked among
the shared ones and that run's others, since nothing ever compares it with another run's.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence, Set

from bt_exec.analysis.verifier import reserved
from bt_exec.analysis.verifier.rewriting import held_in
from bt_exec.analysis.verifier.states import OutOfRoom, Rows

FIRST = reserved.POSITIONS.start
_EACH_RUN = 1_000
_EACH_SHARED = 1_000 * _EACH_RUN
_MOST_SHARED = 800


def found_in(rows: Rows, latest: int) -> set[int]:
    found = {position for row in rows.items() for position in held_in(*row).positions}
    if found and max(found) > latest:
        # The ledger has not come so far, so a function has made the number up.
        admit([max(found)])
    return found


def admit(scalars: Iterable[object]) -> None:
    """For whatever comes into the unit from the examples. A node may stash it, with no type."""
    for value in scalars:
        if isinstance(value, int) and value in reserved.POSITIONS:
            raise OutOfRoom(f"the number {value} looks like one of the search's own. Use another")


def shared_below(seq: int) -> list[int]:
    """The shared positions of a state whose ledger stands at `seq`."""
    return [*range(FIRST + _EACH_SHARED, seq, _EACH_SHARED)]


def beyond(shared: Sequence[int]) -> int:
    """Where the ledger stands in a state that has so many shared positions."""
    if len(shared) > _MOST_SHARED:
        raise OutOfRoom(f"a state holds more than {_MOST_SHARED} shared ledger positions")
    return FIRST + (len(shared) + 1) * _EACH_SHARED


def ranks(
    positions: Iterable[int],
    shared: Sequence[int],
    run: int = 0,
    passable: Set[int] = frozenset(),
    began: int = 0,
) -> dict[int, int]:
    """The new number of each position. `shared` is sorted.

    A run's own position, if later than where it `began`, moves past the `passable` that come next.
    """
    numbers = {}
    for rank, position in enumerate(sorted(positions), 1):
        if max(rank, run) >= _EACH_RUN:
            raise OutOfRoom(f"there are {_EACH_RUN:,} runs, or as many ledger positions in one")
        below = bisect_left(shared, position)
        is_shared = below < len(shared) and shared[below] == position
        may_move = position > began and not is_shared
        while may_move and below < len(shared) and shared[below] in passable:
            below += 1
        offset = _EACH_SHARED if is_shared else run * _EACH_RUN + rank
        numbers[position] = FIRST + below * _EACH_SHARED + offset
    return numbers
