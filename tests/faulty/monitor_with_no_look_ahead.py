"""The monitor asks whether the tank is too full now, not whether it will be by the next reading.

Mend: a `bt.LookAhead` over one period of inflow.
"""

from typing import Literal

from pydantic import BaseModel

import bt_exec as bt

BRIM, INFLOW = 10, 4


class Reading(bt.Signal, type="tank.read"):
    level: int


class Known(BaseModel):
    level: int = 0


class Valve(BaseModel):
    position: Literal["open", "shut"] = "shut"


class Shift(BaseModel):
    valve: Valve = Valve()


unit = bt.Unit("tank", world=Known)


@unit.reducer
def note(known: Known, reading: Reading) -> None:
    known.level = reading.level


@unit.tool(effect="reversible", resend="idempotent")
def set_valve(valve: Valve) -> None: ...


choose = unit.prompt(
    "choose", instructions="Keep it full.", takes=Known, answers=Valve, reasoner=lambda _: Valve()
)


@unit.standing(state=Shift)
def filling():
    ask = bt.Ask(choose, lambda world: {"level": world.level}, into="valve")
    return bt.Simplex(
        advanced=bt.Every(Reading, bt.Steps(ask, bt.Act(set_valve, lambda state: state.valve))),
        fallback=bt.Act(set_valve, Valve(position="shut")),
        monitors=[bt.Invariant("not full", lambda world: world.level < BRIM)],
        immediate=True,
    )


class Tank(BaseModel):
    level: int = 0
    is_open: bool = False


examples = bt.Examples(
    unit,
    results={choose: [Valve(position="open"), Valve(position="shut")]},
    faults=0,
    crashes=0,
    horizon=5,
    reality=Tank(),
    instant=[choose, set_valve],
    needs_no_undo=[set_valve],
)


@examples.effect(set_valve)
def turn(tank: Tank, valve: Valve):
    tank.is_open = valve.position == "open"


@examples.every(1)
def read(tank: Tank):
    tank.level += INFLOW * tank.is_open
    return Reading(level=tank.level)


@examples.invariant
def it_never_overflows(tank: Tank):
    return tank.level <= BRIM or f"the level is {tank.level}"
