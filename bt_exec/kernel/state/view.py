"""State as the kernel sees it: text values under ordered text keys, read lazily.

Every index and queue is a range of keys, so that a step costs what it touches (law 20) and any
ordered key-value store can hold a unit. `keys.py` lists the ranges.
"""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Protocol

Row = tuple[str, str]


class View(Protocol):
    def get(self, key: str) -> str | None: ...

    def scan(self, prefix: str, after: str = "") -> Iterator[Row]:
        """The rows under `prefix`, which ends in a slash, whose keys sort after `after`."""


def first(view: View, prefix: str, limit: int = 1, after: str = "") -> list[Row]:
    if isinstance(view, Overlay):
        return view.first(prefix, limit, after)
    return list(islice(view.scan(prefix, after), limit))


def _nothing(key: str) -> str | None:
    return None


def _no_rows(prefix: str, limit: int, after: str) -> list[Row]:
    return []


class Overlay:
    """Writes laid over another view, or over nothing. A value of None hides the row beneath."""

    def __init__(self, base: View | None = None) -> None:
        self.writes: dict[str, str | None] = {}
        self._base = base
        self._beneath = _nothing if base is None else base.get
        self._first_beneath: Callable[[str, int, str], list[Row]] = (
            _no_rows if base is None else getattr(base, "first", None) or partial(first, base)
        )
        # Sorted only when scanned. A dict keeps its order, so the keys still missing are its last.
        self._sorted: list[str] = []

    def get(self, key: str) -> str | None:
        writes = self.writes
        return writes[key] if key in writes else self._beneath(key)

    def fork(self) -> "Overlay":
        twin = Overlay(self._base)
        twin.writes, twin._sorted = self.writes.copy(), self._keys().copy()
        return twin

    def take_writes(self) -> dict[str, str | None]:
        writes, self.writes, self._sorted = self.writes, {}, []
        return writes

    def put(self, key: str, value: str = "") -> None:
        self.writes[key] = value

    def delete(self, key: str) -> None:
        if self._base is not None:
            self.writes[key] = None
        elif key in self.writes:
            keys = self._keys()
            del keys[bisect_right(keys, key) - 1], self.writes[key]

    def apply(self, writes: Mapping[str, str | None]) -> None:
        if self._base is not None or None not in writes.values():
            self.writes.update(writes)
            return
        for key, value in writes.items():
            if value is not None:
                self.writes[key] = value
            elif key in self.writes:
                self.delete(key)

    def first(self, prefix: str, limit: int = 1, after: str = "") -> list[Row]:
        """Most ranges that a step asks for are empty, or lie wholly in one layer."""
        writes, keys = self.writes, self._sorted
        if len(keys) != len(writes):
            keys = self._keys()
        index = bisect_right(keys, after if after > prefix else prefix)
        if index == len(keys) or not keys[index].startswith(prefix):
            return self._first_beneath(prefix, limit, after)
        if self._base is None:
            end = min(index + limit, len(keys))
            if prefix:
                end = bisect_left(keys, prefix[:-1] + chr(ord(prefix[-1]) + 1), index, end)
            return [(key, writes[key] or "") for key in keys[index:end]]
        if not self._first_beneath(prefix, 1, after):
            return list(islice(self.scan_own(prefix, after), limit))
        return list(islice(Overlay.scan(self, prefix, after), limit))

    def scan(self, prefix: str, after: str = "") -> Iterator[Row]:
        own = self.scan_own(prefix, after)
        return own if self._base is None else self._merged(own, self._base.scan(prefix, after))

    def _merged(self, own: Iterator[Row], beneath: Iterator[Row]) -> Iterator[Row]:
        mine = next(own, None)
        for row in beneath:
            while mine is not None and mine[0] < row[0]:
                yield mine
                mine = next(own, None)
            if row[0] not in self.writes:
                yield row
        if mine is not None:
            yield mine
            yield from own

    def scan_own(self, prefix: str, after: str = "") -> Iterator[Row]:
        """Only the rows that have been written here."""
        key, writes = max(prefix, after), self.writes
        while True:
            # The caller may have written since the last row.
            keys = self._keys()
            for index in range(bisect_right(keys, key), len(keys)):
                if not (key := keys[index]).startswith(prefix):
                    return
                if (value := writes[key]) is not None:
                    yield key, value
                    break
            else:
                return

    def _keys(self) -> list[str]:
        keys = self._sorted
        if missing := len(self.writes) - len(keys):
            newest = islice(reversed(self.writes), missing)
            if missing > len(keys) // 8:
                keys += newest
                keys.sort()
            else:
                for key in newest:
                    insort(keys, key)
        return keys
