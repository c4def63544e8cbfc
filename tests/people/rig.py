"""A desk at which several people can approve a payment."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest
from pydantic import BaseModel, Field, SecretStr

import bt_exec as bt

HOUR = 3600
ROLES = {"finance": ["fiona", "frank", "fay"], "cfo": "carla", "legal": "lena"}


class Asked(bt.Signal, type="asked"):
    amount: Decimal = Decimal(900)
    requester: str | None = None


class Alarm(bt.Signal, type="alarm"):
    on: bool = True


class World(BaseModel):
    alarm: bool = False


class Payment(BaseModel, strict=True):
    amount: Decimal = Field(gt=0)
    to: str = "ann"
    due: datetime = datetime(2026, 1, 2, tzinfo=UTC)
    pin: SecretStr | None = None


class Desk:
    """Keywords are terms of `pay`."""

    def __init__(self, **terms):
        unit = self.unit = bt.Unit("desk", world=World, roles=ROLES)
        cap = unit.budget("cap", limit=1000, per="1d", reason="A day's payments stay under 1,000")

        @unit.reducer
        def sound(world: World, alarm: Alarm):
            world.alarm = alarm.on

        spends = {cap: lambda payment: payment.amount}

        @unit.tool(scope="money", resend="same-key", spends=spends, **terms)
        def pay(payment: Payment, call: bt.Call) -> None: ...

        @unit.tool(grant=True)
        def hand_over(why: str) -> None: ...

        @unit.rule(pay, reason="Mallory is never paid")
        def not_mallory(payment):
            return payment.to != "mallory"

        self.pay, self.hand_over = pay, hand_over
        self.alarm = unit.reflex(
            "alarm", when=lambda world: world.alarm, closes="money", reason="The vault is open"
        )

    def paying(self, approval=None):
        return bt.Act(self.pay, approval=approval)

    def define(self, root):
        self.unit.tree(on=Asked, name="job")(lambda: root)
        return self.unit

    def start(self, root, *, source=None, signal=None, **keywords):
        self.sim = bt.Simulator(self.define(root), **keywords)
        self.sim.send(signal or Asked(), source=source)
        return self

    @property
    def request(self):
        [request] = self.sim.approvals()
        return request

    @property
    def paid(self):
        return [a.arguments.amount for a in self.sim.attempts if a.tool == "pay" and a.landed]

    @property
    def story(self):
        return " ".join(str(bt.explain(self.sim, "r1")).split())

    def approve(self, by="fiona", reason="", **changes):
        return self.sim.approve(self.request.id, by=by, reason=reason, arguments=changes or None)

    def entries(self, kind):
        return [entry.data for entry in self.sim.ledger(kind=kind)]

    def replays(self):
        return bt.check_replay(self.unit, self.sim).difference is None


def asking(**terms):
    """A payment of 900 waits for finance on these terms."""
    desk = Desk()
    return desk.start(desk.paying(bt.Approval("finance", **{"within": HOUR} | terms)))


def wrong(words):
    return pytest.raises(bt.DefinitionError, match=words)
