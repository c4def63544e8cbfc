"""`bt-exec partitions`."""

from typing import Annotated

import typer

from bt_exec.cli.on_temporal import partitions_of
from bt_exec.cli.options import Json, Temporal
from bt_exec.cli.output import print_json, say


def partitions(
    address: Temporal,
    unit: Annotated[
        str | None, typer.Option("--unit", metavar="NAME", help="If Temporal runs several units.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List a unit's partitions on Temporal. The default one has the empty name."""
    names = partitions_of(address, unit)
    if as_json:
        print_json({"name": name} for name in names)
        return
    for name in names:
        say(name or "''  (the default)")
