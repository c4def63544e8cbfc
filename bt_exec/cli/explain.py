"""`bt-exec explain`."""

from collections.abc import Iterable, Iterator
from typing import Annotated

import typer

from bt_exec.cli.options import Db, Json
from bt_exec.cli.output import print_json, say
from bt_exec.cli.stores import open_store
from bt_exec.cli.tables import print_table
from bt_exec.views import explanation
from bt_exec.views.text import moment


def explain(
    run: Annotated[str, typer.Argument(metavar="RUN", help="A run's id, or its key.")],
    db: Db,
    as_json: Json = False,
) -> None:
    """Tell why a run took its mode, and what became of each call."""
    store = open_store(db)
    found = store.run(run)
    lines = explanation.explain(store, found.id)
    if as_json:
        print_json(lines)
        return
    key = "" if found.key is None else f" for {found.key}"
    say(f"Run {found.id} of '{found.tree}'{key}: {found.status}")
    say()
    print_table(["TIME (UTC)", "WHAT HAPPENED"], _rows(lines))


def _rows(lines: Iterable[explanation.Line]) -> Iterator[tuple[str, str]]:
    """A time is shown only where it changes."""
    last = None
    for line in lines:
        time = moment(line.time) if line.time else "now"
        yield "" if time == last else time, line.text
        last = time
