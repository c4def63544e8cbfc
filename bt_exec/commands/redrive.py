"""A person has a signal tried again whose reducer failed (law 6)."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from bt_exec.commands.declaring import Argument, Driver, R, Shell, command, name_of, subcommand_of
from bt_exec.kernel.flow import reflexes, routing
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import SignalRecord
from bt_exec.kernel.work.asked import Asked
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger.facts import InputDeclined
from bt_exec.model.errors import Error


class RedriveRefused(InputDeclined):
    KIND = "redrive.refused"


@dataclass(frozen=True)
class RedriveAsked(Asked):
    """Try again the signal whose reducer failed, named by the `seq` of its `signal.kept` entry."""

    KIND = "redrive.asked"
    seq: int
    by: str

    def apply(self, txn: Transaction) -> None:
        key = keys.FAILED_SIGNALS + keys.number(self.seq)
        record = read(txn.view, SignalRecord, key)
        if record is None or record.type not in txn.program.routes:
            txn.decline(RedriveRefused("unknown", f"no signal is kept under {self.seq}"))
            return
        txn.view.delete(key)
        record.kept_as, record.error = self.seq, ""
        for name in txn.program.reflexes:
            reflex = reflexes.record_of(txn, name)
            reflex.tripped_by = [seq for seq in reflex.tripped_by if seq != self.seq]
        routing.deliver(txn, record)
        reflexes.review(txn, record)


@command("/kept/{number}/redrive")
def redrive(self: Driver[R], number: Annotated[int, Field(ge=0, lt=10**12)], *, by: str) -> R:
    """Try again a signal whose reducer failed. Its `signal.kept` entry gives the number."""
    return self._submit(RedriveAsked(int(number), name_of(by)))


@subcommand_of(redrive)
def _subcommand(
    shell: Shell, numbers: Annotated[list[int], Argument("NUMBER", "As `kept` lists it.")]
) -> None:
    """Try again signals whose reducer failed."""
    if unknown := sorted({*numbers} - {signal.number for signal in shell.store.kept()}):
        raise Error(f"no signal is kept under {unknown[0]}. `bt-exec kept` lists those that are.")
    shell.tell(
        {f"redrive {n}": redrive(shell.driver, n, by=shell.by) for n in dict.fromkeys(numbers)}
    )
