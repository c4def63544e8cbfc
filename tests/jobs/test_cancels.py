"""A job that is stopped is cancelled, and whatever follows waits for its end."""

import pytest

import bt_exec as bt
from tests.jobs.robot import job
from tests.nodes.rig import NO, alarm, boom, seq, unless_alarm


def is_calm(world):
    return not world.alarm


def docking(t, work):
    return bt.Fallback(work, bt.Act(t.dock), name="or dock")


def guarded(t, **given):
    monitors = [bt.Invariant("calm", is_calm)]
    return bt.Simplex(advanced=job(t), fallback=bt.Act(t.dock), monitors=monitors, **given)


STOPS = {
    "preempted": lambda t: bt.Fallback(seq(bt.Condition(alarm), bt.Act(t.dock)), job(t)),
    "guard": lambda t: docking(t, seq(bt.Condition(is_calm), job(t))),
    "deadline": lambda t: docking(t, bt.Deadline(1, job(t))),
    "simplex": guarded,
    "sibling": lambda t: docking(
        t, bt.Parallel(job(t), bt.Steps(bt.WaitUntil(alarm), bt.Condition(is_calm)))
    ),
    "race": lambda t: bt.Steps(
        bt.Parallel(job(t), bt.WaitUntil(alarm), until="any"), bt.Act(t.dock)
    ),
    "finally": lambda t: bt.Finally(bt.Deadline(1, job(t)), bt.Act(t.dock)),
    "saga": lambda t: docking(t, bt.Deadline(1, bt.Saga(job(t)))),
    "reflex": lambda t: docking(t, bt.Subsume(t.leak, planner=job(t))),
    "every": lambda t: docking(t, bt.Deadline(1, bt.Every(5, job(t)))),
    "loop": lambda t: docking(t, bt.Deadline(1, bt.Repeat(2, job(t)))),
}


@pytest.mark.parametrize("build", STOPS.values(), ids=STOPS)
def test_the_successor_waits_until_the_cancelled_job_has_ended(robot, build):
    r = robot(build, aborts=True).go().set(alarm=True, leaked=True).advance(30)
    assert r.end("j7").sent == ["drive 1", "halt j1"]
    assert (r.end(ok=False).calls, r.escalations) == (["drive", "halt", "dock"], [])
    assert r.status in ("succeeded", "failed")


def test_a_cancelled_run_ends_when_its_job_has(robot):
    r = robot(job).go().cancel()
    assert (r.sent, r.entries("run.ended")) == (["drive 1", "halt j1"], [])
    assert (r.end(ok=False).status, r.state.ended.ok) == ("cancelled", False)


def test_an_exception_elsewhere_cancels_the_job(robot):
    r = robot(lambda t: bt.Parallel(job(t), bt.Steps(bt.Wait(1), bt.Condition(boom)))).go()
    assert (r.advance(1).end(ok=False).calls, r.status) == (["drive", "halt"], "failed")


def test_an_immediate_fallback_does_not_wait(robot):
    r = robot(lambda t: guarded(t, immediate=True)).go().set(alarm=True)
    assert sorted(r.calls) == ["dock", "drive", "halt"]


def test_an_immediate_job_does_not_wait(robot):
    def build(t):
        return bt.Fallback(bt.Deadline(1, job(t)), job(t, t.book, update=None, immediate=True))

    assert sorted(robot(build).go().advance(1).calls) == ["book", "drive", "halt"]


def test_no_monitor_refuses_a_cancel(robot):
    class Never(bt.Monitor):
        def judge(self, duty, proposal):
            return None if proposal.tool.name == "drive" else bt.Breach("no")

    def build(t):
        return bt.Simplex(advanced=job(t), fallback=bt.Act(t.dock), monitors=[Never("never")])

    assert robot(build).go().set(goal=2).end(ok=False).calls == ["drive", "halt", "dock"]


@pytest.mark.parametrize("limit", [bt.Allowance(calls=1), bt.Authority(scopes=["motion"])])
def test_no_restriction_refuses_a_cancel(robot, limit):
    assert robot(lambda t: bt.Restrict(limit, job(t))).go().cancel().calls == ["drive", "halt"]


def test_a_start_in_flight_is_cancelled_once_it_is_done(robot):
    r = robot(STOPS["deadline"]).script("drive", bt.After(100, "j1")).go().advance(130)
    assert (r.end(ok=False).calls, r.times) == (["drive", "halt", "dock"], [0, 100, 130])
    assert r.escalations == []


@pytest.mark.parametrize("happened", [True, False])
def test_a_start_in_doubt_is_cancelled_only_if_it_happened(robot, happened):
    r = robot(STOPS["deadline"]).script("drive", bt.Unknown(landed=False)).go().advance(600)
    assert r.calls == ["drive"]
    result = {"result": "j1"} if happened else {}
    r.settle(happened=happened, **result)
    assert r.sent == ["drive 1", "halt j1" if happened else "dock"]


@pytest.mark.parametrize("outcome", [NO, bt.Busy("later"), bt.Stopped()])
def test_a_start_that_came_to_nothing_is_not_cancelled(robot, outcome):
    r = robot(STOPS["deadline"]).script("drive", bt.After(5, outcome)).go().advance(600)
    assert (r.status, r.calls) == ("succeeded", ["drive", "dock"])


def test_a_start_that_waits_for_approval_is_only_withdrawn(robot):
    r = robot(lambda t: job(t, approval=bt.Approval("ops"))).go().cancel()
    assert (r.status, r.calls, r.sim.approvals()) == ("cancelled", [], [])


def test_a_job_that_has_ended_already_is_not_cancelled(robot):
    r = robot(STOPS["deadline"]).script("drive", bt.After(5, "j1")).go().advance(2).end()
    assert r.advance(3).calls == ["drive", "dock"]


def test_a_cancel_is_not_tried_again_once_the_job_has_ended(robot):
    r = robot(STOPS["preempted"]).script("halt", bt.Busy("later")).go().set(alarm=True)
    assert (r.end(ok=False).advance(600).calls, r.status) == (
        ["drive", "halt", "dock"],
        "succeeded",
    )


def test_the_successor_waits_for_a_cancel_in_flight_which_could_hit_it(robot):
    r = robot(STOPS["preempted"]).script("halt", bt.After(5, NO)).go().set(alarm=True)
    assert (r.end(ok=False).advance(9).times, r.escalations) == ([0, 0, 5], [])


@pytest.mark.parametrize(("within", "seconds"), [(None, 60), (5, 5)])
def test_a_job_that_does_not_end_is_escalated_at_the_bound(robot, within, seconds):
    r = robot(lambda t: docking(t, bt.Deadline(1, job(t, cancel_within=within)))).go()
    assert (r.advance(600).times, r.status) == ([0, 1, 1 + seconds], "failed")
    assert r.escalations == [
        f"the job drive may still be running: it has not ended within {seconds} s of its cancel"
    ]


def test_a_refused_cancel_is_escalated_at_once_and_the_successor_still_waits(robot):
    r = robot(STOPS["preempted"]).script("halt", NO).go().set(alarm=True)
    assert (r.calls, len(r.escalations)) == (["drive", "halt"], 1)
    assert (r.advance(600).times, len(r.escalations), r.status) == ([0, 0, 60], 1, "failed")


def test_a_cancel_still_goes_out_after_an_outage_longer_than_the_bound(robot):
    r = robot(job).script("halt", bt.Busy("later")).go().cancel().restart(after=600)
    assert len(r.sim.landed("halt")) == 1


def test_a_cancel_whose_arguments_raise_is_escalated(robot):
    r = robot(lambda t: job(t, cancel_with=boom)).go().cancel()
    assert (r.status, len(r.escalations)) == ("failed", 1)


def test_a_job_that_succeeded_as_it_was_cancelled_counts_as_succeeded(robot):
    r = robot(lambda t: unless_alarm(job(t))).go().set(alarm=True).end().set(alarm=False)
    assert (r.status, r.calls) == ("succeeded", ["drive", "halt"])


def test_a_job_that_was_preempted_starts_anew_with_the_newest_goal(robot):
    r = robot(lambda t: unless_alarm(job(t))).go().set(alarm=True).end(ok=False)
    assert r.set(alarm=False, goal=2).sent == ["drive 1", "halt j1", "drive 2"]
    assert r.set(alarm=True).end("j2", ok=False).set(alarm=False).sent[3:] == ["halt j2", "drive 2"]
    assert r.end("j3").status == "succeeded"


def test_a_tree_that_comes_and_goes_during_the_cancel_does_not_disturb_it(robot):
    r = robot(lambda t: unless_alarm(job(t))).script("halt", bt.After(5)).go()
    r.set(alarm=True).set(alarm=False).set(alarm=True).set(alarm=False).advance(9)
    assert (r.calls, r.entries("call.stop_asked")) == (["drive", "halt"], [])
    assert r.end(ok=False).calls == ["drive", "halt", "drive"]


def test_a_job_that_outlived_its_cancel_is_followed_and_cancelled_again(robot):
    r = robot(lambda t: unless_alarm(job(t))).go().set(alarm=True).advance(60)
    r.set(alarm=False, goal=2).set(alarm=True)
    assert r.sent == ["drive 1", "halt j1", "steer j1 2", "halt j1"]


def test_a_saga_undoes_the_start_after_the_cancelled_job_has_ended(robot):
    terms = {"halt": {"effect": "irreversible", "grant": True}}
    r = robot(lambda t: bt.Saga(job(t, t.book)), terms).go().cancel()
    assert r.calls == ["book", "halt"]
    assert (r.end(ok=False).calls, r.status) == (["book", "halt", "unbook"], "cancelled")


def test_a_stopped_loop_takes_no_new_turn_while_its_job_moves(robot):
    r = robot(lambda t: unless_alarm(bt.Every(1, job(t))), {"halt": {"resend": "idempotent"}}).go()
    assert r.set(alarm=True).set(alarm=False).advance(9).calls == ["drive", "halt"]
    assert r.end(ok=False).calls == ["drive", "halt", "drive"]


def test_a_harmless_cancel_is_not_sent_again_once_the_job_has_ended(robot):
    r = robot(STOPS["deadline"], terms={"halt": {"resend": "idempotent"}})
    r.script("halt", then=OSError()).go().advance(1.5).end(ok=False).advance(600)
    assert (r.calls, r.sim.runs()[0].status) == (["drive", "halt", "dock"], "succeeded")


def test_nor_is_a_harmless_update_left_in_doubt(robot):
    r = robot(lambda t: guarded(t, immediate=True), terms={"steer": {"resend": "idempotent"}})
    r.script("steer", then=OSError()).go().set(goal=2).set(alarm=True).end(ok=False).advance(600)
    assert (r.calls.count("steer"), r.sim.runs()[0].status) == (1, "failed")
