"""A small unit with each thing that telemetry tells of. An order's amount picks its mode."""

from datetime import timedelta

from pydantic import BaseModel

import bt_exec as bt


class Ordered(bt.Signal, type="ordered", source="shop"):
    name: str
    amount: int


class Alarm(bt.Signal, type="alarm", source="security"):
    on: bool


class Shop(BaseModel):
    alarm: bool = False


class Verdict(BaseModel):
    fine: bool = True


class Order(BaseModel):
    name: str
    amount: int
    verdict: Verdict | None = None


class Assessor:
    provider, model = "acme", "small"

    def __call__(self, prompt):
        if prompt.case.name == "garbled" and not prompt.rejected:
            return bt.Answer("no JSON", model="small-2", input_tokens=100, output_tokens=7)
        if prompt.case.name == "down":
            raise ConnectionError("no route")
        used = {"input_tokens": 100, "output_tokens": 20, "cached_tokens": 60, "cost": 0.002}
        return bt.Answer(Verdict(), model="small-2", **used)


def build():
    unit = bt.Unit("shop", world=Shop, roles={"finance": "fiona"})

    @unit.reducer
    def sound(shop: Shop, alarm: Alarm):
        shop.alarm = alarm.on

    @unit.tool(effect="reversible")
    def release(name: str) -> None:
        if name == "stuck":
            raise bt.Refused("it cannot be released")

    @unit.tool(undo=release)
    def reserve(name: str) -> None:
        pass

    @unit.tool(scope="pay", resend="never", grant=lambda paid: paid.amount <= 80)
    def pay(name: str, amount: int) -> None:
        if name == "lost":
            raise TimeoutError("no answer")

    @unit.rule(pay)
    def ceiling(paid) -> bool:
        return paid.amount <= 1000

    @unit.tool(effect="irreversible")
    def revoke() -> None:
        pass

    assessor = Assessor()
    assess = unit.prompt(
        "assess",
        instructions="Judge it.",
        takes=Order,
        answers=Verdict,
        reasoner=assessor,
        simulate=assessor,
        tries=2,
    )
    unit.reflex("alarm", when=lambda shop: shop.alarm, closes="pay", do=bt.Act(revoke))

    def settle(approval=None):
        return bt.Steps(bt.Act(reserve), bt.Act(pay, approval=approval), name="settle")

    @unit.tree(on=Ordered, key=lambda ordered: ordered.name, state=Order, name="order")
    def handle():
        return bt.Modes(
            deterministic=bt.Mode(when=is_routine, do=settle()),
            agent=bt.Mode(when=is_small, do=bt.Steps(bt.Ask(assess, into="verdict"), settle())),
            hybrid=bt.Mode(do=settle(bt.Approval("finance", within=timedelta(hours=1)))),
        )

    return unit


def is_routine(order: Order):
    return order.amount <= 10


def is_small(order: Order):
    return order.amount <= 100


def order(name, amount, **attributes):
    data = {"name": name, "amount": amount}
    return {"id": name, "source": "shop", "type": "ordered", "data": data} | attributes


def alarm(on):
    return {"id": f"alarm-{on}", "source": "security", "type": "alarm", "data": {"on": on}}


unit = build()
