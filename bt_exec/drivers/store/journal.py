"""The executive's hold on its store: many steps are gathered in memory and committed as one."""

import os
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing
from pathlib import Path

from bt_exec.drivers.store import damage, files, schema, tail, upgrade
from bt_exec.drivers.store.background import Background
from bt_exec.drivers.store.chunks import pieces_of
from bt_exec.drivers.store.custody import Custody
from bt_exec.drivers.store.format_2 import Format2
from bt_exec.drivers.store.inbox import Inbox
from bt_exec.drivers.store.locks import Pins
from bt_exec.drivers.store.restoring import set_log_aside
from bt_exec.drivers.store.sweep import Sweeper
from bt_exec.drivers.store.tables import Tables, require_intact_pages, tables_of
from bt_exec.drivers.store.turn import Turn
from bt_exec.kernel.state.live import State
from bt_exec.kernel.state.view import Row
from bt_exec.ledger.events import Entry
from bt_exec.model.errors import StoreError

PACKED_DOWN_TO = 0.75
"""No signal is read while rows are packed, so few are at a time."""
OVERDUE = 1.25
"""How full the tail may get while only urgent or lone commits come."""


class AnyJournal(ABC):
    """`view` shows the committed state with the steps since. Nothing else writes the state."""

    def __init__(self, db: sqlite3.Connection, tables: Tables, opened: ExitStack) -> None:
        self._db, self._tables, self._opened = db, tables, opened
        self.inbox, self.sweeper = Inbox(db), Sweeper()
        self.view = State(self)

    def get(self, key: str) -> str | None:
        """As committed."""
        return self._tables.get(key)

    def scan(self, prefix: str, after: str = "") -> Iterator[Row]:
        return self._tables.scan(prefix, after)

    def require_sound_reads(self) -> None:
        """A step takes a failed read for an error of the guard or reducer that was reading."""
        if fault := self._tables.fault:
            raise fault

    def commit(
        self,
        entries: list[Entry],
        meanwhile: Callable[[], bool] | None = None,
        chunks_to_sweep: int = 0,
    ) -> None:
        """While SQLite writes, `meanwhile` may add steps to the next commit, until it is False."""
        if entries or self.inbox.replies or chunks_to_sweep:
            self.require_sound_reads()
            self._write(entries, meanwhile, chunks_to_sweep)

    def close(self) -> None:
        """Whatever is not committed is dropped."""
        self._opened.close()

    @abstractmethod
    def in_turn(self) -> AbstractContextManager[None]:
        """Within it, nothing else writes to the store."""

    @abstractmethod
    def _write(
        self, entries: list[Entry], meanwhile: Callable[[], bool] | None, chunks_to_sweep: int
    ) -> None: ...

    def _write_more(
        self, tables: Format2, row: tuple[int, bytes], fullness: float, chunks_to_sweep: int = 0
    ) -> None:
        db = self._db
        db.execute("BEGIN IMMEDIATE")
        tables.pack(fullness)
        # A commit that would fill the tail by itself has just been packed.
        if tables.tail.commits:
            db.execute(tail.INSERT, row)
        if self.inbox.replies:
            self.inbox.write_replies()
        if chunks_to_sweep:
            self.sweeper.go_on(tables, chunks_to_sweep)


class Journal(AnyJournal):
    """On a file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with schema.explained(path):
            # Asked before the lock too, so that nothing is left beside a file that is refused.
            if not damage.is_backup_with_foreign_log(path):
                damage.require_sound(path)
            with ExitStack() as opened:
                opened.enter_context(closing(schema.claim(path)))
                if damage.is_backup_with_foreign_log(path):
                    set_log_aside(path)
                damage.require_sound(path)
                if not schema.is_store(path):
                    schema.create(path)
                files.tighten(path)
                pins = opened.enter_context(closing(Pins(path)))
                turn = self.turn = opened.enter_context(closing(Turn(path)))
                self._db = opened.enter_context(closing(schema.connect(path)))
                # A copy that was made with SQLite's own tools may have no log.
                schema.use_a_log(self._db, path)
                self._second_db = opened.enter_context(closing(schema.connect(path)))
                opened.enter_context(pins.held())
                self._background = Background(self._db, turn)
                self._custody = opened.enter_context(closing(Custody(path, self._db, turn)))
                in_use = (path.resolve(), files.beside(path, "wal"), files.beside(path, "lock"))
                self._inodes = {file: _inode(file) for file in map(str, in_use)}
                if isinstance(tables := tables_of(self._db), Format2):
                    # These are bounded. The leaves prove for themselves that none is missing.
                    for table in ("tail", "inbox", "notes", "custody"):
                        require_intact_pages(self._db, table)
                super().__init__(self._db, tables, opened.pop_all())
        self._begun: Format2 | None = None

    def in_turn(self) -> AbstractContextManager[None]:
        return self.turn.taken()

    def _write(
        self, entries: list[Entry], meanwhile: Callable[[], bool] | None, chunks_to_sweep: int
    ) -> None:
        is_more_than_steps = self.inbox.replies or chunks_to_sweep
        tables = self._begun or self._begin()
        row = tables.tail.add(self.view.flush(), pieces_of(entries))
        must_pack = tables.tail.fullness > (1 if meanwhile else OVERDUE)
        if must_pack and meanwhile and not is_more_than_steps:
            self._pack_in_the_background(tables, row, meanwhile)
        elif is_more_than_steps or must_pack:
            with self.turn.taken():
                fullness = PACKED_DOWN_TO if must_pack else OVERDUE
                self._write_more(tables, row, fullness, chunks_to_sweep)
                self._db.execute("COMMIT")
        elif meanwhile:
            self._write_in_the_background(tables, row, meanwhile)
        else:
            with self.turn.taken():
                self._db.execute(tail.INSERT, row)
        self._require_in_place()
        self._custody.after_commit(entries)

    def _begin(self) -> Format2:
        """Not before the first commit, so that a start which is refused writes nothing."""
        with self.turn.taken():
            self._custody.begin()
            if not isinstance(self._tables, Format2):
                upgrade.to_format_2(self._db, self._path)
                self._tables = Format2(self._db)
            upgrade.give_space_back(self._db, self._path)
        self._begun = self._tables
        return self._begun

    def _write_in_the_background(
        self, tables: Format2, row: tuple[int, bytes], meanwhile: Callable[[], bool]
    ) -> None:
        self.turn.take()
        self._background.begin(tail.INSERT, row)
        # The commit changes no leaf, so it does not matter which side of it they are read from.
        tables.leaves.db = self._second_db
        try:
            self._overlap(meanwhile)
        finally:
            tables.leaves.db = self._db

    def _pack_in_the_background(
        self, tables: Format2, row: tuple[int, bytes], meanwhile: Callable[[], bool]
    ) -> None:
        self.turn.take()
        try:
            self._write_more(tables, row, PACKED_DOWN_TO)
        except BaseException:
            self.turn.give_back()
            raise
        self._background.begin("COMMIT", ())
        # This commit changes leaves, so one that is not at hand is read only after it.
        tables.leaves.before_reading = self._background.finish
        try:
            self._overlap(meanwhile)
        finally:
            tables.leaves.before_reading = None

    def _overlap(self, meanwhile: Callable[[], bool]) -> None:
        try:
            while self._background.is_busy() and meanwhile():
                pass
        finally:
            # It comes first: after it, a step may have failed for want of what was not stored.
            self._background.finish()

    def _require_in_place(self) -> None:
        """SQLite goes on committing to a deleted file, which no restart would find."""
        for file, inode in self._inodes.items():
            if _inode(file) != inode:
                raise StoreError(
                    f"{file} was deleted or replaced while the executive was using it. "
                    "Put the store back, or restore it from a backup."
                )


def _inode(file: str) -> int | None:
    try:
        return os.stat(file).st_ino
    except FileNotFoundError:
        return None
