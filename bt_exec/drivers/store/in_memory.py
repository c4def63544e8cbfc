"""A store that has no file. It lasts as long as the executive that was given ":memory:".

Readers take no lock, so none can stall the executive. What they see stays whole because a commit
only adds to the tail while any is reading: packing and sweeping wait.
"""

import sqlite3
import threading
import uuid
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from bt_exec.drivers.store import schema
from bt_exec.drivers.store.format_2 import Format2
from bt_exec.model.errors import StoreError


class MemoryStore:
    def __init__(self) -> None:
        self._uri = f"file:bt-exec-{uuid.uuid4().hex}?mode=memory&cache=shared"
        self._lock, self._claim = threading.Lock(), threading.Lock()
        self._readers: list[object] = []
        self.is_overdue = False
        """Work has waited for readers. New ones get a copy, so that it does not wait for ever."""
        self._db = self._connect(self._uri)
        weakref.finalize(self, self._db.close)
        schema.make_tables(self._db)

    @contextmanager
    def snapshot(self) -> Iterator[Format2]:
        with ExitStack() as reading:
            with self._lock:
                db = self._connect(":memory:" if self.is_overdue else self._uri)
                reading.enter_context(closing(db))
                if self.is_overdue:
                    with closing(self._connect(self._uri)) as original:
                        original.backup(db)
                else:
                    self._readers.append(db)
                    reading.callback(self._readers.remove, db)
                tables = Format2(db)
                tables.tail  # noqa: B018
            yield tables

    @contextmanager
    def claimed(self) -> Iterator[sqlite3.Connection]:
        if not self._claim.acquire(blocking=False):
            raise StoreError("this executive is running already. Close it first.")
        try:
            with closing(self._connect(self._uri)) as db:
                yield db
        finally:
            self._claim.release()

    @contextmanager
    def taken(self) -> Iterator[None]:
        """The turn to write."""
        with self._lock:
            yield

    @property
    def is_being_read(self) -> bool:
        return bool(self._readers)

    @staticmethod
    def _connect(uri: str) -> sqlite3.Connection:
        db = sqlite3.connect(uri, isolation_level=None, check_same_thread=False, uri=True)
        db.execute("PRAGMA read_uncommitted = ON")
        db.execute("PRAGMA temp_store = MEMORY")
        return db
