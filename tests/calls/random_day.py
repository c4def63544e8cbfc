"""A seeded day: a random tree, tools that misbehave, alarms, cancels and crashes."""

import random
from itertools import count

from py_trees import composites, decorators

import bt_exec as bt
from tests.calls.rig import HOUR, LOST, Rig, Sim

CAP = 40
POOL = 30
OUTCOMES = [
    *[...] * 4,
    *[bt.After(2)] * 3,
    bt.After(15),
    bt.Refused,
    bt.After(2, bt.Refused),
    bt.After(2, bt.Stopped),
    bt.Busy,
    bt.After(1, bt.Busy(retry_after=4)),
    bt.Unknown,
    LOST,
    bt.After(3, LOST),
]


def _take(world, arguments):
    world.used += arguments.amount


def _give_back(world, arguments):
    world.used -= arguments.amount


class Day:
    """Each call node has a name of its own. `turns` says how often it may take effect in a run."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.turns, self.needs_approval, self._names = {}, set(), count()
        self._tries = 1
        rig = self.rig = Rig(cap=CAP)
        self.free = rig.tool("free", changes=_give_back)
        self.hold = rig.tool("hold", changes=_take, undo=self.free, scope="payments")
        wire = rig.tool(
            "wire", effect="irreversible", resend="never", grant=True, reconcile=lambda: None
        )
        self._tools = [rig.pay, rig.notify, wire, rig.work, self.hold, self.hold, rig.reserve]
        rig.unit.invariant(lambda world: world.used <= POOL, name="pool")
        self.is_saga = self.random.random() < 0.5
        root = self._node(self.random.randint(2, 4), 1)
        rig.define(bt.Saga(root) if self.is_saga else root)
        self.sim = Sim(rig.unit, slots=self.random.choice([1, 2, 32]))
        for tool in rig.unit.tools.values():
            self.sim.script(tool, then=lambda: self.random.choice(OUTCOMES))

    def live(self):
        sim, pick = self.sim, self.random.choice
        sim.go()
        for _ in range(25):
            match pick(["time"] * 6 + ["flag"] * 5 + ["answer", "answer", "go", "crash", "cancel"]):
                case "time":
                    sim.advance(pick([0.5, 1, 2, 5]))
                case "flag":
                    flag = pick(["alarm", "alarm", "closed", "leaked", "paused"])
                    sim.set(**{flag: not getattr(sim.world, flag)})
                case "answer":
                    for request in sim.approvals():
                        pick([sim.approve, sim.approve, sim.reject])(request.id, by="fiona")
                case "go":
                    sim.go()
                case "crash":
                    sim.restart(after=pick([0, 3]))
                case "cancel":
                    sim.cancel(pick(sim.runs()).id, by="olga")
        sim.set(alarm=False, leaked=False, paused=False)
        sim.advance(HOUR)

    def settle_truthfully(self):
        sim = self.sim
        while doubts := [(run.id, key) for run in sim.runs() for key in run.in_doubt]:
            for run, key in doubts:
                happened = any(each.key == key and each.landed for each in sim.attempts)
                sim.settle(run, key, happened=happened, by="olga")
            sim.advance(300)

    def _leaf(self, name, turns):
        pick = self.random.choice
        match pick(["act"] * 7 + ["approved", "alarm", "calm", "wait"]):
            case "alarm":
                return bt.Condition(lambda world: world.alarm, name=name)
            case "calm":
                return bt.WaitUntil(lambda world: not world.alarm, name=name)
            case "wait":
                return bt.Wait(pick([1, 4]), name=name)
            case kind:
                self.turns[name] = turns
                approval = bt.Approval("finance", within=10) if kind == "approved" else None
                self.needs_approval |= {name} if approval else set()
                immediate = self.random.random() < 0.1
                tools = self._unscoped() if immediate else self._tools
                return bt.Act(pick(tools), {}, approval=approval, immediate=immediate, name=name)

    def _unscoped(self):
        """What must act at once may not be in a scope that a reflex can close."""
        return [tool for tool in self._tools if tool.scope is None]

    def _retry(self, name, one, pause):
        self._tries *= 2
        child = one()
        self._tries //= 2
        return bt.Retry(2, child, pause=pause, name=name)

    def _finally(self, name, one):
        body, cleanup = one(), one()
        acts = [node for node in cleanup.iterate() if isinstance(node, bt.Act)]
        if all(act.tool.effect != "irreversible" for act in acts):
            # Such a clean-up runs once for each try.
            self.turns.update({act.name: self.turns[act.name] * self._tries for act in acts})
        return bt.Finally(body, cleanup, name=name)

    def _simplex(self, name, one):
        advanced, immediate, every_tool = one(), self.random.random() < 0.5, self._tools
        self._tools = self._unscoped() if immediate else every_tool
        fallback, self._tools = one(), every_tool
        return bt.Simplex(advanced=advanced, fallback=fallback, immediate=immediate, name=name)

    def _node(self, depth, turns):
        name, pick = f"n{next(self._names)}", self.random.choice
        if depth == 0 or (name != "n0" and self.random.random() < 0.1):
            return self._leaf(name, turns)

        def one(times=1):
            return self._node(depth - 1, turns * times)

        def some():
            return [one() for _ in range(pick([2, 2, 3]))]

        def alarm():
            return bt.Condition(lambda world: world.alarm, name="alarm")

        none = bt.Mode(when=lambda world: world.closed)
        makers = [
            *[lambda: bt.Steps(*some(), name=name)] * 3,
            *[lambda: bt.Saga(one(), name=name)] * 2,
            *[lambda: self._retry(name, one, pick([0, 2]))] * 2,
            lambda: bt.Fallback(*some(), name=name),
            lambda: bt.Fallback(bt.Steps(alarm(), one(), name="on alarm"), one(), name=name),
            lambda: bt.Fallback(decorators.SuccessIsRunning("hold", alarm()), one(), name=name),
            lambda: bt.Parallel(*some(), until=pick(["all", "all", "any"]), name=name),
            lambda: composites.Sequence(name, memory=False, children=some()),
            lambda: composites.Selector(name, memory=True, children=some()),
            lambda: pick([decorators.Inverter, decorators.FailureIsSuccess])(name, one()),
            lambda: bt.Repeat(2, one(2), name=name),
            lambda: bt.ForEach(lambda: [1, 2], one(2), name=name),
            lambda: bt.Deadline(pick([1, 3, 12]), one(), name=name),
            lambda: self._finally(name, one),
            lambda: bt.Modes(none=none, deterministic=bt.Mode(do=one()), name=name),
            lambda: self._simplex(name, one),
            lambda: bt.Subsume(pick([self.rig.leak, self.rig.pause]), planner=one(), name=name),
        ]
        return pick(makers)()
