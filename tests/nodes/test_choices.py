"""Law 9: a job that stands is not done a second way when its branch is preempted and resumed."""

import pytest
from py_trees.common import ParallelPolicy
from py_trees.composites import Parallel, Selector, Sequence

import bt_exec as bt
from tests.nodes.rig import alarm, closed, ready

LATER = {
    "steps": lambda pay: bt.Steps(pay, bt.Wait(5)),
    "nested": lambda pay: bt.Steps(bt.Steps(bt.Fallback(pay)), bt.Wait(5)),
    "retried": lambda pay: bt.Retry(2, bt.Steps(pay, bt.Wait(5))),
    "parallel": lambda pay: bt.Parallel(pay, bt.Wait(5)),
    "stock": lambda pay: Parallel("both", ParallelPolicy.SuccessOnAll(), [pay, bt.Wait(5)]),
    "loop": lambda pay: bt.Repeat(1, bt.Steps(pay, bt.Wait(5))),
}


def ways(t, *then):
    return [bt.Steps(bt.Condition(ready), bt.Act(t.a)), bt.Steps(bt.Act(t.pay), *then, name="b")]


def paused_by_an_alarm(work):
    return bt.Fallback(
        Sequence("pause", False, [bt.Condition(alarm), bt.WaitUntil(closed)]), work, name="top"
    )


@pytest.mark.parametrize("memory", [False, True])
@pytest.mark.parametrize("later", LATER)
def test_law_9_a_choice_that_was_left_behind_stands_after_a_preemption(rig, later, memory):
    r = rig(lambda t: paused_by_an_alarm(LATER[later](Selector("pay", memory, ways(t)))))
    r.go().set(alarm=True, ready=True).set(alarm=False).advance(10)
    assert (r.calls, r.status) == (["pay"], "succeeded")


def test_law_9_a_selector_with_memory_goes_on_in_the_way_that_has_had_an_effect(rig):
    r = rig(lambda t: paused_by_an_alarm(Selector("pay", True, ways(t, bt.Wait(5)))))
    r.go().set(alarm=True, ready=True).set(alarm=False).advance(10)
    assert (r.calls, r.status) == (["pay"], "succeeded")


def test_a_choice_that_the_tree_comes_back_to_on_every_tick_still_asks_its_guards(rig):
    r = rig(lambda t: paused_by_an_alarm(Sequence("s", False, [bt.Fallback(*ways(t)), bt.Wait(5)])))
    r.go().set(alarm=True, ready=True).set(alarm=False)
    assert r.calls == ["pay", "a"]


def test_a_choice_that_is_stopped_on_every_tick_lets_its_run_go_quiet(rig):
    def build(t):
        racers = [bt.Steps(bt.Fallback(*ways(t)), bt.Wait(50)), bt.Condition(alarm)]
        race = Parallel("race", ParallelPolicy.SuccessOnAll(synchronise=False), racers)
        return bt.Fallback(race, bt.Wait(5))

    r = rig(build).set(alarm=True).go().set(alarm=False).set(level=1).advance(10)
    assert (r.calls, r.status) == (["pay"], "succeeded")
