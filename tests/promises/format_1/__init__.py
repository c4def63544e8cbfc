"""A store of format 1 as SQL, and the application that wrote it.

Once there is a release, neither `store.sql` nor `depot.py` may change: they stand for a user's
store and program. A later format gets a folder of its own beside this one.
"""

import sqlite3
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

DUMP = Path(__file__).with_name("store.sql")
MADE_AT = datetime(2026, 3, 2, 9, tzinfo=UTC)


def restore(path, dump=DUMP):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(dump.read_text(encoding="utf-8"))
    return path


@contextmanager
def clock_at(later):
    """The machine's clock runs on from this long after the store was made."""
    offset = int((MADE_AT + later).timestamp() * 1e9) - time.time_ns()
    real = time.time_ns
    with mock.patch("time.time_ns", lambda: real() + offset):
        yield
