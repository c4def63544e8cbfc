"""Law 11: suspending keeps progress; stopping withdraws, and never undoes."""

from py_trees.decorators import SuccessIsRunning

import bt_exec as bt
from tests.calls.rig import FINANCE, HOUR, LOST, Rig, acts, on_alarm, steps


def preemptible(work):
    return bt.Fallback(SuccessIsRunning("alarm", bt.Condition(lambda world: world.alarm)), work)


def test_law_11_suspending_neither_ticks_nor_stops_and_keeps_progress():
    rig = Rig()
    sim = rig.simulate(bt.Subsume(rig.pause, planner=bt.Saga(steps(rig.reserve, rig.pay))))
    sim.script(rig.reserve, bt.After(5))
    sim.go()
    sim.set(paused=True)
    sim.advance(HOUR)
    sim.restart()
    assert (sim.status, sim.entries("call.done", "tool")) == ("suspended", ["reserve"])
    sim.set(paused=False)
    assert (sim.status, sim.timeline) == ("succeeded", [("reserve", 0), ("pay", HOUR)])
    assert sim.entries("call.stop_asked", "tool") == []


def test_law_11_a_suspended_subtree_sends_no_queued_call_resend_or_approved_call():
    rig = Rig()
    calls = [*acts(rig.work, rig.book), bt.Act(rig.pay, approval=FINANCE)]
    sim = rig.simulate(bt.Subsume(rig.pause, planner=bt.Parallel(*calls)))
    sim.script(rig.work, LOST)
    sim.script(rig.book, bt.Busy)
    sim.go()
    sim.set(paused=True)
    sim.approve_it()
    sim.advance(60)
    assert sim.sent == ["work", "book"]
    sim.set(paused=False)
    assert (sim.status, sorted(sim.effects)) == ("succeeded", ["book", "pay", "work"])


def test_law_11_a_suspended_subtree_stays_so_while_mode_none_waits_for_an_outcome():
    rig = Rig()
    branch = bt.Subsume(rig.pause, planner=bt.Act(rig.pay))
    none = bt.Mode(when=lambda world: world.closed)
    sim = rig.simulate(bt.Modes(none=none, deterministic=bt.Mode(do=branch)))
    sim.script(rig.pay, bt.Unknown)
    sim.go()
    sim.set(paused=True)
    sim.set(closed=True)
    sim.advance(60)
    assert (sim.status, sim.sent) == ("suspended", ["pay"])


def test_law_11_a_suspended_run_can_be_cancelled_and_is_undone():
    rig = Rig()
    sim = rig.simulate(bt.Subsume(rig.leak, planner=bt.Saga(steps(rig.reserve, bt.Wait(5)))))
    sim.go()
    sim.set(leaked=True)
    sim.cancel("r1", by="olga")
    assert (sim.status, sim.sent) == ("cancelled", ["reserve", "release"])


def test_law_11_a_stop_withdraws_a_call_that_waits_for_a_slot():
    rig = Rig()
    sim = rig.simulate(bt.Act(rig.pay), slots=1)
    sim.script(rig.pay, bt.After(5))
    sim.go()
    sim.go()
    sim.cancel("r2", by="olga")
    sim.advance(HOUR)
    assert (sim.statuses, sim.sent) == (["succeeded", "cancelled"], ["pay"])


def test_law_11_a_stop_does_not_undo():
    rig = Rig()
    sim = rig.simulate(on_alarm(rig.escalate, steps(rig.reserve, bt.Wait(5))))
    sim.go()
    sim.set(alarm=True)
    assert (sim.status, sim.sent) == ("succeeded", ["reserve", "escalate"])


def test_law_11_a_sent_call_is_asked_to_stop_once_and_the_run_ends_only_with_its_outcome():
    rig = Rig()
    sim = rig.simulate(steps(rig.pay, rig.notify))
    sim.script(rig.pay, bt.After(5))
    sim.go()
    assert [sim.cancel("r1", by="olga").reason for _ in range(2)] == ["", "resolved"]
    assert (sim.status, sim.entries("call.stop_asked", "tool")) == ("running", ["pay"])
    sim.advance(5)
    assert (sim.entries("call.done", "tool"), sim.sent) == (["pay"], ["pay"])
    assert sim.entries("run.ended", "status") == ["cancelled"]


def test_law_11_a_run_whose_tree_has_finished_does_not_end_while_a_call_is_in_doubt():
    rig = Rig()
    sim = rig.simulate(bt.Parallel(bt.Act(rig.notify), bt.Wait(5), until="any"))
    sim.script(rig.notify, LOST)
    sim.go()
    sim.advance(HOUR)
    assert sim.status == "in_doubt"
    sim.say_it(happened=True)
    assert sim.status == "succeeded"


def test_law_11_a_withdrawn_call_resumes_with_its_key_and_its_retry_after():
    rig = Rig()
    sim = rig.simulate(preemptible(bt.Act(rig.pay)))
    sim.script(rig.pay, bt.Busy(retry_after=60))
    sim.go()
    sim.set(alarm=True)
    sim.set(alarm=False)
    sim.advance(HOUR)
    assert (sim.timeline, len(set(sim.keys))) == ([("pay", 0), ("pay", 60)], 1)


def test_law_11_a_stopped_call_that_turns_out_busy_is_not_sent_again():
    rig = Rig()
    sim = rig.simulate(bt.Act(rig.pay))
    sim.script(rig.pay, bt.After(5, bt.Busy))
    sim.go()
    sim.cancel("r1", by="olga")
    sim.advance(HOUR)
    assert (sim.status, sim.sent) == ("cancelled", ["pay"])


def test_law_11_a_call_that_stopped_as_asked_is_made_anew_when_the_tree_returns():
    rig = Rig()
    sim = rig.simulate(preemptible(bt.Act(rig.work)))
    sim.script(rig.work, bt.After(2, bt.Stopped))
    sim.go()
    sim.set(alarm=True)
    sim.set(alarm=False)
    sim.advance(HOUR)
    assert (sim.status, sim.timeline) == ("succeeded", [("work", 0), ("work", 2)])
    assert len(set(sim.keys)) == 2


def test_law_11_a_call_that_finished_while_preempted_is_not_made_again():
    rig = Rig(resend="never")
    sim = rig.simulate(preemptible(steps(rig.pay, rig.notify)))
    sim.script(rig.pay, bt.After(2))
    sim.go()
    sim.set(alarm=True)
    sim.advance(5)
    sim.set(alarm=False)
    assert (sim.status, sim.sent) == ("succeeded", ["pay", "notify"])


def test_law_11_withdrawing_a_call_on_every_tick_does_not_keep_the_tree_from_going_quiet():
    rig = Rig()
    guarded = bt.Parallel(bt.Act(rig.work), bt.Condition(lambda world: world.alarm))
    sim = rig.simulate(bt.Fallback(guarded, bt.Act(rig.escalate)))
    sim.go()
    assert (sim.status, sim.sent) == ("succeeded", ["escalate"])


def test_law_11_the_fallback_runs_when_one_of_two_parallel_calls_is_refused():
    rig = Rig()
    both = bt.Parallel(bt.Act(rig.pay, approval=FINANCE), bt.Act(rig.work))
    sim = rig.simulate(bt.Fallback(both, bt.Act(rig.escalate)))
    sim.script(rig.work, bt.Refused)
    sim.go()
    assert (sim.status, sim.sent, sim.approvals()) == ("succeeded", ["work", "escalate"], [])
