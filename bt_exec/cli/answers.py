"""`bt-exec approve`, `bt-exec reject` and `bt-exec answer`."""

from dataclasses import dataclass
from typing import Annotated

import typer

import bt_exec as bt
from bt_exec.cli.options import By, Db, Json
from bt_exec.cli.output import print_json, say, say_who_judges
from bt_exec.cli.stores import open_store
from bt_exec.cli.values import value_of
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


@dataclass(frozen=True, slots=True)
class _Decided:
    request: str
    by: str
    decision: str


@dataclass(frozen=True, slots=True)
class _Answered:
    request: str
    by: str
    value: object


def approve(request: Id, by: By, db: Db, as_json: Json = False) -> None:
    """Say yes to a call that waits for an approval.

    The answer is recorded whether or not an executive is up. The executive judges it.
    """
    store = open_store(db)
    if any(question.id == request for question in store.questions()):
        raise bt.Error(f"request {request} is a question. Use `bt-exec answer`, or reject it.")
    store.approve(request, by=by)
    _confirm(_Decided(request, by, "approve"), "approve", as_json)


def reject(request: Id, by: By, db: Db, as_json: Json = False) -> None:
    """Say no to an approval, or decline to answer a question.

    The answer is recorded whether or not an executive is up. The executive judges it.
    """
    open_store(db).reject(request, by=by)
    _confirm(_Decided(request, by, "reject"), "reject", as_json)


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
    store.answer(request, value, by=by)
    shown = MASK if "writeOnly" in repr(schemas.get(request)) else value
    _confirm(_Answered(request, by, shown), as_written(shown), as_json)


def _confirm(given: _Decided | _Answered, words: str, as_json: bool) -> None:
    if as_json:
        print_json([given])
        return
    say(f"Recorded the answer of {given.by} to request {given.request}: {words}.")
    say_who_judges()
