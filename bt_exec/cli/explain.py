"""`bt-exec explain`."""

from collections.abc import Iterable, Iterator
from typing import Annotated

import typer

from bt_exec.cli.options import Db, Json, Run
from bt_exec.cli.output import print_json, say
from bt_exec.cli.stores import open_store
from bt_exec.cli.tables import print_table
from bt_exec.views import explanation
from bt_exec.views.story import LATEST_STEPS
from bt_exec.views.subject import heading_of
from bt_exec.views.text import moment


def explain(
    run: Run,
    db: Db,
    whole: Annotated[
        bool, typer.Option("--all", help="Tell every step, however many there are.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Tell why a run took its mode, and what became of each call.

    Of a long run it tells the start, the last turning points and the latest steps.
    """
    store = open_store(db)
    found = store.run(run)
    lines: Iterable[explanation.Line]
    lines = explanation.explain(store, found.id, last=None if whole else LATEST_STEPS)
    if as_json:
        print_json(lines)
        return
    say(heading_of(found))
    if not whole:
        lines = list(lines)
        if any(line.left_out for line in lines):
            say(
                f"This shows its latest {LATEST_STEPS} steps and last turning points. "
                "Add --all for the rest."
            )
    say()
    print_table(["TIME (UTC)", "WHAT HAPPENED"], _rows(lines))


def _rows(lines: Iterable[explanation.Line]) -> Iterator[tuple[str, str]]:
    """A time is shown only where it changes."""
    last = None
    for line in lines:
        time = moment(line.time) if line.time else "now"
        yield "" if time == last else time, line.text
        last = time
