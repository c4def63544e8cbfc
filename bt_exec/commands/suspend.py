"""A person suspends a run. Until it is resumed it is not ticked, and sends nothing."""

from dataclasses import dataclass
from typing import Annotated

from bt_exec.commands.declaring import All, Driver, R, Runs, command, has_ended, name_of
from bt_exec.kernel.flow import runs
from bt_exec.kernel.state.records import (
    RunRecord,
)
from bt_exec.kernel.work.asked import Asked
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger.codes import Declined
from bt_exec.ledger.facts import Fact, InputDeclined
from bt_exec.query.records import name_in


class RunSuspended(Fact):
    KIND = "run.suspended"
    person: str


class SuspendRefused(InputDeclined):
    KIND = "suspend.refused"


@dataclass(frozen=True)
class SuspendAsked(Asked):
    KIND = "suspend.asked"
    run: str
    by: str

    def apply(self, txn: Transaction) -> None:
        if not (run := runs.named(txn, self.run, SuspendRefused)):
            return
        if objection := _objection(txn, run):
            txn.decline(SuspendRefused(*objection), run.id)
        else:
            run.suspended_by = self.by
            txn.to_tick[run.id] = txn.record(RunSuspended(person=self.by), run.id)


_ALL = All(lambda run: not has_ended(run), "Every run that has not ended.", "Every run has ended.")


@command("/runs/{run}/suspend")
def suspend(self: Driver[R], run: Annotated[str, Runs(all=_ALL)], *, by: str) -> R:
    """Hold a run where it is. It sends nothing, but calls in flight still land."""
    return self._submit(SuspendAsked(name_in(run), name_of(by)))


def _objection(txn: Transaction, run: RunRecord) -> tuple[Declined, str] | None:
    if run.result:
        return "resolved", f"{run.id} is already {run.result}"
    if run.suspended_by is not None:
        return "resolved", f"{run.suspended_by} has already suspended {run.id}"
    if run.is_response:
        return "invalid", f"{run.id} is the response of a reflex, which must not be held up"
    tree = txn.program.trees.get(run.tree)
    if urgent := next((s for s in tree.sites.values() if s.immediate), None) if tree else None:
        return "invalid", f"{urgent.path} must be free to act at once. Stop the run by a reflex"
    return None
