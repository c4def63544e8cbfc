"""`bt-exec approve` and `bt-exec reject`."""

from dataclasses import dataclass
from typing import Annotated

import typer

from bt_exec.cli.options import Db, Json
from bt_exec.cli.output import print_json, say
from bt_exec.cli.stores import open_store

Id = Annotated[str, typer.Argument(metavar="ID", help="A request, as `approvals` lists it.")]
By = Annotated[
    str,
    typer.Option(
        "--as", metavar="NAME", help="Who answers. Whoever can write the store is trusted."
    ),
]


@dataclass(frozen=True, slots=True)
class _Recorded:
    request: str
    by: str
    decision: str


def approve(request: Id, by: By, db: Db, as_json: Json = False) -> None:
    """Say yes to an open request.

    The answer is recorded whether or not an executive is up. The executive judges it.
    """
    open_store(db).approve(request, by=by)
    _confirm(_Recorded(request, by, "approve"), as_json)


def reject(request: Id, by: By, db: Db, as_json: Json = False) -> None:
    """Say no to an open request.

    The answer is recorded whether or not an executive is up. The executive judges it.
    """
    open_store(db).reject(request, by=by)
    _confirm(_Recorded(request, by, "reject"), as_json)


def _confirm(answer: _Recorded, as_json: bool) -> None:
    if as_json:
        print_json([answer])
        return
    say(f"Recorded the answer of {answer.by} to request {answer.request}: {answer.decision}.")
    say("It counts once the executive accepts it: now if one is up, or at the next run.")
