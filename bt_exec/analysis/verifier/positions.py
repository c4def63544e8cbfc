"""Renumbers ledger positions, of which the kernel uses only the order.

The search starts its ledger at a large, odd place, so that a position is known by its value
wherever it is stored: in a record, in a key, or in the memory of a user's node.

Positions that runs share are ranked among themselves. One that only a run holds is ranked among
the shared ones and that run's others, since nothing ever compares it with another run's.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence, Set

from bt_exec.analysis.verifier.states import OutOfRoom, Rows

FIRST = 731_100_000_000
_EACH_RUN = 1_000
_EACH_SHARED = 1_000 * _EACH_RUN
_MOST_SHARED = 800
# The digits come first, because a pattern that begins with a look-behind is slow to find.
_POSITION = re.compile(r"731(?<![0-9A-Za-z.]731)[0-9]{9}(?![0-9A-Za-z])")


def found_in(rows: Rows, latest: int) -> set[int]:
    numbers = map(int, _POSITION.findall("\n".join([*rows, *rows.values()])))
    return {number for number in numbers if FIRST < number <= latest}


def admit(text: str) -> None:
    """For whatever comes into the unit from the examples."""
    if found := _POSITION.search(text):
        raise OutOfRoom(f"the number {found[0]} looks like one of the search's own. Use another")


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
) -> dict[str, str]:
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
        numbers[str(position)] = str(FIRST + below * _EACH_SHARED + offset)
    return numbers


def renumbered(rows: Rows, numbers: dict[str, str]) -> dict[str, str]:
    def new(text: str) -> str:
        if "731" not in text:
            return text
        return _POSITION.sub(lambda found: numbers.get(found[0], found[0]), text)

    return {new(key): new(text) for key, text in rows.items()}
