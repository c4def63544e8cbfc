"""Law 11: undoing, successors, and points of no return."""

import pytest

import bt_exec as bt
from tests.calls.rig import (
    FINANCE,
    HOUR,
    LOST,
    Rig,
    acts,
    failure,
    on_alarm,
    steps,
    unless_closed,
)


def test_law_11_finished_calls_are_undone_newest_first_one_at_a_time_and_then_the_successor():
    rig = Rig()
    saga = bt.Saga(steps(rig.reserve, rig.work, rig.book, failure()))
    sim = rig.simulate(bt.Fallback(saga, bt.Act(rig.escalate)))
    sim.script(rig.unbook, bt.After(2))
    sim.script(rig.release, bt.After(3))
    sim.go()
    sim.advance(HOUR)
    assert sim.timeline[3:] == [("unbook", 0), ("release", 2), ("escalate", 5)]


@pytest.mark.parametrize(
    ("outcome", "undone"), [(..., ["unbook", "release"]), (bt.Refused, ["release"])]
)
def test_law_11_calls_in_flight_settle_before_anything_is_undone(outcome, undone):
    rig = Rig()
    sim = rig.simulate(bt.Saga(bt.Parallel(*acts(rig.book, rig.reserve))))
    sim.script(rig.book, bt.After(5, outcome))
    sim.go()
    sim.cancel("r1", by="olga")
    sim.advance(HOUR)
    assert (sim.status, sim.timeline[2:]) == ("cancelled", [(tool, 5) for tool in undone])


def test_law_11_an_outer_saga_undoes_what_a_finished_inner_one_did_and_nothing_twice():
    rig = Rig()
    failed = bt.Saga(steps(rig.book, failure()), name="failed")
    sim = rig.simulate(bt.Saga(steps(bt.Saga(bt.Act(rig.reserve)), failed)))
    sim.go()
    assert sim.sent == ["reserve", "book", "unbook", "release"]


def test_law_11_a_saga_undoes_only_its_own_calls_of_its_own_turn():
    rig = Rig()
    sim = rig.simulate(steps(rig.book, bt.Repeat(3, bt.Saga(steps(rig.reserve, rig.work)))))
    sim.script(rig.work, ..., bt.Refused)
    sim.go()
    assert sim.effects == ["book", "reserve", "work", "reserve", "release"]


def test_law_11_a_node_that_raises_is_a_failure_that_is_undone():
    rig = Rig()
    sim = rig.simulate(bt.Saga(steps(rig.reserve, bt.Act(rig.pay, lambda: 1 / 0))))
    sim.go()
    assert (sim.status, sim.sent) == ("failed", ["reserve", "release"])


def test_law_11_the_error_that_stopped_a_saga_is_still_the_runs_reason_after_the_undo():
    rig = Rig()
    sim = rig.simulate(unless_closed(steps(rig.reserve, bt.Act(rig.pay, lambda: 1 / 0))))
    sim.go()
    assert sim.run("r1").reason == (
        "job/deterministic/steps/pay: ZeroDivisionError: division by zero"
    )


def test_law_11_an_undo_survives_a_crash():
    rig = Rig()
    sim = rig.simulate(bt.Saga(steps(rig.reserve, rig.book, failure())))
    sim.script(rig.unbook, bt.After(5))
    sim.go()
    sim.restart()
    sim.advance(HOUR)
    assert sim.sent[2:] == ["unbook", "unbook", "release"]
    assert sim.keys[2] == sim.keys[3]


@pytest.mark.parametrize(("immediate", "start"), [(False, 5), (True, 0)])
def test_law_11_a_preempting_successor_waits_for_the_undo_unless_immediate(immediate, start):
    rig = Rig()
    brake = bt.Act(rig.work, immediate=immediate)
    sim = rig.simulate(on_alarm(brake, bt.Saga(steps(rig.reserve, bt.Wait(HOUR)))), slots=1)
    sim.script(rig.release, bt.After(5))
    sim.go()
    sim.set(alarm=True)
    assert sim.status == "running"
    sim.advance(60)
    assert dict(sim.timeline) == {"reserve": 0, "release": 0, "work": start}
    assert sim.status == "succeeded"


@pytest.mark.parametrize("wrap", [lambda branch: branch, unless_closed], ids=["bare", "modes"])
@pytest.mark.parametrize(("immediate", "start"), [(False, 5), (True, 0)])
def test_law_11_a_simplex_fallback_waits_for_the_undo_unless_immediate(immediate, start, wrap):
    rig = Rig()
    advanced = wrap(steps(rig.reserve, failure()))
    sim = rig.simulate(
        bt.Simplex(advanced=advanced, fallback=bt.Act(rig.work), immediate=immediate)
    )
    sim.script(rig.release, bt.After(5))
    sim.go()
    sim.advance(60)
    assert dict(sim.timeline) == {"reserve": 0, "release": 0, "work": start}


def test_law_11_a_parallel_sibling_is_no_successor():
    rig = Rig()
    saga = bt.Saga(steps(rig.reserve, bt.Wait(HOUR)))
    beside = steps(bt.Wait(2), rig.work, name="beside")
    sim = rig.simulate(bt.Parallel(on_alarm(rig.escalate, saga), beside))
    sim.script(rig.release, bt.After(5))
    sim.go()
    sim.set(alarm=True)
    sim.advance(60)
    assert sim.timeline[2:] == [("work", 2), ("escalate", 5)]


def test_law_11_a_successor_waits_inside_a_clean_up_too():
    rig = Rig()
    saga = bt.Deadline(1, bt.Saga(steps(rig.reserve, bt.Wait(HOUR))))
    sim = rig.simulate(bt.Finally(bt.Wait(HOUR), bt.Fallback(saga, bt.Act(rig.escalate))))
    sim.script(rig.release, bt.After(5))
    sim.go()
    sim.cancel("r1", by="olga")
    sim.advance(60)
    assert sim.timeline == [("reserve", 0), ("release", 1), ("escalate", 6)]


def test_law_11_nothing_before_a_point_of_no_return_is_undone_but_what_follows_is():
    rig = Rig()
    sim = rig.simulate(bt.Saga(steps(rig.reserve, bt.Saga(bt.Act(rig.pay)), rig.book, failure())))
    sim.go()
    assert (sim.status, sim.sent) == ("failed", ["reserve", "pay", "book", "unbook"])


def test_law_11_a_point_of_no_return_also_binds_a_saga_nested_beside_it():
    rig = Rig()
    holding = bt.Saga(steps(rig.reserve, bt.Wait(HOUR)), name="holding")
    paying = steps(bt.Wait(1), rig.pay, failure())
    sim = rig.simulate(bt.Saga(bt.Parallel(holding, paying)))
    sim.go()
    sim.advance(60)
    assert sim.sent == ["reserve", "pay"]


def test_law_11_mode_none_undoes_a_branch_whose_payment_is_unsent():
    rig = Rig()
    sim = rig.simulate(unless_closed(steps(rig.reserve, bt.Act(rig.pay, approval=FINANCE))))
    sim.go()
    sim.set(closed=True)
    assert (sim.status, sim.sent, sim.approvals()) == ("cancelled", ["reserve", "release"], [])


@pytest.mark.parametrize(
    ("outcome", "status", "effects"),
    [
        (..., "succeeded", ["reserve", "pay", "notify"]),
        (LOST, "succeeded", ["reserve", "pay", "notify"]),
        (bt.Refused, "failed", ["reserve", "release"]),
        (bt.Busy, "cancelled", ["reserve", "release"]),
    ],
)
def test_law_11_mode_none_waits_for_the_outcome_of_an_irreversible_call(outcome, status, effects):
    rig = Rig()
    sim = rig.simulate(unless_closed(steps(rig.reserve, rig.pay, rig.notify)))
    sim.script(rig.pay, bt.After(5, outcome))
    sim.go()
    sim.set(closed=True)
    sim.advance(HOUR)
    assert (sim.status, sim.effects) == (status, effects)


def test_law_11_mode_none_waiting_for_an_outcome_leaves_a_clean_up_alone():
    rig = Rig()
    tidy = on_alarm(bt.Wait(1), bt.Finally(bt.Wait(HOUR), bt.Act(rig.work)))
    sim = rig.simulate(unless_closed(bt.Parallel(bt.Act(rig.pay), tidy)))
    sim.script(rig.pay, bt.After(5))
    sim.script(rig.work, bt.Busy)
    sim.go()
    sim.set(alarm=True)
    sim.set(closed=True)
    sim.advance(60)
    assert (sim.status, sim.effects) == ("succeeded", ["pay", "work"])


def test_law_11_a_reflex_stops_further_calls_past_a_point_of_no_return():
    rig = Rig()
    sim = rig.simulate(bt.Subsume(rig.pause, planner=unless_closed(steps(rig.pay, rig.notify))))
    sim.script(rig.pay, bt.After(5))
    sim.go()
    sim.set(paused=True)
    sim.advance(HOUR)
    assert (sim.status, sim.sent) == ("suspended", ["pay"])


def test_law_11_a_simplex_switch_stops_further_calls_past_a_point_of_no_return():
    rig = Rig()
    advanced = bt.Deadline(2, steps(rig.reserve, rig.pay, rig.notify))
    sim = rig.simulate(bt.Simplex(advanced=advanced, fallback=bt.Act(rig.escalate)))
    sim.script(rig.pay, bt.After(5))
    sim.go()
    sim.advance(HOUR)
    assert sim.timeline == [("reserve", 0), ("pay", 0), ("escalate", 5)]


def test_law_11_a_failed_undo_escalates_the_rest_are_undone_and_the_run_fails():
    rig = Rig()
    sim = rig.simulate(unless_closed(steps(rig.reserve, rig.book, bt.Wait(HOUR))))
    sim.script(rig.unbook, bt.Refused("too late"))
    sim.go()
    sim.set(closed=True)
    assert (sim.status, sim.effects) == ("failed", ["reserve", "book", "release"])
    assert sim.entries("run.escalated", "node") == ["job/deterministic/steps/book"]
    assert "too late" in sim.run("r1").reason


def test_law_11_a_failed_undo_is_the_runs_reason_even_if_a_fallback_then_succeeds():
    rig = Rig()
    sim = rig.simulate(bt.Fallback(bt.Saga(steps(rig.reserve, failure())), bt.Act(rig.escalate)))
    sim.script(rig.release, bt.Refused("too late"))
    sim.go()
    assert sim.status == "failed"
    assert "too late" in sim.run("r1").reason


def test_law_11_a_failed_undo_is_the_runs_reason_when_a_guard_is_ticked_after_it():
    rig = Rig()
    sim = rig.simulate(on_alarm(rig.escalate, bt.Saga(steps(rig.reserve, failure()))))
    sim.script(rig.release, bt.Refused("too late"))
    sim.go()
    assert sim.status == "failed"
    assert "too late" in sim.run("r1").reason


def test_law_11_an_undo_whose_arguments_raise_escalates():
    rig = Rig()
    hold = rig.tool("hold", undo=rig.release, undo_with=lambda: 1 / 0)
    sim = rig.simulate(bt.Saga(steps(hold, failure())))
    sim.go()
    assert (sim.status, sim.entries("run.escalated", "node")) == ("failed", ["job/steps/hold"])


def test_law_11_an_undo_in_doubt_holds_up_the_older_ones_until_it_is_settled():
    rig = Rig()
    sim = rig.simulate(bt.Saga(steps(rig.reserve, rig.book, failure())))
    sim.script(rig.unbook, then=bt.Unknown)
    sim.go()
    sim.advance(HOUR)
    assert (sim.status, sim.effects) == ("in_doubt", ["reserve", "book"])
    sim.say_it(happened=True)
    assert (sim.status, sim.sent[-1]) == ("failed", "release")
    assert sim.entries("call.undone", "tool") == ["book", "reserve"]


def test_law_11_a_cancelled_run_still_says_who_cancelled_it_after_the_undo():
    rig = Rig()
    sim = rig.simulate(bt.Saga(steps(rig.reserve, bt.Wait(HOUR))))
    sim.go()
    sim.cancel("r1", by="olga")
    assert (sim.status, sim.run("r1").reason) == ("cancelled", "cancelled by olga")
