"""What would become of a store under this code (law 21). It is rehearsed, and nothing written."""

from collections.abc import Iterator
from urllib.parse import unquote

from bt_exec.drivers.records import Records, meta_of
from bt_exec.kernel import keys, migrations, runs, startup
from bt_exec.kernel.program import Program
from bt_exec.kernel.records import BudgetRecord, ReflexRecord, RunRecord, decode
from bt_exec.kernel.transaction import Transaction
from bt_exec.kernel.view import Overlay, View
from bt_exec.model.errors import Error, StoreError
from bt_exec.views.checks.finding import Finding

_RELEASED = (
    "its fallback has control, and this code has no unit-wide Simplex of that name, so the "
    "advanced side would get control back by no rule. Keep the name until it has been released."
)
_CLEARED = (
    "it holds, and this code has no reflex of that name, so its scopes would open. "
    "Under a new name it would fire, and respond, again."
)


def upgrade(program: Program, records: Records) -> Iterator[Finding]:
    with records._snapshot() as stored:
        adopted, now = Overlay(stored), meta_of(stored).now or 0
        txn = Transaction(program, adopted, now)
        try:
            startup.adopt(txn)
        except StoreError as error:
            yield Finding("upgrade", "the store", f"an executive would not start: {error}")
            return
        adopted.apply(txn.finish().writes)
        for entry in txn.entries:
            if entry.kind == "switch.released":
                yield Finding("upgrade", f"switch {entry.data['switch']}", _RELEASED)
        yield from _reflexes(program, stored)
        yield from _budgets(program, stored)
        for _, text in stored.scan(keys.RUNS):
            if not ((run := decode(RunRecord, text)).ended or run.is_dropped):
                yield from _parking(Transaction(program, adopted, now), run.id)


def _reflexes(program: Program, stored: View) -> Iterator[Finding]:
    for name, text in _named(stored, keys.REFLEXES).items():
        if name not in program.reflexes and decode(ReflexRecord, text).holds:
            yield Finding("upgrade", f"reflex {name}", _CLEARED, "note")


def _budgets(program: Program, stored: View) -> Iterator[Finding]:
    """One that is gone and one that is new may be the same, renamed."""
    stored_as, declared = _named(stored, keys.budget("")), program.unit.budgets
    used = (n for n, text in stored_as.items() if decode(BudgetRecord, text) != BudgetRecord())
    gone = [name for name in used if name not in declared]
    for name in (name for name in declared if gone and name not in stored_as):
        message = f"it would start from nothing: what was spent as '{gone[0]}' does not count."
        yield Finding("upgrade", f"budget {name}", message, "note")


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


def _named(view: View, prefix: str) -> dict[str, str]:
    return {unquote(key.removeprefix(prefix)): text for key, text in view.scan(prefix)}
