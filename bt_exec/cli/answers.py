"""`bt-exec approve`, `bt-exec reject` and `bt-exec answer`."""

from typing import Annotated

import typer

import bt_exec as bt
from bt_exec.cli.options import By, Db, Json
from bt_exec.cli.output import warn
from bt_exec.cli.stores import open_store
from bt_exec.cli.values import value_of
from bt_exec.cli.verdicts import tell
from bt_exec.model.values.secrets import MASK
from bt_exec.views.text import as_written
from bt_exec.views.wording import whole_call_text

Id = Annotated[
    str, typer.Argument(metavar="ID", help="A request, as `approvals` or `questions` lists it.")
]
Value = Annotated[
    str,
    typer.Argument(
        metavar="VALUE",
        help="JSON, or plain text for a string. If it starts with a dash, put it last, after --.",
    ),
]


def approve(request: Id, by: By, db: Db, as_json: Json = False) -> None:
    """Say yes to a call that waits for an approval.

    The answer is recorded whether or not an executive is up. If one is, its verdict is printed.
    """
    store = open_store(db)
    asked = _open_request(store, request)
    if asked and not asked.tool:
        raise bt.Error(f"request {request} is a question. Use `bt-exec answer`, or reject it.")
    _tell(store, asked, f"approve {request}", store.approve(request, by=by), by, as_json)


def reject(request: Id, by: By, db: Db, as_json: Json = False) -> None:
    """Say no to an approval, or decline to answer a question.

    The answer is recorded whether or not an executive is up. If one is, its verdict is printed.
    """
    store = open_store(db)
    asked = _open_request(store, request)
    _tell(store, asked, f"reject {request}", store.reject(request, by=by), by, as_json)


def answer(request: Id, text: Value, by: By, db: Db, as_json: Json = False) -> None:
    """Answer an open question.

    The answer is recorded whether or not an executive is up. The executive judges it, and if it
    does not fit the question's type, the question stays open.
    """
    store = open_store(db)
    asked = _open_request(store, request)
    if asked and asked.tool:
        raise bt.Error(f"request {request} is an approval. Use `bt-exec approve`, or reject it.")
    schema = asked.schema if asked else {}
    value = value_of(text, schema)
    posted = store.answer(request, value, by=by)
    shown = MASK if "writeOnly" in repr(schema) else value
    _tell(store, asked, f"answer {request} with {as_written(shown)}", posted, by, as_json)


def _open_request(store: bt.Store, name: str) -> bt.Request | None:
    """None leaves it to the store to say why. A run will not do: an answer is to one call."""
    requests = [*store.approvals(), *store.questions()]
    if found := next((request for request in requests if request.id == name), None):
        return found
    if its := next((request for request in requests if name in (request.run, request.key)), None):
        subject = whole_call_text(its.tool, its.arguments) if its.tool else its.question
        raise bt.Error(f"'{name}' is a run. Give the id of its request: {its.id} is for {subject}")
    return None


def _tell(
    store: bt.Store, asked: bt.Request | None, words: str, posted: bt.Posted, by: str, as_json: bool
) -> None:
    is_judged = tell(store, {words: posted}, as_json)
    if asked and not is_judged and by not in store.roles().get(asked.role, ()):
        warn(f"warning: {by} does not hold the role {asked.role}, so it is likely to be refused.")
