"""Commits on another thread, so that the engine can go on stepping.

A thread gives up Python's lock for each statement, and gets it back from a busy engine only after
5 ms. So the whole commit is one statement, which a trigger spreads over the tables.
"""

import sqlite3
import threading
from collections.abc import Mapping
from typing import NamedTuple

from msgspec import json
from pydantic_core import to_json

from bt_exec.drivers.store.turn import Turn
from bt_exec.ledger.events import Entry

LARGEST_BATCH = 8_000_000

_COLUMNS = ", ".join(f"json_extract(value, '$[{n}]')" for n in range(len(Entry._fields)))
_SET_UP = f"""
PRAGMA temp_store = MEMORY;
CREATE TEMP VIEW batch (writes, entries) AS SELECT NULL, NULL;
CREATE TEMP TRIGGER spread INSTEAD OF INSERT ON batch BEGIN
    INSERT OR REPLACE INTO state SELECT key, value FROM json_each(NEW.writes) WHERE type != 'null';
    DELETE FROM state WHERE key IN (SELECT key FROM json_each(NEW.writes) WHERE type = 'null');
    INSERT INTO ledger SELECT {_COLUMNS} FROM json_each(NEW.entries);
END;
"""


class Batch(NamedTuple):
    writes: str
    entries: str


def batch_of(writes: Mapping[str, str | None], entries: list[Entry]) -> Batch | None:
    """None if it is too large, or may hold a NUL, at which SQLite's JSON would cut a text."""
    # Pydantic is much slower on a subclass of tuple.
    parts = json.encode(writes), to_json([*map(tuple, entries)], inf_nan_mode="strings")
    if any(len(part) > LARGEST_BATCH or b"\\u0000" in part for part in parts):
        return None
    return Batch(parts[0].decode(), parts[1].decode())


class Background:
    """Between `begin` and `wait`, nothing else may use the connection."""

    def __init__(self, db: sqlite3.Connection, turn: Turn) -> None:
        db.executescript(_SET_UP)
        self._db, self._turn = db, turn
        self._is_writing = False
        self._thread: threading.Thread | None = None
        self.failure: BaseException | None = None

    def begin(self, batch: Batch) -> None:
        assert not self._db.in_transaction
        thread = threading.Thread(target=self._commit, args=[batch], name="bt-exec commit")
        self._turn.take()
        self._is_writing = True
        thread.start()
        self._thread = thread

    def is_busy(self) -> bool:
        return self._is_writing

    def wait(self) -> None:
        if self._thread:
            self._thread.join()
            self._thread = None

    def _commit(self, batch: Batch) -> None:
        try:
            self._db.execute("INSERT INTO batch VALUES (?, ?)", batch)
        except BaseException as error:
            self.failure = error
        # In this order, so that the engine does not keep this thread waiting a second time.
        self._is_writing = False
        self._turn.give_back()
