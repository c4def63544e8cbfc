"""A store, opened to be read or answered, whether or not an executive is running on it."""

import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bt_exec.drivers.inputs import Sendable, received
from bt_exec.drivers.store import custody, inbox, schema
from bt_exec.drivers.store.any_store import AnyStore
from bt_exec.drivers.store.backup import back_up
from bt_exec.drivers.store.chunks import Wanted
from bt_exec.drivers.store.clock import wall_clock
from bt_exec.drivers.store.files import MEMORY, path_of
from bt_exec.drivers.store.files import StorePath as StorePath
from bt_exec.drivers.store.in_memory import MemoryStore
from bt_exec.drivers.store.inbox import Posted
from bt_exec.drivers.store.tables import Tables, entry_at, tables_of
from bt_exec.ledger.events import Entry, Event, Reply
from bt_exec.model.clock import SECOND, Duration, span
from bt_exec.query.records import NoSuchEntry, Records

LOOK_SECONDS = 0.02
ENTRIES_AT_ONCE = 2_000
BYTES_AT_ONCE = 4_000_000


class StoreRecords(Records):
    """Reads what is committed. It connects for as long as a read takes, so it needs no closing."""

    def __init__(self, path: StorePath | MemoryStore) -> None:
        self._memory = path if isinstance(path, MemoryStore) else None
        self._path = Path(MEMORY) if isinstance(path, MemoryStore) else path_of(path).absolute()
        self._open = threading.local()
        self._is_inspected = False

    def _inspect(self) -> None:
        if not self._is_inspected:
            custody.inspect(self._path)
            self._is_inspected = True

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        """One moment of the store. Reads made within it, on this thread, see the same moment."""
        if db := getattr(self._open, "db", None):
            yield db
            return
        self._inspect()
        db = self._open.db = schema.connect(self._path)
        try:
            with schema.explained(self._path):
                db.execute("BEGIN")
                yield db
        finally:
            self._open.db = None
            db.close()

    @contextmanager
    def _snapshot(self) -> Iterator[Tables]:
        if tables := getattr(self._open, "tables", None):
            yield tables
            return
        with self._tables() as tables:
            self._open.tables = tables
            try:
                yield tables
            finally:
                self._open.tables = None
                if tables.fault:
                    raise tables.fault

    @contextmanager
    def _tables(self) -> Iterator[Tables]:
        if self._memory:
            with schema.explained(self._path), self._memory.snapshot() as tables:
                yield tables
        else:
            with self._transaction() as db:
                yield tables_of(db)

    def _entries(self, run: str | None = None, kind: str | None = None) -> Iterator[Entry]:
        wanted = Wanted(run=run or None, kind=kind or None)
        while True:
            page, size = [], 0
            with self._snapshot() as tables:
                for row in tables.entries(wanted):
                    page.append(row.entry())
                    size += len(row.data)
                    if len(page) == ENTRIES_AT_ONCE or size >= BYTES_AT_ONCE:
                        break
            yield from page
            if len(page) < ENTRIES_AT_ONCE and size < BYTES_AT_ONCE:
                return
            wanted = wanted._replace(after=page[-1].seq)

    def _entry(self, seq: int) -> Entry:
        with self._snapshot() as tables:
            row = entry_at(tables, seq)
        if row is None:
            raise NoSuchEntry(seq)
        return row.entry()


class Store(StoreRecords, AnyStore):
    """Takes all that an executive can be told, whether or not one is up.

    Each input is durable, with its time, when the method returns. An executive judges it when it
    runs, and `reply` then says what became of it.
    """

    def __init__(self, path: StorePath) -> None:
        super().__init__(path)
        self._inspect()

    def send_all(self, signals: Iterable[Sendable]) -> list[Posted]:
        """`send` for many signals, in one commit."""
        return self._post([received(signal, self._new_id) for signal in signals])

    def reply(self, posted: Posted | int, *, wait: Duration = 0) -> Reply | None:
        """The executive's reply, or None if it has given none within `wait`."""
        number = posted if isinstance(posted, int) else posted.number
        give_up = time.monotonic() + span(wait, "wait") / SECOND
        while True:
            with self._transaction() as db:
                reply = inbox.reply_to(db, number)
            if reply is not None or time.monotonic() >= give_up:
                return reply
            time.sleep(LOOK_SECONDS)

    def pending(self) -> list[Posted]:
        """The inputs that no executive has judged yet, oldest first."""
        with self._transaction() as db:
            return inbox.pending(db)

    def has_executive(self) -> bool:
        """Whether an executive holds the store just now."""
        with schema.explained(self._path):
            return schema.is_claimed(self._path)

    def backup(self, to: StorePath) -> None:
        """Copy the store, as it is at one moment, to a new file.

        An executive that starts on the copy holds its calls until an operator releases them.
        """
        back_up(self._path, path_of(to))

    def _post(self, events: list[Event]) -> list[Posted]:
        with custody.posting(self._path) as db:
            return inbox.post(db, events, wall_clock())
