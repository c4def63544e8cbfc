"""Copies a store at one moment. Its executive goes on meanwhile."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from bt_exec.commands.release import ReleaseAsked
from bt_exec.commands.resume import ResumeAsked
from bt_exec.drivers.store import custody, damage, files, schema
from bt_exec.drivers.store.clock import unit_time, wall_clock
from bt_exec.drivers.store.inbox import Inbox
from bt_exec.drivers.store.tables import tables_of
from bt_exec.kernel.state import keys
from bt_exec.ledger.events import Reply

_OUTDATED = Reply("refused", "it was given before this backup was taken. Give it again")


def back_up(path: Path, to: Path) -> None:
    """The copy appears whole and durable, or not at all."""
    # Not the copy, in which a vacuum would have hidden the loss of a row.
    damage.require_whole(path)
    with closing(schema.connect(path)) as db, schema.explained(to):
        files.require_new(to, "backup")
        to.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".backup-", dir=to.parent) as folder:
            draft, wall = Path(folder, "store").absolute(), wall_clock()
            # A date that is too late would make a forgotten key look safe to send again.
            taken = min(wall, unit_time(db, wall))
            files.make(draft)
            # Not SQLite's backup API, which would copy free pages, and with them pruned data.
            db.execute("VACUUM INTO ?", (str(draft),))
            stamp(draft, taken)
            draft.replace(to)
        files.sync(to.parent)


def stamp(draft: Path, taken: int) -> None:
    """Tell a copy that it is a backup. One that knows already keeps its own date."""
    with closing(sqlite3.connect(draft, isolation_level=None)) as db:
        db.execute("BEGIN")
        tables = tables_of(db)
        if (origin := tables.get(keys.BACKUP)) is None:
            tables.put(keys.BACKUP, origin := str(taken))
        custody.write_row(db, 0, is_open=False, origin=int(origin))
        # They would lift the hold as soon as it began.
        inbox, query = Inbox(db), "SELECT id FROM inbox WHERE kind IN (?, ?)"
        for [number] in db.execute(query, (ResumeAsked.KIND, ReleaseAsked.KIND)).fetchall():
            inbox.replies[number] = _OUTDATED
        if inbox.replies:
            inbox.write_replies()
        db.commit()
        db.execute("PRAGMA journal_mode = WAL")
    files.sync(draft)
