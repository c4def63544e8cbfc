"""What each writer of a store records, so that `damage` can tell if commits have been lost.

The order of the writes is such that a kill or a power cut between any two leaves a store that
`damage` finds sound. A commit costs one small write more, and no sync.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from bt_exec.drivers.store import damage, mark, schema
from bt_exec.drivers.store.checksums import CUSTODY
from bt_exec.drivers.store.damage import Standing
from bt_exec.drivers.store.inbox import last_posted
from bt_exec.drivers.store.mark import Mark, Progress
from bt_exec.drivers.store.schema import READER_SECONDS
from bt_exec.drivers.store.turn import Turn
from bt_exec.ledger.events import Entry

BRIEF_FOLD_SECONDS = 0.1

# Format 1 has the table only once it has been used.
_TABLE = "CREATE TABLE IF NOT EXISTS custody (opening INTEGER, is_open INTEGER, origin INTEGER)"


class Custody:
    """The executive's part. It begins at the first commit, so a refused start writes nothing."""

    def __init__(self, path: Path, db: sqlite3.Connection, turn: Turn) -> None:
        self._path, self._db, self._turn = path, db, turn
        self._mark: Mark | None = None
        self._progress = Progress()

    def begin(self) -> None:
        """In the writer's turn."""
        db = self._db
        db.execute("BEGIN IMMEDIATE")
        now = Standing.of(db)
        self._mark = Mark(self._path)
        opening = now.opening + 1
        self._progress = _adopt(self._path, self._mark, now)._replace(opening=opening)
        self._mark.note(self._progress)
        self._mark.sync()
        write_row(db, opening, is_open=True, origin=now.origin)
        db.commit()
        if _fold(db, READER_SECONDS):
            self._progress = self._progress._replace(folded=opening)

    def after_commit(self, entries: list[Entry]) -> None:
        assert self._mark
        if not entries:
            return
        was, last = self._progress, entries[-1]
        identity = was.identity or Standing.of(self._db).identity
        self._progress = Progress(identity, was.opening, was.folded, last.seq, last.instant)
        self._mark.note(self._progress)
        if not was.seq:
            self._mark.sync()

    def close(self) -> None:
        """If this fails, the store is as after a crash."""
        with suppress(sqlite3.Error, OSError, ValueError):
            self._db.rollback()
            if (now := Standing.of(self._db)).is_open:
                with self._turn.taken(min(READER_SECONDS, schema.BUSY_SECONDS)):
                    _close(self._db, now.opening, READER_SECONDS)
        if self._mark:
            with closing(self._mark), suppress(OSError):
                self._mark.sync()


@contextmanager
def posting(path: Path) -> Iterator[sqlite3.Connection]:
    """A write transaction on the inbox, from outside the executive."""
    damage.require_sound(path)
    with _visiting(path) as (db, turn), closing(Mark(path)) as marked:
        turn.take()
        db.execute("BEGIN IMMEDIATE")
        _adopt(path, marked, Standing.of(db))
        yield db
        db.execute("COMMIT")
        # The input is durable, so nothing from here on may say that it failed.
        with suppress(sqlite3.Error, OSError):
            marked.note_posted(last_posted(db))
            if schema.is_claimed(path, patience=0):
                return
            if (now := Standing.of(db)).is_open:
                _close(db, now.opening, BRIEF_FOLD_SECONDS)
            else:
                _fold(db, BRIEF_FOLD_SECONDS)


def inspect(path: Path) -> None:
    """Before a first read. Closing a reader folds in the log of a crash, so the file is told."""
    damage.require_sound(path)
    with _visiting(path) as (db, turn), suppress(sqlite3.Error, OSError):
        if (now := Standing.of(db)).is_open and not schema.is_claimed(path, patience=0):
            turn.take(BRIEF_FOLD_SECONDS)
            # An executive may have come meanwhile.
            if not schema.is_claimed(path, patience=0):
                _close(db, now.opening, BRIEF_FOLD_SECONDS)


@contextmanager
def _visiting(path: Path) -> Iterator[tuple[sqlite3.Connection, Turn]]:
    """A turn that is taken lasts until the connection has closed, or rolled back."""
    with schema.explained(path), closing(Turn(path)) as turn, closing(schema.connect(path)) as db:
        # Checkpoints are the executive's, if one is up: it may have lost the locks of its reads.
        db.execute("PRAGMA wal_autocheckpoint = 0")
        yield db, turn


def write_row(db: sqlite3.Connection, opening: int, *, is_open: bool, origin: int | None) -> None:
    db.execute(_TABLE)
    db.execute("DELETE FROM custody")
    CUSTODY.insert(db, [(opening, int(is_open), origin)])


def _adopt(path: Path, marked: Mark, now: Standing) -> Progress:
    """Under the write lock. The mark may be that of a store whose place this one has taken."""
    progress, posted = mark.read(path)
    if progress is None or not now.is_of(progress) or now.is_behind(progress, posted):
        marked.begin_again(progress := Progress(now.identity))
    return progress


def _close(db: sqlite3.Connection, opening: int, patience: float) -> None:
    """It does nothing if another executive has opened the store since."""
    # First, so that the file does not say that it is whole before it is.
    _fold(db, patience)
    with schema.waiting(db, patience):
        db.execute("BEGIN IMMEDIATE")
    with db:
        if (now := Standing.of(db)).opening == opening:
            write_row(db, opening, is_open=False, origin=now.origin)
    _fold(db, patience)


def _fold(db: sqlite3.Connection, patience: float) -> bool:
    """Copy the log into the one file. False if a reader kept some of it out."""
    with schema.waiting(db, patience):
        _, frames, copied = db.execute("PRAGMA wal_checkpoint(FULL)").fetchone()
    return bool(0 <= copied == frames)
