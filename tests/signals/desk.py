"""A unit that counts its signals, and CloudEvents to send to it."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

from pydantic import BaseModel, Field

import bt_exec as bt

START = datetime(2026, 1, 1, tzinfo=UTC)


class World(BaseModel):
    total: Decimal = Decimal(0)
    locked: bool = False
    prices: bt.Table[str, int] = bt.Table()


class Paid(bt.Signal, type="paid", source=["shop", "till"]):
    amount: Decimal = Field(gt=0)


class Asked(bt.Signal, type="asked", source="shop"):
    order: str


class Locked(bt.Signal, type="locked"):
    pass


class Unlocked(bt.Signal, type="unlocked"):
    pass


class Priced(bt.Signal, type="priced"):
    item: str
    price: int


def declare():
    unit = bt.Unit("desk", world=World)

    @unit.reducer
    def add(world: World, signal: Paid):
        world.total += signal.amount

    @unit.reducer(order="lock", protective=True)
    def lock(world: World, signal: Locked):
        world.locked = True

    @unit.reducer(order="lock")
    def unlock(world: World, signal: Unlocked):
        world.locked = False

    @unit.reducer(order="price", order_key=lambda signal: signal.item)
    def price(world: World, signal: Priced):
        world.prices[signal.item] = signal.price

    @unit.tree(on=Asked, when=lambda signal: signal.order != "test", key=lambda s: s.order)
    def order():
        return bt.Modes(
            none=bt.Mode(when=lambda world: world.locked), human=bt.Mode(do=bt.Wait(10))
        )

    return unit


def simulator():
    return bt.Simulator(declare(), start=START)


def event(**changes):
    """A valid payment of 1, with these attributes changed, or left out if `...`."""
    valid = {"specversion": "1.0", "id": "e1", "source": "shop", "type": "paid"}
    attributes = valid | {"data": {"amount": 1}} | changes
    return {name: value for name, value in attributes.items() if value is not ...}


def at(seconds):
    return START + timedelta(seconds=seconds)


def ignored(sim):
    return [entry.data["reason"] for entry in sim.ledger(kind="signal.ignored")]
