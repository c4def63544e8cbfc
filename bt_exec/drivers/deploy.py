"""What would become of a store's runs under new code (law 21). Nothing is written."""

from collections.abc import Iterator
from dataclasses import dataclass

from bt_exec.drivers.records import Records
from bt_exec.kernel import keys, migrations, runs, startup
from bt_exec.kernel.program import Program
from bt_exec.kernel.records import Meta, RunRecord, decode
from bt_exec.kernel.transaction import Transaction, read
from bt_exec.kernel.view import Overlay, View
from bt_exec.model.errors import Error


@dataclass(frozen=True)
class WouldPark:
    """`migrations` would let it go on. If there are none, `obstacle` says why."""

    run: str
    key: str | None
    differences: list[str]
    migrations: list[str]
    obstacle: str


def rehearse(program: Program, records: Records) -> Iterator[WouldPark]:
    """Raises StoreError if an executive would refuse to start."""
    with records._snapshot() as stored:
        view, now = Overlay(stored), (read(stored, Meta, keys.META) or Meta()).now or 0
        txn = Transaction(program, view, now)
        startup.adopt(txn)
        view.apply(txn.finish().writes)
        for _, text in stored.scan(keys.RUNS):
            run = decode(RunRecord, text)
            if not (run.ended or run.is_dropped) and (found := _fate(program, view, now, run.id)):
                yield found


def _fate(program: Program, view: View, now: int, run_id: str) -> WouldPark | None:
    txn = Transaction(program, view, now)
    run = txn.run(run_id)
    if not (differences := runs.misfits(txn, run)):
        return None
    try:
        return WouldPark(run.id, run.key, differences, migrations.apply(txn, run), "")
    except Error as error:
        return WouldPark(run.id, run.key, differences, [], str(error))
