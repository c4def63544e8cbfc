"""How a run takes the signals that wait for it. Each that it takes is recorded."""

from collections.abc import Mapping
from typing import Any

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import SignalRecord, decode
from bt_exec.kernel.state.signal_buffer import reopened
from bt_exec.kernel.ticking.layout import Layout
from bt_exec.ledger import facts
from bt_exec.model.errors import Error
from bt_exec.model.signal import Signal
from bt_exec.sdk.context import Heard
from bt_exec.sdk.site import Mailbox

_OWN = "%own"
"""As an address: the signal that started the run."""


def take(
    layout: Layout, mailbox: Mailbox, values: Mapping[str, Any], topics: set[str]
) -> Heard | None:
    view, run, address = layout.txn.view, layout.run, mailbox.address(values)
    cursor, is_its_trigger = keys.buffer_cursor(run.id, address), False
    if run.letters:
        is_its_trigger = mailbox.signal is layout.tree.declaration.on
    began = address + keys.number((is_its_trigger and run.hears_from) or run.cause)
    for key, text in view.first(address, 1, max(view.get(cursor) or "", began)):
        view.put(cursor, key)
        if is_its_trigger:
            view.delete(run.letters + key.removeprefix(address))
        return _taken(layout, mailbox.signal, key, text)
    topics.add(address)
    return None


def take_for_its_key(layout: Layout, topics: set[str]) -> Heard | None:
    view, run, kind = layout.txn.view, layout.run, layout.tree.declaration.on
    if kind is None or (own := view.get(keys.run_input(run.id))) is None:
        raise Error(f"no signal started this run of {run.tree}")
    if view.get(cursor := keys.buffer_cursor(run.id, _OWN)) is None:
        view.put(cursor)
        return Heard(reopened(kind, own), run.cause, decode(SignalRecord, own).time)
    for key, text in view.first(run.letters) if run.letters else ():
        view.delete(key)
        return _taken(layout, kind, key, text)
    topics.add(keys.session(run.id))
    return None


def _taken(layout: Layout, kind: type[Signal], key: str, text: str) -> Heard:
    record, position = decode(SignalRecord, text), int(key.rpartition("/")[2])
    taken = facts.SignalTaken(record.type, record.source, record.id)
    layout.txn.record(taken, layout.run.id, position)
    return Heard(reopened(kind, text), position, record.time)
