"""What would become of a store under this code (law 21). It is rehearsed, and nothing written."""

from collections.abc import Iterator

from bt_exec.analysis.checks.finding import Finding
from bt_exec.kernel.build.program import Program
from bt_exec.kernel.deploy import migrations, startup
from bt_exec.kernel.flow import runs
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import State
from bt_exec.kernel.state.records import RunRecord, decode
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.model.errors import Error, StoreError
from bt_exec.query.records import Records, meta_of

STORE = "the store"


def upgrade(program: Program, records: Records) -> Iterator[Finding]:
    with records._snapshot() as stored:
        adopted, now = State(stored), meta_of(stored).now or 0
        txn = Transaction(program, adopted, now)
        try:
            startup.adopt(txn)
        except StoreError as error:
            yield Finding("upgrade", STORE, f"an executive would not start: {error}")
            return
        txn.finish()
        for _, text in adopted.scan(keys.RUNS):
            if not ((run := decode(RunRecord, text)).ended or run.is_dropped):
                yield from _parking(txn.trial(), run.id)


def _parking(txn: Transaction, run_id: str) -> Iterator[Finding]:
    run = txn.run(run_id)
    if not (differences := runs.misfits(txn, run)):
        return
    where = run.id if run.key is None else f"{run.id} ({run.key})"
    why = f"it would be parked: {'; '.join(differences)}."
    try:
        cure = f"`bt-exec migrate` would let it go on, by {', '.join(migrations.apply(txn, run))}."
    except Error as error:
        yield Finding("upgrade", where, f"{why} It could not be migrated: {error}.")
    else:
        yield Finding("upgrade", where, f"{why} {cure}", "note")
