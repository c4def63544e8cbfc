"""A unit around one tree that drives a robot by jobs, and a simulator to tell it stories."""

from itertools import count
from types import SimpleNamespace

from pydantic import BaseModel, Field

import bt_exec as bt
from tests.nodes.rig import Ended, Go, Rig, Set


class World(BaseModel):
    goal: int = 1
    alarm: bool = False
    ready: bool = False
    leaked: bool = False


class Moved(bt.Signal, type="moved"):
    job: str
    left: int


class State(BaseModel):
    key: str
    moved: Moved | None = None
    ended: Ended | None = None


class Goal(BaseModel):
    to: int = Field(ge=0)


def declare(build, terms=None, **options):
    """The unit, and its tools by name. `terms` has those of any tool that differ."""
    unit = bt.Unit("robot", world=World, roles={"ops": ["olga"]})
    tools = SimpleNamespace(unit=unit)

    def tool(function, **given):
        usual = {"effect": "reversible", "timeout": 1000, "tries": 5}
        differing = (terms or {}).get(function.__name__, {})
        setattr(tools, function.__name__, unit.tool(function, **usual | given | differing))

    def drive(goal: Goal) -> str: ...
    def book(goal: Goal) -> str: ...
    def steer(job: str, to: int) -> None: ...
    def halt(job: str) -> None: ...
    def unbook() -> None: ...
    def dock() -> None: ...
    def brake() -> None: ...

    for each in (halt, unbook, dock, brake):
        tool(each)
    tool(drive, scope="motion")
    tool(steer, scope="motion")
    tool(book, undo=tools.unbook, undo_with=lambda result: {})
    tools.leak = unit.reflex("leak", when=lambda world: world.leaked, closes="motion", **options)

    @unit.reducer
    def set_fields(world: World, signal: Set):
        for name, value in signal.values.items():
            setattr(world, name, value)

    unit.tree(on=Go, name="trip", state=State, key=lambda go: go.key)(lambda: build(tools))
    return unit, tools


def job(t, start=None, **given):
    parts = {
        "arguments": lambda world: {"to": world.goal},
        "ended": Ended,
        "match": {"job": lambda result: result},
        "succeeded": lambda ended: ended.ok,
        "into": "ended",
        "feedback": Moved,
        "feedback_into": "moved",
        "update": t.steer,
        "cancel": t.halt,
    }
    return bt.WaitForJob(start or t.drive, **parts | given)


PLAIN = dict.fromkeys(("feedback", "feedback_into", "update", "cancel"))
ONE_NAME = {"match": {"job": lambda: "it"}}


def each_with(**terms):
    return dict.fromkeys(("drive", "steer", "halt"), terms)


class Robot(Rig):
    """Its jobs are named j1, j2 and so on."""

    def __init__(self, build, terms=None, *, crashing=False, **options):
        self._declare = lambda: declare(build, terms, **options)
        self._crashing = crashing
        self.unit, self.tools = self._declare()
        self.sim = bt.Simulator(self.unit)
        numbers = count(1)
        self._name = lambda: f"j{next(numbers)}"
        self.script("drive").script("book")

    def script(self, tool, *outcomes, **then):
        naming = {"then": self._name} if tool in ("drive", "book") else {}
        return super().script(tool, *outcomes, **naming | then)

    def end(self, job="j1", ok=True):
        return self.send(Ended(job=job, ok=ok))

    def settle(self, **given):
        self.sim.settle("r1", self.entries("call.in_doubt")[-1]["key"], by="olga", **given)

    @property
    def sent(self):
        """Each attempt, as its tool and the values of its arguments."""
        attempts = self.sim.attempts
        return [" ".join([a.tool, *map(str, dict(a.arguments).values())]) for a in attempts]

    @property
    def escalations(self):
        return [data["reason"] for data in self.entries("run.escalated")]
