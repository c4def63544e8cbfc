"""A person ends the hold that a restore has put on every run (law 21)."""

from dataclasses import dataclass

from bt_exec.commands.declaring import Driver, R, command, name_of
from bt_exec.kernel.calls import restores
from bt_exec.kernel.state import keys
from bt_exec.kernel.work import wakeups
from bt_exec.kernel.work.asked import Asked
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger.facts import Fact, InputDeclined


class StoreReleased(Fact):
    KIND = "store.released"
    by: str


class ReleaseRefused(InputDeclined):
    KIND = "release.refused"


@dataclass(frozen=True)
class ReleaseAsked(Asked):
    KIND = "release.asked"
    by: str

    def apply(self, txn: Transaction) -> None:
        if restore := restores.in_force(txn):
            restore.last_run = txn.meta.runs
            txn.record(StoreReleased(by=self.by))
            wakeups.changed(txn, keys.RESTORE_TOPIC)
        else:
            txn.decline(ReleaseRefused("resolved", "no restore is holding the store's runs"))


# On the command line it is the last step of `restore`, which first goes through what is held.
@command("/restored/release", has_a_subcommand=False)
def release_runs(self: Driver[R], *, by: str) -> R:
    """End the hold that a restore has put on every run, old and new."""
    return self._submit(ReleaseAsked(name_of(by)))
