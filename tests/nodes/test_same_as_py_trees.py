"""Stock trees tick in the kernel exactly as they do in py_trees alone."""

from collections import Counter
from types import SimpleNamespace
from unittest import mock

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from py_trees import behaviours, composites, decorators, timers
from py_trees.behaviour import Behaviour
from py_trees.blackboard import Blackboard
from py_trees.common import OneShotPolicy, ParallelPolicy
from py_trees.visitors import VisitorBase

import bt_exec as bt
from bt_exec.kernel.build import adapters
from bt_exec.kernel.ticking import blackboard
from tests.nodes.rig import FAILURE, RUNNING, SUCCESS, Go

TICKS = 12
SECOND_RUN_STARTS = 2.5
COUNTERS = ("ticks", "success", "failures", "final_status", "total_tick_count", "interrupt_count")


class Scripted(Behaviour):
    def __init__(self, name, script, note):
        super().__init__(name)
        self.script, self.note, self.ticks = script, note, 0

    def initialise(self):
        self.note((self.name, "initialise"))

    def update(self):
        self.ticks += 1
        status = self.script[self.ticks % len(self.script)]
        self.note((self.name, "update", status))
        return status

    def terminate(self, new_status):
        self.note((self.name, "terminate", self.status, new_status))


class Forever(decorators.Decorator):
    """Keeps the run alive, so that finished trees are ticked again, once each poll."""

    def update(self):
        Blackboard.set("tick", Blackboard.get("tick") + 1)
        return RUNNING


class Recorder(VisitorBase):
    def __init__(self):
        super().__init__()
        self.ticks, self.events = [], []

    def run(self, node):
        self.events.append((node.name, "visited"))
        self.root = node

    def finalise(self):
        nodes = {
            node.name: (node.status, [getattr(node, name, None) for name in COUNTERS])
            for node in self.root.iterate()
        }
        self.ticks.append((nodes, self.root.tip().name, [*self.events], dict(Blackboard.storage)))
        self.events.clear()


def parallel(policy):
    return lambda name, children, n: composites.Parallel(name, policy(children, n), children)


def selection(children, n):
    return children[n % len(children) :][:2]


def plain(kind):
    return lambda name, child, n: kind(name, child)


COMPOSITES = {
    "sequence": lambda name, children, n: composites.Sequence(name, False, children),
    "sequence*": lambda name, children, n: composites.Sequence(name, True, children),
    "selector": lambda name, children, n: composites.Selector(name, False, children),
    "selector*": lambda name, children, n: composites.Selector(name, True, children),
    "all": parallel(lambda children, n: ParallelPolicy.SuccessOnAll(False)),
    "all*": parallel(lambda children, n: ParallelPolicy.SuccessOnAll(True)),
    "one": parallel(lambda children, n: ParallelPolicy.SuccessOnOne()),
    "selected": parallel(lambda c, n: ParallelPolicy.SuccessOnSelected(selection(c, n), False)),
    "selected*": parallel(lambda c, n: ParallelPolicy.SuccessOnSelected(selection(c, n), True)),
}
PLAIN = (
    "Count", "Inverter", "PassThrough", "RunningIsFailure", "RunningIsSuccess",
    "FailureIsSuccess", "FailureIsRunning", "SuccessIsFailure", "SuccessIsRunning",
)  # fmt: skip
DECORATORS = {name: plain(getattr(decorators, name)) for name in PLAIN} | {
    "Repeat": decorators.Repeat,
    "Retry": decorators.Retry,
    "Timeout": decorators.Timeout,
    "OneShot": lambda name, child, n: decorators.OneShot(name, child, [*OneShotPolicy][n % 2]),
    "Condition": lambda name, child, n: decorators.Condition(name, child, [*bt.Status][n - 1]),
    "StatusToBlackboard": lambda name, child, n: decorators.StatusToBlackboard(name, child, "seen"),
    "ForEach": lambda name, child, n: decorators.ForEach(name, child, "items", "item"),
    "EternalGuard": lambda name, child, n: decorators.EternalGuard(
        name, child, lambda: Blackboard.get("tick") % (n + 2) != n
    ),
}
LEAVES = {
    "Timer": timers.Timer,
    "TickCounter": lambda name, n: behaviours.TickCounter(name, n, SUCCESS),
    "Periodic": behaviours.Periodic,
    "StatusQueue": lambda name, n: behaviours.StatusQueue(name, [RUNNING] * n + [FAILURE], None),
}

numbers = st.integers(1, 3)
scripts = st.lists(st.sampled_from([RUNNING, SUCCESS, FAILURE]), min_size=2, max_size=5)


@st.composite
def shapes(draw, depth=3):
    family = draw(st.sampled_from([COMPOSITES, DECORATORS, DECORATORS, COMPOSITES, None]))
    if depth and family:
        size = draw(st.integers(2, 3)) if family is COMPOSITES else 1
        children = [draw(shapes(depth - 1)) for _ in range(size)]
        return draw(st.sampled_from([*family])), draw(numbers), children
    if draw(st.integers(0, 4)) == 4:
        return draw(st.sampled_from([*LEAVES])), draw(numbers), []
    return "scripted", draw(scripts), []


def grow(shape, name, note):
    kind, detail, below = shape
    children = [grow(child, f"{name}.{i}", note) for i, child in enumerate(below)]
    if kind in COMPOSITES:
        return COMPOSITES[kind](name, children, detail)
    if kind in DECORATORS:
        return DECORATORS[kind](name, children[0], detail)
    return LEAVES[kind](name, detail) if kind in LEAVES else Scripted(name, detail, note)


def build(shape, recorder):
    Blackboard.set("tick", 0)
    Blackboard.set("items", ["x", "y", "z"])
    return Forever("root", grow(shape, "n", recorder.events.append))


def alone(shape):
    recorder = Recorder()

    def now():
        # A touch fast, since py_trees fires after a due time and the kernel at it.
        return len(recorder.ticks) * 1.0001

    clock = SimpleNamespace(time=now, monotonic=now)
    with (
        mock.patch.object(Blackboard, "storage", {}),
        mock.patch.object(decorators, "time", clock),
        mock.patch.object(timers, "time", clock),
    ):
        root = build(shape, recorder)
        for _ in range(TICKS):
            for node in root.tick():
                recorder.run(node)
            recorder.finalise()
    return recorder.ticks


def in_the_kernel(shape, rebuild):
    """The ticks of two runs that take turns on one tree."""
    recorder = Recorder()

    def declare():
        unit = bt.Unit("stock")
        unit.tree(on=Go, name="tree", poll=1, visitors=[recorder])(lambda: build(shape, recorder))
        return unit

    sim = bt.Simulator(declare())
    runs = [], []
    for half_seconds in range(2 * TICKS):
        if half_seconds in (0, 2 * SECOND_RUN_STARTS):
            sim.send(Go())
        runs[half_seconds % 2].extend(recorder.ticks)
        recorder.ticks.clear()
        if rebuild and half_seconds % 2:
            sim.restart(declare())
        sim.advance(0.5)
    return runs


def kinds_in(shape):
    return [shape[0], *(kind for child in shape[2] for kind in kinds_in(child))]


def compare(examples, *, rebuild=False, phases=tuple(Phase)):
    seen = Counter()

    @settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        database=None,
        phases=phases,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    @given(shapes())
    def same(shape):
        expected = alone(shape)
        first, second = in_the_kernel(shape, rebuild)
        assert first == expected
        assert second == expected[: TICKS - int(SECOND_RUN_STARTS)]
        seen.update(kinds_in(shape))
        seen["ticks"] += len(first) + len(second)

    same()
    return seen


@pytest.mark.long
def test_stock_trees_tick_as_in_py_trees_with_a_save_and_restore_between_ticks():
    seen = compare(200)
    assert seen.pop("ticks") >= 4000
    assert seen.keys() == {*COMPOSITES, *DECORATORS, *LEAVES, "scripted"}


def test_stock_trees_tick_as_in_py_trees_when_rebuilt_between_ticks():
    assert compare(60, rebuild=True)["ticks"] >= 1200


class Unvisited(bt.Node):
    """A root that shows each tick to the recorder itself, so that the tree needs no visitor."""

    def __init__(self, child, recorder):
        super().__init__("root", [child])
        self.recorder = recorder

    def update(self):
        self.run(self.children[0])
        self.recorder.root = self.children[0]
        self.recorder.finalise()
        self.context.poll()
        return RUNNING


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.booleans(), st.lists(shapes(1), min_size=1, max_size=3))
def test_a_sequence_ticks_the_same_with_no_visitor(memory, below):
    def ticks(visitors):
        recorder, unit = Recorder(), bt.Unit("stock")

        def tree():
            Blackboard.set("tick", 0)
            Blackboard.set("items", ["x", "y", "z"])
            children = [grow(each, f"n{i}", recorder.events.append) for i, each in enumerate(below)]
            return Unvisited(composites.Sequence("sequence", memory, children), recorder)

        unit.tree(on=Go, poll=1, visitors=visitors)(tree)
        sim = bt.Simulator(unit)
        sim.send(Go())
        sim.advance(TICKS)
        assert len(recorder.ticks) > TICKS
        return recorder.ticks

    assert ticks([]) == ticks([VisitorBase()])


def test_the_generator_knows_every_stock_decorator():
    kinds = decorators.Decorator.__subclasses__()
    stock = {kind.__name__ for kind in kinds if kind.__module__ == decorators.__name__}
    assert stock == DECORATORS.keys()


def forget_current_child(self, saved):
    adapters.StateAdapter.restore(self, saved)
    self.node.current_child = self.node.children[0]


@pytest.mark.parametrize(
    ("owner", "method", "broken"),
    [
        (adapters.CompositeAdapter, "restore", forget_current_child),
        (adapters.CompositeAdapter, "reset", lambda self: None),
        (adapters.ForeignAdapter, "restore", adapters.StateAdapter.restore),
        (adapters.ForeignAdapter, "reset", adapters.StateAdapter.reset),
        (adapters.StateAdapter, "restore", lambda self, saved: None),
        (adapters, "_on_the_drivers_clock", lambda site, update: update),
        (blackboard, "pack_blackboard", lambda *_: {"tick": 0, "items": ["x", "y", "z"]}),
    ],
)
def test_the_comparison_notices_a_broken_adapter(monkeypatch, owner, method, broken):
    monkeypatch.setattr(owner, method, broken)
    with pytest.raises(AssertionError):
        compare(200, phases=[Phase.generate])
