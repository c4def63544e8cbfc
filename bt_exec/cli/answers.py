"""`bt-exec approve`, `bt-exec reject` and `bt-exec answer`."""

from typing import Annotated

import typer

import bt_exec as bt
from bt_exec.cli.options import By, Db, Json
from bt_exec.cli.stores import open_store
from bt_exec.cli.values import value_of
from bt_exec.cli.verdicts import tell
from bt_exec.model.secrets import MASK
from bt_exec.views.text import as_written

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
    if any(question.id == request for question in store.questions()):
        raise bt.Error(f"request {request} is a question. Use `bt-exec answer`, or reject it.")
    tell(store, {f"approve {request}": store.approve(request, by=by)}, as_json)


def reject(request: Id, by: By, db: Db, as_json: Json = False) -> None:
    """Say no to an approval, or decline to answer a question.

    The answer is recorded whether or not an executive is up. If one is, its verdict is printed.
    """
    store = open_store(db)
    tell(store, {f"reject {request}": store.reject(request, by=by)}, as_json)


def answer(request: Id, text: Value, by: By, db: Db, as_json: Json = False) -> None:
    """Answer an open question.

    The answer is recorded whether or not an executive is up. The executive judges it, and if it
    does not fit the question's type, the question stays open.
    """
    store = open_store(db)
    if any(approval.id == request for approval in store.approvals()):
        raise bt.Error(f"request {request} is an approval. Use `bt-exec approve`, or reject it.")
    schemas = {question.id: question.schema for question in store.questions()}
    value = value_of(text, schemas.get(request, {}))
    posted = store.answer(request, value, by=by)
    shown = MASK if "writeOnly" in repr(schemas.get(request)) else value
    tell(store, {f"answer {request} with {as_written(shown)}": posted}, as_json)
