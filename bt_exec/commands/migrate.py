"""A person has a parked run brought into line with the code (law 21)."""

from dataclasses import dataclass
from typing import Annotated

from bt_exec.commands.declaring import All, Driver, R, Runs, command, name_of
from bt_exec.kernel.deploy import migrations
from bt_exec.kernel.flow import runs
from bt_exec.kernel.upgrade import fit
from bt_exec.kernel.work.asked import Asked
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger.facts import InputDeclined
from bt_exec.model.errors import Error
from bt_exec.query.records import name_in


class MigrateRefused(InputDeclined):
    KIND = "migrate.refused"


@dataclass(frozen=True)
class MigrateAsked(Asked):
    KIND = "migrate.asked"
    run: str
    by: str

    def apply(self, txn: Transaction) -> None:
        trial = txn.trial()
        if (run := trial.find_run(self.run)) is None:
            runs.named(txn, self.run, MigrateRefused)
        elif run.ended or run.is_dropped or not (run.parked or fit.differences(trial, run)):
            txn.decline(MigrateRefused("resolved", f"{run.id} is not parked"), run.id)
        else:
            try:
                applied = migrations.apply(trial, run)
            except Error as error:
                txn.decline(MigrateRefused("invalid", f"{run.id}: {error}"), run.id)
                return
            txn.to_tick[run.id] = migrations.keep(txn, trial, run, applied, self.by)


_ALL = All(
    lambda run: run.status == "parked",
    "Every run that is parked now.",
    "No run is parked. A run is parked only once an executive has started on the new code.",
)


@command("/runs/{run}/migrate")
def migrate(self: Driver[R], run: Annotated[str, Runs(all=_ALL)], *, by: str) -> R:
    """Apply to a parked run the migrations declared since it last fitted the code."""
    return self._submit(MigrateAsked(name_in(run), name_of(by)))
