"""Subsume and Simplex."""

import pytest

import bt_exec as bt
from tests.nodes.rig import NO, RUNNING, Leaf, Ticks, boom, ready, unless_alarm


def test_subsume_suspends_the_planner_which_goes_on_where_it_was(rig):
    def build(t):
        return bt.Subsume(
            t.leak, planner=bt.Saga(bt.Steps(bt.Act(t.reserve), bt.Wait(5), bt.Act(t.pay)))
        )

    r = rig(build).go().set(leaked=True).advance(60)
    assert (r.status, r.calls) == ("suspended", ["reserve"])
    assert (r.set(leaked=False).status, r.calls) == ("succeeded", ["reserve", "pay"])
    assert len(r.entries("run.suspended")) == len(r.entries("run.resumed")) == 1


def test_a_suspended_planner_is_neither_ticked_nor_stopped_nor_polled(rig):
    ticks, stops = Ticks(), []
    r = rig(
        lambda t: bt.Subsume(t.leak, planner=Leaf("busy", lambda _: RUNNING, stops.append)),
        visitors=[ticks],
    )
    r.go().set(leaked=True)
    ticks.take()
    assert (r.advance(60).status, ticks.take(), stops) == ("suspended", 0, [])
    assert (r.set(leaked=False).advance(3).status, ticks.take()) == ("running", 4)


def test_a_run_that_starts_under_a_reflex_starts_suspended(rig):
    r = rig(lambda t: bt.Subsume(t.leak, planner=bt.Act(t.pay))).set(leaked=True).go()
    assert (r.status, r.entries("call.proposed")) == ("suspended", [])


def test_an_outcome_that_comes_during_suspension_is_kept(rig):
    r = rig(lambda t: bt.Subsume(t.leak, planner=bt.Act(t.pay))).script("pay", bt.After(5))
    r.go().set(leaked=True).advance(10).set(leaked=False)
    assert (r.status, r.calls, r.entries("call.stop_asked")) == ("succeeded", ["pay"], [])


def test_cancelling_a_suspended_run_unwinds_it(rig):
    r = rig(lambda t: bt.Subsume(t.leak, planner=bt.Saga(bt.Steps(bt.Act(t.reserve), bt.Wait(5)))))
    r.go().set(leaked=True).cancel()
    assert (r.status, r.calls) == ("cancelled", ["reserve", "release"])


def test_a_deadline_above_subsume_runs_on_during_suspension(rig):
    r = rig(lambda t: bt.Deadline(10, bt.Subsume(t.leak, planner=bt.Wait(5)))).go()
    assert r.set(leaked=True).advance(10).status == "failed"


def test_subsume_under_retry_and_repeat(rig):
    r = rig(lambda t: bt.Repeat(2, bt.Retry(2, bt.Subsume(t.leak, planner=bt.Act(t.a)), pause=5)))
    r.script("a", NO).go().set(leaked=True).advance(10).set(leaked=False)
    assert (r.status, r.times) == ("succeeded", [0, 10, 10])


def simplex(t, *rest, **options):
    tell = bt.Act(t.escalate, lambda why: {"item": why})
    return bt.Simplex(advanced=bt.Steps(bt.Act(t.reserve), *rest), fallback=tell, **options)


def test_simplex_leaves_the_fallback_alone_when_the_advanced_side_succeeds(rig):
    r = rig(simplex).go()
    assert (r.status, r.calls, r.entries("simplex.switched")) == ("succeeded", ["reserve"], [])


@pytest.mark.parametrize(
    ("trouble", "why"),
    [
        (lambda: bt.Condition(ready), "ready does not hold"),
        (lambda: bt.Condition(boom), "job/advanced/steps/boom: ValueError: boom"),
        (lambda: bt.Deadline(0, bt.Wait(1)), "wait missed its deadline"),
    ],
    ids=["fails", "raises", "is late"],
)
def test_simplex_undoes_the_advanced_side_then_falls_back_with_the_cause(rig, trouble, why):
    r = rig(lambda t: simplex(t, trouble())).script("release", bt.After(5)).go().advance(60)
    assert (r.calls, r.times) == (["reserve", "release", "escalate"], [0, 0, 5])
    assert (r.items[-1], r.status, r.run.reason) == (why, "failed", why)


def test_an_immediate_fallback_does_not_wait_for_the_undo(rig):
    r = rig(lambda t: simplex(t, bt.Condition(ready), immediate=True))
    r.script("release", bt.After(5)).go().advance(60)
    assert (sorted(r.calls), r.times) == (["escalate", "release", "reserve"], [0, 0, 0])
    assert (r.status, r.run.reason) == ("failed", "ready does not hold")


def test_control_does_not_return_to_the_advanced_side(rig):
    r = rig(lambda t: simplex(t, bt.Condition(ready), bt.Act(t.pay)))
    r.script("escalate", bt.After(5)).go().set(ready=True).advance(60)
    assert (r.status, r.calls) == ("failed", ["reserve", "release", "escalate"])


def test_a_fallback_that_fails_is_escalated(rig):
    r = rig(lambda t: simplex(t, bt.Condition(ready))).script("escalate", NO).go()
    assert (r.status, len(r.entries("run.escalated"))) == ("failed", 1)
    assert "ready does not hold; then the fallback failed" in r.run.reason


def test_cancelling_a_simplex_undoes_it_and_does_not_fall_back(rig):
    r = rig(lambda t: simplex(t, bt.Wait(5))).go().cancel()
    assert (r.status, r.calls) == ("cancelled", ["reserve", "release"])


def test_a_simplex_that_was_stopped_falls_back_when_ticked_again(rig):
    r = rig(lambda t: unless_alarm(simplex(t, bt.Wait(5)))).go().set(alarm=True).set(alarm=False)
    assert (r.status, r.calls) == ("failed", ["reserve", "release", "escalate"])


def test_retry_does_not_hand_control_back_or_repeat_the_fallback(rig):
    r = rig(lambda t: bt.Retry(3, simplex(t, bt.Act(t.pay)))).script("pay", NO).go().advance(60)
    assert (r.status, r.calls) == ("failed", ["reserve", "pay", "release", "escalate"])


def test_a_switch_holds_for_the_later_turns_of_a_loop(rig):
    r = rig(lambda t: bt.Repeat(2, bt.Fallback(simplex(t, bt.Act(t.pay)), bt.Wait(0))))
    r.script("pay", NO).go()
    assert r.calls == ["reserve", "pay", "release", "escalate", "escalate"]
