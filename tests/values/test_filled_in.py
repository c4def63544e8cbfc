"""What a factory or a validator fills in is each call's own, and makes no repeat look new."""

import inspect
from uuid import UUID, uuid4

from pydantic import BaseModel, Field, model_validator

import bt_exec as bt
from tests.values.test_unset_fields import Go, scripted


class Payment(BaseModel):
    amount: int = 0
    ref: str | None = None

    @model_validator(mode="before")
    @classmethod
    def take_the_old_name(cls, given):
        return {"amount": given["sum"]} if isinstance(given, dict) and "sum" in given else given

    @model_validator(mode="after")
    def fill_in(self):
        self.ref = self.ref or uuid4().hex
        return self


def test_law_18_an_agents_repeat_is_refused_but_no_call_that_it_wrote_otherwise():
    unit, paid = bt.Unit("till"), []

    @unit.tool(grant=True)
    def pay(order: str, payment: Payment) -> None:
        paid.append((payment.amount, len(payment.ref)))

    written = [{"amount": 5}, {"amount": 5}, {"amount": 5, "ref": "a"}, {"sum": 6}, {"sum": 7}]
    think = scripted(unit, [bt.Use(pay, {"order": "A", "payment": it}) for it in written], "done")
    unit.tree(on=Go, name="job")(lambda: bt.Agent(think, tools=[pay], permission="act"))
    bt.Simulator(unit, real=[pay]).send(Go())
    assert paid == [(5, 32), (5, 1), (6, 32), (7, 32)]


def test_a_signature_offers_no_value_of_a_factory():
    unit, refs = bt.Unit("till"), set()

    @unit.tool(grant=True)
    def pay(order: str, ref: UUID = Field(default_factory=uuid4)) -> None:  # noqa: B008
        refs.add(ref)

    unit.gateway(tools=[pay], permission="act")
    [tool] = bt.Simulator(unit, real=[pay]).session(by="bot").tools
    for order in "AAB":
        tool(order, inspect.signature(tool).parameters["ref"].default)
    assert [type(ref) for ref in refs] == [UUID, UUID]
