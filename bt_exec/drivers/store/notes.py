"""What the processes that share a store tell each other. It is no part of the unit's state.

Few stores ever need the table, so it is made on first use.
"""

import json
import sqlite3
from collections.abc import Sequence

_TABLE = "CREATE TABLE IF NOT EXISTS notes (key TEXT PRIMARY KEY, value TEXT NOT NULL)"


def read(db: sqlite3.Connection, prefix: str) -> dict[str, list[int]]:
    if not db.execute("SELECT 1 FROM sqlite_schema WHERE name = 'notes'").fetchone():
        return {}
    rows = db.execute("SELECT key, value FROM notes WHERE key LIKE ? || '%'", (prefix,))
    return {key: json.loads(value) for key, value in rows}


def write(db: sqlite3.Connection, key: str, value: Sequence[int] | None) -> None:
    db.execute(_TABLE)
    if value is None:
        db.execute("DELETE FROM notes WHERE key = ?", (key,))
    else:
        db.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", (key, json.dumps(value)))
