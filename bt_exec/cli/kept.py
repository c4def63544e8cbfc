"""`bt-exec kept`."""

from bt_exec.cli.options import Db, Json
from bt_exec.cli.output import command_line, print_json, say
from bt_exec.cli.stores import open_store
from bt_exec.cli.tables import print_table
from bt_exec.views.text import moment


def kept(db: Db, as_json: Json = False) -> None:
    """List the signals whose reducer failed. Each waits for a redrive."""
    signals = open_store(db).kept()
    if as_json:
        print_json(signals)
        return
    print_table(
        ["NUMBER", "TYPE", "SOURCE", "ID", "TIME (UTC)", "ERROR"],
        ([str(s.number), s.type, s.source, s.id, moment(s.time), s.error] for s in signals),
        empty="No signal is kept.",
    )
    if signals:
        example = command_line("redrive", signals[0].number, "--as", "NAME", "--db", db)
        say()
        say(f"Next: {example}  # once the reducer is mended")
