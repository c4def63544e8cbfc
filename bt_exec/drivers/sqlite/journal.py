"""The executive's hold on its store: many steps are gathered in memory and committed as one."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

from pydantic_core import from_json, to_json

from bt_exec.drivers.sqlite import schema
from bt_exec.drivers.sqlite.tables import StateTable
from bt_exec.kernel.events import EVENTS, Effects, Entry, Event
from bt_exec.kernel.view import Overlay, Row

CACHE_CHARACTERS = 8_000_000
MOST_POSTED = 256


class Journal:
    """`view` shows the committed state with the steps since. Nothing else writes the state."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with schema.explained(path):
            # Asked before the lock too, so that nothing is left beside a file that is refused.
            schema.is_store(path)
            self._lock = schema.claim(path)
            try:
                if not schema.is_store(path):
                    schema.create(path)
                self._db = schema.connect(path)
            except BaseException:
                self._lock.close()
                raise
        self._committed = _Cached(self._db)
        self._entries: list[Entry] = []
        self._posted = self._cleared = 0
        self.view = Overlay(self._committed)

    def add(self, effects: Effects) -> None:
        self.view.apply(effects.writes)
        self._entries += effects.entries

    def take_posted(self) -> list[Event]:
        """What other processes have left in the inbox. The next commit removes it."""
        self._end_reading()
        query = f"SELECT id, kind, data FROM inbox WHERE id > ? ORDER BY id LIMIT {MOST_POSTED}"
        rows = self._db.execute(query, (self._posted,)).fetchall()
        self._posted = rows[-1][0] if rows else self._posted
        return [EVENTS[kind](**from_json(data)) for _, kind, data in rows]

    def commit(self) -> None:
        self._end_reading()
        if not self._entries:
            return
        writes, db = self.view.writes, self._db
        entries = [
            (*e[:6], to_json(e.data, inf_nan_mode="strings").decode()) for e in self._entries
        ]
        puts = [row for row in writes.items() if row[1] is not None]
        deletes = [(key,) for key, value in writes.items() if value is None]
        db.execute("BEGIN IMMEDIATE")
        db.executemany("INSERT OR REPLACE INTO state VALUES (?, ?)", puts)
        db.executemany("DELETE FROM state WHERE key = ?", deletes)
        db.executemany("INSERT INTO ledger VALUES (?, ?, ?, ?, ?, ?, ?)", entries)
        if self._posted != self._cleared:
            db.execute("DELETE FROM inbox WHERE id <= ?", (self._posted,))
        db.execute("COMMIT")
        self._committed.remember(writes)
        self._entries, self._cleared = [], self._posted
        self.view = Overlay(self._committed)

    def _end_reading(self) -> None:
        if self._db.in_transaction:
            self._db.execute("ROLLBACK")

    def close(self) -> None:
        """Whatever is not committed is dropped."""
        try:
            self._db.close()
        finally:
            self._lock.close()


class _Cached:
    """Recently written values, which the next steps are likely to read. Its size is bounded."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._state = StateTable(db)
        self._values: dict[str, str | None] = {}
        self._size = 0

    @property
    def _table(self) -> StateTable:
        # Reads that share a transaction take SQLite's file locks only once.
        if not self._db.in_transaction:
            self._db.execute("BEGIN")
        return self._state

    def get(self, key: str) -> str | None:
        if key not in self._values:
            self.remember({key: (value := self._table.get(key))})
            return value
        return self._values[key]

    def scan(self, prefix: str, after: str = "") -> Iterator[Row]:
        return self._table.scan(prefix, after)

    def remember(self, values: dict[str, str | None]) -> None:
        self._size += sum(map(len, values)) + sum(map(len, filter(None, values.values())))
        if self._size > CACHE_CHARACTERS:
            self._values, self._size = {}, 0
        else:
            self._values.update(values)
