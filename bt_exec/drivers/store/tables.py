"""A store's state and ledger in the kernel's terms, whichever format the file has."""

import sqlite3
from collections.abc import Iterator
from typing import Protocol

from bt_exec.drivers.store.checksums import Damaged, format_of
from bt_exec.drivers.store.chunks import Stored, Wanted
from bt_exec.drivers.store.format_1 import Format1
from bt_exec.drivers.store.format_2 import Format2
from bt_exec.kernel.state.records import Meta
from bt_exec.kernel.state.view import Row, View


class Tables(View, Protocol):
    @property
    def fault(self) -> sqlite3.Error | None:
        """A read that failed. A step would take it for an error of the guard that was reading."""

    def meta(self) -> Meta: ...

    def count(self, prefix: str) -> int: ...

    def runs(self, status: str | None, before: int | None) -> Iterator[Row]:
        """The rows of the runs below a number, newest first."""

    def count_runs(self, status: str) -> int: ...

    def entries(self, wanted: Wanted) -> Iterator[Stored]: ...

    def put(self, key: str, value: str) -> None:
        """In a copy that no executive holds."""

    def verify(self) -> None:
        """Read every record, and raise `Damaged` at the first that is."""


def tables_of(db: sqlite3.Connection) -> Tables:
    """For one transaction: an executive may change the format between two."""
    return Format1(db) if format_of(db) == 1 else Format2(db)


def entry_at(tables: Tables, seq: int) -> Stored | None:
    return next(tables.entries(Wanted(seq - 1, seq + 1)), None)


def require_intact(db: sqlite3.Connection) -> None:
    """Within a transaction. It reads the whole store: each record, and SQLite's own structure."""
    tables_of(db).verify()
    require_intact_pages(db)


def require_intact_pages(db: sqlite3.Connection, table: str = "") -> None:
    """A page that miscounts its rows hides some, and no checksum of theirs is ever read."""
    [finding], *_ = db.execute(f"PRAGMA integrity_check({table or 1})").fetchall()
    if finding != "ok":
        raise Damaged(f"SQLite's own structure: {finding.splitlines()[-1]}")
