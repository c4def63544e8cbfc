"""`bt-exec runs`."""

from collections.abc import Iterable
from typing import Annotated

import typer

import bt_exec as bt
from bt_exec.cli.options import Db, Json
from bt_exec.cli.output import print_json
from bt_exec.cli.stores import open_store
from bt_exec.cli.tables import print_table


def runs(
    db: Db,
    responses: Annotated[
        bool, typer.Option("--responses", help="Also list reflexes' responses that went well.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List the runs, oldest first."""
    (print_json if as_json else print_runs)(open_store(db).each_run(responses=responses))


def print_runs(runs: Iterable[bt.Run]) -> None:
    print_table(
        ["RUN", "TREE", "KEY", "MODE", "STATUS", "REASON"],
        ([run.id, run.tree, run.key, run.mode, run.status, run.reason] for run in runs),
        empty="No runs.",
    )
