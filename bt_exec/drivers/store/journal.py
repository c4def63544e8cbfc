"""The executive's hold on its store: many steps are gathered in memory and committed as one."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from pydantic_core import to_json

from bt_exec.drivers.store import damage, files, schema
from bt_exec.drivers.store.background import Background, Batch, batch_of
from bt_exec.drivers.store.cache import CachedState
from bt_exec.drivers.store.custody import Custody
from bt_exec.drivers.store.inbox import Inbox
from bt_exec.drivers.store.locks import Pins
from bt_exec.drivers.store.restoring import set_log_aside
from bt_exec.drivers.store.sweep import Sweep
from bt_exec.drivers.store.turn import Turn
from bt_exec.kernel.state.live import State
from bt_exec.ledger.events import Entry
from bt_exec.model.errors import StoreError


class Journal:
    """`view` shows the committed state with the steps since. Nothing else writes the state."""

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
                second_db = opened.enter_context(closing(schema.connect(path)))
                opened.enter_context(pins.held())
                self._inbox, self._background = Inbox(self._db), Background(self._db, turn)
                self._custody = opened.enter_context(closing(Custody(path, self._db, turn)))
                in_use = (path.resolve(), files.beside(path, "wal"), files.beside(path, "lock"))
                self._inodes = {file: _inode(file) for file in in_use}
                self._opened = opened.pop_all()
        self._committed = CachedState(self._db, second_db, self._background)
        self.sweep: Sweep | None = None
        self.view = State(self._committed)

    def require_sound_reads(self) -> None:
        """A step takes a failed read for an error of the guard or reducer that was reading."""
        if self._committed.fault:
            raise self._committed.fault

    @property
    def inbox(self) -> Inbox:
        """With all that other processes have left in it up to now."""
        self._end_reading()
        return self._inbox

    def commit(self, entries: list[Entry], meanwhile: Callable[[], bool] | None = None) -> None:
        """While SQLite writes, `meanwhile` may add steps to the next commit, until it is False."""
        self._end_reading()
        is_more_than_steps = self._inbox.replies or self.sweep
        if not (entries or is_more_than_steps):
            return
        self._custody.before_commit()
        self._committed.take(writes := self.view.flush())
        if meanwhile and not is_more_than_steps and (batch := batch_of(writes, entries)):
            self._write_in_the_background(batch, meanwhile)
        else:
            with self.turn.taken():
                self._write(writes, entries)
        self._require_in_place()
        self._custody.after_commit(entries)

    def _write_in_the_background(self, batch: Batch, meanwhile: Callable[[], bool]) -> None:
        self._background.begin(batch)
        try:
            while self._background.is_busy() and meanwhile():
                pass
        finally:
            self._background.wait()
            # It comes first: after it, a step may have failed for want of what was not stored.
            if self._background.failure:
                raise self._background.failure

    def _write(self, writes: dict[str, str | None], entries: list[Entry]) -> None:
        db = self._db
        rows = [(*e[:6], to_json(e.data, inf_nan_mode="strings").decode()) for e in entries]
        puts = [row for row in writes.items() if row[1] is not None]
        deletes = [(key,) for key, value in writes.items() if value is None]
        db.execute("BEGIN IMMEDIATE")
        db.executemany("INSERT OR REPLACE INTO state VALUES (?, ?)", puts)
        db.executemany("DELETE FROM state WHERE key = ?", deletes)
        db.executemany("INSERT INTO ledger VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        if self._inbox.replies:
            self._inbox.write_replies()
        if self.sweep and not self.sweep.go_on(db):
            self.sweep = None
        db.execute("COMMIT")

    def _require_in_place(self) -> None:
        """SQLite goes on committing to a deleted file, which no restart would find."""
        for file, inode in self._inodes.items():
            if _inode(file) != inode:
                raise StoreError(
                    f"{file} was deleted or replaced while the executive was using it. "
                    "Put the store back, or restore it from a backup."
                )

    def _end_reading(self) -> None:
        if self._db.in_transaction:
            self._db.execute("ROLLBACK")

    def close(self) -> None:
        """Whatever is not committed is dropped."""
        self._opened.close()


def _inode(file: Path) -> int | None:
    try:
        return file.stat().st_ino
    except FileNotFoundError:
        return None
