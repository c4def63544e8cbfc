"""The state on disk: leaves, each of which holds all the rows of one range of keys.

A leaf states its range under its checksum, and the ranges cover every key. So it proves that a row
is absent as surely as it gives one that is there, wherever a damaged index has led the search.
Each leaf but the first begins at a key that it holds, so no bound outlives a deleted row.
"""

import sqlite3
import zlib
from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Iterator, Mapping

from msgspec import Struct, msgpack

from bt_exec.drivers.store.checksums import Damaged, packed, unpacked
from bt_exec.kernel.state.view import Row

MOST_ROWS = 32
MOST_BYTES = 12_000
LONGEST_VALUE = 4_000
"""A longer one goes in the table `large`, so that its neighbours stay cheap."""
CACHED_BYTES = 6_000_000
_BYTES_A_CACHED_ROW = 150
# Shorter rows are mostly random keys: deflate would gain little, and each write meets another leaf.
_DEFLATED_FROM = 120

_Value = str | int
"""The value itself, or the checksum of one that is in `large`."""
_SELECT = "SELECT id, CAST(low AS BLOB), size, CAST(body AS BLOB) FROM state"


class Leaf(Struct, array_like=True):
    low: str
    high: str | None
    """The next leaf's `low`."""
    rows: dict[str, _Value]
    """In order."""

    def covers(self, key: str) -> bool:
        return self.low <= key and (self.high is None or key < self.high)


_decode = msgpack.Decoder(Leaf).decode
EMPTY = packed(msgpack.encode(Leaf("", None, {})), deflate=False)


class Leaves:
    """It keeps what it has lately used, so nothing else may write the state while it lives."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self.fault: sqlite3.Error | None = None
        self.before_reading: Callable[[], None] | None = None
        self.empty: set[str] = set()
        """Ranges that a scan has found empty. Each round asks for the same few."""
        self._forget()

    def get(self, key: str) -> str | None:
        value = self._at(key).rows.get(key)
        return self._large(key, value) if isinstance(value, int) else value

    def scan(self, prefix: str, after: str = "") -> Iterator[Row]:
        after = max(prefix, after)
        start: str | None = after
        is_empty = after == prefix
        while start is not None and start.startswith(prefix):
            leaf = self._at(start)
            for key in (keys := [*leaf.rows])[bisect_right(keys, after) :]:
                if not key.startswith(prefix):
                    break
                is_empty, value = False, leaf.rows[key]
                yield key, self._large(key, value) if isinstance(value, int) else value
            start = leaf.high
        if is_empty:
            self.empty.add(prefix)

    def count(self, prefix: str) -> int:
        """It opens only the leaves at the two ends of the range."""
        first, last = self._at(prefix), self._at(prefix[:-1] + "0")
        query = "SELECT total(size) FROM state WHERE low > ? AND low < ?"
        [[between]] = self.db.execute(query, (first.low, last.low))
        return int(between) + sum(key.startswith(prefix) for key in first.rows | last.rows)

    def write(self, writes: Mapping[str, str | None]) -> None:
        """Within a write transaction. If that fails, this object must be dropped."""
        self.empty.clear()
        keys, done = sorted(writes), 0
        while done < len(keys):
            leaf = self._at(keys[done])
            end = len(keys) if leaf.high is None else bisect_left(keys, leaf.high, done)
            number, rows = self._ids[leaf.low], leaf.rows.copy()
            for key in keys[done:end]:
                if isinstance(rows.pop(key, None), int):
                    self._delete_large(key)
                if (value := writes[key]) is not None:
                    rows[key] = (
                        value if len(value) <= LONGEST_VALUE else self._put_large(key, value)
                    )
            done = end
            if rows == leaf.rows:
                continue
            low = leaf.low
            if low and low not in rows:
                self._delete(leaf)
                before = self._before(low)
                number, low, rows = self._ids[before.low], before.low, before.rows | rows
            self._store(number, low, leaf.high, sorted(rows.items()))

    def _put_large(self, key: str, value: str) -> int:
        data = value.encode()
        body = packed(data, key.encode(), deflate=True)
        self.db.execute("INSERT INTO large VALUES (?, ?)", (key, body))
        return zlib.crc32(data)

    def _delete_large(self, key: str) -> None:
        self._values.pop(key, None)
        self.db.execute("DELETE FROM large WHERE key = ?", (key,))

    def _store(
        self, number: int | None, low: str, high: str | None, rows: list[tuple[str, _Value]]
    ) -> None:
        """In as many leaves as it takes. The first takes the place of leaf `number`, if given."""
        if len(rows) <= MOST_ROWS:
            data = msgpack.encode(leaf := Leaf(low, high, dict(rows)))
            if len(data) <= MOST_BYTES or len(rows) < 2:
                body = packed(data, deflate=len(data) > _DEFLATED_FROM * (len(rows) + 1))
                if number is None:
                    insert = "INSERT INTO state VALUES (NULL, ?, ?, ?)"
                    number = self.db.execute(insert, (low, len(rows), body)).lastrowid or 0
                else:
                    update = "UPDATE state SET size = ?, body = ? WHERE id = ?"
                    self.db.execute(update, (len(rows), body, number))
                self._remember(number, leaf, len(data))
                return
        half = len(rows) // 2
        self._store(number, low, rows[half][0], rows[:half])
        self._store(None, rows[half][0], high, rows[half:])

    def _delete(self, leaf: Leaf) -> None:
        self.db.execute("DELETE FROM state WHERE id = ?", (self._ids.pop(leaf.low),))
        del self._lows[bisect_left(self._lows, leaf.low)], self._cached[leaf.low]
        self._size -= self._sizes.pop(leaf.low)

    def _at(self, key: str) -> Leaf:
        if at := bisect_right(self._lows, key):
            leaf = self._cached[self._lows[at - 1]]
            if leaf.high is None or key < leaf.high:
                return leaf
        found = self._read("<=", key)
        if not (found and found.covers(key)):
            raise self._damaged(key)
        return found

    def _before(self, low: str) -> Leaf:
        found = self._read("<", low)
        if not (found and found.high == low):
            raise self._damaged(low)
        return found

    def _read(self, relation: str, key: str) -> Leaf | None:
        row = self._fetch(f"{_SELECT} WHERE low {relation} ? ORDER BY low DESC LIMIT 1", key)
        if not row or (data := unpacked(row[3])) is None:
            return None
        leaf = _decode(data)
        if (leaf.low.encode(), len(leaf.rows)) != row[1:3]:
            return None
        self._remember(row[0], leaf, len(data))
        return leaf

    def _large(self, key: str, checksum: int) -> str:
        if (value := self._values.get(key)) is None:
            row = self._fetch("SELECT CAST(body AS BLOB) FROM large WHERE key = ?", key)
            data = unpacked(row[0], key.encode()) if row else None
            if data is None or zlib.crc32(data) != checksum:
                raise self._damaged(key)
            self._make_room(len(data))
            value = self._values[key] = str(data, "utf-8")
        return value

    def _fetch(self, query: str, key: str) -> sqlite3.Row | None:
        try:
            if self.before_reading:
                self.before_reading()
            row: sqlite3.Row | None = self.db.execute(query, (key,)).fetchone()
        except sqlite3.Error as error:
            self.fault = error
            raise
        return row

    def _damaged(self, key: str) -> sqlite3.Error:
        self.fault = Damaged(f"the state at {key!r:.200}")
        return self.fault

    def _remember(self, number: int, leaf: Leaf, size: int) -> None:
        size += _BYTES_A_CACHED_ROW * len(leaf.rows)
        self._size -= self._sizes.get(leaf.low, 0)
        self._make_room(size)
        if leaf.low not in self._cached:
            insort(self._lows, leaf.low)
        self._cached[leaf.low], self._ids[leaf.low], self._sizes[leaf.low] = leaf, number, size

    def _make_room(self, size: int) -> None:
        if self._size > CACHED_BYTES:
            self._forget()
        self._size += size

    def _forget(self) -> None:
        self._lows: list[str] = []
        self._cached: dict[str, Leaf] = {}
        self._ids: dict[str, int] = {}
        self._sizes: dict[str, int] = {}
        self._values: dict[str, str] = {}
        self._size = 0
