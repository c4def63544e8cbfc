"""`bt-exec roles`."""

from bt_exec.cli.options import Db, Json
from bt_exec.cli.output import print_json
from bt_exec.cli.stores import open_store
from bt_exec.cli.tables import print_table


def roles(db: Db, as_json: Json = False) -> None:
    """List who holds each role now."""
    held = open_store(db).roles().items()
    if as_json:
        print_json({"role": role, "holders": holders} for role, holders in held)
    else:
        lines = ([role, ", ".join(holders) or "nobody"] for role, holders in held)
        print_table(["ROLE", "HELD BY"], lines, empty="The unit has no roles.")
