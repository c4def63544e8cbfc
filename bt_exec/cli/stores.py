"""Opening the store that --db names, for the commands that read or answer."""

import os
from pathlib import Path

import bt_exec as bt
from bt_exec.cli.exits import WrongCall


def open_store(db: Path) -> bt.Store:
    if not os.path.exists(db):
        raise WrongCall(f"there is no store at {db}. `bt-exec run` makes one.")
    return bt.Store(db)
