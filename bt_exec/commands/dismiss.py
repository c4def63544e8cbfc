"""A person says that a failure or an escalation needs nothing more, so that it leaves the inbox."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from bt_exec.commands.declaring import All, Driver, Option, R, Runs, command, name_of
from bt_exec.kernel.flow import runs
from bt_exec.kernel.work.asked import Asked
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger.facts import Fact, InputDeclined
from bt_exec.model.errors import Error, brief
from bt_exec.query.failures import has_gone_wrong, is_a_plain_failure
from bt_exec.query.records import name_in
from bt_exec.query.rows import Run

LONGEST_REASON = 2_000


class RunDismissed(Fact):
    KIND = "run.dismissed"
    by: str
    reason: str | None = None


class DismissRefused(InputDeclined):
    KIND = "dismiss.refused"


@dataclass(frozen=True)
class DismissAsked(Asked):
    """It covers what has gone wrong so far, so a run may be dismissed more than once."""

    KIND = "dismiss.asked"
    run: str
    by: str
    reason: str = ""

    def apply(self, txn: Transaction) -> None:
        if not (run := runs.named(txn, self.run, DismissRefused)):
            return
        if has_gone_wrong(run):
            run.dismissed_by = self.by
            txn.record(RunDismissed(self.by, self.reason or None), run.id)
        else:
            detail = f"{run.id} has neither failed nor been escalated: its status is {run.status}"
            txn.decline(DismissRefused("resolved", detail), run.id)


def _left_to_the_unit(run: Run) -> None:
    """A run of any status may have been escalated."""


_ALL = All(
    is_a_plain_failure,
    "Every failed run that has left nothing to clean up. Name the others.",
    "No failed run is left to dismiss, but for any that have left something to clean up.",
)
_REASON = Option("--reason", "Why it needs nothing more, for the ledger.", "TEXT")


@command("/runs/{run}/dismiss")
def dismiss(
    self: Driver[R],
    run: Annotated[str, Runs(_left_to_the_unit, _ALL)],
    *,
    by: str,
    reason: Annotated[str, _REASON, Field(max_length=LONGEST_REASON)] = "",
) -> R:
    """Take a failed or escalated run out of the inbox. It mends nothing, and bars no retry."""
    if not isinstance(reason, str):
        raise TypeError(f"the reason is {reason!r}. Give it as text.")
    if len(reason) > LONGEST_REASON:
        raise Error(f"the reason has {len(reason):,} characters. Give at most {LONGEST_REASON:,}.")
    return self._submit(
        DismissAsked(name_in(run), name_of(by), brief(reason.strip(), LONGEST_REASON))
    )
