"""A freeze stops the transfer and should open a ticket, but tickets are in the frozen scope.

Mend: give `open_ticket` another scope.
"""

from pydantic import BaseModel

import bt_exec as bt


class Ordered(bt.Signal, type="transfer.ordered"):
    transfer: str


class Frozen(bt.Signal, type="account.frozen"):
    pass


class Account(BaseModel):
    is_frozen: bool = False


unit = bt.Unit("transfers", world=Account)


@unit.reducer(on=Frozen)
def freeze(account: Account) -> None:
    account.is_frozen = True


@unit.tool(scope="bank", grant=True)
def send_money(transfer: str) -> None: ...


@unit.tool(scope="bank", grant=True)
def open_ticket(transfer: str) -> None: ...


frozen = unit.reflex("frozen", when=lambda account: account.is_frozen, closes="bank", aborts=True)


@unit.tree(on=Ordered, key=lambda ordered: ordered.transfer)
def transfer():
    sending = bt.Subsume(frozen, planner=bt.Act(send_money))
    return bt.Simplex(advanced=sending, fallback=bt.Act(open_ticket))


examples = bt.Examples(unit, signals=[Ordered(transfer="T-1"), Frozen()])
