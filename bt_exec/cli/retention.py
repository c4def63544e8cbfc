"""The options that give a retention to `run`, `serve` and `worker`."""

from typing import Annotated, Any

import typer

import bt_exec as bt
from bt_exec.cli.exits import WrongCall
from bt_exec.model.clock import seconds_in
from bt_exec.model.errors import brief

Keep = Annotated[
    str | None,
    typer.Option("--retention", metavar="LENGTH", help="Prune what is older, such as 60s or 90d."),
]
Around = Annotated[
    str | None,
    typer.Option(
        "--around", metavar="LENGTH", help="Keep so much around each switch and onset. Usually 10s."
    ),
]
Incidents = Annotated[
    int | None,
    typer.Option("--incidents", metavar="N", help="Keep that for the latest N. Usually 20."),
]
IncidentsFor = Annotated[
    str | None,
    typer.Option("--incidents-for", metavar="LENGTH", help="Keep it so much longer. Usually 30d."),
]


def retention_of(
    keep: str | None, around: str | None, incidents: int | None, incidents_for: str | None
) -> "bt.Retention | None":
    lengths = {"--retention": keep, "--around": around, "--incidents-for": incidents_for}
    for option, text in lengths.items():
        if text is not None and seconds_in(text) is None:
            raise WrongCall(
                f"{option} is '{brief(text, 40)}'. Give a length such as 60s, 10m (minutes) or 90d."
            )
    terms = {"around": around, "incidents": incidents, "incidents_for": incidents_for}
    given: dict[str, Any] = {name: value for name, value in terms.items() if value is not None}
    if keep is None:
        if given:
            raise WrongCall("--around, --incidents and --incidents-for go with --retention.")
        return None
    try:
        return bt.Retention(keep, **given)
    except bt.DefinitionError as error:
        raise WrongCall(str(error)) from None
