"""Opening the door is not idempotent, so it is done once, and the robot drives into a shut door.

Mend: `bt.Act(open_door, again=True)`.
"""

from py_trees.composites import Sequence
from pydantic import BaseModel

import bt_exec as bt


class Shut(bt.Signal, type="door.shut"):
    pass


class Go(bt.Signal, type="go"):
    pass


class Hall(BaseModel):
    is_open: bool = False


unit = bt.Unit("robot", world=Hall)


@unit.reducer
def see_it_shut(hall: Hall, shut: Shut) -> None:
    hall.is_open = False


@unit.tool(effect="reversible", changes=lambda world: setattr(world, "is_open", True))
def open_door() -> None: ...


@unit.tool(effect="reversible")
def drive() -> None: ...


@unit.standing()
def enter():
    ensure = bt.Fallback(bt.Condition(lambda world: world.is_open), bt.Act(open_door))
    return Sequence("enter", memory=False, children=[ensure, bt.WaitForSignal(Go), bt.Act(drive)])


examples = bt.Examples(unit, signals=[[Shut(), Go()]], faults=0, crashes=0)


@examples.invariant
def it_drives_only_through_an_open_door(world, landed):
    return world.is_open or not landed(drive)
