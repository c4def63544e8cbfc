"""`bt-exec switches`."""

from bt_exec.cli.next_steps import rearm_command
from bt_exec.cli.options import Db, Json
from bt_exec.cli.output import print_json, say
from bt_exec.cli.stores import open_store
from bt_exec.cli.tables import print_table
from bt_exec.commands.rearm import COMES_BACK
from bt_exec.views.text import moment


def switches(db: Db, as_json: Json = False) -> None:
    """List each Simplex on its fallback, each failed property, and each tool set aside."""
    engaged = open_store(db).switches()
    if as_json:
        print_json(engaged)
        return
    print_table(
        ["SWITCH", "FOR", "SINCE (UTC)", "RETURNS", "REASON"],
        (
            [s.name, s.run or "the unit", moment(s.since), COMES_BACK[s.back], s.reason]
            for s in engaged
        ),
        empty="No switch is on its fallback.",
    )
    if example := next((switch for switch in engaged if switch._awaits_a_rearm), None):
        say()
        say(f"Next: {rearm_command(example, db)}  # give control back")
