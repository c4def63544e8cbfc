"""A small unit around one tree, and a simulator to drive it."""

from types import SimpleNamespace

from py_trees.behaviour import Behaviour
from py_trees.composites import Selector, Sequence
from py_trees.visitors import VisitorBase
from pydantic import BaseModel

import bt_exec as bt

SUCCESS, FAILURE, RUNNING = bt.Status.SUCCESS, bt.Status.FAILURE, bt.Status.RUNNING
NO = bt.Refused("no")


class World(BaseModel):
    alarm: bool = False
    ready: bool = False
    closed: bool = False
    leaked: bool = False
    level: float = 0.0
    rows: bt.Table[str, int] = bt.Table()


class Go(bt.Signal, type="go"):
    key: str = "a"
    items: tuple[str, ...] = ()


class Set(bt.Signal, type="set"):
    values: dict[str, bool | int]


class SetRow(bt.Signal, type="set.row"):
    key: str
    value: int | None


class Ended(bt.Signal, type="ended"):
    job: str
    ok: bool = True


class State(BaseModel):
    key: str
    count: int = 0
    text: str = ""
    ended: Ended | None = None


class Item(BaseModel, extra="forbid"):
    item: str = ""


class Verdict(BaseModel):
    score: int


class Case(BaseModel):
    key: str


def declare(build, **options):
    """The unit, and its tools by name. `build` takes those and returns the tree."""
    unit = bt.Unit("rig", world=World, roles={"ops": ["olga"]})
    tools = SimpleNamespace(unit=unit)

    def tool(name, **terms):
        def function(arguments: Item) -> str:
            raise AssertionError("the simulator made a real call")

        terms = {"effect": "reversible", "timeout": 100, "scope": "work"} | terms
        declared = unit.tool(function, name=name, simulate=lambda: f"{name} result", **terms)
        setattr(tools, name, declared)

    for name in ("a", "b", "c", "release", "unbook", "drive", "on", "off"):
        tool(name)
    tool("brake", scope=None)
    tool("escalate", scope=None)
    tool("reserve", undo=tools.release)
    tool("book", undo=tools.unbook)
    tool("pay", effect="irreversible", grant=True)
    tools.judge = unit.prompt(
        "judge", instructions="Score it.", takes=Case, answers=Verdict, reasoner=lambda _: 1 / 0
    )
    tools.leak = unit.reflex("leak", when=lambda world: world.leaked, closes="work")

    @unit.reducer
    def set_fields(world: World, signal: Set):
        for name, value in signal.values.items():
            setattr(world, name, value)

    @unit.reducer
    def set_row(world: World, signal: SetRow):
        if signal.value is None:
            del world.rows[signal.key]
        else:
            world.rows[signal.key] = signal.value

    options = {"state": State, "key": lambda signal: signal.key, "poll": 1} | options
    unit.tree(on=Go, name="job", **options)(lambda: build(tools))
    return unit, tools


class Rig:
    """With `crashing`, it restarts on a newly built unit after every input.

    It spares calls in flight, whose loss would change the story.
    """

    def __init__(self, build, *, crashing=False, **options):
        self._declare = lambda: declare(build, **options)
        self._crashing = crashing
        self.unit, self.tools = self._declare()
        self.sim = bt.Simulator(self.unit)

    def script(self, tool, *outcomes, **then):
        self.sim.script(getattr(self.tools, tool), *outcomes, **then)
        return self

    def send(self, signal):
        self.reply = self.sim.send(signal)
        return self._maybe_crash()

    def go(self, key="a", **fields):
        return self.send(Go(key=key, **fields))

    def set(self, **values):
        return self.send(Set(values=values))

    def advance(self, seconds):
        self.sim.advance(seconds)
        return self._maybe_crash()

    def cancel(self, key="a"):
        self.reply = self.sim.cancel(self.sim.run(key).id, by="olga")
        return self._maybe_crash()

    def restart(self, after=0):
        self.sim.restart(self._declare()[0], after=after)
        return self

    @property
    def calls(self):
        return [attempt.tool for attempt in self.sim.attempts]

    @property
    def items(self):
        return [attempt.arguments.item for attempt in self.sim.attempts]

    @property
    def times(self):
        start = next(self.sim.ledger()).time
        return [(attempt.time - start).total_seconds() for attempt in self.sim.attempts]

    @property
    def run(self):
        return self.sim.run("a")

    @property
    def status(self):
        return self.run.status

    @property
    def state(self):
        return self.sim.state("a")

    def entries(self, kind):
        return [entry.data for entry in self.sim.ledger(kind=kind)]

    def _maybe_crash(self):
        if self._crashing and len(self.sim.attempts) == len(self.entries("attempt.ended")):
            self.restart()
        return self


class Leaf(Behaviour):
    """A plain py_trees leaf whose `update` is a function of the leaf."""

    def __init__(self, name, update, terminate=None, **attributes):
        super().__init__(name)
        self.on_update, self.on_terminate = update, terminate
        vars(self).update(attributes)

    def update(self):
        return self.on_update(self)

    def terminate(self, new_status):
        if self.on_terminate:
            self.on_terminate(new_status)


class Ticks(VisitorBase):
    """Counts the ticks of whole trees."""

    def __init__(self):
        super().__init__()
        self.count = 0

    def finalise(self):
        self.count += 1

    def take(self):
        count, self.count = self.count, 0
        return count


def seq(*children, name="seq"):
    return Sequence(name, memory=False, children=children)


def sel(*children, name="sel"):
    return Selector(name, memory=False, children=children)


def alarm(world):
    return world.alarm


def ready(world):
    return world.ready


def closed(world):
    return world.closed


def bump(state):
    state.count += 1


def boom():
    raise ValueError("boom")


def unless_alarm(work):
    """An alarm stops `work`, and its end ticks `work` again."""
    hold = bt.WaitUntil(lambda: False, name="hold")
    return sel(seq(bt.Condition(alarm), hold, name="alarmed"), work, name="unless alarm")
