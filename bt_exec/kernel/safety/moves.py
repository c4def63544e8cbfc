"""What a call's `changes` does to one cell of the world, worked out from its text before and after.

Seen in several worlds, a call either adds the same amount to a value each time, or sets it to the
same thing each time, or does something that depends on what it finds.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import timedelta
from fractions import Fraction
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

Path = tuple[str | int | None, ...]
"""The way down to a value within a cell. None stands for any member of a collection."""
Sight = tuple[str | None, str | None]

_ABSENT: Any = object()
_EXISTS = -1
_NUMBER = re.compile(r"-?\d{1,99}(\.\d{1,99})?([eE][-+]?\d{1,2})?|-?\d{1,99}/[1-9]\d{0,99}")
_DURATION = TypeAdapter(timedelta)


class Move(NamedTuple):
    amount: int | Fraction | None
    """What is added. None if the value is set."""
    member: Path | None = None
    """If it comes or goes with a member of a collection: its path, whichever member that is."""
    slack: float = 0
    """How far rounding may have taken `amount`."""
    value: str = ""

    @property
    def sign(self) -> int:
        return 0 if self.amount is None else 1 if self.amount > 0 else -1


def moves_in(sight: Sight) -> dict[Path, Move]:
    before, after = sight
    return {} if before == after else dict(_differences(_json(before), _json(after), (), None))


def steady_moves(sights: Collection[Sight]) -> dict[Path, Move] | None:
    """What it does to each value in all of `sights`, or None if that depends on what it finds."""
    seen = [moves_in(sight) for sight in sights]
    steady = {}
    for path, move in {path: move for moves in seen for path, move in moves.items()}.items():
        if all(_adds_the_same(move, moves.get(path)) for moves in seen):
            steady[path] = move
        elif len({_shown_at(_json(after), path) for _, after in sights}) == 1:
            steady[path] = move._replace(amount=None)
        else:
            return None
    return steady


def overlap(one: Path, other: Path) -> bool:
    return all(a == b or None in (a, b) for a, b in zip(one, other, strict=False))


def _adds_the_same(move: Move, other: Move | None) -> bool:
    if other is None or move.amount is None or other.amount is None:
        return False
    gap: int | Fraction = move.amount - other.amount
    return not gap or -(slack := move.slack + other.slack) < gap < slack


def _differences(
    old: Any, new: Any, path: Path, member: Path | None
) -> Iterator[tuple[Path, Move]]:
    if member is None and (old is _ABSENT) != (new is _ABSENT):
        member = (*path[:-1], None)
        yield (*path, _EXISTS), Move(1 if old is _ABSENT else -1, (*member, _EXISTS))
    present = [value for value in (old, new) if value is not _ABSENT]
    if all(isinstance(value, dict) for value in present):
        old, new = ({} if value is _ABSENT else value for value in (old, new))
        for name in old | new:
            parts = old.get(name, _ABSENT), new.get(name, _ABSENT)
            yield from _differences(*parts, (*path, name), member and (*member, name))
    elif all(isinstance(value, list) for value in present):
        old, new = ([] if value is _ABSENT else value for value in (old, new))
        if len(old) == len(new):
            for index, pair in enumerate(zip(old, new, strict=True)):
                yield from _differences(*pair, (*path, index), member and (*member, index))
        else:
            yield from _items_gained(old, new, path, member or path)
    elif repr(old) != repr(new):
        before, after = _number(old), _number(new)
        if before is None or after is None:
            yield path, Move(None, member, value="" if member else repr(new))
        elif before != after:
            slack = sum(2 * math.ulp(value) for value in present if isinstance(value, float))
            yield path, Move(after - before, member, slack)


def _items_gained(
    old: list[Any], new: list[Any], path: Path, member: Path
) -> Iterator[tuple[Path, Move]]:
    """Items have no names, so what came and what went is summed. A set is stored as a list."""
    if new[: len(old)] == old:
        old, new = [], new[len(old) :]
    items = {repr(item): item for item in (*old, *new)}
    gained = Counter(map(repr, new))
    gained.subtract(map(repr, old))
    sums: dict[Path, int | Fraction] = {}
    for shown, count in gained.items():
        for within, move in _differences(_ABSENT, items[shown], (None,), None) if count else ():
            sums[within] = sums.get(within, 0) + count * (move.amount or 1)
    for within, amount in sums.items():
        if amount:
            yield (*path, *within), Move(amount, (*member, *within))


def _number(value: Any) -> int | Fraction | None:
    if value is _ABSENT or type(value) is int:
        return 0 if value is _ABSENT else value
    if isinstance(value, float) and math.isfinite(value):
        return Fraction(value)
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        return Fraction(value)
    if isinstance(value, str) and value.startswith(("P", "-P")):
        with suppress(ValidationError):
            return _DURATION.validate_python(value) // timedelta.resolution
    return None


def _shown_at(value: Any, path: Path) -> str:
    for name in path:
        if name is None or name == _EXISTS:
            return repr(value) if name is None else str(value is not _ABSENT)
        try:
            value = value[name]
        except (LookupError, TypeError):
            value = _ABSENT
    return repr(value)


def _json(text: str | None) -> Any:
    return _ABSENT if text is None else from_json(text)
