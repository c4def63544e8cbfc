"""The turn to write. Every commit and every checkpoint of a store is made within one.

SQLite lets a checkpoint run beside another connection's commit, and up to 3.51.2 that race can lose
commits (the WAL-reset bug, https://sqlite.org/wal.html#walresetbug). And a tool can drop SQLite's
own write lock, in the middle of a commit.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bt_exec.drivers.store import files, schema
from bt_exec.drivers.store.locks import Lock


class Turn:
    """A lock on the mark, which is made only once something is to be written."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock: Lock | None = None

    def take(self, patience: float | None = None) -> None:
        self._lock = self._lock or Lock(files.make_beside(self._path, "mark"))
        if not self._lock.take(schema.BUSY_SECONDS if patience is None else patience):
            error = sqlite3.OperationalError("database is locked")
            error.sqlite_errorcode = sqlite3.SQLITE_BUSY
            raise error

    def give_back(self) -> None:
        assert self._lock
        self._lock.release()

    @contextmanager
    def taken(self, patience: float | None = None) -> Iterator[None]:
        self.take(patience)
        try:
            yield
        finally:
            self.give_back()

    def close(self) -> None:
        if self._lock:
            self._lock.close()
