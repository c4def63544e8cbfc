"""The only ids that a prune forgets: those of samples whose repeat can be told without them.

A sample is a signal that feeds nothing but ordered reducers and `Every`. For each type and source
the state keeps the date of the newest that is forgotten, and whatever is no newer is stale. That
holds whatever later code does with the type.
"""

from functools import lru_cache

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
    is_once = event.is_sent_once and not _is_relayed(txn, event.type)
    if (is_once or event.time is not None) and _may_forget(txn.program, event.type, is_once):
        noted = Transient(_date(event, record), event.type, is_sent_once=is_once)
        txn.view.put(keys.transient(max(noted.time, txn.now), seen), encode(noted))


def objection(txn: Transaction, event: CloudEvent, record: SignalRecord) -> str | None:
    """Why the signal is stale, if it may be a repeat of one that is forgotten."""
    newest = txn.view.get(keys.forgotten(event.type, event.source))
    if newest is None or (date := _date(event, record)) > int(newest):
        return None
    return f"it is dated {to_text(date)}, and those up to {to_text(int(newest))} are pruned"


def forget(txn: Transaction, seen: str, noted: str) -> None:
    sample = decode(Transient, noted)
    if _may_forget(txn.program, sample.type, sample.is_sent_once):
        key = keys.forgotten(sample.type, keys.name_in(seen.split("/")[1]))
        txn.view.put(key, str(max(sample.time, int(txn.view.get(key) or sample.time))))
        txn.view.delete(seen)


def _may_forget(program: Program, kind: str, is_sent_once: bool) -> bool:
    """A sender may date a repeat anew. That must not have a loop pay again."""
    return is_a_sample(program, kind) and (is_sent_once or kind not in _paid_for(program))


@lru_cache(16)
def _paid_for(program: Program) -> set[str]:
    """The types that give turns to a loop which may do something costly."""
    sites = (site for tree in program.trees.values() for site in tree.sites.values())
    return {
        site.traits["signal"]
        for site in sites
        if "signal" in site.traits and any(tool.is_costly for tool in site.each_tool())
    }


def _is_relayed(txn: Transaction, kind: str) -> bool:
    """Partitions pass such a signal on, so one may hear it again whoever made its id."""
    partitioning = txn.program.unit.partitioning if txn.meta.is_a_partition else None
    return partitioning is not None and txn.program.routes[kind].signal in partitioning.everywhere


def _date(event: CloudEvent, record: SignalRecord) -> int:
    return record.time if event.time is None else event.time
