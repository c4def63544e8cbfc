"""An administrator has what is old dropped. `kernel.flow.pruning` then does so in short steps."""

import re
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Annotated, Self

from pydantic import Field

from bt_exec.commands.declaring import (
    Body,
    Driver,
    Http,
    Option,
    R,
    Shell,
    command,
    name_of,
    route_of,
    subcommand_of,
)
from bt_exec.kernel.state.records import (
    Pruning,
)
from bt_exec.kernel.work.asked import Asked
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger.events import Reply
from bt_exec.ledger.facts import InputDeclined
from bt_exec.model.clock import Duration, span
from bt_exec.model.errors import brief


class PruneRefused(InputDeclined):
    KIND = "prune.refused"


@dataclass(frozen=True)
class PruneAsked(Asked):
    """Drop the runs and turns that ended, and the entries that were made, `before` then."""

    KIND = "prune.asked"
    before: int
    by: str

    def apply(self, txn: Transaction) -> None:
        if txn.meta.pruning and not txn.meta.pruning.is_routine:
            txn.decline(PruneRefused("duplicate", "an earlier prune is still under way"))
        else:
            txn.meta.pruning = Pruning(min(self.before, txn.now), txn.meta.seq, txn.meta.seq)

    def with_the_clock_put_right(self, error: int) -> Self:
        return replace(self, before=self.before + min(error, 0))


@command("/store/prune", right="administer")
def prune(self: Driver[R], *, keep: Duration, by: str) -> R:
    """Start to drop the runs and turns that ended, and the entries made, over `keep` ago."""
    return self._submit(PruneAsked(self._instant() - span(keep, "keep"), name_of(by)))


# No bare number and no "m": whoever meant days or months would lose nearly everything.
_UNITS = {"s": "seconds", "h": "hours", "d": "days"}


@subcommand_of(prune)
def _subcommand(
    shell: Shell,
    keep: Annotated[str, Option("--keep", "How much to keep: 90d, 12h or 30s.", "LENGTH")],
) -> None:
    """Drop the runs and turns that ended, and the ledger that was written, before --keep ago.

    Run keys, and the ids of all signals but samples, are kept for good. Nothing counts twice.
    """
    if not (match := re.fullmatch(r"(\d{1,5})([shd])", keep, re.ASCII)):
        raise shell.wrong_call(
            f"--keep is '{brief(keep, 40)}'. Give a length such as 90d, 12h or 30s."
        )
    length = timedelta(**{_UNITS[match[2]]: int(match[1])})
    shell.tell(
        {f"prune all that is older than {keep}": prune(shell.driver, keep=length, by=shell.by)}
    )


class Retention(Body):
    keep_days: Annotated[float, Field(strict=True, ge=0, le=100_000)]


@route_of(prune)
def _route(http: Http, body: Retention) -> Reply:
    """Start to drop what ended over `keep_days` ago. A `store.pruned` entry marks the end."""
    return prune(http.driver, keep=timedelta(days=body.keep_days), by=http.by)
