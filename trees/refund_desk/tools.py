"""What the desk can ask of the bank, and on what terms."""

from datetime import timedelta
from typing import Any

from pydantic import BaseModel

import bt_exec as bt
from trees.refund_desk import bank
from trees.refund_desk.desk import Desk, unit
from trees.refund_desk.money import Amount


class Order(BaseModel):
    order: str


class Payment(Order):
    amount: Amount


class Escalation(Order):
    why: str


class Receipt(BaseModel):
    id: str


def post(name: str, body: BaseModel | None, call: bt.Call) -> Receipt:
    return Receipt(id=bank.post(name, body.model_dump(mode="json") if body else {}, call.key))


def pretend(call: bt.Call) -> Receipt:
    return Receipt(id=f"simulated-{call.key[:8]}")


AT_THE_BANK: dict[str, Any] = {
    "timeout": bank.TIMEOUT,
    "tries": 5,
    "backoff": 1,
    "simulate": pretend,
}
HONOURS_THE_KEY: dict[str, Any] = {**AT_THE_BANK, "resend": "same-key", "key_lifetime": None}

daily_cap = unit.budget("daily cap", limit=5000, per=timedelta(hours=24))


# Strict, so that even as an undo it waits for a revoked key's rotation: the bank would refuse it.
@unit.tool(scope="payments", strict=True, effect="reversible", **HONOURS_THE_KEY)
def release(order: Order, call: bt.Call) -> Receipt:
    return post("release", order, call)


@unit.tool(scope="payments", undo=release, **HONOURS_THE_KEY)
def reserve(payment: Payment, call: bt.Call) -> Receipt:
    return post("reserve", payment, call)


@unit.tool(
    scope="payments",
    effect="irreversible",
    grant=lambda payment: payment.amount <= 500,
    spends={daily_cap: lambda payment: payment.amount},
    **HONOURS_THE_KEY,
)
def pay(payment: Payment, call: bt.Call) -> Receipt:
    return post("pay", payment, call)


@unit.tool(effect="irreversible", resend="never", grant=True, **AT_THE_BANK)
def notify(order: Order, call: bt.Call) -> Receipt:
    return post("notify", order, call)


@unit.tool(effect="irreversible", grant=True, **HONOURS_THE_KEY)
def escalate(escalation: Escalation, call: bt.Call) -> Receipt:
    return post("escalate", escalation, call)


@unit.tool(effect="irreversible", **HONOURS_THE_KEY)
def revoke(call: bt.Call) -> Receipt:
    return post("revoke", None, call)


@unit.rule(reserve, pay, name="within the request")
def within_the_request(payment: Payment, desk: Desk) -> bool | str:
    requested = desk.requested[payment.order]
    return payment.amount <= requested or f"{payment.amount} is more than the {requested} requested"
