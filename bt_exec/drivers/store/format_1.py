"""Reads a store of format 1, which has a row for each entry and each key, and no checksums."""

import sqlite3
from collections.abc import Iterator
from typing import Any

from msgspec import DecodeError, Raw, json

from bt_exec.drivers.store.checksums import Damaged
from bt_exec.drivers.store.chunks import Stored, Wanted
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import Meta
from bt_exec.kernel.state.view import Row

_LARGEST_PAGE = 512
_AFTER_ALL_KEYS = "\U0010ffff"
# SQLite uses an index on an expression only for a query that spells it the same way.
_IS_RUN = "key > 'run/' AND key < 'run/~'"
_HAS_STATUS = "coalesce(json_extract(value, '$.status'), 'running') = ?"

_as_json = json.Decoder(Raw).decode


class Format1:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.fault: sqlite3.Error | None = None

    def get(self, key: str) -> str | None:
        rows = self._fetch("SELECT value FROM state WHERE key = ?", key)
        return str(rows[0][0]) if rows else None

    def scan(self, prefix: str, after: str = "") -> Iterator[Row]:
        # Most scans want only the first row, so pages start small.
        after, size = max(prefix, after), 2
        query = "SELECT key, value FROM state WHERE key > ? AND key < ? ORDER BY key LIMIT ?"
        while True:
            page = self._fetch(query, after, _end_of(prefix), size)
            yield from page
            if len(page) < size:
                return
            after, size = page[-1][0], min(size * 16, _LARGEST_PAGE)

    def meta(self) -> Meta:
        return read(self, Meta, keys.META) or Meta()

    def count(self, prefix: str) -> int:
        query = "SELECT count(*) FROM state WHERE key > ? AND key < ?"
        return int(self._fetch(query, prefix, _end_of(prefix))[0][0])

    def runs(self, status: str | None, before: int | None) -> Iterator[Row]:
        end = _end_of(keys.RUNS) if before is None else keys.RUNS + keys.number(before)
        # The end comes first, because SQLite seeks by the first bound that it meets.
        where = f"key < ? AND {_IS_RUN}" + f" AND {_HAS_STATUS}" * bool(status)
        query = f"SELECT key, value FROM state WHERE {where} ORDER BY key DESC"
        return self._db.execute(query, [end, *filter(None, [status])])

    def count_runs(self, status: str) -> int:
        source = f"state INDEXED BY runs_by_status WHERE {_IS_RUN} AND {_HAS_STATUS}"
        return int(self._fetch(f"SELECT count(*) FROM {source}", status)[0][0])

    def entries(self, wanted: Wanted) -> Iterator[Stored]:
        # The plus keeps SQLite on the index of runs.
        given = {"run = ?": wanted.run, "+" * bool(wanted.run) + "kind = ?": wanted.kind}
        terms = "".join(f"{term} AND " for term, value in given.items() if value is not None)
        order = "DESC" if wanted.newest_first else "ASC"
        query = f"SELECT * FROM ledger WHERE {terms}seq > ? AND seq < ? ORDER BY seq {order}"
        return map(stored, self._db.execute(query, (*wanted.terms, wanted.after, wanted.before)))

    def put(self, key: str, value: str) -> None:
        self._db.execute("INSERT OR REPLACE INTO state VALUES (?, ?)", (key, value))

    def verify(self) -> None:
        """All that can be known of an entry is whether it can be read."""
        for _ in self.entries(Wanted()):
            pass

    def _fetch(self, query: str, *values: object) -> list[Any]:
        try:
            return self._db.execute(query, values).fetchall()
        except sqlite3.Error as error:
            self.fault = error
            raise


def stored(row: tuple[Any, ...]) -> Stored:
    try:
        return Stored._make((*row[:-1], _as_json(row[-1])))
    except (DecodeError, TypeError):
        raise Damaged(f"entry {row[0]}") from None


def _end_of(prefix: str) -> str:
    return prefix[:-1] + "0" if prefix else _AFTER_ALL_KEYS
