"""Law 6: an exception is recorded, changes nothing and stops no other run."""

import sys

import pytest
from py_trees.blackboard import Blackboard

import bt_exec as bt
from tests.nodes.rig import (
    RUNNING,
    SUCCESS,
    Ended,
    Leaf,
    Rig,
    alarm,
    boom,
    bump,
    ready,
    seq,
)

PLACES = {
    "condition": lambda t: bt.Condition(boom, name="x"),
    "wait until": lambda t: bt.WaitUntil(boom, name="x"),
    "arguments": lambda t: bt.Act(t.a, boom, name="x"),
    "time": lambda t: bt.Wait(boom, name="x"),
    "deadline": lambda t: bt.Deadline(boom, bt.Wait(1), name="x"),
    "items": lambda t: bt.ForEach(boom, bt.Wait(1), name="x"),
    "until": lambda t: bt.Repeat(2, bt.Wait(0), until=boom, name="x"),
    "match": lambda t: bt.WaitForSignal(Ended, match={"job": boom}, name="x"),
    "question": lambda t: bt.AskPerson("ops", boom, answer=int, into="count", name="x"),
    "foreign leaf": lambda t: Leaf("x", lambda _: boom()),
    "foreign terminate": lambda t: Leaf("x", lambda _: SUCCESS, lambda s: s is SUCCESS and boom()),
}


@pytest.mark.parametrize("place", PLACES)
def test_law_6_an_exception_fails_the_run_by_name_and_is_no_ordinary_failure(place):
    r = Rig(lambda t: bt.Fallback(PLACES[place](t), bt.Act(t.pay))).go()
    assert (r.status, r.run.reason, r.calls) == ("failed", "job/x: ValueError: boom", [])
    assert r.entries("node.failed") == [{"node": "job/x", "error": "ValueError: boom"}]


def endless():
    return endless()


@pytest.mark.parametrize(
    ("guard", "symptom"),
    [
        (lambda: float("nan"), "returned nan"),
        (lambda: bt.Status.FAILURE, "returned Status.FAILURE"),
        (lambda: ready, "Return True or False"),
        (lambda: (row > 0 for row in [0]), "Return True or False"),
        (lambda: next(iter([])), "StopIteration"),
        (lambda: sys.exit(3), "SystemExit"),
        (endless, "RecursionError"),
        (lambda world: world.alram, "World has no field 'alram'"),
        (lambda world: setattr(world, "alarm", True), "only reducers change the world"),
        (lambda world: world.rows.update(x=1), "only reducers change the world"),
    ],
    ids=[
        "NaN",
        "status",
        "function",
        "generator",
        "stop",
        "exit",
        "recursion",
        "typo",
        "write",
        "row",
    ],
)
def test_law_6_a_guard_that_gives_no_answer_does_not_let_the_call_through(guard, symptom):
    r = Rig(lambda t: bt.Steps(bt.Condition(guard, name="x"), bt.Act(t.pay))).go()
    assert (r.status, r.calls, r.sim.world.alarm, r.sim.world.rows) == ("failed", [], False, {})
    assert r.run.reason.startswith("job/x: ")
    assert symptom in r.run.reason


def test_law_6_an_update_that_raises_changes_nothing_but_earlier_ones_stand(rig):
    def half(state):
        state.text = "half"
        boom()

    r = rig(lambda t: bt.Steps(bt.Update(bump), bt.Update(half))).go()
    assert (r.status, r.state.count, r.state.text) == ("failed", 1, "")


def test_law_6_a_leaf_that_raises_leaves_the_blackboard_as_it_was(rig):
    seen = []

    def half(leaf):
        Blackboard.set("n", 1)
        boom()

    def build(t):
        Blackboard.set("n", 0)
        look = Leaf("look", lambda _: seen.append(Blackboard.get("n")) or SUCCESS)
        return bt.Finally(Leaf("half", half), look)

    assert (rig(build).go().status, seen) == ("failed", [0])


def test_law_6_what_a_leaf_wrote_before_a_later_one_raised_is_there_for_the_clean_up(rig):
    seen = []

    def build(t):
        Blackboard.set("n", 0)
        take = Leaf("take", lambda _: Blackboard.set("n", 1) or SUCCESS)
        look = Leaf("look", lambda _: seen.append(Blackboard.get("n")) or SUCCESS)
        return bt.Finally(bt.Steps(take, bt.Condition(boom)), look)

    assert (rig(build).go().status, seen) == ("failed", [1])


def test_law_6_a_call_proposed_in_the_tick_that_raises_is_never_sent(rig):
    r = rig(lambda t: bt.Parallel(bt.Act(t.pay), bt.Condition(boom))).go().advance(60)
    assert (r.status, r.calls) == ("failed", [])


def test_law_6_an_exception_unwinds_sagas_and_stays_the_runs_reason(rig):
    def build(t):
        return bt.Finally(bt.Saga(bt.Steps(bt.Act(t.reserve), bt.Condition(boom))), bt.Act(t.off))

    r = rig(build).go()
    assert r.calls == ["reserve", "release", "off"]
    assert (r.status, r.run.reason) == ("failed", "job/saga/steps/boom: ValueError: boom")


def test_law_6_a_run_that_raises_stops_no_other_run_woken_with_it(rig):
    r = rig(lambda t: bt.WaitUntil(lambda world, state: world.ready and 1 / int(state.key)))
    r.go("1").go("0").go("2").set(ready=True)
    assert [run.status for run in r.sim.runs()] == ["succeeded", "failed", "succeeded"]


def test_law_6_a_terminate_that_raises_does_not_keep_the_stop_from_its_siblings(rig):
    stops = []

    def build(t):
        first = Leaf("first", lambda _: RUNNING, lambda _: boom())
        return bt.Parallel(first, Leaf("second", lambda _: RUNNING, stops.append))

    r = rig(build).go().cancel()
    assert (r.status, stops) == ("failed", [bt.Status.INVALID])
    assert r.entries("node.failed") == [{"node": "job/first", "error": "ValueError: boom"}]


class Clumsy(bt.Node):
    def update(self):
        return RUNNING

    def halt(self):
        boom()


@pytest.mark.parametrize(
    "stop", [lambda r: r.cancel(), lambda r: r.set(alarm=True)], ids=["cancel", "preempt"]
)
def test_law_6_a_halt_that_raises_is_recorded_and_its_siblings_are_stopped(stop):
    def build(t):
        both = bt.Parallel(Clumsy("x"), bt.Act(t.a, approval=bt.Approval("ops")))
        return seq(bt.Condition(lambda world: not alarm(world)), both)

    r = stop(Rig(build).go())
    assert (r.status, r.sim.approvals()) == ("failed", [])
    assert r.entries("node.failed") == [{"node": "job/parallel/x", "error": "ValueError: boom"}]


@pytest.mark.parametrize("part", ["when", "key", "start"])
def test_law_6_a_trigger_that_raises_shows_as_a_failed_run(part):
    r = Rig(lambda t: bt.Act(t.pay), **{part: boom}).go()
    [run] = r.sim.runs()
    assert (run.status, run.reason) == ("failed", "its trigger raised ValueError: boom")
    assert r.calls == []


def test_law_6_a_trigger_that_answers_nan_makes_no_call():
    assert Rig(lambda t: bt.Act(t.pay), when=lambda: float("nan")).go().calls == []
