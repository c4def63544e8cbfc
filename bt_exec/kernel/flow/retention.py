"""A unit with a retention prunes itself, and keeps the time around its incidents for longer.

It sets no timer. A prune begins in the first step after it is due, so an idle unit stays idle.
"""

from collections.abc import Callable, Iterable
from heapq import nlargest

from bt_exec.kernel.flow.slots import MOST_HUNG
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import CallRecord, Incident, Pruning, RetentionRecord
from bt_exec.kernel.state.view import View
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.ledger.events import Entry, RetentionSet
from bt_exec.model.clock import SECOND

INCIDENTS = frozenset({"simplex.switched", facts.ReflexFired.KIND})
PRUNES_A_RETENTION = 8
MOST_ENTRIES_BETWEEN = 10_000
"""So that a busy unit with a long retention has little to do at a time."""


def setting(
    view: View, terms: dict[str, int] | None, entries_of: Callable[[str], Iterable[Entry]] | None
) -> RetentionSet | None:
    """The input that a driver with these terms owes the state, which it has yet to take over.

    `entries_of` reads the ledger by kind, if that is ever swept.
    """
    if terms == (had := stored(view).terms):
        return None
    is_new = view.get(keys.META) is None
    if is_new or had or not (terms and entries_of):
        return RetentionSet(terms, is_new)
    past = ([entry.instant, entry.seq] for kind in INCIDENTS for entry in entries_of(kind))
    return RetentionSet(terms, incidents=nlargest(terms["incidents"], past)[::-1])


def stored(view: View) -> RetentionRecord:
    return read(view, RetentionRecord, keys.RETENTION) or RetentionRecord()


def incidents(txn: Transaction) -> list[Incident]:
    record = txn.view.look(RetentionRecord, keys.RETENTION)
    return record.incidents if record else []


def adopt(txn: Transaction, event: RetentionSet) -> None:
    meta = txn.meta
    txn.load_or_new(RetentionRecord, keys.RETENTION).terms = terms = event.terms
    for instant, seq in event.incidents:
        note_incident(txn, instant, seq)
    if meta.pruning and meta.pruning.is_routine:
        meta.pruning = None
    # Until a new store has anything to prune, it can still be replayed.
    meta.prune_due = txn.now + terms["keep"] * event.is_new_store if terms else None
    meta.prune_due_by = 0


def note_incident(txn: Transaction, instant: int, seq: int) -> None:
    """Incidents in close succession share a stretch, but none is over three times `around`."""
    record = txn.load_or_new(RetentionRecord, keys.RETENTION)
    assert record.terms
    around, kept = record.terms["around"], record.incidents
    start, end = instant - around, instant + around
    if kept and end <= kept[-1].start + 3 * around:
        kept[-1].end, kept[-1].seq = end, seq
    else:
        kept.append(Incident(start, end, seq))
        del kept[: max(len(kept) - record.terms["incidents"], 0)]


def note_if_it_may_yet_land(txn: Transaction, call: CallRecord) -> None:
    """Its record is being pruned, and an attempt can hang for longer than is kept."""
    if call.effect != "none" and (call.may_be_left or call.phase != "done"):
        record = txn.load_or_new(RetentionRecord, keys.RETENTION)
        record.given_up[call.key] = call.tool
        if len(record.given_up) > MOST_HUNG:
            del record.given_up[next(iter(record.given_up))]


def begin_if_due(txn: Transaction) -> None:
    meta = txn.meta
    assert meta.prune_due is not None
    if meta.pruning or not (meta.prune_due <= txn.now or 0 < meta.prune_due_by <= meta.seq):
        return
    record = stored(txn.view)
    assert record.terms
    meta.pruning = Pruning(txn.now - record.terms["keep"], meta.seq, meta.seq, is_routine=True)
    # What is kept is looked through only once as many entries have been written since.
    meta.pruning.is_brief = meta.seq < record.next_survey


def expire_incidents(txn: Transaction) -> None:
    """With no retention, none is spared."""
    if (record := txn.load(RetentionRecord, keys.RETENTION)) is None:
        return
    if (terms := record.terms) is None:
        record.incidents = []
        if not record.given_up:
            txn.view.delete(keys.RETENTION)
        return
    oldest = txn.now - terms["keep"] - terms["incidents_for"]
    recent = [incident for incident in record.incidents if incident.end >= oldest]
    record.incidents = recent[max(len(recent) - terms["incidents"], 0) :]


def plan_the_next(txn: Transaction, done: Pruning) -> None:
    if (record := txn.load(RetentionRecord, keys.RETENTION)) and record.terms:
        meta = txn.meta
        meta.prune_due = txn.now + max(record.terms["keep"] // PRUNES_A_RETENTION, SECOND)
        meta.prune_due_by = meta.seq + MOST_ENTRIES_BETWEEN
        if not done.is_brief:
            record.next_survey = meta.seq + done.rows_kept
