"""Rewrites a store of format 1 as format 2, in place, before an executive's first commit.

It is one transaction. So a kill or a full disk leaves format 1 as it was, and a reader sees one
format or the other. The space is given back afterwards, and a note says that this is still to do.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from bt_exec.drivers.logs import log
from bt_exec.drivers.store import checksums, notes, schema
from bt_exec.drivers.store.chunks import pieces_of_stored
from bt_exec.drivers.store.format_1 import stored
from bt_exec.drivers.store.format_2 import Format2
from bt_exec.drivers.store.tables import require_intact_pages
from bt_exec.model.errors import StoreError

T = TypeVar("T")

BATCH_BYTES = 1_000_000
_BYTES_A_ROW = 200
_LOOSE = "loose"


def to_format_2(db: sqlite3.Connection, path: Path) -> None:
    """In the writer's turn."""
    if schema.is_simulation(db):
        raise StoreError(f"{path}: {schema.SIMULATION}")
    log.info("%s has format 1, and is being rewritten as format 2", path)
    # Zeroing the old tables would put them all in the log. `give_space_back` drops their pages.
    db.execute("PRAGMA secure_delete = OFF")
    db.execute("BEGIN IMMEDIATE")
    # What is wrong now must not get a checksum that says that it is right.
    require_intact_pages(db)
    _rewrite(db)
    notes.write(db, _LOOSE, [])
    db.execute("COMMIT")
    db.execute("PRAGMA secure_delete = ON")


def give_space_back(db: sqlite3.Connection, path: Path) -> None:
    """In the writer's turn. The store works without, so a full disk only puts it off."""
    if not notes.read(db, _LOOSE):
        return
    try:
        # The log of the rewrite goes first, to make room for that of the vacuum.
        _empty_the_log(db)
        db.execute("VACUUM")
        notes.write(db, _LOOSE, None)
    except sqlite3.OperationalError as error:
        log.warning("%s keeps the space of format 1 until its next start: %s", path, str(error))
    _empty_the_log(db)


def _empty_the_log(db: sqlite3.Connection) -> None:
    with schema.waiting(db, schema.READER_SECONDS), suppress(sqlite3.OperationalError):
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _rewrite(db: sqlite3.Connection) -> None:
    present = {name for (name,) in db.execute("SELECT name FROM sqlite_schema")}
    plain = [table for table in checksums.PLAIN_TABLES if table.name in present]
    names = ["state", "ledger", *(table.name for table in plain)]
    for index in ("runs_by_status", "inbox_commands"):
        db.execute(f"DROP INDEX {index}")
    for name in names:
        db.execute(f"ALTER TABLE {name} RENAME TO old_{name}")
    schema.make_tables(db)

    new = Format2(db)
    rows = db.execute("SELECT key, value FROM old_state ORDER BY key")
    for some_rows in _batches(rows, lambda row: len(row[0]) + len(row[1])):
        new.pack_rows(dict(some_rows))
    entries = map(stored, db.execute("SELECT * FROM old_ledger ORDER BY seq"))
    for some_entries in _batches(entries, lambda entry: len(entry.data)):
        new.chunks.append(pieces_of_stored(some_entries))
    for table in plain:
        table.insert(db, table._replace(name=f"old_{table.name}").select(db))
    # An input's number is never used again, even if the inbox is empty now.
    db.execute("DELETE FROM sqlite_sequence WHERE name = 'inbox'")
    db.execute("UPDATE sqlite_sequence SET name = 'inbox' WHERE name = 'old_inbox'")
    for name in names:
        db.execute(f"DROP TABLE old_{name}")


def _batches(rows: Iterable[T], size_of: Callable[[T], int]) -> Iterator[list[T]]:
    batch: list[T] = []
    size = 0
    for row in rows:
        batch.append(row)
        size += size_of(row) + _BYTES_A_ROW
        if size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch
