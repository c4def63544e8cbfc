"""A unit that reserves and then pays with an approval, at a bank that does as it is told."""

import threading
from decimal import Decimal

from pydantic import BaseModel, Field

import bt_exec as bt
from tests.executive.parts import PATIENCE, Alarm, new_unit
from tests.refund_desk.signals import event


class Bill(bt.Signal, type="bill", source="test"):
    name: str
    amount: Decimal


class Payment(BaseModel):
    name: str
    amount: Decimal = Field(gt=0)


def bill(name, amount=10):
    return event("bill", "test", {"name": name, "amount": str(amount)})


def alarm(on=True):
    return event("alarm", "test", {"on": on})


class Till:
    """The bank `refuses` some tools, `loses` its answer to some, and pays only while `is_open`."""

    def __init__(self, name="till", **terms):
        """`terms` are those of the approval."""
        approval = bt.Approval("boss", **{"within": 3600} | terms)
        self.refuses, self.loses, self.paid = set(), set(), []
        self.is_open = threading.Event()
        self.is_open.set()
        unit = self.unit = new_unit(name)
        unit.roles["chief"] = ("eve",)
        cap = unit.budget("daily cap", limit=100, per=24 * 3600)

        @unit.tool(effect="reversible", resend="never")
        def release(name: str):
            self._ask("release")

        @unit.tool(undo=release, resend="never")
        def reserve(name: str):
            self._ask("reserve")

        @unit.tool(scope="money", resend="never", spends={cap: lambda payment: payment.amount})
        def pay(payment: Payment):
            self.is_open.wait(PATIENCE)
            self._ask("pay")
            self.paid.append((payment.name, str(payment.amount)))

        @unit.tool(resend="never")
        def revoke():
            self._ask("revoke")

        unit.reflex(
            "leak", when=lambda site: site.alarm, relies_on=Alarm, closes="money", do=bt.Act(revoke)
        )

        @unit.tree(on=Bill, key=lambda bill: bill.name, state=Payment)
        def paying():
            return bt.Saga(bt.Steps(bt.Act(reserve), bt.Act(pay, approval=approval)))

    def _ask(self, tool):
        if tool in self.refuses:
            raise bt.Refused(f"the bank will not {tool}")
        if tool in self.loses:
            raise ConnectionError("the line went dead")
