"""The committed state as the executive reads it, with what it has lately used kept in memory."""

import sqlite3
from collections.abc import Callable, Iterator

from bt_exec.drivers.sqlite.tables import StateTable
from bt_exec.kernel import keys
from bt_exec.kernel.events import LANES
from bt_exec.kernel.view import Overlay, Row

MOST_BYTES = 8_000_000
_BYTES_A_ROW = 200
# Each round asks for these, and most are empty.
_POLLED = frozenset({keys.TIMERS, keys.QUEUES, *map(keys.queue, LANES)})


class CachedState:
    """It is right only because nothing but its executive writes the state."""

    def __init__(self, db: sqlite3.Connection, wait_for_db: Callable[[], None]) -> None:
        self._db = db
        self._wait_for_db = wait_for_db
        self._state = StateTable(db)
        self._values: dict[str, str | None] = {}
        self._size = 0
        self._empty: set[str] = set()
        self.fault: sqlite3.Error | None = None

    def get(self, key: str) -> str | None:
        if key in self._values:
            return self._values[key]
        try:
            value = self._table().get(key)
        except sqlite3.Error as error:
            self.fault = error
            raise
        self._remember({key: value})
        return value

    def scan(self, prefix: str, after: str = "") -> Iterator[Row]:
        return iter(()) if prefix in self._empty else self._scan(prefix, after)

    def committed(self, changes: Overlay) -> None:
        self._empty = {prefix for prefix in self._empty if not any(changes.scan_own(prefix))}
        self._remember(changes.writes)

    def _scan(self, prefix: str, after: str) -> Iterator[Row]:
        is_empty = prefix in _POLLED and not after
        try:
            for row in self._table().scan(prefix, after):
                is_empty = False
                yield row
        except sqlite3.Error as error:
            self.fault = error
            raise
        if is_empty:
            self._empty.add(prefix)

    def _table(self) -> StateTable:
        self._wait_for_db()
        # Reads that share a transaction take SQLite's file locks only once.
        if not self._db.in_transaction:
            self._db.execute("BEGIN")
        return self._state

    def _remember(self, values: dict[str, str | None]) -> None:
        self._size += _BYTES_A_ROW * len(values) + sum(map(len, filter(None, values.values())))
        if self._size > MOST_BYTES:
            self._values, self._size = {}, 0
        else:
            self._values.update(values)
