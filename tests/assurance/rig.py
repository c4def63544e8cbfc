"""A small unit on the simulator, with a world that tests set field by field."""

from contextlib import contextmanager
from datetime import datetime
from typing import Any

from pydantic import BaseModel

import bt_exec as bt

NO = bt.Refused("no")
FOR_EVER = 10**6


class Item(BaseModel, extra="forbid"):
    item: str = ""


class World(BaseModel):
    level: float = 0
    alarm: bool = False
    ready: bool = False
    incident: str = ""
    spent: int = 0
    measured: datetime | None = None


class Set(bt.Signal, type="set"):
    values: dict[str, Any]


class Go(bt.Signal, type="go"):
    item: str
    tree: str


class Sample(bt.Signal, type="sample"):
    item: str


class Verified(bt.Signal, type="verified"):
    item: str


class Case(BaseModel):
    item: str = ""


def is_low(world):
    return world.level < 10


def is_very_low(world):
    return world.level < 5


def alarm(world):
    return world.alarm


def ready(world):
    return world.ready


def boom(world):
    raise ValueError("boom")


def low(**options):
    return bt.Invariant("low", is_low, **options)


def on_sample(tool, **options):
    return bt.Act(tool, lambda sample: sample, **options)


def then_wait(*nodes):
    return bt.Steps(*nodes, bt.Wait(FOR_EVER, name="stay"))


def _spend(world, arguments):
    world.spent += 1


class Simulator(bt.Simulator):
    is_busy = False

    def _settle(self):
        return None if self.is_busy else super()._settle()


class Rig:
    def __init__(self):
        self.unit = unit = bt.Unit("rig", world=World, roles={"operator": ["olga"]})
        self.sim, self.code_changed = None, False

        @unit.reducer
        def set_fields(world: World, signal: Set):
            for name, value in signal.values.items():
                setattr(world, name, float(value) if name == "level" else value)

        @unit.reducer
        def measure(world: World, signal: Sample, envelope: bt.Envelope):
            world.measured = envelope.time

        def act(arguments: Item, *, call: bt.Call) -> None: ...

        def tool(name, **terms):
            return unit.tool(act, name=name, **terms)

        self.tool = tool
        self.release = tool("release", effect="reversible")
        self.reserve = tool("reserve", undo=self.release, scope="money")
        self.pay = tool("pay", grant=True, resend="same-key", scope="money")
        self.spend = tool("spend", effect="reversible", changes=_spend)
        self.look = tool("look", effect="none")
        self.thaw = tool("thaw", effect="reversible")
        self.freeze = tool("freeze", undo=self.thaw)
        self.drive, self.brake, self.tell = (
            tool(name, effect="reversible") for name in ("drive", "brake", "tell")
        )
        self.steer = tool("steer", effect="reversible", resend="idempotent", scope="motion")
        self.halt = tool("halt", effect="reversible", resend="idempotent")
        self.think = unit.prompt(
            "think", instructions="", takes=Case, answers=Case, reasoner=dict, simulate=lambda _: {}
        )

    def tree(self, root, name="job", **options):
        def is_mine(signal):
            return signal.tree == name

        self.unit.tree(Go, name=name, when=is_mine, key=lambda go: go.item, **options)(lambda: root)
        return self

    def standing(self, root, **options):
        self.unit.standing(name="loop", **options)(lambda: root)
        return self

    def simplex(self, advanced, *monitors, fallback=None, **options):
        """Unless it is given one, its fallback tells someone why and then keeps control."""
        fallback = fallback or then_wait(bt.Act(self.tell, lambda why: {"item": why}))
        return bt.Simplex(advanced=advanced, fallback=fallback, monitors=monitors, **options)

    def start(self, **options):
        if self.sim is None:
            self.sim = Simulator(self.unit, **options)
            self.began = self.sim.now
        return self

    def script(self, tool, *outcomes, **then):
        self.start().sim.script(tool, *outcomes, **then)
        return self

    def send(self, signal, **envelope):
        self.start().sim.send(signal, **envelope)
        return self

    def go(self, *items, tree="job"):
        for item in items or ["a"]:
            self.send(Go(item=str(item), tree=tree))
        return self

    def set(self, **values):
        return self.send(Set(values=values))

    def sample(self, item="", **envelope):
        return self.send(Sample(item=str(item)), **envelope)

    def advance(self, seconds):
        self.start().sim.advance(seconds)
        return self

    def rearm(self, name="simplex", run=""):
        reply = self.sim.rearm(name, by="olga", run=run)
        assert reply.accepted, reply
        return self

    def restart(self, other=None, after=0):
        self.code_changed |= other is not None
        self.sim.restart(other and other.unit, after=after)
        return self

    @contextmanager
    def burst(self):
        """Inputs come faster than the work that they cause, as on a busy executive."""
        self.advance(0).sim.is_busy = True
        yield self
        self.sim.is_busy = False
        self.advance(0)

    def seconds(self, moment):
        return (moment - self.began).total_seconds()

    @property
    def calls(self):
        return [attempt.tool for attempt in self.sim.attempts]

    @property
    def timeline(self):
        return [(self.seconds(attempt.time), attempt.tool) for attempt in self.sim.attempts]

    @property
    def statuses(self):
        return [run.status for run in self.sim.runs()]

    @property
    def engaged(self):
        return [(switch.name, switch.run) for switch in self.sim.switches()]

    def items(self, tool):
        return [arguments.item for arguments in self.sim.landed(tool)]

    def entries(self, kind):
        return [entry.data for entry in self.sim.ledger(kind=kind)]

    def times(self, kind):
        return [self.seconds(entry.time) for entry in self.sim.ledger(kind=kind)]

    def stored(self):
        """The state's rows, without the ids of signals, which law 1 keeps."""
        return {key: text for key, text in self.sim._state.scan("") if not key.startswith("seen/")}

    @property
    def _is_pruned(self):
        return bool(self.entries("store.trimmed") or self.entries("store.pruned"))

    def check_replay(self):
        if self.sim and not (self.code_changed or self._is_pruned):
            assert bt.check_replay(self.unit, self.sim).difference is None
