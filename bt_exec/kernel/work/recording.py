"""Writes a step's input in the ledger, for replay to read (law 19).

A large result is put aside as an artifact. An input that holds a secret is recorded with masks,
and sealed whole in the state.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

from bt_exec.kernel.state import artifacts, keys, signal_buffer
from bt_exec.kernel.state.records import CallRecord, SealedRecord, encode
from bt_exec.kernel.state.view import View, first
from bt_exec.kernel.work.asked import Asked
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger.events import (
    AttemptEnded,
    Event,
    SignalReceived,
    Started,
    data_of,
)
from bt_exec.model.values import redaction
from bt_exec.model.values.form import ANYTHING, NOTHING, Form
from bt_exec.model.values.secrets import masked

TAKES_SECRETS = "takes-secrets"
"""A row of the state, for readers who do not have the unit's code."""


def record(txn: Transaction, given: Event) -> Event:
    """Returns the input as the rest of the step is to see it."""
    run = cause = None
    if isinstance(given, AttemptEnded):
        call = txn.view.load(CallRecord, keys.call(given.run, given.call))
        run, cause = given.run, call.sent if call else None
        if not (txn.program.secret_names or given.message) and _is_plain(given.result):
            txn.cause = txn.enter(given.KIND, run, cause, data_of(given))
            return given
    elif isinstance(given, Asked):
        given = given.as_recorded(txn)
    elif isinstance(given, Started) and txn.program.secret_names:
        txn.view.put(TAKES_SECRETS)
    public = event = _put_aside(txn, given)
    names = given.secret_names(txn) if isinstance(given, Asked) else txn.program.secret_names
    hidden = _masked(txn, given, names) if names else _without_marked(given)
    if isinstance(hidden, AttemptEnded) and "\t" in hidden.message:
        hidden = replace(hidden, message=masked(hidden.message))
    if hidden is not given and hidden != given:
        txn.view.put(keys.sealed(txn.meta.seq + 1), encode(SealedRecord(txn.now, data_of(event))))
        public = _put_aside(txn, hidden)
    txn.cause = txn.enter(event.KIND, run, cause, data_of(public))
    return event


def may_take_secrets(view: View) -> bool:
    """Whether the unit's inputs can hold any. Before its first start, nobody can tell."""
    is_known = view.get(TAKES_SECRETS) is not None or bool(first(view, keys.SEALED))
    return is_known or view.get(keys.META) is None


def unjudged(kind: str, data: dict[str, Any]) -> dict[str, Any]:
    """The data of such a unit's input, as it may be shown while its type is not at hand."""
    if kind == SignalReceived.KIND:
        text = redaction.masked_signal(str(data.get("text")), set(), lambda _: NOTHING)
        return data | {"text": text}
    values = data.keys() & {"value", "result"}
    return data | {name: redaction.masked_value(str(data[name]), set(), NOTHING) for name in values}


def value_field(event: Event) -> str:
    """The field, if any, that holds a user's value."""
    return (
        "result" if type(event) is AttemptEnded else event.VALUE if isinstance(event, Asked) else ""
    )


def form_of_result(txn: Transaction, run: str, key: str) -> Form:
    call = txn.load(CallRecord, keys.call(run, key.partition("-")[0]))
    contract = txn.program.contracts.get(call.tool) if call else None
    return contract.tool.result.form if contract else NOTHING


def _is_plain(result: str) -> bool:
    return len(result) <= artifacts.LARGEST_INLINE and "\t" not in result


def _put_aside(txn: Transaction, event: Any) -> Event:
    if value_field(event) != "result":
        return cast(Event, event)
    if isinstance(event, AttemptEnded) and event.message:
        event = replace(event, message=artifacts.keep(txn.view, event.message, event.run))
    kept = artifacts.keep(txn.view, event.result, event.run)
    return cast(Event, event if kept is event.result else replace(event, result=kept))


def _without_marked(event: Event) -> Event:
    """A tool or a person may give a secret where no type asks for one."""
    field = value_field(event)
    return _with_value(event, masked) if field and "\t" in getattr(event, field) else event


def _masked(txn: Transaction, event: Event, names: set[str]) -> Event:
    routes = txn.program.routes

    def form_of(kind: str) -> Form:
        return signal_buffer.form_of(routes[kind].signal) if kind in routes else NOTHING

    if isinstance(event, SignalReceived):
        return replace(event, text=redaction.masked_signal(event.text, names, form_of))
    if isinstance(event, AttemptEnded):
        form = ANYTHING if event.ending == "proposed" else form_of_result(txn, event.run, event.key)
    elif isinstance(event, Asked) and event.VALUE:
        form = event.form_of_the_value(txn)
    else:
        return event
    return _with_value(event, lambda text: redaction.masked_value(text, names, form))


def _with_value(event: Any, change: Callable[[str], str]) -> Event:
    field = value_field(event)
    return cast(Event, replace(event, **{field: change(getattr(event, field))}))
