"""`bt-exec draw`."""

from pathlib import Path
from typing import Annotated

import typer

from bt_exec.cli.exits import WrongCall
from bt_exec.cli.loading import load_unit
from bt_exec.cli.options import Depth, Fold, OptionalDb
from bt_exec.cli.output import say
from bt_exec.cli.stores import open_store

_SUBJECT = typer.Argument(
    metavar="APP|RUN", help="module, module:unit or a file. With --db, a run's id or key."
)
_OUTPUT = typer.Option(
    "--output", "-o", metavar="FILE", help=".svg, .png, .dot or .mmd. Without it, text is printed."
)
_TREE = typer.Option("--tree", metavar="NAME", help="Only this tree or reflex.")
_OVERVIEW = typer.Option("--overview", help="The unit's signals, reflexes, trees and tools.")
_AT = typer.Option("--at", metavar="SEQ", min=1, help="The run as it was at this ledger entry.")
_ALL = typer.Option("--all", help="Draw every node. Otherwise a large tree is folded to fit.")


def draw(
    subject: Annotated[str, _SUBJECT],
    output: Annotated[Path | None, _OUTPUT] = None,
    tree: Annotated[str | None, _TREE] = None,
    overview: Annotated[bool, _OVERVIEW] = False,
    db: OptionalDb = None,
    at: Annotated[int | None, _AT] = None,
    fold: Fold = None,
    depth: Depth = None,
    whole: Annotated[bool, _ALL] = False,
    legend: Annotated[bool, typer.Option(help="Explain the shapes beneath the trees.")] = True,
) -> None:
    """Draw an application's trees, or a run with the status of each node."""
    from bt_exec.views import diagram

    if db and (tree or overview):
        raise WrongCall("--tree and --overview are for an APP, and --db is for a run. Drop one.")
    if at and not db:
        raise WrongCall("--at is a position in a store's ledger. Give a run and --db.")
    if overview and (tree or fold or depth is not None):
        raise WrongCall("--overview shows no tree's nodes. Drop --tree, --fold and --depth.")
    names = fold or ([] if whole else None)
    picture: diagram.Picture
    if db:
        store = open_store(db)
        picture = diagram.draw(store, subject, at=at, fold=names, depth=depth, legend=legend)
    else:
        trees = diagram.draw(load_unit(subject), tree, fold=names, depth=depth, legend=legend)
        picture = trees.overview if overview else trees
    if output:
        picture.save(output)
    else:
        for line in str(picture).splitlines():
            say(line)
