"""`bt-exec ledger`."""

from typing import Annotated

import typer

from bt_exec.cli.options import Db, Json
from bt_exec.cli.output import print_json
from bt_exec.cli.stores import open_store
from bt_exec.cli.tables import print_table
from bt_exec.views.text import moment
from bt_exec.views.wording import sentence


def ledger(
    db: Db,
    run: Annotated[
        str | None, typer.Option("--run", metavar="RUN", help="Only this run, by its id or key.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Print the ledger, in order."""
    entries = open_store(db).ledger(run=run)
    if as_json:
        print_json(entries)
        return
    print_table(
        ["SEQ", "TIME (UTC)", "CAUSE", "RUN", "WHAT HAPPENED"],
        ([e.seq, moment(e.time), e.cause, e.run, sentence(e.kind, e.data)] for e in entries),
        empty="The ledger is empty.",
    )
