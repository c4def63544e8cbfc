"""`bt-exec replay`."""

from pathlib import Path
from typing import Annotated

import typer

from bt_exec.cli.options import Db, Depth, Fold, Run
from bt_exec.cli.output import say
from bt_exec.cli.stores import open_store

_OUTPUT = typer.Option("--output", "-o", metavar="FILE", help="The .html file to write.")
_LAST = typer.Option("--last", metavar="N", min=1, help="Only the run's latest N entries.")


def replay(
    run: Run,
    db: Db,
    output: Annotated[Path, _OUTPUT],
    last: Annotated[int | None, _LAST] = None,
    fold: Fold = None,
    depth: Depth = None,
) -> None:
    """Write a run as one web page, to step through in a browser. It needs no network."""
    from bt_exec.views.viewer import page

    viewer = page.replay(
        open_store(db), run, last=last or page.MOST_ENTRIES, fold=fold or (), depth=depth
    )
    viewer.save(output)
    say(f"{viewer!r} is in {output}")
