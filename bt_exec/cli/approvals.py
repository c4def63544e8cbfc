"""`bt-exec approvals`."""

from bt_exec.cli.options import Db, Json
from bt_exec.cli.output import command_line, print_json, say
from bt_exec.cli.stores import open_store
from bt_exec.cli.tables import print_table
from bt_exec.cli.verdicts import say_what_is_answered
from bt_exec.views.text import moment
from bt_exec.views.wording import whole_call_text


def approvals(db: Db, as_json: Json = False) -> None:
    """List the calls that wait for an approval."""
    store = open_store(db)
    requests = store.approvals()
    if as_json:
        print_json(requests)
        return
    print_table(
        ["ID", "KEY", "ROLE", "EXPIRES (UTC)", "CALL"],
        (
            [r.id, r.key, r.role, moment(r.expires), whole_call_text(r.tool or "", r.arguments)]
            for r in requests
        ),
        empty="Nothing waits for an approval.",
    )
    if requests:
        example = command_line("approve", requests[0].id, "--as", "NAME", "--db", db)
        say()
        say_what_is_answered(store, requests)
        say(f"Next: {example}  # or reject")
