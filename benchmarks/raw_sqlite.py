"""SQLite alone, with the executive's durability: the limit of any durable step."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

ROW = ("x" * 200,)


def rows_a_second(path: Path, commits: int, rows_a_commit: int) -> float:
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
            "CREATE TABLE log (seq INTEGER PRIMARY KEY, data TEXT)"
        )
        began = time.perf_counter()
        for _ in range(commits):
            db.execute("BEGIN IMMEDIATE")
            db.executemany("INSERT INTO log (data) VALUES (?)", [ROW] * rows_a_commit)
            db.execute("COMMIT")
        return commits * rows_a_commit / (time.perf_counter() - began)
