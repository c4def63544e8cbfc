"""Payouts for many tenants. Each is a partition with a cap of its own, and all share one alarm."""

from datetime import timedelta

from pydantic import BaseModel

import bt_exec as bt
from trees.refund_desk import bank

CAP = 100


class Payout(bt.Signal, type="payout", source="shop"):
    tenant: str
    order: str
    amount: int = 10
    note: str = ""


class Breach(bt.Signal, type="breach", source="security"):
    pass


class AllClear(bt.Signal, type="all.clear", source="security"):
    pass


class Books(BaseModel):
    is_breached: bool = False


def build(name, post, cap=CAP, *, partitioned=True):
    unit = bt.Unit(name, world=Books)
    share = unit.budget("share", limit=cap, per=timedelta(hours=24))
    terms = {"resend": "same-key", "key_lifetime": None, "grant": True, "tries": 5, "backoff": 0.1}

    @unit.reducer(on=Breach, order="alarm", protective=True)
    def sound(books: Books):
        books.is_breached = True

    @unit.reducer(on=AllClear, order="alarm")
    def clear(books: Books):
        books.is_breached = False

    @unit.tool(scope="money", spends={share: lambda payout: payout.amount}, **terms)
    def pay(payout: Payout, call: bt.Call) -> None:
        post("pay", payout.model_dump(exclude={"note"}), call.key)

    @unit.tool(**terms)
    def revoke(call: bt.Call) -> None:
        post("revoke", {}, call.key)

    unit.reflex("alarm", when=lambda books: books.is_breached, closes="money", do=bt.Act(revoke))

    @unit.tree(on=Payout, key=lambda payout: payout.order)
    def payout():
        return bt.Act(pay, lambda signal: signal)

    if partitioned:
        unit.partition(by=lambda signal: signal.tenant, everywhere=[Breach, AllClear])
    return unit


unit = build("tenants", bank.post)
