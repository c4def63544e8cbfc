"""`bt-exec switches` and `bt-exec rearm`."""

from typing import Annotated

import typer

import bt_exec as bt
from bt_exec.cli.next_steps import rearm_command
from bt_exec.cli.options import By, Db, Json
from bt_exec.cli.output import print_json, say
from bt_exec.cli.stores import open_store
from bt_exec.cli.tables import print_table
from bt_exec.cli.verdicts import tell
from bt_exec.views.text import moment

_COMES_BACK = {"rearm": "on re-arm", "dwell": "after a dwell", "never": "never"}


def switches(db: Db, as_json: Json = False) -> None:
    """List each Simplex on its fallback, each failed property, and each tool set aside."""
    engaged = open_store(db).switches()
    if as_json:
        print_json(engaged)
        return
    print_table(
        ["SWITCH", "FOR", "SINCE (UTC)", "RETURNS", "REASON"],
        (
            [s.name, s.run or "the unit", moment(s.since), _COMES_BACK[s.back], s.reason]
            for s in engaged
        ),
        empty="No switch is on its fallback.",
    )
    if example := next((switch for switch in engaged if switch.back == "rearm"), None):
        say()
        say(f"Next: {rearm_command(example, db)}  # give control back")


def rearm(
    name: Annotated[
        str,
        typer.Argument(metavar="SWITCH", help="As `switches` lists it."),
    ],
    by: By,
    db: Db,
    run: Annotated[
        str | None,
        typer.Option(
            "--run", metavar="RUN", help="The switch of this run, by id or key, not the unit's."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Give control back to the advanced side of a Simplex.

    The request is recorded whether or not an executive is up. If one is, its verdict is printed.
    """
    store = open_store(db)
    run_id = None if run is None else store.run(run).id
    try:
        posted = store.rearm(name, by=by, run=run_id or "")
    except bt.StoreError:
        raise
    except bt.Error as error:
        raise bt.Error(f"{error}.{_hint(store, name, run_id)}") from None
    tell(store, {f"rearm '{name}' for {run_id or 'the unit'}": posted}, as_json)


def _hint(store: bt.Store, name: str, run: str | None) -> str:
    namesakes = {switch.run: switch for switch in store.switches() if switch.name == name}
    if run in namesakes:
        return f" Control returns {_COMES_BACK[namesakes[run].back]}."
    if None in namesakes:
        return " The unit's is: leave out --run."
    if namesakes:
        other = next(iter(namesakes))
        return f" That of {other} is: give --run {other}."
    return " `bt-exec switches` lists those that are."
