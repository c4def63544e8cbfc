"""Drops from the state what is older than a given time, a few rows in each step.

The first ranges are in the order of time, so only what is old is read. The others must be looked
through, which a brief prune leaves out. Run keys, budgets, reducers' orders and the ids of all but
samples are never dropped, so whatever counted once still does.
"""

from bt_exec.kernel.calls import tickets
from bt_exec.kernel.flow import leftovers, letters, retention, sample_ids, standing
from bt_exec.kernel.safety import properties
from bt_exec.kernel.state import artifacts, keys
from bt_exec.kernel.state.records import (
    CallRecord,
    Pruning,
    RequestRecord,
    RunRecord,
    SealedRecord,
    decode,
)
from bt_exec.kernel.state.view import Row
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.model.clock import to_text

ROWS_A_STEP = 50
_CALLS, _SUPERSEDED = keys.ALL_CALLS
# A prune that is under way is stored by its stage, so new ranges go at the end.
_RANGES = (keys.RUNS, keys.REQUESTS, keys.BUFFERED, keys.SEALED, keys.TRANSIENT, *keys.ALL_CALLS)
_IN_ORDER_OF_TIME = (keys.SEALED, keys.TRANSIENT)
_CLOSINGS = frozenset(kind.KIND for kind in facts.RequestClosed.__subclasses__())
_NOTED = _CLOSINGS | retention.INCIDENTS


def after_a_step(txn: Transaction) -> None:
    """Note what later prunes must know of it, and begin one if the retention asks for that."""
    has_retention = txn.meta.prune_due is not None
    for entry in txn.entries:
        if entry.kind not in _NOTED:
            continue
        if entry.kind in _CLOSINGS:
            leftovers.note_closed_request(txn, entry)
        elif has_retention:
            retention.note_incident(txn, txn.now, txn.meta.seq)
    if has_retention:
        retention.begin_if_due(txn)


def go_on(txn: Transaction, pruning: Pruning) -> None:
    if not (pruning.stage or pruning.cursor):
        retention.expire_incidents(txn)
    for _ in range(ROWS_A_STEP):
        while (row := _next_row(txn, pruning)) is None:
            pruning.stage, pruning.cursor = pruning.stage + 1, ""
            if pruning.stage == len(_RANGES):
                _finish(txn, pruning)
                return
        pruning.cursor = row[0]
        _weigh(txn, pruning, *row)


def _next_row(txn: Transaction, pruning: Pruning) -> Row | None:
    prefix = _RANGES[pruning.stage]
    if prefix in _IN_ORDER_OF_TIME:
        rows = txn.view.first(prefix, 1, pruning.cursor)
        return rows[0] if rows and _time_of(*rows[0]) < pruning.before else None
    return None if pruning.is_brief else next(iter(txn.view.first(prefix, 1, pruning.cursor)), None)


def _finish(txn: Transaction, pruning: Pruning) -> None:
    txn.meta.pruning = None
    txn.meta.pruned_before = before = max(pruning.before, txn.meta.pruned_before or 0)
    fact = facts.StoreTrimmed if pruning.is_routine else facts.StorePruned
    txn.record(fact(before=to_text(before), runs=pruning.runs), None, pruning.cause)
    retention.plan_the_next(txn, pruning)


def _time_of(key: str, text: str) -> int:
    return decode(SealedRecord, text).time if key.startswith(keys.SEALED) else keys.due_in(key)


def _weigh(txn: Transaction, pruning: Pruning, key: str, text: str) -> None:
    if key.startswith(keys.RUNS):
        _weigh_run(txn, pruning, decode(RunRecord, text))
    elif key.startswith(_CALLS):
        _weigh_call(txn, pruning, key, decode(CallRecord, text))
    elif key.startswith(keys.TRANSIENT):
        _weigh_transient(txn, key, text)
    elif key.startswith(keys.BUFFERED):
        pruning.rows_kept += not letters.drop_if_spent(txn, pruning, key, text)
    elif _is_spent(txn, pruning, key, text):
        txn.view.delete(key)
    else:
        pruning.rows_kept += 1


def _weigh_run(txn: Transaction, pruning: Pruning, run: RunRecord) -> None:
    is_old = run.ended_at is not None and run.ended_at < pruning.before
    if not is_old or txn.now < (run.joinable_until or 0) or _is_evidence(txn, run):
        pruning.rows_kept += 1
        letters.note_taker(txn, pruning, run)
        return
    artifacts.release(txn.view, run.id)
    tickets.unlist(txn, run.id)
    for prefix in keys.all_of_run(run.id):
        for key, _ in list(txn.view.scan(prefix)):
            txn.view.delete(key)
    properties.forget_run(txn, run.id)
    txn.view.delete(keys.run_input(run.id))
    txn.view.delete(keys.run(run.id))
    pruning.runs += 1


def _is_evidence(txn: Transaction, run: RunRecord) -> bool:
    """It was under way at an incident, or says why a standing tree no longer runs."""
    tree = txn.program.trees.get(run.tree) if run.status == "failed" else None
    if tree and tree.is_standing and standing.latest_run(txn, run.tree) == run.id:
        return True
    ended = run.ended_at or 0
    return any(
        incident.covers(ended) or (run.cause <= incident.seq and ended >= incident.start)
        for incident in retention.incidents(txn)
    )


def _weigh_call(txn: Transaction, pruning: Pruning, key: str, call: CallRecord) -> None:
    if leftovers.is_a_spent_call(txn, call, pruning.before):
        retention.note_if_it_may_yet_land(txn, call)
        txn.view.delete(key)
        return
    pruning.rows_kept += 1
    if not txn.view.first(keys.turns_of(call.run)):
        # It has no past turns, so its other calls are passed over. Their ids are hexadecimal.
        pruning.cursor = keys.call(call.run, "~")


def _weigh_transient(txn: Transaction, key: str, noted: str) -> None:
    txn.view.delete(key)
    subject = key.split("/", 2)[2]
    if subject.startswith(keys.SEEN):
        sample_ids.forget(txn, subject, noted)
    elif not (
        leftovers.drop_request(txn, subject)
        if subject.startswith(keys.REQUESTS)
        else leftovers.drop_artifact(txn, subject, noted)
    ):
        txn.view.put(keys.transient(txn.now, subject), noted)


def _is_spent(txn: Transaction, pruning: Pruning, key: str, text: str) -> bool:
    if key.startswith(keys.REQUESTS):
        request = decode(RequestRecord, text)
        if txn.view.get(keys.run(request.run)) is None:
            return True
        return request.expires < pruning.before and leftovers.is_a_spent_request(txn, request)
    if key.startswith(_SUPERSEDED):
        call = decode(CallRecord, text)
        # One that has landed after all is what refuses its repeat (law 18).
        if call.landed or not leftovers.was_sent_before(call, pruning.before):
            return False
        retention.note_if_it_may_yet_land(txn, call)
    return True
