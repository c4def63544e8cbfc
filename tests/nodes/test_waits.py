"""Wait, WaitUntil, WaitForSignal, WaitForJob and Deadline."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

import bt_exec as bt
from tests.nodes.rig import NO, Ended, Rig, ready, seq, unless_alarm


@pytest.mark.parametrize(
    "time",
    [90, timedelta(seconds=90), datetime(2026, 1, 1, 0, 1, 30, tzinfo=UTC), lambda state: 90],
)
def test_wait_ends_exactly_on_time(rig, time):
    r = rig(lambda t: bt.Steps(bt.Wait(time), bt.Act(t.a))).go().advance(45).advance(600)
    assert r.times == [90]


def test_wait_fixes_its_time_when_first_reached_and_keeps_it_through_a_stop(rig):
    r = rig(lambda t: unless_alarm(bt.Steps(bt.Wait(lambda world: world.level), bt.Act(t.a))))
    r.set(level=10).go().advance(3).set(alarm=True, level=99).advance(3).set(alarm=False)
    assert r.advance(600).times == [10]


def test_a_wait_that_ran_out_while_down_ends_on_recovery():
    assert Rig(lambda t: bt.Wait(10)).go().restart(after=11).status == "succeeded"


def test_a_finished_wait_until_is_not_asked_again(rig):
    r = rig(lambda t: seq(bt.WaitUntil(ready), bt.Wait(5))).go().set(ready=True).set(ready=False)
    assert r.advance(5).status == "succeeded"


def ended():
    return bt.WaitForSignal(Ended, match={"job": lambda state: state.key}, into="ended")


def test_wait_for_signal_takes_one_that_came_before_the_node_but_not_before_the_run(rig):
    r = rig(lambda t: bt.Steps(bt.Wait(5), ended())).send(Ended(job="a", ok=False)).go()
    r.send(Ended(job="b")).send(Ended(job="a")).advance(5)
    assert (r.status, r.state.ended) == ("succeeded", Ended(job="a"))


def test_wait_for_signal_loses_none_that_came_while_it_was_stopped(rig):
    r = rig(lambda t: unless_alarm(ended())).go().set(alarm=True).send(Ended(job="a"))
    assert (r.status, r.set(alarm=False).status) == ("waiting", "succeeded")


def test_wait_for_signal_in_a_loop_takes_each_once_oldest_first(rig):
    def build(t):
        tell = bt.Act(t.a, lambda state: {"item": str(state.ended.ok)})
        return bt.Repeat(3, bt.Steps(ended(), tell), every=5)

    r = rig(build).go().send(Ended(job="a")).send(Ended(job="a", ok=False)).advance(60)
    assert (r.status, r.items) == ("waiting", ["True", "False"])


def test_every_run_that_waits_for_a_signal_gets_it(rig):
    r = rig(lambda t: bt.WaitForSignal(Ended)).go().go("b").send(Ended(job="x"))
    assert [run.status for run in r.sim.runs()] == ["succeeded", "succeeded"]


def test_a_run_can_wait_for_a_tools_outcome(rig):
    r = rig(lambda t: bt.Parallel(bt.WaitForSignal(t.a.done), bt.Act(t.a))).go()
    assert r.status == "succeeded"


class Credited(bt.Signal, type="credited"):
    amount: Decimal


def test_wait_for_signal_matches_equal_values_however_they_are_written():
    r = Rig(lambda t: bt.WaitForSignal(Credited, match={"amount": lambda: Decimal("19.90")})).go()
    assert r.send(Credited(amount="19.9")).status == "succeeded"


def job(t):
    match = {"job": lambda result: result}
    return bt.WaitForJob(
        t.a, ended=Ended, match=match, succeeded=lambda ended: ended.ok, into="ended"
    )


@pytest.mark.parametrize(("ok", "status"), [(True, "succeeded"), (False, "failed")])
def test_a_job_ends_as_its_own_signal_says(rig, ok, status):
    r = rig(job).script("a", "j1").go().send(Ended(job="j2"))
    assert r.status == "waiting"
    r.send(Ended(job="j1", ok=ok))
    assert (r.status, r.state.ended) == (status, Ended(job="j1", ok=ok))


def test_a_jobs_signal_may_come_before_the_outcome_of_its_start(rig):
    r = rig(job).script("a", bt.After(5, "j1")).go().send(Ended(job="j1")).advance(5)
    assert r.status == "succeeded"


def test_a_job_that_is_stopped_and_ticked_again_is_not_started_again(rig):
    r = rig(lambda t: unless_alarm(job(t))).script("a", "j1").go().set(alarm=True)
    r.send(Ended(job="j1")).set(alarm=False)
    assert (r.status, r.calls) == ("succeeded", ["a"])


def test_retry_starts_a_job_whose_start_was_refused(rig):
    r = rig(lambda t: bt.Retry(2, job(t))).script("a", NO, "j1").go().advance(1)
    assert (r.send(Ended(job="j1")).status, r.calls) == ("succeeded", ["a", "a"])


def test_a_failed_job_that_was_undone_is_started_again_and_can_succeed(rig):
    def build(t):
        match = {"job": lambda result: result}
        booked = bt.WaitForJob(t.book, ended=Ended, match=match, succeeded=lambda ended: ended.ok)
        return bt.Retry(2, bt.Saga(booked))

    r = rig(build).script("book", "j1", "j2").go().send(Ended(job="j1", ok=False)).advance(1)
    r.send(Ended(job="j2"))
    assert (r.status, r.calls) == ("succeeded", ["book", "unbook", "book"])


def test_a_deadline_passes_on_what_its_child_did_in_time(rig):
    r = rig(lambda t: bt.Steps(bt.Deadline(10, bt.Wait(9)), bt.Wait(5))).go().advance(60)
    assert (r.status, r.entries("deadline.missed")) == ("succeeded", [])


def test_a_deadline_fails_on_time_and_the_run_ends_when_the_late_call_has_settled(rig):
    r = rig(lambda t: bt.Fallback(bt.Deadline(10, bt.Act(t.a)), bt.Act(t.b)))
    r.script("a", bt.After(20)).go().advance(19)
    assert (r.status, r.calls, r.times) == ("running", ["a", "b"], [0, 10])
    assert r.advance(1).status == "succeeded"


def test_a_deadline_is_not_extended_by_a_stop(rig):
    r = rig(lambda t: unless_alarm(bt.Deadline(10, bt.WaitUntil(ready)))).go()
    assert r.advance(4).set(alarm=True).advance(4).set(alarm=False).advance(2).status == "failed"


def test_a_deadline_that_has_passed_starts_nothing(rig):
    r = rig(lambda t: bt.Deadline(datetime(2020, 1, 1, tzinfo=UTC), bt.Act(t.pay))).go()
    assert (r.status, r.calls) == ("failed", [])


def test_each_try_gets_a_new_deadline(rig):
    r = rig(lambda t: bt.Retry(2, bt.Deadline(10, bt.WaitUntil(ready)), pause=1)).go()
    assert (r.advance(20).status, r.advance(1).status) == ("waiting", "failed")


def test_a_missed_deadline_undoes_the_saga_beneath_before_the_fallback_starts(rig):
    def build(t):
        work = bt.Saga(bt.Steps(bt.Act(t.reserve), bt.WaitUntil(ready)))
        return bt.Fallback(bt.Deadline(10, work), bt.Act(t.escalate))

    r = rig(build).script("release", bt.After(3)).go().advance(60)
    assert (r.calls, r.times) == (["reserve", "release", "escalate"], [0, 10, 13])


def test_a_missed_deadline_stays_the_reason_when_a_saga_unwinds_beneath_it(rig):
    r = rig(lambda t: bt.Deadline(10, bt.Saga(bt.Steps(bt.Act(t.reserve), bt.WaitUntil(ready)))))
    assert r.go().advance(60).run.reason == "saga missed its deadline"
