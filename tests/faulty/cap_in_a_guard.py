"""The cap is checked in a guard and not at the gate, so two payouts in flight both see room.

Mend: declare it with `unit.budget` and `spends=`, which count the calls in flight.
"""

from pydantic import BaseModel

import bt_exec as bt

CAP = 100


class Requested(bt.Signal, type="payout.requested"):
    seller: str
    amount: int


class Books(BaseModel):
    paid: int = 0


unit = bt.Unit("payouts", world=Books)


@unit.tool(grant=True, resend="same-key")
def pay(seller: str, amount: int, call: bt.Call) -> None: ...


@unit.reducer(on=pay.done)
def count(books: Books, signal) -> None:
    books.paid += signal.arguments.amount


def is_under_the_cap(request: Requested, books: Books) -> bool:
    return books.paid + request.amount <= CAP


@unit.tree(on=Requested, key=lambda request: request.seller)
def payout():
    return bt.Steps(bt.Condition(is_under_the_cap), bt.Act(pay))


examples = bt.Examples(
    unit, signals=[Requested(seller="ann", amount=60), Requested(seller="bob", amount=60)]
)


@examples.invariant
def the_cap_holds(landed):
    total = sum(payment.amount for payment in landed(pay))
    return total <= CAP or f"{total} has been paid"
