"""A small unit with a payment, a reservation and two reflexes, and a simulator that reads well."""

from typing import Any

from pydantic import BaseModel

import bt_exec as bt
from bt_exec.drivers.simulator.simulator import START

HOUR = 3600
DAY = 24 * HOUR
FINANCE = bt.Approval("finance", within=HOUR)
LOST = bt.Unknown(landed=True)


class Go(bt.Signal, type="go"):
    amount: int = 10


class Set(bt.Signal, type="set"):
    values: dict[str, Any]


class World(BaseModel):
    alarm: bool = False
    closed: bool = False
    leaked: bool = False
    paused: bool = False
    allowed: bool = True
    used: int = 0
    level: float = 0
    accounts: bt.Table[str, int] = bt.Table()


class State(BaseModel):
    amount: int = 10
    receipt: str | None = None


class Sim(bt.Simulator):
    def go(self, amount=10, **attributes):
        return self.send(Go(amount=amount), **attributes)

    def set(self, **values):
        assert self.send(Set(values=values)).reason in ("", "irrelevant")

    @property
    def status(self):
        return self.run("r1").status

    @property
    def statuses(self):
        return [run.status for run in self.runs()]

    @property
    def sent(self):
        return [attempt.tool for attempt in self.attempts]

    @property
    def effects(self):
        return [attempt.tool for attempt in self.attempts if attempt.landed]

    @property
    def timeline(self):
        return [(a.tool, (a.time - START).total_seconds()) for a in self.attempts]

    @property
    def keys(self):
        return [attempt.key for attempt in self.attempts]

    def entries(self, kind, field):
        return [entry.data[field] for entry in self.ledger(kind=kind)]

    def say_it(self, *, happened, run="r1", result=None):
        [key] = self.run(run).in_doubt
        return self.settle(run, key, happened=happened, result=result, by="olga")

    def approve_it(self, by="fiona"):
        [request] = self.approvals()
        return self.approve(request.id, by=by)


class Rig:
    """Keywords override the terms of `pay`. `cap` gives it a daily budget."""

    def __init__(self, *, cap=None, finance=("fiona",), **terms):
        unit = self.unit = bt.Unit("rig", world=World, roles={"finance": finance})

        @unit.reducer
        def assign(world: World, signal: Set):
            for name, value in signal.values.items():
                setattr(world, name, value)

        if cap is not None:
            terms["spends"] = {unit.budget("cap", limit=cap, per=DAY): lambda given: given.amount}
        self.release = self.tool("release", scope="payments")
        self.reserve = self.tool("reserve", scope="payments", undo=self.release)
        self.unbook = self.tool("unbook")
        self.book = self.tool("book", undo=self.unbook)
        self.work = self.tool("work")
        self.escalate = self.tool("escalate")
        self.notify = self.tool("notify", effect="irreversible", resend="never", grant=True)
        usual = {"scope": "payments", "effect": "irreversible", "grant": True}
        self.pay = self.tool("pay", **usual | terms)
        self.leak = unit.reflex("leak", when=lambda world: world.leaked, closes="payments")
        self.pause = unit.reflex("pause", when=lambda world: world.paused)

    def tool(self, name, function=None, **terms):
        usual = {"name": name, "effect": "reversible", "resend": "same-key", "timeout": 10}
        return self.unit.tool(function or _never_really_called, **usual | terms)

    def define(self, root, **keywords):
        self.unit.tree(**{"on": Go, "name": "job", "state": State} | keywords)(lambda: root)
        return self.unit

    def simulate(self, root, **keywords):
        return Sim(self.define(root), **keywords)


def _never_really_called(call: bt.Call, amount: int = 10) -> str | None:
    raise AssertionError("the simulator called a real tool")


def acts(*tools):
    return [bt.Act(tool) for tool in tools]


def steps(*children, **keywords):
    nodes = [bt.Act(child) if isinstance(child, bt.Tool) else child for child in children]
    return bt.Steps(*nodes, **keywords)


def failure():
    return bt.Condition(lambda: False, name="failure")


def on_alarm(response, otherwise):
    alarm = bt.Condition(lambda world: world.alarm, name="alarm")
    return bt.Fallback(steps(alarm, response, name="on alarm"), otherwise)


def until_calm():
    return bt.WaitUntil(lambda world: not world.alarm, name="calm")


def unless_closed(branch):
    return bt.Modes(none=bt.Mode(when=lambda world: world.closed), deterministic=bt.Mode(do=branch))
