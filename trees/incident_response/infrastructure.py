"""A stand-in for the infrastructure, kept in a file. A bad release has broken its primary."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

BROKEN = ["release 42 deployed", "error: column orders.region does not exist"]


def do(action: str, key: str) -> None:
    """A key that has been seen does nothing more."""
    with _opened() as file:
        file.execute("INSERT OR IGNORE INTO actions VALUES (?, ?)", (key, action))


def actions() -> list[str]:
    with _opened() as file:
        return [action for (action,) in file.execute("SELECT action FROM actions ORDER BY rowid")]


def is_healthy() -> bool:
    return "roll back" in actions()


def logs() -> list[str]:
    return ["release 41 restored"] if is_healthy() else BROKEN


@contextmanager
def _opened() -> Iterator[sqlite3.Connection]:
    path = os.environ.get("INFRASTRUCTURE_FILE", "infrastructure.db")
    with closing(sqlite3.connect(path, timeout=10)) as file, file:
        file.execute("CREATE TABLE IF NOT EXISTS actions (key TEXT PRIMARY KEY, action TEXT)")
        yield file
