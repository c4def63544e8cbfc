"""The checksums of a store's records, and the error for one that does not match.

They are CRC-32, which notices every flipped bit. They are no defence against whoever can write.
"""

import sqlite3
import zlib
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from msgspec import msgpack

_PLAIN, _DEFLATED = b"\0", b"\1"
_NO_HEADER = -zlib.MAX_WBITS


class Damaged(sqlite3.DatabaseError):
    """It names the record. `schema.explained` adds the store, and what to do."""


def packed(data: bytes, name: bytes = b"", *, deflate: bool) -> bytes:
    """The checksum covers `name` too, so that no record passes for another."""
    body = _DEFLATED + zlib.compress(data, 1, _NO_HEADER) if deflate else _PLAIN + data
    return _checksum(body, name) + body


def unpacked(record: bytes | None, name: bytes = b"") -> memoryview | None:
    """None if it is not what `packed` made under this name."""
    whole = memoryview(record or b"")
    if len(whole) < 5 or whole[:4] != _checksum(whole[4:], name):
        return None
    return memoryview(zlib.decompress(whole[5:], _NO_HEADER)) if whole[4] else whole[5:]


def _checksum(body: bytes | memoryview, name: bytes) -> bytes:
    return zlib.crc32(body, zlib.crc32(name)).to_bytes(4)


def format_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


class Table(NamedTuple):
    """One whose rows are plain columns, and then a checksum of them. Format 1 lacks that column."""

    name: str
    width: int
    noun: str
    """What a row is called, before its first column."""

    def insert(self, db: sqlite3.Connection, rows: Iterable[tuple[Any, ...]]) -> None:
        width = self.width
        if format_of(db) > 1:
            rows, width = ((*row, _checksum_of(row)) for row in rows), width + 1
        marks = ", ".join("?" * width)
        db.executemany(f"INSERT OR REPLACE INTO {self.name} VALUES ({marks})", rows)

    def select(
        self, db: sqlite3.Connection, clauses: str = "", values: Sequence[object] = ()
    ) -> Generator[tuple[Any, ...], None, None]:
        try:
            with closing(db.execute(f"SELECT * FROM {self.name} {clauses}", values)) as rows:
                for row in rows:
                    if len(row) > self.width and row[-1] != _checksum_of(row[:-1]):
                        raise Damaged(f"{self.noun} {row[0]!r:.80}")
                    yield row[: self.width]
        except sqlite3.OperationalError as error:
            if hasattr(error, "sqlite_errorcode"):
                raise
            # It is Python's, for a text that is not UTF-8, and quotes what may be a secret.
            raise Damaged(f"a row of the table {self.name}") from None


def _checksum_of(row: tuple[Any, ...]) -> int:
    return zlib.crc32(msgpack.encode(row))


INBOX = Table("inbox", 4, "input")
REPLIES = Table("replies", 2, "the reply to input")
NOTES = Table("notes", 2, "the note")
CUSTODY = Table("custody", 3, "the custody row of opening")
PLAIN_TABLES = (INBOX, REPLIES, NOTES, CUSTODY)
