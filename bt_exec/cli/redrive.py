"""`bt-exec kept` and `bt-exec redrive`."""

from typing import Annotated

import typer

import bt_exec as bt
from bt_exec.cli.options import By, Db, Json
from bt_exec.cli.output import command_line, print_json, say
from bt_exec.cli.stores import open_store
from bt_exec.cli.tables import print_table
from bt_exec.cli.verdicts import tell
from bt_exec.views.text import moment


def kept(db: Db, as_json: Json = False) -> None:
    """List the signals whose reducer failed. Each waits for a redrive."""
    signals = open_store(db).kept()
    if as_json:
        print_json(signals)
        return
    print_table(
        ["NUMBER", "TYPE", "SOURCE", "ID", "TIME (UTC)", "ERROR"],
        ([str(s.number), s.type, s.source, s.id, moment(s.time), s.error] for s in signals),
        empty="No signal is kept.",
    )
    if signals:
        example = command_line("redrive", signals[0].number, "--as", "NAME", "--db", db)
        say()
        say(f"Next: {example}  # once the reducer is mended")


def redrive(
    numbers: Annotated[list[int], typer.Argument(metavar="NUMBER", help="As `kept` lists it.")],
    by: By,
    db: Db,
    as_json: Json = False,
) -> None:
    """Try again signals whose reducer failed."""
    store = open_store(db)
    if unknown := sorted({*numbers} - {signal.number for signal in store.kept()}):
        raise bt.Error(
            f"no signal is kept under {unknown[0]}. `bt-exec kept` lists those that are."
        )
    tell(store, {f"redrive {n}": store.redrive(n, by=by) for n in dict.fromkeys(numbers)}, as_json)
