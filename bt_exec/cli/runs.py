"""`bt-exec runs`."""

from typing import Annotated

import typer

from bt_exec.cli.options import Db, Json
from bt_exec.cli.output import print_json
from bt_exec.cli.stores import open_store
from bt_exec.cli.summary import print_runs


def runs(
    db: Db,
    responses: Annotated[
        bool, typer.Option("--responses", help="Also list reflexes' responses that went well.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List the runs, oldest first."""
    (print_json if as_json else print_runs)(open_store(db).each_run(responses=responses))
