"""`bt-exec replay`."""

from pathlib import Path
from typing import Annotated

import typer

from bt_exec.cli.options import Db
from bt_exec.cli.output import say
from bt_exec.cli.stores import open_store

_RUN = typer.Argument(metavar="RUN", help="A run's id, or its key.")
_OUTPUT = typer.Option("--output", "-o", metavar="FILE", help="The .html file to write.")
_LAST = typer.Option("--last", metavar="N", min=1, help="Only the run's latest N entries.")
_FOLD = typer.Option("--fold", metavar="NAME", help="Fold each subtree of this name or path.")
_DEPTH = typer.Option("--depth", metavar="N", min=0, help="Show N levels beneath the root.")


def replay(
    run: Annotated[str, _RUN],
    db: Db,
    output: Annotated[Path, _OUTPUT],
    last: Annotated[int | None, _LAST] = None,
    fold: Annotated[list[str] | None, _FOLD] = None,
    depth: Annotated[int | None, _DEPTH] = None,
) -> None:
    """Write a run as one web page, to step through in a browser. It needs no network."""
    from bt_exec.views.viewer import page

    viewer = page.replay(
        open_store(db), run, last=last or page.MOST_ENTRIES, fold=fold or (), depth=depth
    )
    viewer.save(output)
    say(f"{viewer!r} is in {output}")
