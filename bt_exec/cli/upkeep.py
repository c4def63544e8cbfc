"""`bt-exec backup` and `bt-exec prune`."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from bt_exec.cli.exits import WrongCall
from bt_exec.cli.options import By, Db, DbFile, Json
from bt_exec.cli.output import say
from bt_exec.cli.stores import local, open_store
from bt_exec.cli.verdicts import tell
from bt_exec.model.errors import brief

# No bare number and no "m": whoever meant days or months would lose nearly everything.
_UNITS = {"s": "seconds", "h": "hours", "d": "days"}


def backup(
    to: Annotated[Path, typer.Argument(metavar="FILE", help="A new file.")], db: DbFile
) -> None:
    """Copy the store as it is at one moment, whether or not an executive is up."""
    to = local(to)
    open_store(db).backup(to)
    say(f"Wrote {to}, {to.stat().st_size:,} bytes.")


def prune(
    keep: Annotated[
        str, typer.Option("--keep", metavar="LENGTH", help="How much to keep: 90d, 12h or 30s.")
    ],
    by: By,
    db: Db,
    as_json: Json = False,
) -> None:
    """Drop the runs that ended, and the ledger that was written, longer ago than --keep.

    Signal ids and run keys are kept for good, so nothing is ever handled twice.
    """
    if not (match := re.fullmatch(r"(\d{1,5})([shd])", keep, re.ASCII)):
        raise WrongCall(f"--keep is '{brief(keep, 40)}'. Give a length such as 90d, 12h or 30s.")
    store = open_store(db)
    posted = store.prune(keep=timedelta(**{_UNITS[match[2]]: int(match[1])}), by=by)
    tell(store, {f"prune all that is older than {keep}": posted}, as_json)
