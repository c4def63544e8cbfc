"""Reads the store's tables in the kernel's terms."""

import sqlite3
from collections.abc import Iterator
from typing import Any

from pydantic_core import from_json

from bt_exec.kernel.state.view import Row
from bt_exec.ledger.events import Entry

LARGEST_PAGE = 512
_AFTER_ALL_KEYS = "\U0010ffff"


class StateTable:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def get(self, key: str) -> str | None:
        row = self._db.execute("SELECT value FROM state WHERE key = ?", (key,)).fetchone()
        return None if row is None else str(row[0])

    def scan(self, prefix: str, after: str = "") -> Iterator[Row]:
        # Most scans want only the first row, so pages start small.
        after, size = max(prefix, after), 2
        end = prefix[:-1] + "0" if prefix else _AFTER_ALL_KEYS
        query = "SELECT key, value FROM state WHERE key > ? AND key < ? ORDER BY key LIMIT ?"
        while True:
            page = self._db.execute(query, (after, end, size)).fetchall()
            yield from page
            if len(page) < size:
                return
            after, size = page[-1][0], min(size * 16, LARGEST_PAGE)


def entry_of(row: tuple[Any, ...]) -> Entry:
    seq, time, kind, run, cause, version, data = row
    return Entry(seq, time, kind, run, cause, version, from_json(data))
