"""`bt-exec backup`."""

from pathlib import Path
from typing import Annotated

import typer

from bt_exec.cli.options import DbFile
from bt_exec.cli.output import say
from bt_exec.cli.stores import local, open_store


def backup(
    to: Annotated[Path, typer.Argument(metavar="FILE", help="A new file.")], db: DbFile
) -> None:
    """Copy the store as it is at one moment, whether or not an executive is up."""
    to = local(to)
    open_store(db).backup(to)
    say(f"Wrote {to}, {to.stat().st_size:,} bytes.")
