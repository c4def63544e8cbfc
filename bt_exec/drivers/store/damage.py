"""Tells a sound store from one that has lost commits (law 21). It changes nothing.

There are two witnesses, which `custody` keeps. The store's `custody` row says whether its one file
needs a log, wherever it is moved. The mark beside it says how far it had come in this place.
"""

import shlex
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from bt_exec.drivers.store import files, mark, schema
from bt_exec.drivers.store.checksums import CUSTODY
from bt_exec.drivers.store.inbox import last_posted
from bt_exec.drivers.store.mark import Progress
from bt_exec.drivers.store.tables import entry_at, require_intact, tables_of
from bt_exec.kernel.state import keys
from bt_exec.model.errors import StoreError


class Standing(NamedTuple):
    """What a store says of itself."""

    identity: str
    seq: int
    posted: int
    is_backup: bool
    """One that no executive has started on. It may take the place of any store."""
    opening: int = 0
    """How many executives have written to this file. A backup begins again from 0."""
    is_open: bool = False
    origin: int | None = None
    """When the backup that this file began as was taken."""

    @classmethod
    def of(cls, db: sqlite3.Connection) -> "Standing":
        tables = tables_of(db)
        has_table = db.execute("SELECT 1 FROM sqlite_schema WHERE name = 'custody'").fetchone()
        [(opening, is_open, origin)] = (has_table and [*CUSTODY.select(db)]) or [(0, False, None)]
        meta, is_backup = tables.meta(), not opening and tables.get(keys.BACKUP) is not None
        return cls(meta.identity, meta.seq, last_posted(db), is_backup, opening, is_open, origin)

    def is_of(self, progress: Progress) -> bool:
        """A store gets its identity in its first commit, and so loses it with that commit."""
        return not self.identity or progress.identity in ("", self.identity)

    def is_behind(self, progress: Progress, posted: int) -> bool:
        return self.seq < progress.seq or self.posted < posted or self.opening < progress.folded


def require_sound(path: Path) -> None:
    """A place where no store has been is sound too."""
    with schema.explained(path):
        # Twice, since an executive that starts or stops meanwhile can mislead one look.
        if _fault(path) and (fault := _fault(path)):
            raise StoreError(fault)


def require_whole(path: Path) -> None:
    """As `require_sound`, and it reads every record too, which takes long in a large store."""
    require_sound(path)
    with schema.explained(path):
        if schema.is_store(path):
            with closing(schema.look(path)) as db:
                db.execute("BEGIN")
                require_intact(db)


def has_foreign_log(path: Path) -> bool:
    """The file was replaced, and the old log left. SQLite would mix the two into nonsense."""
    progress, _ = mark.read(path)
    if not (files.has_log(path) and (alone := _standing_alone(path))):
        return False
    if progress is None:
        # Whoever writes to a backup makes its mark first.
        return alone.is_backup
    if alone.identity and not alone.is_of(progress):
        return not alone.is_open
    return alone.opening < progress.folded


def is_backup_with_foreign_log(path: Path) -> bool:
    """As when one has been copied over a store that crashed."""
    return (
        has_foreign_log(path) and (alone := _standing_alone(path)) is not None and alone.is_backup
    )


def _standing_alone(path: Path) -> Standing | None:
    """What the one file says without its log. None if a checkpoint is half done, or worse."""
    try:
        with closing(schema.connect_alone(path)) as db:
            return Standing.of(db)
    except (sqlite3.Error, ValueError, TypeError):
        return None


def _fault(path: Path) -> str | None:
    # The mark first, as the store only goes forward.
    progress, posted = mark.read(path)
    if has_foreign_log(path):
        return (
            f"{path} has been replaced, but the -wal file beside it is the old one's. "
            f"Put the old file back, or {_restore(path, '[BACKUP] ')}"
        )
    if not schema.is_store(path):
        return _loss(path, progress, posted)
    with closing(schema.look(path)) as db:
        db.execute("BEGIN")
        now = Standing.of(db)
        if progress is None or not now.is_of(progress):
            progress, posted = Progress(), 0
        entry = entry_at(tables_of(db), progress.seq)
    if now.is_backup:
        return None
    if now.is_behind(progress, posted):
        lost = (
            f"its ledger ends at entry {now.seq:,}, but had reached {progress.seq:,}"
            if now.seq < progress.seq
            else "inputs that it acknowledged are gone"
        )
        what = f"has lost commits: {lost}. Its -wal file was lost or cut, or it is an older copy"
    elif entry and entry.instant != progress.instant:
        what = f"has lost commits: it is a copy that went another way by entry {progress.seq:,}"
    elif now.is_open and progress.opening < now.opening and not files.has_log(path):
        # With its mark it is whole: the last program to close it has folded the log in.
        what = "was not closed cleanly, and has been parted from its -wal and -mark files"
    else:
        return None
    return (
        f"{path} {what}. It could repeat calls. "
        f"Put the right files back, or {_restore(path, '[BACKUP] ')}"
    )


def _loss(path: Path, progress: Progress | None, posted: int) -> str | None:
    if path.exists():
        # A new store's mark is made before its lock. A release that kept no mark left only a lock.
        is_used = files.beside(path, "lock").exists() and not files.beside(path, "mark").exists()
    else:
        is_used = files.has_log(path)
    if not (is_used or posted or (progress and progress.seq)):
        return None
    name = shlex.quote(str(path))
    return (
        f"{path} has been {'emptied' if path.exists() else 'deleted or moved'}, but the files "
        "beside it show that it was in use. A new store could repeat its calls. "
        f"Put it back, or {_restore(path, 'BACKUP ')} "
        f"To start afresh on purpose: rm -f {name} {shlex.quote(str(path.resolve()))}-*"
    )


def _restore(path: Path, backup: str) -> str:
    return (
        "restore it from a backup: "
        f"`bt-exec restore APP {backup}--as NAME --db {shlex.quote(str(path))}`."
    )
