"""Arguments and options that mean the same in every command."""

from pathlib import Path
from typing import Annotated

import typer

App = Annotated[
    str,
    typer.Argument(
        metavar="APP", help="module, module:unit or a file, found from the current folder."
    ),
]
Db = Annotated[Path, typer.Option("--db", metavar="PATH", help="The store.")]
By = Annotated[
    str,
    typer.Option(
        "--as", metavar="NAME", help="Who says so. Whoever can write the store is trusted."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
Slots = Annotated[
    int, typer.Option("--slots", metavar="N", min=1, help="The most calls in flight at once.")
]
SIGNALS = typer.Option(
    "--signals", metavar="FILE", help="CloudEvents as JSON Lines. Give - for standard input."
)
