"""The mode is chosen by the amount requested, but the amount that the agent proposes is paid.

Mend: a `grant=` that looks at the amount, with an `approval=` for the rest.
"""

from pydantic import BaseModel

import bt_exec as bt

LIMIT = 500


class Claimed(bt.Signal, type="claim.made"):
    claim: str
    amount: int


class Offer(BaseModel):
    amount: int


class Claim(BaseModel):
    claim: str
    amount: int
    offer: Offer | None = None


unit = bt.Unit("claims", roles={"finance": ["fiona"]})
value = unit.prompt(
    "value", instructions="Value it.", takes=Offer, answers=Offer, reasoner=lambda ask: ask.case
)


@unit.tool(grant=True)
def pay(claim: str, amount: int) -> None: ...


def settle(approval=None):
    def offered(state: Claim):
        return {"claim": state.claim, "amount": state.offer.amount}

    return bt.Steps(bt.Ask(value, into="offer"), bt.Act(pay, offered, approval=approval))


@unit.tree(on=Claimed, key=lambda claimed: claimed.claim, state=Claim)
def claim():
    return bt.Modes(
        agent=bt.Mode(when=lambda state: state.amount <= LIMIT, do=settle()),
        hybrid=bt.Mode(do=settle(bt.Approval("finance"))),
    )


examples = bt.Examples(
    unit,
    signals=[Claimed(claim="C-1", amount=400)],
    results={value: [Offer(amount=400), Offer(amount=4000)]},
)


@examples.invariant
def a_small_claim_pays_little(landed):
    return all(payment.amount <= LIMIT for payment in landed(pay))
