"""The ledger on disk: chunks of entries in a row, deflated together.

`ledger_index` says which chunks have an entry of each run and of each kind, so a reader opens only
those. A chunk is keyed by the last `seq` that it has ever held.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from msgspec import Raw, Struct, json
from pydantic_core import from_json, to_json

from bt_exec.drivers.store.checksums import Damaged, packed, unpacked
from bt_exec.ledger.events import Entry

MOST_ENTRIES = 400
MOST_BYTES = 72_000
END = 2**63 - 1
_CACHED_CHUNKS = 16
_TERMS_AT_ONCE = 32


class Stored(NamedTuple):
    """An entry whose data is still JSON."""

    seq: int
    instant: int
    kind: str
    run: str | None
    cause: int | None
    version: str
    data: Raw

    def entry(self) -> Entry:
        return Entry._make((*self[:-1], from_json(bytes(self.data))))


class Wanted(NamedTuple):
    """The entries strictly between two positions, of one run or kind if that is given."""

    after: int = 0
    before: int = END
    run: str | None = None
    kind: str | None = None
    newest_first: bool = False

    @property
    def terms(self) -> list[str]:
        """The run first, since it is by far the narrower."""
        return [term for term in (self.run, self.kind) if term is not None]

    def among(self, rows: Iterable[Stored]) -> list[Stored]:
        after, before, run, kind, newest_first = self
        found = [
            row
            for row in rows
            if run in (None, row.run) and kind in (None, row.kind) and after < row.seq < before
        ]
        return found[::-1] if newest_first else found


class Piece(Struct, array_like=True):
    """Entries in a row, no more than a chunk holds. Pieces are joined without being read."""

    first: int
    last: int
    count: int
    terms: set[str | None]
    """Their runs and kinds."""
    text: bytes
    """JSON arrays, with commas between."""

    def rows(self) -> list[Stored]:
        return _decode(b"[%b]" % self.text)


_decode = json.Decoder(list[Stored]).decode


def pieces_of(entries: Sequence[Entry]) -> list[Piece]:
    # Pydantic is much slower on a subclass of tuple.
    return _cut([*map(tuple, entries)], lambda rows: to_json(rows, inf_nan_mode="strings"))


def pieces_of_stored(rows: list[Stored]) -> list[Piece]:
    return _cut(rows, json.encode)


def _cut(rows: Sequence[tuple[Any, ...]], encode: Callable[[Any], bytes]) -> list[Piece]:
    if not rows:
        return []
    if len(rows) <= MOST_ENTRIES and (len(text := encode(rows)) <= MOST_BYTES or len(rows) == 1):
        terms = {row[2] for row in rows} | {row[3] for row in rows}
        return [Piece(rows[0][0], rows[-1][0], len(rows), terms, text[1:-1])]
    half = len(rows) // 2
    return _cut(rows[:half], encode) + _cut(rows[half:], encode)


class Chunks:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._cached: dict[int, list[Stored]] = {}

    def read(self, wanted: Wanted) -> Iterator[Stored]:
        for chunk in self._holding(wanted):
            yield from wanted.among(self.rows(chunk))

    def rows(self, chunk: int) -> list[Stored]:
        if chunk not in self._cached:
            if len(self._cached) == _CACHED_CHUNKS:
                self._cached.clear()
            query = "SELECT CAST(body AS BLOB) FROM ledger WHERE last = ?"
            row = self._db.execute(query, (chunk,)).fetchone()
            if not row or (data := unpacked(row[0], b"%d" % chunk)) is None:
                raise Damaged(f"the ledger's entries up to {chunk!r:.20}")
            self._cached[chunk] = _decode(data)
        return self._cached[chunk]

    def reaching(self, seq: int) -> int | None:
        """The chunk in which that entry is, or was. None if no chunk comes so far."""
        query = "SELECT min(last) FROM ledger WHERE last >= ?"
        chunk: int | None = self._db.execute(query, (seq,)).fetchone()[0]
        return chunk

    def append(self, pieces: Iterable[Piece]) -> None:
        group: list[Piece] = []
        count = size = 0
        for piece in pieces:
            count, size = count + piece.count, size + len(piece.text)
            if group and (count > MOST_ENTRIES or size > MOST_BYTES):
                self._write(group[-1].last, group)
                group, count, size = [], piece.count, len(piece.text)
            group.append(piece)
        if group:
            self._write(group[-1].last, group)

    def replace(self, chunks: list[int], kept: list[Stored]) -> None:
        """Neighbours are made anew as one, so nothing of their other entries is left."""
        for chunk in chunks:
            indexed = [(term, chunk) for term in _terms(self.rows(chunk))]
            del self._cached[chunk]
            self._db.executemany("DELETE FROM ledger_index WHERE term = ? AND chunk = ?", indexed)
            self._db.execute("DELETE FROM ledger WHERE last = ?", (chunk,))
        if kept:
            self._write(chunks[-1], pieces_of_stored(kept))

    def verify(self) -> None:
        chunks = self._holding(Wanted())
        due = sum(hash((term, chunk)) for chunk in chunks for term in _terms(self.rows(chunk)))
        indexed = self._db.execute("SELECT term, chunk FROM ledger_index")
        if sum(map(hash, indexed)) != due:
            raise Damaged("the ledger's index")

    def _holding(self, wanted: Wanted) -> Iterator[int]:
        source, terms = "(SELECT last AS chunk FROM ledger) WHERE", wanted.terms
        if terms:
            source = "ledger_index AS found WHERE term = ? AND"
        if len(terms) > 1:
            source += " EXISTS (SELECT 1 FROM ledger_index WHERE term = ? AND chunk = found.chunk)"
            source += " AND"
        order = "DESC" if wanted.newest_first else "ASC"
        query = f"SELECT chunk FROM {source} chunk > ? AND chunk <= ? ORDER BY chunk {order}"
        end = self.reaching(wanted.before - 1) or END
        for (chunk,) in self._db.execute(query, (*terms, wanted.after, end)):
            if not isinstance(chunk, int):
                raise Damaged("the ledger's index")
            yield chunk

    def _write(self, chunk: int, pieces: list[Piece]) -> None:
        text = b"[%b]" % b",".join(piece.text for piece in pieces)
        body = packed(text, b"%d" % chunk, deflate=True)
        self._db.execute("INSERT INTO ledger VALUES (?, ?)", (chunk, body))
        terms = sorted({term for piece in pieces for term in piece.terms if term is not None})
        # Many to a statement, since each statement gives up Python's lock.
        for at in range(0, len(terms), _TERMS_AT_ONCE):
            some = terms[at : at + _TERMS_AT_ONCE]
            values = ", ".join(["(?)"] * len(some))
            insert = f"INSERT INTO ledger_index SELECT column1, ? FROM (VALUES {values})"
            self._db.execute(insert, (chunk, *some))


def _terms(rows: list[Stored]) -> set[str]:
    return {row.kind for row in rows} | {row.run for row in rows if row.run is not None}
