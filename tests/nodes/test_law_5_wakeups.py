"""Law 5: a run ticks only when something that it waits for or has read changes."""

import gc
import threading
from datetime import UTC, datetime

import pytest
from py_trees import behaviours, decorators

import bt_exec as bt
from bt_exec.kernel import round
from tests.nodes.rig import (
    NO,
    RUNNING,
    Ended,
    Leaf,
    Rig,
    SetRow,
    State,
    Ticks,
    alarm,
    bump,
    ready,
    sel,
    seq,
)


def counted(rig, build, **options):
    ticks = Ticks()
    r = rig(build, visitors=[ticks], **options).go()
    ticks.take()
    return r, ticks


def test_law_5_only_a_change_of_a_field_that_was_read_ticks_the_run(rig):
    r, ticks = counted(rig, lambda t: bt.WaitUntil(lambda world: world.level > 5))
    r.set(alarm=True).set(level=0).send(SetRow(key="a", value=1)).advance(10**6)
    assert ticks.take() == 0
    r.set(level=1)
    assert (ticks.take(), r.status) == (1, "waiting")
    r.set(level=6).set(level=7)
    assert (ticks.take(), r.status) == (1, "succeeded")


def test_law_5_two_fields_changed_by_one_signal_tick_the_run_once(rig):
    r, ticks = counted(rig, lambda t: bt.WaitUntil(lambda world: world.level + world.alarm > 9))
    r.set(level=1, alarm=True)
    assert ticks.take() == 1


def test_law_5_a_row_wakes_only_its_readers_when_added_changed_or_deleted(rig):
    r, ticks = counted(
        rig, lambda t: bt.WaitUntil(lambda world, state: world.rows.get(state.key) == 9)
    )
    r.go("b").go("ab")
    ticks.take()
    for key, value, woken in [("z", 1, 0), ("a", 1, 1), ("a", 1, 0), ("a", 2, 1), ("a", None, 1)]:
        r.send(SetRow(key=key, value=value))
        assert ticks.take() == woken


@pytest.mark.parametrize("read", [len, list, bool, lambda rows: sum(rows.values())])
def test_law_5_reading_a_whole_table_subscribes_to_every_row(rig, read):
    r, ticks = counted(rig, lambda t: bt.WaitUntil(lambda world: read(world.rows) == -1))
    r.send(SetRow(key="x", value=1)).send(SetRow(key="x", value=None)).set(alarm=True)
    assert ticks.take() == 2


def test_law_5_what_is_no_longer_read_no_longer_wakes(rig):
    r, ticks = counted(rig, lambda t: bt.Steps(bt.WaitUntil(ready), bt.WaitUntil(alarm)))
    r.set(ready=True).set(ready=False)
    ticks.take()
    r.set(ready=True).set(ready=False)
    assert ticks.take() == 0


def test_law_5_the_gates_reads_subscribe_nobody():
    ticks = Ticks()

    r = Rig(lambda t: bt.Act(t.a), visitors=[ticks])
    r.unit.rule(r.tools.a, name="low")(lambda world: world.level < 5)
    r.sim.restart(r.unit)
    r.script("a", bt.After(10)).go()
    ticks.take()
    r.set(level=9)
    assert (r.calls, ticks.take()) == (["a"], 0)


def test_law_5_a_signal_wakes_only_the_run_that_it_matches(rig):
    r, ticks = counted(
        rig, lambda t: bt.WaitForSignal(Ended, match={"job": lambda state: state.key})
    )
    r.send(Ended(job="b"))
    assert ticks.take() == 0
    r.send(Ended(job="a"))
    assert ticks.take() == 1


def test_law_5_clock_reached_wakes_the_run_once_exactly_then(rig):
    noon = datetime(2026, 1, 1, 12, tzinfo=UTC)
    r, ticks = counted(rig, lambda t: bt.WaitUntil(lambda clock: clock.reached(noon)))
    r.advance(86400)
    assert (ticks.take(), next(r.sim.ledger(kind="run.ended")).time) == (1, noon)


def test_law_5_a_guard_that_reads_the_time_is_polled(rig):
    r, ticks = counted(rig, lambda t: bt.WaitUntil(lambda now: now.second >= 5), poll=2)
    assert (r.advance(60).status, ticks.take()) == ("succeeded", 3)


def test_law_5_a_running_foreign_behaviour_is_polled(rig):
    r, ticks = counted(rig, lambda t: Leaf("busy", lambda _: RUNNING), poll=2)
    assert (r.advance(10).status, ticks.take()) == ("running", 5)


def test_law_5_polling_ends_when_the_foreign_behaviour_is_stopped(rig):
    def build(t):
        return sel(seq(bt.Condition(alarm), bt.WaitUntil(ready)), behaviours.Running("busy"))

    r, ticks = counted(rig, build)
    assert (r.set(alarm=True).advance(100).status, ticks.take()) == ("waiting", 1)


@pytest.mark.parametrize(
    "wrap",
    [
        decorators.Inverter,
        decorators.FailureIsSuccess,
        decorators.Count,
        lambda name, child: decorators.StatusToBlackboard(name, child, "status"),
    ],
)
def test_law_5_a_stock_decorator_above_a_wait_is_not_polled(rig, wrap):
    r, ticks = counted(rig, lambda t: wrap("wrap", bt.WaitUntil(ready)))
    r.advance(1)
    ticks.take()
    assert (r.advance(100).status, ticks.take()) == ("waiting", 0)


def test_law_5_a_run_ticks_until_an_earlier_node_has_seen_a_later_ones_change(rig):
    def build(t):
        work = bt.Steps(bt.Update(bump), bt.WaitUntil(ready))
        return sel(bt.Condition(lambda state: state.count == 1), work)

    assert rig(build).go().status == "succeeded"


def test_law_5_an_earlier_node_sees_a_result_stored_by_a_later_one(rig):
    def build(t):
        work = bt.Steps(bt.Act(t.a, into="text"), bt.WaitUntil(ready))
        return sel(bt.Condition(lambda state: state.text), work)

    assert rig(build).go().status == "succeeded"


def test_law_5_a_call_does_not_go_out_on_a_condition_that_an_update_has_just_broken(rig):
    def build(t):
        return seq(bt.Condition(lambda state: state.count == 0), bt.Update(bump), bt.Act(t.pay))

    r = rig(build).go()
    assert (r.status, r.calls) == ("failed", [])


def crowd(size, ticks):
    r = Rig(lambda t: bt.WaitUntil(lambda world: world.level >= 2), visitors=[ticks])
    for key in range(size):
        r.go(str(key))
    ticks.take()
    return r


def test_law_5_thousands_of_waiting_runs_are_drained_in_bounded_steps(monkeypatch):
    ticks, per_step, step = Ticks(), [], round.step
    r = crowd(2000, ticks)

    def counting_step(*arguments):
        effects = step(*arguments)
        per_step.append(ticks.take())
        return effects

    monkeypatch.setattr(round, "step", counting_step)
    r.set(alarm=True).advance(10**6)
    assert per_step == [0]
    r.set(level=2)
    assert sum(per_step) == 2000
    assert max(per_step) <= 64
    assert {run.status for run in r.sim.runs()} == {"succeeded"}


def test_law_5_wakeups_survive_a_crash_in_the_middle_of_draining(monkeypatch):
    ticks, step = Ticks(), round.step
    r = crowd(300, ticks)

    def crashing_step(*arguments):
        if ticks.count > 100:
            raise InterruptedError
        return step(*arguments)

    with monkeypatch.context() as patch, pytest.raises(InterruptedError):
        patch.setattr(round, "step", crashing_step)
        r.set(level=2)
    assert ticks.count < 300
    assert {run.status for run in r.restart().sim.runs()} == {"succeeded"}
    assert ticks.count == 300


def test_law_5_a_waiting_run_holds_no_thread_and_no_object():
    def census():
        gc.collect()
        return sum(type(o) in (State, bt.WaitUntil) for o in gc.get_objects())

    r, threads = Rig(lambda t: bt.WaitUntil(lambda state: False)).go(), threading.active_count()
    before = census()
    for key in range(50):
        r.go(str(key))
    assert census() <= before
    assert threading.active_count() <= threads


def restless(state):
    state.count += 1
    return False


@pytest.mark.parametrize(
    "build",
    [
        lambda t: bt.WaitUntil(restless),
        lambda t: bt.Repeat(None, bt.Update(bump)),
        lambda t: bt.Repeat(None, behaviours.Success("yes")),
        lambda t: bt.Saga(bt.Steps(bt.Act(t.reserve), bt.WaitUntil(restless))),
    ],
    ids=["guard", "updates", "stock leaf", "in a saga"],
)
def test_law_5_a_tree_that_never_goes_quiet_fails_its_run(build):
    r = Rig(build).go()
    assert r.status == "failed"
    assert "never goes quiet" in r.run.reason
    assert r.calls in ([], ["reserve", "release"])


def test_law_5_endless_retry_of_a_refused_call_is_paced():
    r = Rig(lambda t: bt.Retry(None, bt.Act(t.a))).script("a", then=NO).go().advance(3)
    assert r.times == [0, 1, 2, 3]


def test_law_5_a_long_finite_loop_is_not_mistaken_for_a_restless_tree():
    r = Rig(lambda t: bt.Repeat(2500, bt.Update(bump))).go().advance(1)
    assert (r.status, r.state.count) == ("succeeded", 2500)
