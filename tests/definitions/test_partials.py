"""What a partial binds is no parameter, for anyone."""

from __future__ import annotations

from functools import partial, update_wrapper, wraps
from typing import TYPE_CHECKING

import pytest
from pydantic import BaseModel

import bt_exec as bt

if TYPE_CHECKING:
    from collections.abc import MutableSequence


class Go(bt.Signal, type="go"):
    amount: int = 5


class Till(BaseModel):
    total: int = 0


def transfer(bank: MutableSequence, account: str, amount: int, call: bt.Call) -> Till:
    """Pay from an account."""
    bank.append((account, amount))
    return Till(total=amount)


async def transfer_later(bank: MutableSequence, account: str, amount: int) -> Till:
    """Pay from an account."""
    return transfer(bank, account, amount, None)


def logged(function):
    return wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))


def renamed(function):
    return update_wrapper(function, transfer)


@pytest.mark.parametrize(
    "bound",
    [
        lambda bank: partial(transfer, bank=bank, account="petty"),
        lambda bank: partial(transfer, bank, "petty"),
        lambda bank: partial(transfer_later, bank, account="petty"),
        lambda bank: renamed(partial(transfer, bank, account="petty")),
        lambda bank: partial(renamed(partial(transfer, bank, account="other")), account="petty"),
        lambda bank: partial(logged(renamed(partial(transfer, account="petty"))), bank),
    ],
    ids=["keywords", "places", "async", "update_wrapper", "nested", "decorated"],
)
def test_a_partial_tool_takes_only_what_is_left(bound):
    unit, bank = bt.Unit("desk"), []
    pay = unit.tool(bound(bank), grant=True)
    unit.tree(on=Go, name="go")(lambda: bt.Act(pay))
    bt.Simulator(unit, real=[pay]).send(Go())
    assert bank == [("petty", 5)]
    assert [*pay.spec.schema["properties"]] == ["amount"]
    assert (pay.spec.description, pay.result_type) == ("Pay from an account.", Till)
    assert pay.name.startswith("transfer")


def test_an_agent_cannot_replace_what_is_bound():
    unit, bank = bt.Unit("desk"), []
    pay = unit.tool(partial(transfer, bank, account="petty"), name="pay", grant=True)
    uses = [bt.Use("pay", {"amount": 1, "account": "payroll"}), bt.Use("pay", {"amount": 2}), {}]
    act = unit.prompt(
        "act", instructions="Pay.", takes=Till, answers=Till, reasoner=lambda _: uses.pop(0)
    )
    unit.tree(on=Go, name="go")(lambda: bt.Agent(act, {}, tools=[pay], permission="act"))
    bt.Simulator(unit, real=[pay, act]).send(Go())
    assert bank == [("petty", 2)]


def test_reducers_rules_and_grants_may_be_partials():
    def add(times: int, books: Till, go: Go) -> None:
        books.total += times * go.amount

    def under(limit, books: Till) -> bool:
        return books.total < limit

    def small(most, arguments) -> bool:
        return arguments.amount <= most

    unit, bank = bt.Unit("desk", world=Till), []
    unit.reducer(update_wrapper(partial(add, 2), add))
    pay = unit.tool(partial(transfer, bank, "petty"), grant=partial(small, most=5))
    unit.rule(pay)(partial(under, limit=15))
    unit.tree(on=Go, name="go")(lambda: bt.Act(pay))
    sim = bt.Simulator(unit, real=[pay])
    sim.send(Go())
    sim.send(Go())
    assert (sim.world.total, bank, [*unit.rules]) == (20, [("petty", 5)], ["under"])


def test_a_partial_that_does_not_fit_is_refused_without_showing_its_values():
    with pytest.raises(bt.DefinitionError, match=r"partial of transfer .* 'token'") as refused:
        bt.Unit("desk").tool(partial(transfer, token="hunter2"))
    assert "hunter2" not in str(refused.value)


def test_a_partial_does_not_take_a_tool_past_the_gate():
    unit = bt.Unit("desk")
    pay = unit.tool(partial(transfer, [], "petty"))
    unit.reducer(on=Go)(partial(pay, amount=1))
    with pytest.raises(bt.DefinitionError, match="would run here with no gate"):
        bt.Simulator(unit)
