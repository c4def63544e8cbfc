"""Turns what needs a person into a signal, if anything listens for it."""

import hashlib

from pydantic_core import to_json

from bt_exec.kernel.state.records import SignalRecord
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.model.notices import Notice
from bt_exec.model.signal import KERNEL


def is_heard(txn: Transaction, kind: type[Notice]) -> bool:
    return kind.__signal_type__ in txn.program.routes


def occasion(txn: Transaction, run_id: str) -> str:
    """New each time, and free of positions, which the verifier renumbers."""
    run = txn.run(run_id)
    run.occasions += 1
    return f"{run.origin} {run.tree} {run.occasions}"


def send(txn: Transaction, kind: type[Notice], run_id: str | None, **fields: object) -> None:
    """It is about that run, unless `fields` say otherwise. Its cause is the latest entry."""
    if not is_heard(txn, kind):
        return
    run, meta = txn.run(run_id) if run_id else None, txn.meta
    data = {"run": run and run.id, "key": run and run.key, **fields}
    text = to_json({"data": data}, inf_nan_mode="strings").decode()
    when = occasion(txn, run.id) if run else f"{meta.identity} {meta.seq}"
    # With its content, since a restored store counts its occasions again.
    id = hashlib.sha256(f"{when} {kind.__name__} {text}".encode()).hexdigest()[:16]
    signal = SignalRecord(kind.__signal_type__, KERNEL, id, txn.now, text)
    signal.through = [*run.through] if run else []
    txn.outcomes.append((signal, meta.seq))
