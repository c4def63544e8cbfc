"""Turns what needs a person into a signal, if anything listens for it."""

import hashlib

from pydantic_core import to_json

from bt_exec.kernel.state.records import SignalRecord
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.model.notices import Notice
from bt_exec.model.signal import KERNEL


def is_heard(txn: Transaction, kind: type[Notice]) -> bool:
    return kind.__signal_type__ in txn.program.routes


def send(txn: Transaction, kind: type[Notice], run_id: str | None, **fields: object) -> None:
    """Its cause is the latest entry."""
    if not is_heard(txn, kind):
        return
    run, meta = txn.run(run_id) if run_id else None, txn.meta
    data = {"run": run and run.id, "key": run and run.key, **fields}
    # With the time, since a restored store uses its positions again.
    occasion = f"{meta.identity} {meta.seq} {txn.now} {len(txn.outcomes)}"
    id = hashlib.sha256(occasion.encode()).hexdigest()[:16]
    text = to_json({"data": data}, inf_nan_mode="strings").decode()
    signal = SignalRecord(kind.__signal_type__, KERNEL, id, txn.now, text)
    signal.through = [*run.through] if run else []
    txn.outcomes.append((signal, meta.seq))
