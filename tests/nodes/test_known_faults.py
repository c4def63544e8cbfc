"""Faults that users of plain behaviour trees meet, and what happens here instead.

`seq` and `sel` check again from their first child on each tick.
"""

import pytest
from py_trees import behaviours, decorators, timers
from py_trees.blackboard import Blackboard

import bt_exec as bt
from tests.nodes.rig import (
    NO,
    RUNNING,
    SUCCESS,
    Leaf,
    Rig,
    Ticks,
    alarm,
    boom,
    ready,
    sel,
    seq,
    unless_alarm,
)


def test_an_alarm_that_comes_and_goes_does_not_pay_again(rig):
    r = rig(lambda t: unless_alarm(bt.Steps(bt.Act(t.pay), bt.Wait(10)))).go()
    for _ in range(3):
        r.set(alarm=True).advance(1).set(alarm=False).advance(1)
    assert (r.advance(10).status, r.calls) == ("succeeded", ["pay"])


def test_unsent_calls_of_a_preempted_branch_are_withdrawn_before_its_successor_starts(rig):
    def build(t):
        drive = bt.Act(t.drive, approval=bt.Approval("ops"))
        return sel(seq(bt.Condition(alarm), bt.Act(t.brake)), drive)

    r = rig(build).go()
    [request] = r.sim.approvals()
    r.set(alarm=True)
    story = [(e.kind, e.data.get("tool")) for e in r.sim.ledger()]
    assert story.index(("call.withdrawn", "drive")) < story.index(("call.sent", "brake"))
    assert not r.sim.approve(request.id, by="olga").accepted
    assert (r.status, r.calls) == ("succeeded", ["brake"])


def test_stock_repeat_above_a_call_is_a_definition_error():
    with pytest.raises(bt.DefinitionError, match=r"job/twice/pay: stock Repeat .* Use bt.Repeat"):
        Rig(lambda t: seq(decorators.Repeat("twice", bt.Act(t.pay), 2), bt.Wait(10)))


def test_our_repeat_pays_twice_however_often_it_is_ticked(rig):
    r = rig(lambda t: seq(bt.Repeat(2, bt.Act(t.pay)), behaviours.TickCounter("w", 9, SUCCESS)))
    assert (r.go().advance(5).advance(5).status, r.calls) == ("succeeded", ["pay", "pay"])


def test_retry_in_a_selector_makes_three_tries_and_one_escalation(rig):
    r = rig(lambda t: sel(bt.Retry(3, bt.Act(t.pay)), bt.Act(t.escalate)))
    r.script("pay", then=NO).script("escalate", bt.After(5)).go().advance(60)
    assert (r.status, r.calls) == ("succeeded", ["pay", "pay", "pay", "escalate"])


def test_for_each_over_an_empty_list_makes_no_call(rig):
    r = rig(lambda t: bt.ForEach(lambda signal: signal.items, bt.Act(t.pay, lambda item: {})))
    r.go("earlier", items=["x"]).go(items=[])
    assert (r.status, r.calls) == ("succeeded", ["pay"])


@pytest.mark.parametrize("returned", [None, True, "SUCCESS", bt.Status.INVALID])
def test_a_leaf_that_returns_no_status_fails_the_run_by_name(returned):
    r = Rig(lambda t: decorators.Retry("retry", Leaf("forgetful", lambda _: returned), 3)).go()
    assert r.status == "failed"
    assert r.run.reason == (
        f"job/forgetful: update() returned {returned!r}. Return SUCCESS, FAILURE or RUNNING."
    )


def test_a_leaf_that_raises_stops_its_sibling_and_no_other_run(rig):
    stops = []

    def fragile(world, state):
        return boom() if world.alarm and state.key == "a" else world.ready

    def build(t):
        sibling = Leaf("sibling", lambda _: RUNNING, stops.append)
        return bt.Parallel(sibling, bt.WaitUntil(fragile), until="any")

    r = rig(build).go().go("b").set(alarm=True)
    assert (r.status, r.run.reason) == ("failed", "job/fragile: ValueError: boom")
    assert stops == [bt.Status.INVALID]
    assert r.set(ready=True).sim.run("b").status == "succeeded"


@pytest.mark.parametrize("order", [1, -1])
def test_work_beside_a_guard_that_is_false_at_once_is_never_sent(rig, order):
    r = rig(lambda t: bt.Parallel(*[bt.Condition(ready), bt.Act(t.pay)][::order])).go()
    assert (r.advance(60).status, r.calls) == ("failed", [])


def test_a_condition_before_work_never_runs_so_the_work_is_sent_once(rig):
    r = rig(lambda t: sel(bt.Condition(lambda world: world.level > 9), bt.Act(t.a)))
    r.script("a", bt.After(10)).go()
    for level in range(1, 6):
        r.set(level=level).advance(1)
    assert (r.advance(5).status, r.calls) == ("succeeded", ["a"])


def test_a_slow_foreign_check_before_work_does_not_send_the_work_again(rig):
    def build(t):
        return sel(behaviours.TickCounter("check", 1, bt.Status.FAILURE), bt.Act(t.a))

    r = rig(build).script("a", bt.After(5)).go().advance(60)
    assert (r.status, r.calls) == ("succeeded", ["a"])


def test_stopping_a_finished_saga_is_not_read_as_undo(rig):
    r = rig(lambda t: unless_alarm(bt.Steps(bt.Saga(bt.Act(t.reserve)), bt.Wait(10)))).go()
    r.set(alarm=True).set(alarm=False).advance(10)
    assert (r.status, r.calls) == ("succeeded", ["reserve"])


def test_stock_timer_runs_on_the_drivers_clock(rig):
    r = rig(lambda t: timers.Timer("timer", 3600)).go()
    assert r.advance(3599).status == "waiting"
    assert r.advance(1).status == "succeeded"


def test_stock_timeout_runs_on_the_drivers_clock(rig):
    r = rig(lambda t: decorators.Timeout("timeout", bt.WaitUntil(ready), 3600)).go()
    assert r.advance(3599).status == "waiting"
    assert r.advance(1).status == "failed"


def test_a_deadline_that_passed_while_down_accepts_no_late_success():
    r = Rig(lambda t: bt.Deadline(10, bt.Wait(20))).go().restart(after=30)
    assert (r.status, r.run.reason) == ("failed", "wait missed its deadline")


def test_two_runs_of_a_stock_tree_keep_their_own_blackboard_and_counters(rig):
    seen = []

    def count(leaf):
        Blackboard.set("n", Blackboard.get("n") + 1)
        seen.append((Blackboard.get("n"), leaf.parent.success))
        return SUCCESS

    def build(t):
        Blackboard.set("n", 0)
        return decorators.Repeat("thrice", Leaf("count", count), 3)

    r = rig(build).go().advance(0.5).go("b").advance(1).advance(1)
    assert seen == [(1, 0), (1, 0), (2, 1), (2, 1), (3, 2), (3, 2)]
    assert [run.status for run in r.sim.runs()] == ["succeeded", "succeeded"]


def test_finally_turns_the_lamp_off_once_after_the_drive_has_stopped(rig):
    def build(t):
        lit = bt.Finally(bt.Steps(bt.Act(t.on), bt.Act(t.drive)), bt.Act(t.off))
        return seq(bt.Condition(lambda world: not world.alarm, name="clear"), lit)

    r = rig(build).script("drive", bt.After(5, bt.Stopped())).go().advance(1).set(alarm=True)
    assert (r.status, r.calls) == ("running", ["on", "drive"])
    r.advance(60)
    assert (r.status, r.calls, r.times) == ("failed", ["on", "drive", "off"], [0, 0, 5])


def test_asked_to_stop_and_stopped_are_separate_entries_and_reflexes_go_on_between(rig):
    r = rig(lambda t: seq(bt.Condition(lambda world: not world.alarm), bt.Act(t.drive)))
    r.script("drive", bt.After(2, bt.Stopped())).go().set(alarm=True).advance(1).set(leaked=True)
    r.advance(1)
    kinds = ("call.stop_asked", "reflex.fired", "call.refused", "run.ended")
    story = [(e.kind, e.time.second) for e in r.sim.ledger() if e.kind in kinds]
    assert story == list(zip(kinds, [0, 1, 2, 2], strict=True))


def test_a_monitor_keeps_running_while_a_call_is_slow_to_stop(rig):
    def build(t):
        driving = sel(seq(bt.Condition(alarm), bt.WaitUntil(ready)), bt.Act(t.drive))
        monitors = [bt.Invariant("low", lambda world: world.level < 9)]
        return bt.Simplex(
            advanced=driving, fallback=bt.Act(t.brake), monitors=monitors, immediate=True
        )

    r = rig(build).script("drive", bt.After(2, bt.Stopped())).go().set(alarm=True)
    r.advance(1).set(level=9).advance(1)
    kinds = ("call.stop_asked", "simplex.switched", "call.refused")
    story = [(e.kind, e.time.second) for e in r.sim.ledger() if e.kind in kinds]
    assert story == list(zip(kinds, [0, 1, 2], strict=True))
    assert (r.calls, r.times) == (["drive", "brake"], [0, 1])


def test_endless_retry_of_a_check_waits_and_lets_signals_and_cancels_through(rig):
    ticks = Ticks()
    r = rig(lambda t: bt.Retry(None, bt.Condition(ready)), visitors=[ticks]).go().go("b")
    ticks.take()
    assert (r.advance(3600).status, ticks.take()) == ("waiting", 0)
    r.cancel("b").set(ready=True)
    assert [run.status for run in r.sim.runs()] == ["succeeded", "cancelled"]


@pytest.mark.parametrize("cancelled_at", [4.999999, 5])
def test_a_double_cancel_beside_an_outcome_keeps_it_and_starts_only_clean_up(rig, cancelled_at):
    r = rig(lambda t: bt.Saga(bt.Steps(bt.Act(t.reserve), bt.Wait(0.001), bt.Act(t.pay))))
    r.script("reserve", bt.After(5)).go().advance(cancelled_at)
    assert r.cancel().reply.accepted
    assert r.cancel().reply.reason == "resolved"
    assert r.advance(60).calls == ["reserve", "release"]
    assert r.entries("run.ended") == [{"status": "cancelled", "reason": "cancelled by olga"}]
