"""A person stops a run."""

from dataclasses import dataclass
from typing import Annotated

from bt_exec.commands.declaring import Driver, R, Runs, command, name_of
from bt_exec.kernel.flow import runs
from bt_exec.kernel.state import keys
from bt_exec.kernel.work import wakeups
from bt_exec.kernel.work.asked import Asked
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger.facts import Fact, InputDeclined
from bt_exec.query.records import name_in


class RunCancelling(Fact):
    KIND = "run.cancelling"
    by: str


class CancelRefused(InputDeclined):
    KIND = "cancel.refused"


@dataclass(frozen=True)
class CancelAsked(Asked):
    KIND = "cancel.asked"
    run: str
    by: str

    def apply(self, txn: Transaction) -> None:
        if not (run := runs.named(txn, self.run, CancelRefused)):
            return
        if run.ended or run.is_dropped or (run.result and not run.parked):
            txn.decline(CancelRefused("resolved", f"{run.id} is already {run.result}"), run.id)
        else:
            run.result, run.is_dropped = run.result or "cancelled", bool(run.parked)
            run.reason = f"cancelled by {self.by}"
            txn.to_tick[run.id] = txn.record(RunCancelling(by=self.by), run.id)
            run.cancelled_by, run.retried_by = self.by, None
            if run.suspended_by is not None:
                run.suspended_by = None
                wakeups.changed(txn, keys.run_topic(run.id))


@command("/runs/{run}/cancel")
def cancel(self: Driver[R], run: Annotated[str, Runs()], *, by: str) -> R:
    """Stop a run. It ends once its calls have settled and its sagas have undone their work."""
    return self._submit(CancelAsked(name_in(run), name_of(by)))
