"""A unit with one of everything that the gate looks at. None of its tools may really be called."""

from datetime import timedelta
from decimal import Decimal

from pydantic import BaseModel

import bt_exec as bt
from bt_exec.temporal import called, done, once


class Shop(BaseModel):
    stock: int = 5
    frozen: bool = False
    limits: bt.Table[str, Decimal] = bt.Table()


class Freeze(bt.Signal, type="freeze", source="risk"):
    on: bool


class Asked(bt.Signal, type="asked"):
    pass


unit = bt.Unit("shop", world=Shop, roles={"finance": "fiona", "legal": "lea"})
cap = unit.budget("cap", limit=100, per=timedelta(hours=1))
really_called = []


def never(call: bt.Call):
    really_called.append(call)


def takes_stock(shop: Shop, arguments):
    shop.stock -= arguments.count


@unit.tool(effect="none", simulate=never)
def look_up(who: str, call: bt.Call) -> Decimal:
    never(call)


@unit.tool(effect="none")
def peek(who: str, call: bt.Call) -> None:
    never(call)


@unit.tool(
    scope="money",
    grant=lambda arguments: arguments.amount <= 80,
    approval=bt.Approval("finance"),
    spends={cap: lambda arguments: arguments.amount},
    verify=lambda result: result != "void",
    reconcile=never,
    simulate=never,
)
def pay(who: str, amount: Decimal, call: bt.Call) -> str:
    never(call)


@unit.tool(effect="reversible", changes=takes_stock)
def ship(count: int, call: bt.Call) -> None:
    never(call)


@unit.tool
def erase(call: bt.Call) -> None:
    never(call)


@unit.tool
def orphan(call: bt.Call) -> None:
    never(call)


@unit.tool(grant=True)
def thank(who: str, call: bt.Call) -> None:
    never(call)


@unit.reducer(on=look_up.done)
def note_limit(shop: Shop, signal):
    print("noted")
    shop.limits[signal.arguments.who] = 1 / (1 / signal.result)


@unit.reducer
def freeze(shop: Shop, signal: Freeze):
    shop.frozen = signal.on


@unit.rule(pay)
def within_limit(arguments, shop: Shop):
    return arguments.amount <= shop.limits.get(arguments.who, 1000) or f"{arguments.who} is over"


@unit.rule(pay, peek)
def not_eve(arguments):
    return arguments.who != "eve"


@unit.rule(thank)
def by_day(now):
    return now.hour < 22


@unit.invariant
def in_stock(shop: Shop):
    return shop.stock >= 0


unit.require("paid first", called(thank).implies(once(done(pay))), per=lambda e: e.who)
unit.reflex("frozen", when=lambda shop: shop.frozen, closes="money", do=bt.Act(ship, {"count": 5}))


@unit.tree(on=Asked)
def forget():
    return bt.Act(erase, approval=bt.Approval("legal"))
