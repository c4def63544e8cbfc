"""Decides whether a signal from outside counts (laws 1 and 3)."""

from bt_exec.kernel.flow import routing, sample_ids
from bt_exec.kernel.safety import switches
from bt_exec.kernel.state import keys, signal_buffer
from bt_exec.kernel.state.records import SignalRecord
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger.events import SignalReceived
from bt_exec.model import cloudevent
from bt_exec.model.errors import brief, describe
from bt_exec.model.notices import Notice
from bt_exec.model.signal import Outcome, SessionOpened, Signal

_THE_KERNELS = frozenset({Notice, Outcome, SessionOpened})


def receive(txn: Transaction, received: SignalReceived) -> None:
    try:
        if received.problem:
            raise cloudevent.InvalidSignal(received.problem)
        event = cloudevent.parse(received.text)
    except cloudevent.InvalidSignal as error:
        routing.do_nothing(txn, "invalid", str(error))
        return
    seen, route = keys.seen(event.source, event.id), txn.program.routes.get(event.type)
    kind, source = brief(event.type, 80), brief(event.source, 80)
    if txn.view.get(seen) is not None:
        routing.do_nothing(txn, "duplicate", f"{brief(event.id, 80)} from {source} came before")
        return
    if route is None:
        routing.do_nothing(txn, "irrelevant", f"nothing here listens for {kind}")
    elif not _THE_KERNELS.isdisjoint(route.signal.__mro__) or not _may_send(
        event.source, route.signal
    ):
        routing.do_nothing(txn, "unauthorised", f"{source} may not send {kind}")
    else:
        try:
            signal = signal_buffer.validated(route.signal, event.data)
        except Exception as error:
            cause = str(error) if isinstance(error, cloudevent.InvalidSignal) else describe(error)
            routing.do_nothing(txn, "invalid", cause)
            if route.reducers:
                switches.interrupt_dwells(txn)
            return
        arrived = txn.now if received.at is None else min(received.at, txn.now)
        record = _record_of(event, received.text, arrived)
        record.ahead = received.ahead
        if objection := sample_ids.objection(txn, event, record):
            routing.do_nothing(txn, "stale", f"{kind}: {objection}")
            return
        sample_ids.note(txn, event, record, seen)
        routing.deliver(txn, record, signal)
    txn.view.put(seen, str(txn.now))


def _may_send(source: str, signal: type[Signal]) -> bool:
    return not signal.__signal_sources__ or source in signal.__signal_sources__


def _record_of(event: cloudevent.CloudEvent, text: str, arrived: int) -> SignalRecord:
    record = SignalRecord(event.type, event.source, event.id, arrived, text)
    if event.time is not None:
        record.stated_time = f"{event.time}.{event.nanoseconds}"
        if event.time < arrived:
            record.time, record.nanoseconds, record.arrived = event.time, event.nanoseconds, arrived
    return record
