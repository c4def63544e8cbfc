"""Stores of format 1, and a process that upgrades copies of one while things go wrong.

`python -m tests.store_faults.upgrading MISHAP FOLDER` prints what each mishap left behind.
"""

import json
import os
import resource
import shutil
import signal
import sqlite3
import sys
import threading
from contextlib import closing
from itertools import count
from pathlib import Path
from random import Random

import bt_exec as bt
from bt_exec.drivers.store import damage, notes, schema
from bt_exec.drivers.store.checksums import INBOX, REPLIES, format_of
from bt_exec.drivers.store.chunks import Wanted
from bt_exec.drivers.store.inbox import last_posted
from bt_exec.drivers.store.journal import Journal
from bt_exec.drivers.store.tables import tables_of
from tests.promises.format_1 import restore


def old_store(path, more=0):
    """The depot's, with so many more signals that came to nothing."""
    chance = Random(more)
    with closing(sqlite3.connect(restore(path))) as db, db:
        [[last, time]] = db.execute("SELECT max(seq), max(time) FROM ledger")
        for seq in range(last + 1, last + 1 + more):
            id = chance.randbytes(8).hex()
            data = json.dumps({"reason": "irrelevant", "detail": f"é\0 {id} " * 20})
            row = (seq, time, "signal.ignored", None, seq - 1, "v", data)
            db.execute("INSERT INTO ledger VALUES (?, ?, ?, ?, ?, ?, ?)", row)
            db.execute("INSERT INTO state VALUES (?, ?)", (f"seen/shop/{id}", str(time)))
        change = "UPDATE state SET value = json_set(value, '$.seq', ?) WHERE key = 'meta'"
        db.execute(change, (last + more,))
    return path


def contents_by_sql(path):
    """Of format 1, with none of the product's code."""
    with closing(sqlite3.connect(path)) as db:
        tables = [db.execute(f"SELECT * FROM {name} ORDER BY 1").fetchall() for name in _TABLES]
        return [*tables, db.execute("SELECT seq FROM sqlite_sequence").fetchone()[0]]


def contents(path):
    damage.require_whole(path)
    with closing(schema.connect(path)) as db:
        tables = tables_of(db)
        entries = [(*row[:-1], bytes(row.data).decode()) for row in tables.entries(Wanted())]
        inputs = [[*table.select(db)] for table in (INBOX, REPLIES)]
        return [[*tables.scan("")], entries, *inputs, last_posted(db)]


_TABLES = ("state", "ledger", "inbox", "replies")


def upgrade(path, prepare=lambda db: None):
    """As an executive does, but without the commit that would follow."""
    with schema.explained(path), closing(Journal(path)) as journal:
        prepare(journal.inbox.db)
        journal._begin()


def stage_of(path):
    with closing(schema.connect(path)) as db:
        return "old" if format_of(db) == 1 else "loose" if notes.read(db, "loose") else "done"


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def killed_within_statements(number):
    ticks = count()
    return lambda db: db.set_progress_handler(lambda: next(ticks) == number * 6 and kill(), 1000)


def killed_between_statements(number):
    """At each of those that change what is on disk."""
    ticks, marks = count(), ("COMMIT", "VACUUM", "DROP TABLE", "DELETE FROM notes", "PRAGMA wal_c")
    return lambda db: db.set_trace_callback(
        lambda statement: statement.startswith(marks) and next(ticks) == number and kill()
    )


def killed_at_any_time(number):
    def prepare(db):
        timer = threading.Timer(0.002 * 1.4**number, kill)
        timer.daemon = True
        timer.start()

    return prepare


def out_of_space(number):
    limit = 40_000 + number * 150_000
    return lambda db: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))


def suffer(path, prepare):
    """In a child. Gives its exit code: 1 for a `StoreError`, and below 0 for a signal."""
    if not (child := os.fork()):
        try:
            upgrade(path, prepare)
            os._exit(0)
        except bt.StoreError as error:
            os._exit(1 if "full" in str(error) else 2)
        finally:
            os._exit(3)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


if __name__ == "__main__":
    mishap, folder = globals()[sys.argv[1]], Path(sys.argv[2])
    original = old_store(folder / "original.db", 1500)
    expected = contents_by_sql(original)
    for number in count():
        path = Path(shutil.copy(original, folder / f"{number}.db"))
        code = suffer(path, mishap(number))
        assert contents(path) == expected
        print(json.dumps([code, stage := stage_of(path)]), flush=True)
        upgrade(path)
        assert (contents(path), stage_of(path)) == (expected, "done")
        assert path.stat().st_size < original.stat().st_size / 2
        if (code, stage) == (0, "done"):
            break
