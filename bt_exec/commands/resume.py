"""A person ends a suspension, or else a restore's hold on one run."""

from dataclasses import dataclass
from typing import Annotated

from bt_exec.commands.declaring import Driver, R, Runs, command, name_of
from bt_exec.kernel.calls import restores
from bt_exec.kernel.flow import runs
from bt_exec.kernel.state import keys
from bt_exec.kernel.work import wakeups
from bt_exec.kernel.work.asked import Asked
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger.facts import Fact, InputDeclined
from bt_exec.query.records import name_in


class RunResumed(Fact):
    KIND = "run.resumed"
    person: str


class ResumeRefused(InputDeclined):
    KIND = "resume.refused"


@dataclass(frozen=True)
class ResumeAsked(Asked):
    KIND = "resume.asked"
    run: str
    by: str

    def apply(self, txn: Transaction) -> None:
        if not (run := runs.named(txn, self.run, ResumeRefused)):
            return
        if run.suspended_by is not None:
            run.suspended_by = None
            txn.to_tick[run.id] = txn.record(RunResumed(person=self.by), run.id)
            wakeups.changed(txn, keys.run_topic(run.id))
        elif restores.holds(txn, run) and not run.ended:
            restores.release(txn, run, self.by)
        elif run.suspended:
            detail = f"a reflex has suspended {run.id}, which goes on when that reflex clears"
            txn.decline(ResumeRefused("invalid", detail), run.id)
        else:
            txn.decline(ResumeRefused("resolved", f"{run.id} is not suspended"), run.id)


@command("/runs/{run}/resume")
def resume(self: Driver[R], run: Annotated[str, Runs()], *, by: str) -> R:
    """Let a run go on that a person has suspended, or that a restore holds."""
    return self._submit(ResumeAsked(name_in(run), name_of(by)))
