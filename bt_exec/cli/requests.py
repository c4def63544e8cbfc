"""`bt-exec approvals` and `bt-exec questions`."""

from collections.abc import Callable

import bt_exec as bt
from bt_exec.cli.options import Db, Json, Place
from bt_exec.cli.output import command_line, print_json, say
from bt_exec.cli.stores import open_store
from bt_exec.cli.tables import print_table
from bt_exec.commands.answer import AnswerGiven
from bt_exec.drivers.store.any_store import AnyStore
from bt_exec.model.authority import THE_USER
from bt_exec.views.shapes import shape
from bt_exec.views.text import as_written, moment
from bt_exec.views.wording import whole_call_text


def approvals(db: Db, as_json: Json = False) -> None:
    """List the calls that wait for an approval."""
    store = open_store(db)
    requests = store.approvals()
    if as_json:
        print_json(requests)
    elif requests:
        _print(store, requests, "CALL", _call_and_its_terms)
        if any(request.role == THE_USER for request in requests):
            say(f"What is put to {THE_USER} can be answered only in the chat.")
        if first := next((each for each in requests if each.role != THE_USER), None):
            _print_next_step(db, "approve", first.id)
    else:
        say("Nothing waits for an approval.")


def questions(db: Db, as_json: Json = False) -> None:
    """List the questions that wait for a person's answer."""
    store = open_store(db)
    requests = store.questions()
    if as_json:
        print_json(requests)
    elif requests:
        _print(store, requests, "QUESTION", _question_and_its_form)
        _print_next_step(db, "answer", requests[0].id, "VALUE")
    else:
        say("No question waits for an answer.")


def _call_and_its_terms(request: bt.Request) -> list[str | None]:
    lines: list[str | None] = [whole_call_text(request.tool or "", request.arguments)]
    lines += [request.reason] if request.reason else []
    if request.edited_by:
        lines.append(f"Changed by {request.edited_by} from {as_written(request.proposed)}")
    if request.people > 1:
        so_far = ", ".join(request.approved_by) or "nobody"
        lines.append(f"Needs {request.people} people. So far: {so_far}")
    if request.edits:
        lines.append(f"--set can change: {', '.join(request.edits)}")
    if request.passes_at:
        lines.append(f"Passes to {request.passes_to} at {moment(request.passes_at)}")
    return lines


def _question_and_its_form(request: bt.Request) -> list[str | None]:
    return [request.question, f"Answer with: {shape(request.schema)}"]


def _print(
    store: AnyStore,
    requests: list[bt.Request],
    heading: str,
    lines_of: Callable[[bt.Request], list[str | None]],
) -> None:
    rows = []
    for request in requests:
        first, *more = lines_of(request)
        roles = " or ".join(request.roles)
        rows.append([request.id, request.key, roles, moment(request.expires), first])
        rows += [["", "", "", "", line] for line in more]
    print_table(["ID", "KEY", "ROLE", "EXPIRES (UTC)", heading], rows)
    say()
    # Or whoever has answered while no executive is up would think that it was lost.
    listed = {request.id for request in requests}
    for posted in store.pending():
        if posted.kind == AnswerGiven.KIND and (given := posted.data)["request"] in listed:
            say(f"The answer of {given['by']} to {given['request']} waits for an executive.")


def _print_next_step(db: Place, *words: str) -> None:
    say(f"Next: {command_line(*words, '--as', 'NAME', '--db', db)}  # or reject")
