"""An APP that pays an order once its boss approves, unless the world has frozen payments."""

from pydantic import BaseModel

import bt_exec as bt


class Order(bt.Signal, type="order", source="shop"):
    name: str
    amount: int


class Freeze(bt.Signal, type="freeze", source="shop"):
    name: str


class Books(BaseModel):
    frozen: bt.Table[str, bool] = bt.Table()


def payer(paid):
    unit = bt.Unit("payer", world=Books, roles={"boss": "bea"})

    @unit.reducer
    def freeze(books: Books, signal: Freeze):
        books.frozen[signal.name] = True

    @unit.tool
    def pay(name: str, amount: int) -> None:
        paid.append((name, amount))

    @unit.tree(on=Order, key=lambda order: order.name)
    def order():
        is_free = bt.Condition(lambda world, signal: signal.name not in world.frozen)
        return bt.Steps(is_free, bt.Act(pay, approval=bt.Approval("boss")))

    return unit


unit = payer([])
