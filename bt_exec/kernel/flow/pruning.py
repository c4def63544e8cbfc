"""Drops the runs that ended before a given time, a few in each step.

Signal ids, run keys and reducers' orders are never dropped, so whatever counted once still does.
"""

from bt_exec.kernel.safety import properties
from bt_exec.kernel.state import artifacts, keys
from bt_exec.kernel.state.records import Pruning, RequestRecord, RunRecord, SealedRecord, decode
from bt_exec.kernel.state.view import first
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.model.clock import to_text

ROWS_A_STEP = 50
_RANGES = (keys.RUNS, keys.REQUESTS, keys.BUFFERED, keys.SEALED)


def go_on(txn: Transaction, pruning: Pruning) -> None:
    prefix = _RANGES[pruning.stage]
    rows = first(txn.view, prefix, ROWS_A_STEP, pruning.cursor)
    for key, text in rows:
        if prefix == keys.RUNS:
            _weigh_run(txn, pruning, decode(RunRecord, text))
        elif _is_spent(txn, pruning, key, text):
            txn.view.delete(key)
    if len(rows) == ROWS_A_STEP:
        pruning.cursor = rows[-1][0]
    elif pruning.stage + 1 < len(_RANGES):
        pruning.stage, pruning.cursor = pruning.stage + 1, ""
    else:
        txn.meta.pruning = None
        txn.meta.pruned_before = before = max(pruning.before, txn.meta.pruned_before or 0)
        txn.record(
            facts.StorePruned(before=to_text(before), runs=pruning.runs), None, pruning.cause
        )


def _weigh_run(txn: Transaction, pruning: Pruning, run: RunRecord) -> None:
    if run.ended_at is None or run.ended_at >= pruning.before:
        pruning.oldest_kept = min(pruning.oldest_kept, run.cause)
        return
    artifacts.release(txn.view, run.id)
    for prefix in keys.all_of_run(run.id):
        for key, _ in list(txn.view.scan(prefix)):
            txn.view.delete(key)
    properties.forget_run(txn, run.id)
    txn.view.delete(keys.run_input(run.id))
    txn.view.delete(keys.run(run.id))
    pruning.runs += 1


def _is_spent(txn: Transaction, pruning: Pruning, key: str, text: str) -> bool:
    if key.startswith(keys.REQUESTS):
        return txn.view.get(keys.run(decode(RequestRecord, text).run)) is None
    if key.startswith(keys.BUFFERED):
        # A run may take any letter that has come since it began.
        return int(key.rpartition("/")[2]) < pruning.oldest_kept
    return decode(SealedRecord, text).time < pruning.before
