"""Arguments and options that mean the same in every command."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer


@dataclass(frozen=True)
class OnTemporal:
    """What --temporal, --unit and --partition name. None means that it was not given."""

    address: str
    unit: str | None = None
    partition: str | None = None

    def __str__(self) -> str:
        return f"Temporal at {self.address}"

    def words(self) -> list[str]:
        given = {"--temporal": self.address, "--unit": self.unit, "--partition": self.partition}
        return [
            word for name, value in given.items() if value is not None for word in (name, value)
        ]


Place = Path | OnTemporal

App = Annotated[
    str,
    typer.Argument(
        metavar="APP", help="module, module:unit or a file, found from the current folder."
    ),
]
# `stores.on_any_store` turns a parameter of one of these four types into its options.
DbFile = Annotated[Path, "--db"]
Db = Annotated[Place, "--db or --temporal"]
WholeDb = Annotated[Place, "--db or --temporal, for every partition"]
OptionalDb = Annotated[Place | None, "--db or --temporal"]
Temporal = Annotated[
    str, typer.Option("--temporal", metavar="HOST:PORT", help="The Temporal server.")
]
By = Annotated[
    str,
    typer.Option(
        "--as", metavar="NAME", help="Who says so. Whoever can write the store is trusted."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
DEFAULT_SLOTS = 64
SLOTS = typer.Option("--slots", metavar="N", min=1, help="The most calls in flight at once.")
Slots = Annotated[int, SLOTS]
Run = Annotated[str, typer.Argument(metavar="RUN", help="A run's id, or its key.")]
Fold = Annotated[
    list[str] | None,
    typer.Option("--fold", metavar="NAME", help="Fold each subtree of this name or path."),
]
Depth = Annotated[
    int | None, typer.Option("--depth", metavar="N", min=0, help="Show N levels beneath the root.")
]
SIGNAL_FILE = "CloudEvents in JSON, one a line or in batches. Give - for standard input."
Signals = Annotated[str | None, typer.Option("--signals", metavar="FILE", help=SIGNAL_FILE)]
