"""Law 9: once a race has a winner, no loser makes its call, however the tree comes back to it."""

import pytest
from py_trees.common import ParallelPolicy
from py_trees.composites import Parallel
from py_trees.decorators import FailureIsRunning, SuccessIsRunning
from py_trees.timers import Timer

import bt_exec as bt
from tests.nodes.rig import NO, Rig, alarm, closed, ready, seq

POLICIES = {
    "one": lambda winner: ParallelPolicy.SuccessOnOne(),
    "selected": lambda winner: ParallelPolicy.SuccessOnSelected([winner]),
    "unsynchronised": lambda winner: ParallelPolicy.SuccessOnSelected([winner], synchronise=False),
}


@pytest.fixture(params=POLICIES)
def race(request):
    """The winner takes two seconds whenever it starts. The loser waits for `closed`."""

    def build(t, *work, others=()):
        winner = bt.Steps(Timer("timer", 2), *map(bt.Act, work), name="winner")
        loser = bt.Steps(bt.WaitUntil(closed), bt.Act(t.b), name="loser")
        return Parallel("race", POLICIES[request.param](winner), [loser, winner, *others])

    return build


def test_law_9_a_retry_keeps_a_stock_parallels_winner(rig, race):
    r = rig(lambda t: bt.Retry(2, bt.Steps(race(t, t.pay), bt.Act(t.c)), pause=5))
    r.script("c", NO).go().advance(3).set(closed=True).advance(60)
    assert (r.calls, r.status) == (["pay", "c", "c"], "succeeded")


def test_law_9_an_operators_retry_keeps_a_stock_parallels_winner(rig, race):
    r = rig(lambda t: bt.Steps(race(t, t.pay), bt.Act(t.c))).script("c", NO).go().advance(9)
    r.set(closed=True).restart().sim.retry("a", by="olga")
    assert (r.advance(60).calls, r.status) == (["pay", "c", "c"], "succeeded")


def test_law_9_a_plain_re_tick_keeps_a_stock_parallels_winner(rig, race):
    r = rig(lambda t: seq(race(t, t.pay), bt.WaitUntil(ready))).go().advance(9)
    assert (r.restart().set(closed=True, ready=True).advance(60).calls, r.status) == (
        ["pay"],
        "succeeded",
    )


def test_law_9_only_the_winner_does_its_undone_work_again(rig, race):
    def build(t):
        racing = race(t, t.pay, t.reserve, others=[bt.Wait(4)])
        return bt.Retry(2, bt.Saga(bt.Steps(racing, bt.Act(t.c))), pause=5)

    r = rig(build).script("c", NO).go().advance(3).set(closed=True).advance(60)
    assert r.calls == ["pay", "reserve", "c", "release", "reserve", "c"]


def test_a_guard_beside_the_winner_is_still_asked(rig, race):
    def build(t):
        calm = SuccessIsRunning("watch", bt.Condition(lambda world: not world.alarm))
        return seq(race(t, t.pay, others=[calm]), bt.WaitUntil(ready))

    r = rig(build).go().advance(9).set(alarm=True)
    assert (r.calls, r.status) == (["pay"], "failed")


def test_each_turn_of_a_loop_has_its_own_race(rig):
    def build(t):
        first = bt.Steps(bt.WaitUntil(ready), bt.Act(t.a), name="first")
        second = bt.Steps(bt.Wait(3), bt.Act(t.b), name="second")
        race = Parallel("race", ParallelPolicy.SuccessOnOne(), [first, second])
        return bt.Saga(bt.Repeat(2, race, every=10))

    assert rig(build).go().advance(5).set(ready=True).advance(60).calls == ["b", "a"]


def test_a_race_that_a_guard_won_is_run_when_the_guard_lapses(rig):
    def build(t):
        racers = [FailureIsRunning("is there", bt.Condition(alarm)), bt.Act(t.drive)]
        return seq(Parallel("race", ParallelPolicy.SuccessOnOne(), racers), bt.WaitUntil(ready))

    r = rig(build).set(alarm=True).go()
    assert r.calls == []
    assert r.set(alarm=False).calls == ["drive"]


def test_law_9_a_race_is_not_run_again_while_an_earlier_turn_of_its_winner_stands():
    def build(t):
        pay = bt.Fallback(bt.Condition(lambda item: item, name="is paid"), bt.Act(t.pay, {}))
        winner = bt.Steps(bt.ForEach(lambda: [0, 1], pay), bt.Act(t.reserve), name="winner")
        race = bt.Parallel(
            bt.Steps(bt.WaitUntil(closed), bt.Act(t.b), name="loser"), winner, until="any"
        )
        return bt.Retry(2, bt.Saga(bt.Steps(race, bt.Act(t.c))), pause=5)

    r = Rig(build).script("c", NO).go().set(closed=True).advance(60)
    assert r.calls == ["pay", "reserve", "c", "release", "reserve", "c"]
