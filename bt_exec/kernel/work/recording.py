"""Writes a step's input in the ledger, for replay to read (law 19).

A large result is put aside as an artifact. An input that holds a secret is recorded with masks,
and sealed whole in the state.
"""

from dataclasses import replace
from typing import Any

from bt_exec.kernel.state import artifacts, keys, signal_buffer
from bt_exec.kernel.state.records import CallRecord, RequestRecord, SealedRecord, encode
from bt_exec.kernel.state.view import View, first
from bt_exec.kernel.work.grafts import site_of
from bt_exec.kernel.work.transaction import Transaction, id_of
from bt_exec.ledger.events import (
    AnswerGiven,
    AttemptEnded,
    Event,
    RearmAsked,
    SettleAsked,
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
        call = txn.load(CallRecord, keys.call(given.run, given.call))
        run, cause = given.run, call.sent if call else None
    elif isinstance(given, (SettleAsked, RearmAsked)) and given.run:
        given = replace(given, run=id_of(txn.view, given.run) or given.run)
    elif isinstance(given, Started) and txn.program.secret_names:
        txn.view.put(TAKES_SECRETS)
    public = event = _put_aside(txn, given)
    hidden = _masked(txn, given) if txn.program.secret_names else _without_marked(given)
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


def _put_aside(txn: Transaction, event: Event) -> Event:
    if not isinstance(event, (AttemptEnded, SettleAsked)):
        return event
    if isinstance(event, AttemptEnded) and event.message:
        event = replace(event, message=artifacts.keep(txn.view, event.message, event.run))
    kept = artifacts.keep(txn.view, event.result, event.run)
    return event if kept is event.result else replace(event, result=kept)


def _without_marked(event: Event) -> Event:
    """A tool or a person may give a secret where no type asks for one."""
    if isinstance(event, (AttemptEnded, SettleAsked)) and "\t" in event.result:
        return replace(event, result=masked(event.result))
    if isinstance(event, AnswerGiven) and "\t" in event.value:
        return replace(event, value=masked(event.value))
    return event


def _masked(txn: Transaction, event: Event) -> Event:
    names, routes = txn.program.secret_names, txn.program.routes

    def form_of(kind: str) -> Form:
        return signal_buffer.form_of(routes[kind].signal) if kind in routes else NOTHING

    match event:
        case SignalReceived():
            return replace(event, text=redaction.masked_signal(event.text, names, form_of))
        case AnswerGiven():
            form = _form_of_answer(txn, event)
            return replace(event, value=redaction.masked_value(event.value, names, form))
        case AttemptEnded() | SettleAsked():
            form = _form_of_result(txn, event)
            return replace(event, result=redaction.masked_value(event.result, names, form))
    return event


def _form_of_answer(txn: Transaction, event: AnswerGiven) -> Form:
    """If it answers nothing that is open, it may have been meant for any question."""
    request = txn.load(RequestRecord, keys.request(event.request))
    if request and request.status == "open":
        site = site_of(txn, txn.run(request.run), request.path)
        if site and site.answer:
            return site.answer.form
    return NOTHING


def _form_of_result(txn: Transaction, event: AttemptEnded | SettleAsked) -> Form:
    if isinstance(event, AttemptEnded) and event.ending == "proposed":
        return ANYTHING
    call = txn.load(CallRecord, keys.call(event.run, event.key.partition("-")[0]))
    contract = txn.program.contracts.get(call.tool) if call else None
    return contract.tool.result.form if contract else NOTHING
