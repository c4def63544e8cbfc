"""`bt-exec questions`."""

from bt_exec.cli.options import Db, Json
from bt_exec.cli.output import command_line, print_json, say
from bt_exec.cli.stores import open_store
from bt_exec.cli.tables import print_table
from bt_exec.cli.verdicts import say_what_is_answered
from bt_exec.views.shapes import shape
from bt_exec.views.text import moment


def questions(db: Db, as_json: Json = False) -> None:
    """List the questions that wait for a person's answer."""
    store = open_store(db)
    asked = store.questions()
    if as_json:
        print_json(asked)
        return
    print_table(
        ["ID", "KEY", "ROLE", "EXPIRES (UTC)", "QUESTION"],
        (
            row
            for q in asked
            for row in (
                [q.id, q.key, q.role, moment(q.expires), q.question],
                ["", "", "", "", f"Answer with: {shape(q.schema)}"],
            )
        ),
        empty="No question waits for an answer.",
    )
    if asked:
        example = command_line("answer", asked[0].id, "VALUE", "--as", "NAME", "--db", db)
        say()
        say_what_is_answered(store, asked)
        say(f"Next: {example}  # or reject")
