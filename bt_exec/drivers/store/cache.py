"""The committed state as the executive reads it, with what it has lately used kept in memory."""

import sqlite3
from collections.abc import Iterator

from bt_exec.drivers.store.background import Background
from bt_exec.drivers.store.tables import StateTable
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.view import Row
from bt_exec.ledger.events import LANES

GENERATION_BYTES = 4_000_000
_BYTES_A_ROW = 200
# Each round asks for these, and most are empty.
_POLLED = frozenset({keys.TIMERS, keys.QUEUES, *map(keys.queue, LANES)})
_POLLED_KINDS = (keys.TIMERS, keys.QUEUES)


class CachedState:
    """It is right only because nothing but its executive writes the state.

    The rows of the latest commit are always in memory. Any other row is the same before and after
    that commit, so `second_db` can read it while `db` is still writing.
    """

    def __init__(
        self, db: sqlite3.Connection, second_db: sqlite3.Connection, background: Background
    ) -> None:
        self._db, self._background = db, background
        self._state, self._second_state = StateTable(db), StateTable(second_db)
        self._latest: dict[str, str | None] = {}
        self._newer: dict[str, str | None] = {}
        self._older: dict[str, str | None] = {}
        self._size = 0
        self._empty: set[str] = set()
        self.fault: sqlite3.Error | None = None

    def get(self, key: str) -> str | None:
        if key in self._newer:
            return self._newer[key]
        known = self._latest if key in self._latest else self._older
        value = known[key] if key in known else self._read(key)
        self._remember({key: value})
        return value

    def scan(self, prefix: str, after: str = "") -> Iterator[Row]:
        return iter(()) if prefix in self._empty else self._scan(prefix, after)

    def take(self, writes: dict[str, str | None]) -> None:
        """They are about to be committed. If that fails, nothing reads this again."""
        put = [key for key, value in writes.items() if value and key.startswith(_POLLED_KINDS)]
        self._empty = {each for each in self._empty if not any(k.startswith(each) for k in put)}
        self._latest = writes
        self._remember(writes)

    def _read(self, key: str) -> str | None:
        try:
            return (self._second_state if self._background.is_busy() else self._table()).get(key)
        except sqlite3.Error as error:
            self.fault = error
            raise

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
        self._background.wait()
        # Reads that share a transaction take SQLite's file locks only once.
        if not self._db.in_transaction:
            self._db.execute("BEGIN")
        return self._state

    def _remember(self, values: dict[str, str | None]) -> None:
        if self._size > GENERATION_BYTES:
            self._older, self._newer, self._size = self._newer, {}, 0
        self._size += _BYTES_A_ROW * len(values) + sum(map(len, filter(None, values.values())))
        self._newer.update(values)
