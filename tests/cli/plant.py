"""A unit with switches of each kind, and with typed questions."""

from decimal import Decimal
from typing import Any, Literal

from pydantic import BaseModel, Field

import bt_exec as bt
from bt_exec.temporal import called, count


class Reading(bt.Signal, type="reading", source="test"):
    heat: int


class Batch(bt.Signal, type="batch", source="test"):
    name: str


class Doubt(bt.Signal, type="doubt", source="test"):
    about: str


class Plant(BaseModel):
    heat: int = 0


class Verdict(BaseModel):
    action: Literal["keep", "undo"]
    hours: int = Field(1, ge=1)


class Answers(BaseModel):
    about: str
    note: str = ""
    price: Decimal = Decimal(0)
    verdict: Verdict | None = None


unit = bt.Unit("plant", world=Plant, roles={"operator": ["olga"]})


@unit.reducer
def measure(plant: Plant, reading: Reading) -> None:
    plant.heat = reading.heat


@unit.tool(effect="reversible", simulate=lambda: None)
def burn(fuel: int) -> None:
    pass


@unit.tool(effect="reversible", simulate=lambda: None)
def vent() -> None:
    pass


@unit.tool(effect="reversible", simulate=lambda: None)
def stir(speed: int) -> None:
    pass


@unit.standing()
def furnace() -> bt.Behaviour:
    return bt.Simplex(
        name="too hot",
        scope="unit",
        back=bt.Rearm("operator"),
        monitors=[bt.Invariant("cool", lambda world: world.heat < 100)],
        advanced=bt.Every(Reading, bt.Act(burn, {"fuel": 1})),
        fallback=bt.Every(Reading, bt.Act(vent)),
    )


@unit.tree(on=Batch, key=lambda batch: batch.name)
def batch() -> bt.Behaviour:
    return bt.Simplex(
        name="mixer",
        back=bt.Rearm(),
        monitors=[bt.Holds("one stir", count(called(stir), within=600) <= 1, per="run")],
        advanced=bt.Steps(*(bt.Act(stir, {"speed": n}, name=f"at {n}") for n in (1, 2))),
        fallback=bt.WaitUntil(lambda world: world.heat < 0),
    )


def ask(about: str, answer: Any) -> bt.Behaviour:
    return bt.Steps(
        bt.Condition(lambda state: state.about == about, name="is asked"),
        bt.AskPerson("operator", f"What is the {about}?", answer=answer, into=about),
        name=about,
    )


@unit.tree(on=Doubt, key=lambda doubt: doubt.about, state=Answers)
def doubt() -> bt.Behaviour:
    return bt.Fallback(ask("note", str), ask("price", Decimal), ask("verdict", Verdict))
