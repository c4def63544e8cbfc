"""`bt-exec roles`, `bt-exec assign` and `bt-exec unassign`."""

from typing import Annotated

import typer

import bt_exec as bt
from bt_exec.cli.options import By, Db, Json, Place
from bt_exec.cli.output import print_json
from bt_exec.cli.stores import open_store
from bt_exec.cli.tables import print_table
from bt_exec.cli.verdicts import tell
from bt_exec.model.errors import brief

Role = Annotated[str, typer.Argument(metavar="ROLE", help="As `roles` lists it.")]
Person = Annotated[
    str, typer.Argument(metavar="PERSON", help="The name that they give to --as, or their token's.")
]


def roles(db: Db, as_json: Json = False) -> None:
    """List who holds each role now."""
    held = open_store(db).roles().items()
    if as_json:
        print_json({"role": role, "holders": holders} for role, holders in held)
    else:
        lines = ([role, ", ".join(holders) or "nobody"] for role, holders in held)
        print_table(["ROLE", "HELD BY"], lines, empty="The unit has no roles.")


def assign(role: Role, person: Person, by: By, db: Db, as_json: Json = False) -> None:
    """Let a person hold a role, whatever the code says now or later."""
    store = _with_role(db, role)
    tell(store, {f"assign {role} to {person}": store.assign(role, person, by=by)}, as_json)


def unassign(role: Role, person: Person, by: By, db: Db, as_json: Json = False) -> None:
    """Take a role from a person, whatever the code says now or later."""
    store = _with_role(db, role)
    tell(store, {f"unassign {role} from {person}": store.unassign(role, person, by=by)}, as_json)


def _with_role(db: Place, role: str) -> bt.Store:
    store = open_store(db)
    if role not in store.roles():
        raise bt.Error(f"the unit has no role '{brief(role, 60)}'. `bt-exec roles` lists them.")
    return store
