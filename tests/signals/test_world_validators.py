"""The world's class is obeyed: what it says runs on each change, or is refused at definition."""

import warnings
from typing import Annotated

import pytest
from pydantic import BaseModel, Field, field_validator, model_validator, root_validator

import bt_exec as bt


class Set(bt.Signal, type="set"):
    values: dict[str, object]


class Draw(bt.Signal, type="draw"):
    amount: int


class Account(BaseModel, str_max_length=8):
    balance: int = 100
    held: int = 0
    free: int = 0
    low: int = 0
    high: int = 9
    owner: str = "ann"
    bank: str = Field("first", frozen=True)
    cards: Annotated[bt.Table[str, str], Field(max_length=2)] = bt.Table()

    @field_validator("balance")
    @classmethod
    def not_overdrawn(cls, balance):
        assert balance >= 0, "overdrawn"
        return balance

    @field_validator("high")
    @classmethod
    def not_below_low(cls, high, info):
        assert high >= info.data["low"], "below low"
        return high

    @field_validator("owner", mode="before")
    @classmethod
    def in_lower_case(cls, owner):
        return owner.lower()

    @field_validator("cards")
    @classmethod
    def no_test_card(cls, cards):
        assert "test" not in cards, "a test card"
        return cards

    @model_validator(mode="after")
    def covers_what_is_held(self):
        assert self.held <= self.balance, "not covered"
        self.free = self.balance - self.held
        return self


def withdraw(world, arguments):
    world.balance -= arguments.amount


def declare(world=Account):
    unit = bt.Unit("bank", world=world)

    @unit.reducer
    def assign(world, signal: Set):
        for name, value in signal.values.items():
            setattr(world, name, value)

    @unit.tool(grant=True, changes=withdraw)
    def pay(amount: int) -> None: ...

    unit.tree(on=Draw, name="draw")(lambda: bt.Act(pay))
    return unit


@pytest.mark.parametrize(
    ("values", "why"),
    [
        ({"balance": -1}, "Account.balance: Assertion failed, overdrawn"),
        ({"held": 101}, "not covered"),
        ({"low": 10}, "below low"),
        ({"owner": "bartholomew"}, "at most 8 characters"),
        ({"bank": "second"}, "Account.bank is frozen"),
        ({"cards": {"a": "far too long"}}, "at most 8 characters"),
        ({"cards": dict.fromkeys("abc", "")}, "at most 2 items"),
        ({"cards": {"test": ""}}, "a test card"),
    ],
)
def test_law_6_a_reducer_that_breaks_a_validator_changes_nothing_and_is_kept(values, why):
    sim = bt.Simulator(declare())
    reply = sim.send(Set(values={"high": 8} | values))
    assert (reply.reason, sim.world) == ("failed", Account())
    assert why in reply.detail
    assert len([*sim.ledger(kind="signal.kept")]) == 1


def test_validators_judge_what_all_of_a_reducers_changes_come_to():
    sim = bt.Simulator(declare())
    assert sim.send(Set(values={"held": 150, "balance": 200, "cards": {"a": "b"}})).reason == ""


def test_what_a_validator_gives_is_what_is_stored():
    sim = bt.Simulator(declare())
    assert sim.world.free == 100
    sim.send(Set(values={"owner": "BOB", "held": 30}))
    assert (sim.world.owner, sim.world.free) == ("bob", 70)


class Constrained(BaseModel):
    balance: int = Field(100, ge=0)


@pytest.mark.parametrize("world", [Account, Constrained])
def test_law_13_a_call_that_would_make_the_world_invalid_is_refused(world):
    sim = bt.Simulator(declare(world))
    sim.script("pay", then=bt.After(5))
    for amount in (500, 30, 30, 30, 30, 10):
        sim.send(Draw(amount=amount))
    sim.advance(5)
    assert ([paid.amount for paid in sim.landed("pay")], sim.world.balance) == ([30] * 3 + [10], 0)


def test_law_13_a_rule_sees_what_a_validator_would_work_out():
    unit = declare()
    unit.invariant(lambda world: world.free >= 50, name="buffer")
    sim = bt.Simulator(unit)
    sim.send(Draw(amount=60))
    assert sim.run("r1").reason == "pay was refused (buffer): it does not hold"


def test_law_20_a_validator_that_reads_no_table_loads_no_row():
    loaded = []

    class Row(BaseModel):
        @model_validator(mode="after")
        def note(self):
            loaded.append(self)
            return self

    class Large(Account):
        rows: bt.Table[int, Row] = bt.Table(dict.fromkeys(range(50), Row()))

    sim = bt.Simulator(declare(Large))
    loaded.clear()
    assert (sim.send(Set(values={"held": 1})).reason, loaded) == ("", [])


def test_law_21_new_code_whose_validators_the_stored_world_breaks_does_not_start():
    class Loose(BaseModel):
        balance: int = 100

    class Tight(Loose):
        @model_validator(mode="after")
        def not_overdrawn(self):
            assert self.balance >= 0, "overdrawn"
            return self

    sim = bt.Simulator(declare(Loose))
    sim.send(Set(values={"balance": -1}))
    with pytest.raises(bt.StoreError, match="overdrawn"):
        sim.restart(declare(Tight))


def same(cls, data):
    return data


def in_the_old_style():
    with warnings.catch_warnings(action="ignore"):
        return {"old": root_validator(pre=True)(same)}


CANNOT_RUN = {
    "early needs the whole world": lambda: {"early": model_validator(mode="before")(same)},
    "old is a validator of pydantic 1": in_the_old_style,
    "_cache is private": lambda: {"_cache": 0},
    "model_post_init would never be called": lambda: {"model_post_init": same},
    "__setattr__ would never be called": lambda: {"__setattr__": same},
    "frozen=True": lambda: {"model_config": {"frozen": True}},
    "defaults of Odd break": lambda: {"never": model_validator(mode="after")(lambda self: 1 / 0)},
}


@pytest.mark.parametrize("why", CANNOT_RUN)
def test_what_cannot_run_is_refused_at_definition(why):
    world = type("Odd", (Constrained,), {"__module__": __name__, **CANNOT_RUN[why]()})
    with pytest.raises(bt.DefinitionError, match=why):
        bt.check(declare(world))
