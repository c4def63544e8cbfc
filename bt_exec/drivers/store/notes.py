"""What the processes that share a store tell each other. It is no part of the unit's state."""

import json
import sqlite3
from collections.abc import Sequence

from bt_exec.drivers.store.checksums import NOTES

# Format 1 has the table only once it has been used.
_TABLE = "CREATE TABLE IF NOT EXISTS notes (key TEXT PRIMARY KEY, value TEXT NOT NULL)"


def read(db: sqlite3.Connection, prefix: str) -> dict[str, list[int]]:
    if not db.execute("SELECT 1 FROM sqlite_schema WHERE name = 'notes'").fetchone():
        return {}
    # They are few, and a search would pass over one whose key is damaged.
    return {key: json.loads(value) for key, value in NOTES.select(db) if key.startswith(prefix)}


def write(db: sqlite3.Connection, key: str, value: Sequence[int] | None) -> None:
    db.execute(_TABLE)
    if value is None:
        db.execute("DELETE FROM notes WHERE key = ?", (key,))
    else:
        NOTES.insert(db, [(key, json.dumps(value))])
