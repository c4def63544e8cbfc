"""State as the kernel sees it: text values under ordered text keys, read lazily.

Every index and queue is a range of keys, so that a step costs what it touches (law 20) and any
ordered key-value store can hold a unit. `keys.py` lists the ranges.
"""

from bisect import bisect_right, insort
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Protocol

Row = tuple[str, str]


class View(Protocol):
    def get(self, key: str) -> str | None: ...

    def scan(self, prefix: str, after: str = "") -> Iterator[Row]:
        """The rows under `prefix`, which ends in a slash, whose keys sort after `after`."""


def first(view: View, prefix: str, limit: int = 1, after: str = "") -> list[Row]:
    return list(islice(view.scan(prefix, after), limit))


class Overlay:
    """Writes laid over another view, or over nothing. A value of None hides the row beneath."""

    def __init__(self, base: View | None = None) -> None:
        self.writes: dict[str, str | None] = {}
        self._base = base
        # Sorted only when scanned: most keys are never scanned for.
        self._sorted: list[str] = []
        self._unsorted: list[str] = []

    def get(self, key: str) -> str | None:
        if key in self.writes:
            return self.writes[key]
        return None if self._base is None else self._base.get(key)

    def put(self, key: str, value: str | None = "") -> None:
        if value is None and self._base is None:
            self._forget(key)
            return
        if key not in self.writes:
            self._unsorted.append(key)
        self.writes[key] = value

    def delete(self, key: str) -> None:
        self.put(key, None)

    def apply(self, writes: Mapping[str, str | None]) -> None:
        known = self.writes
        self._unsorted += [key for key in writes if key not in known]
        known.update(writes)
        if self._base is None:
            for key, value in writes.items():
                if value is None:
                    self._forget(key)

    def scan(self, prefix: str, after: str = "") -> Iterator[Row]:
        own = self._own_rows(prefix, after)
        mine = next(own, None)
        for row in () if self._base is None else self._base.scan(prefix, after):
            while mine is not None and mine[0] < row[0]:
                yield mine
                mine = next(own, None)
            if row[0] not in self.writes:
                yield row
        if mine is not None:
            yield mine
            yield from own

    def _own_rows(self, prefix: str, after: str) -> Iterator[Row]:
        key = max(prefix, after)
        while True:
            keys = self._keys()
            index = bisect_right(keys, key)
            if index == len(keys) or not (key := keys[index]).startswith(prefix):
                return
            if (value := self.writes[key]) is not None:
                yield key, value

    def _keys(self) -> list[str]:
        if len(self._unsorted) > len(self._sorted) // 8:
            self._sorted += self._unsorted
            self._sorted.sort()
        else:
            for key in self._unsorted:
                insort(self._sorted, key)
        self._unsorted.clear()
        return self._sorted

    def _forget(self, key: str) -> None:
        if key in self.writes:
            keys = self._keys()
            del keys[bisect_right(keys, key) - 1], self.writes[key]
