"""Copies a store at one moment. Its executive goes on meanwhile."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from bt_exec.drivers.sqlite import schema
from bt_exec.model.errors import StoreError


def back_up(path: Path, to: Path) -> None:
    """The copy appears whole and durable, or not at all."""
    with closing(schema.connect(path)) as db, schema.explained(to):
        for taken in (to, schema.beside(to, "wal")):
            if os.path.lexists(taken):
                raise StoreError(f"{taken} exists already. Name a new file for the backup.")
        to.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".backup-", dir=to.parent) as folder:
            draft = Path(folder, "store")
            # Not SQLite's backup API, which would copy free pages, and with them pruned data.
            db.execute("VACUUM INTO ?", (str(draft.absolute()),))
            with closing(sqlite3.connect(draft)) as copy:
                copy.execute("PRAGMA journal_mode = WAL")
            draft.chmod(path.stat().st_mode & 0o777 | 0o600)
            _sync(draft)
            draft.replace(to)
        if os.name == "posix":
            _sync(to.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
