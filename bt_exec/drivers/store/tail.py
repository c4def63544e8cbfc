"""The latest commits, a row each, before they are packed into leaves and chunks.

So a commit is one insert, and a row of the state that changes again soon is packed only once.
Whoever reads the store lays the tail over the rest, which is why it is kept short.
"""

import sqlite3
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import msgpack

from bt_exec.drivers.store.checksums import Damaged, packed, unpacked
from bt_exec.drivers.store.chunks import Piece
from bt_exec.kernel.state.live import Writes
from bt_exec.kernel.state.view import Row

MOST_COMMITS = 128
MOST_BYTES = 400_000
INSERT = "INSERT INTO tail VALUES (?, ?)"

_SELECT = "SELECT id, CAST(body AS BLOB) FROM tail ORDER BY id"
_decode = msgpack.Decoder(tuple[Writes, list[Piece]]).decode


class Commit(NamedTuple):
    number: int
    writes: Writes
    pieces: list[Piece]
    size: int


def newest_writes(db: sqlite3.Connection) -> Writes:
    row = db.execute(f"{_SELECT} DESC LIMIT 1").fetchone()
    return _commit_in(*row).writes if row else {}


def _commit_in(number: int, body: bytes) -> Commit:
    if (data := unpacked(body, str(number).encode())) is None:
        raise Damaged(f"recent commit {number}")
    return Commit(number, *_decode(data), len(data))


class Tail:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.commits = deque(_commit_in(*row) for row in db.execute(_SELECT).fetchall())
        for number, commit in enumerate(self.commits, self.commits[0][0] if self.commits else 0):
            if commit.number != number:
                raise Damaged(f"recent commit {number}")
        self.rows: Writes = {}
        """The latest value of each row that these commits write."""
        self._size = sum(commit.size for commit in self.commits)
        self._live: list[str] | None = None
        self._unsorted: Writes = {}
        self._gather()

    @property
    def fullness(self) -> float:
        """At 1 it is time to pack."""
        return max(len(self.commits) / MOST_COMMITS, self._size / MOST_BYTES)

    def add(self, writes: Writes, pieces: list[Piece]) -> tuple[int, bytes]:
        """Gives the values for `INSERT`."""
        number = self.commits[-1].number + 1 if self.commits else 1
        data = msgpack.encode((writes, pieces))
        body = packed(data, str(number).encode(), deflate=False)
        self.commits.append(Commit(number, writes, pieces, len(data)))
        self._size += len(data)
        self.rows.update(writes)
        self._unsorted.update(writes)
        return number, body

    def take_oldest(self, fullness: float) -> list[Commit]:
        """Until it is no fuller than that."""
        taken = []
        while self.fullness > fullness:
            taken.append(self.commits.popleft())
            self._size -= taken[-1].size
        self._gather()
        return taken

    def scan(self, prefix: str, after: str = "") -> Iterator[Row]:
        keys, rows = self._live_keys(), self.rows
        for at in range(bisect_right(keys, max(prefix, after)), len(keys)):
            if not (key := keys[at]).startswith(prefix):
                return
            yield key, rows[key] or ""

    def _live_keys(self) -> list[str]:
        """Without the deleted rows, which would pile up at the head of each queue."""
        if self._live is None:
            self._live = sorted(key for key, value in self.rows.items() if value is not None)
        elif len(self._unsorted) > len(self._live) // 32:
            news = self._unsorted
            self._live = [key for key in self._live if key not in news]
            self._live += [key for key, value in news.items() if value is not None]
            self._live.sort()
        elif self._unsorted:
            keys = self._live
            for key, value in self._unsorted.items():
                at = bisect_left(keys, key)
                if at < len(keys) and keys[at] == key:
                    if value is None:
                        del keys[at]
                elif value is not None:
                    keys.insert(at, key)
        self._unsorted = {}
        return self._live

    def _gather(self) -> None:
        self.rows, self._live, self._unsorted = {}, None, {}
        for commit in self.commits:
            self.rows.update(commit.writes)
