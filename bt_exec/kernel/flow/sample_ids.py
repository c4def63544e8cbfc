"""The only ids that a prune forgets: those of samples whose repeat can be told without them.

A sample is a signal that feeds nothing but ordered reducers and `Every`. For each type and source
the state keeps the date of the newest that is forgotten, and whatever is no newer is stale. That
holds whatever later code does with the type.
"""

from bt_exec.kernel.build.program import Program
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import SignalRecord, Transient, decode, encode
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.model.clock import to_text
from bt_exec.model.cloudevent import CloudEvent


def is_a_sample(program: Program, kind: str) -> bool:
    route = program.routes.get(kind)
    if route is None or route.triggers or route.buffers or not (route.is_sampled or route.reducers):
        return False
    # However late a protective signal comes, only its order may call it stale.
    if not all(reducer.order and not reducer.protective for reducer in route.reducers):
        return False
    return not any(tracker.hears("signal", kind) for tracker in program.trackers.values())


def note(txn: Transaction, event: CloudEvent, record: SignalRecord, seen: str) -> None:
    """With no date, only its id tells a repeat from news, so that stays unless none can come."""
    is_safe = event.time is not None or (event.is_sent_once and not _is_relayed(txn, event.type))
    if is_safe and is_a_sample(txn.program, event.type):
        date = _date(event, record)
        txn.view.put(keys.transient(max(date, txn.now), seen), encode(Transient(date, event.type)))


def objection(txn: Transaction, event: CloudEvent, record: SignalRecord) -> str | None:
    """Why the signal is stale, if it may be a repeat of one that is forgotten."""
    newest = txn.view.get(keys.forgotten(event.type, event.source))
    if newest is None or (date := _date(event, record)) > int(newest):
        return None
    return f"it is dated {to_text(date)}, and those up to {to_text(int(newest))} are pruned"


def forget(txn: Transaction, seen: str, noted: str) -> None:
    sample = decode(Transient, noted)
    if is_a_sample(txn.program, sample.type):
        key = keys.forgotten(sample.type, keys.name_in(seen.split("/")[1]))
        txn.view.put(key, str(max(sample.time, int(txn.view.get(key) or sample.time))))
        txn.view.delete(seen)


def _is_relayed(txn: Transaction, kind: str) -> bool:
    """Partitions pass such a signal on, so one may hear it again whoever made its id."""
    partitioning = txn.program.unit.partitioning if txn.meta.is_a_partition else None
    return partitioning is not None and txn.program.routes[kind].signal in partitioning.everywhere


def _date(event: CloudEvent, record: SignalRecord) -> int:
    return record.time if event.time is None else event.time
