"""The subsets of some calls that take the values which they move to their extremes (law 13).

If a limit or a floor, on a value or on a weighted sum of several, holds after each of these
subsets, it holds after every other. Calls that add in the same proportions go together, and of
calls that set the same values only the last counts.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, combinations, islice, product
from math import prod
from typing import NamedTuple

from bt_exec.kernel.safety.moves import Move, Path, overlap
from bt_exec.kernel.state import keys
from bt_exec.sdk.proposal import Crowded as Crowded

MOST_WORLDS = 256
MOST_WORLDS_BY_ROW = 64
"""Past this, rows that the check goes over but does not name are not told apart."""
_DIGITS = 9

Subset = tuple[int, ...]
Place = tuple[str, Path]
Shares = tuple[float, ...]


class Mover(NamedTuple):
    number: int
    tool: str
    moves: dict[Place, Move]


class Likeness(NamedTuple):
    """Calls for which this is equal are one group."""

    adds: frozenset[tuple[Place, int]]
    sets: frozenset[Place]
    in_any_row: frozenset[tuple[Place, int, str]]
    resets: frozenset[int]
    """The earlier calls that set what it adds to."""
    tool: str
    shares: int


def extremes(movers: Sequence[Mover], named: set[str]) -> list[Subset]:
    """`named` are the rows that the check asks for by key, or that the proposed call changes."""
    places = _Places(movers, named)
    with suppress(Crowded):
        return _subsets(places, MOST_WORLDS_BY_ROW, by_row=True)
    return _subsets(places, MOST_WORLDS, by_row=False)


def table_of(cell: str) -> str:
    """The key that a check reads if it goes over a table's rows, or counts them. Or `cell`."""
    return keys.field(keys.field_in(cell))


class _Places:
    """Who moves what."""

    def __init__(self, movers: Sequence[Mover], named: set[str]) -> None:
        self.movers = movers
        self._named = named
        self._signs = {(at, move.sign) for mover in movers for at, move in mover.moves.items()}
        self._adders: dict[str, list[tuple[int, Path]]] = defaultdict(list)
        self._setters: dict[str, list[tuple[int, Path]]] = defaultdict(list)
        for mover in movers:
            for (cell, path), move in mover.moves.items():
                (self._adders if move.sign else self._setters)[cell].append((mover.number, path))

    def sorted_in(self, mover: Mover, *, by_row: bool) -> tuple[Likeness, Shares]:
        """Its group, and the proportions in which it adds to what the group adds to."""
        moves = mover.moves
        loose = {at: kind for at in moves if (kind := self._in_any_row(mover, at))}
        signs = {move.sign for move in moves.values()} - {0}
        goes_one_way = len(loose) == len(moves) and len(signs) < 2
        if by_row and not goes_one_way:
            loose = {}
        exact = {at: move.sign for at, move in moves.items() if at not in loose}
        adds = {at: sign for at, sign in exact.items() if sign}
        resets = (
            n for at in adds for n in _others_at(self._setters, mover, at) if n < mover.number
        )
        amounts: dict[str, float] = defaultdict(float)
        for at, move in () if goes_one_way else moves.items():
            if move.amount:
                amounts[repr((loose.get(at, at), move.sign))] += abs(float(move.amount))
        whole = sum(amounts.values())
        shares = tuple(round(amounts[name] / whole, _DIGITS) for name in sorted(amounts))
        is_any_tool_alike = not loose or (goes_one_way and all(moves[at].sign for at in loose))
        likeness = Likeness(
            frozenset(adds.items()),
            frozenset(exact.keys() - adds.keys()),
            frozenset((kind, moves[at].sign, moves[at].value) for at, kind in loose.items()),
            frozenset(resets),
            "" if is_any_tool_alike else mover.tool,
            len(shares),
        )
        return likeness, shares

    def _in_any_row(self, mover: Mover, at: Place) -> Place | None:
        """The place without its row or member, if that matters to nobody."""
        (cell, path), move = at, mover.moves[at]
        if cell == table_of(cell):
            kind = (cell, move.member) if move.member else None
        else:
            kind = None if cell in self._named else (table_of(cell), path)
        if move.sign and (at, -move.sign) in self._signs and None not in path:
            # Taken together, they would cancel out.
            return None
        rivals = (self._setters,) if move.sign else (self._setters, self._adders)
        is_alone = kind and not any(True for each in rivals for _ in _others_at(each, mover, at))
        return kind if is_alone else None


def _others_at(listed: dict[str, list[tuple[int, Path]]], mover: Mover, at: Place) -> Iterator[int]:
    return (n for n, path in listed[at[0]] if n != mover.number and overlap(path, at[1]))


def _subsets(places: _Places, most: int, *, by_row: bool) -> list[Subset]:
    groups: dict[Likeness, dict[int, Shares]] = defaultdict(dict)
    for mover in places.movers:
        likeness, shares = places.sorted_in(mover, by_row=by_row)
        groups[likeness][mover.number] = shares
    parts = [[*islice(_parts(group, alike), most + 1)] for alike, group in groups.items()]
    if prod(map(len, parts)) > most:
        raise Crowded
    return [tuple(sorted(chain(*choice))) for choice in product(*parts)]


def _parts(shares: dict[int, Shares], alike: Likeness) -> Iterator[Subset]:
    if not alike.sets:
        yield from _corners(shares)
        return
    yield ()
    for last in shares:
        adds_up = alike.adds or alike.in_any_row
        earlier = {number: each for number, each in shares.items() if adds_up and number < last}
        yield from ((*corner, last) for corner in _corners(earlier))


def _corners(shares: dict[int, Shares]) -> Iterator[Subset]:
    """If their proportions vary in one way only, they have an order, and only its ends matter."""
    together: dict[Shares, Subset] = defaultdict(tuple)
    for number, each in shares.items():
        together[each] += (number,)
    if len(together) > 2 and (line := _in_line([*together])):
        ordered = [together[each] for each in line]
        yield from (tuple(chain(*ordered[:end])) for end in range(len(ordered) + 1))
        yield from (tuple(chain(*ordered[start:])) for start in range(1, len(ordered)))
    else:
        for size in range(len(together) + 1):
            yield from (tuple(chain(*some)) for some in combinations(together.values(), size))


def _in_line(points: list[Shares]) -> list[Shares] | None:
    spreads = [max(column) - min(column) for column in zip(*points, strict=True)]
    axis = spreads.index(max(spreads))
    first, *_, last = line = sorted(points, key=lambda point: point[axis])
    for point in line:
        along = (point[axis] - first[axis]) / spreads[axis]
        misses = (abs(a + along * (b - a) - c) for a, b, c in zip(first, last, point, strict=True))
        if max(misses) > 10 ** (1 - _DIGITS):
            return None
    return line
