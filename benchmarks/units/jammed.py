"""Runs that never end and so keep every slot taken, and a reflex that says when it was called."""

import asyncio
import time

from pydantic import BaseModel

import bt_exec as bt


class Plant(BaseModel):
    alarm: bool = False


class Alarm(bt.Signal, type="alarm", source="bench"):
    on: bool


class Hung(bt.Signal, type="hung", source="bench"):
    pass


class Working(bt.Signal, type="working", source="bench"):
    pass


class Subsumed(bt.Signal, type="subsumed", source="bench"):
    pass


class Slots:
    taken = most_taken = 0

    async def hold(self, seconds: float) -> None:
        self.taken += 1
        self.most_taken = max(self.most_taken, self.taken)
        await asyncio.sleep(seconds)
        self.taken -= 1


unit, slots = bt.Unit("jammed", world=Plant), Slots()


@unit.reducer
def sound(world: Plant, alarm: Alarm) -> None:
    world.alarm = alarm.on


@unit.tool(effect="reversible", resend="idempotent", timeout="2h")
async def hang() -> None:
    await slots.hold(3600)


@unit.tool(effect="reversible", resend="idempotent")
async def work() -> None:
    await slots.hold(0.001)


@unit.tool(effect="reversible", resend="idempotent")
def respond() -> None:
    """Not async, so it must also wake a thread and win Python's lock."""
    print(time.monotonic(), slots.most_taken, flush=True)


alarm = unit.reflex("alarm", when=lambda world: world.alarm, do=bt.Act(respond))


@unit.tree(on=Hung)
def hung() -> bt.Behaviour:
    return bt.Act(hang)


@unit.tree(on=Working)
def working() -> bt.Behaviour:
    return bt.Repeat(None, bt.Act(work))


@unit.tree(on=Subsumed)
def subsumed() -> bt.Behaviour:
    return bt.Subsume(alarm, planner=bt.Act(hang))
