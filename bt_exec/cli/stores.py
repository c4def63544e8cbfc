"""Opening the store that --db names, for the commands that read or answer."""

import os
from collections.abc import Iterator
from pathlib import Path

import bt_exec as bt
from bt_exec.cli.exits import WrongCall
from bt_exec.drivers.records import Records


def open_store(db: Path) -> bt.Store:
    if not os.path.exists(db):
        raise WrongCall(f"there is no store at {db}. `bt-exec run` makes one.")
    return bt.Store(db)


def each_run(records: Records, *, responses: bool = False) -> Iterator[bt.Run]:
    """`records.runs()`, without holding them all."""
    return records.each_run(responses=responses)
