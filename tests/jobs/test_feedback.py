"""A job's newest feedback is in the state."""

import pytest

import bt_exec as bt
from bt_exec.kernel.state import keys
from tests.jobs.robot import ONE_NAME, Moved, Robot, job
from tests.nodes.rig import seq


def is_near(state):
    return state.moved is not None and state.moved.left < 3


def test_the_newest_feedback_of_its_own_job_is_kept(robot):
    r = robot(job).go().send(Moved(job="j1", left=9)).send(Moved(job="j1", left=8))
    assert r.send(Moved(job="j7", left=1)).state.moved.left == 8


def test_feedback_may_come_before_the_outcome_of_the_start(robot):
    r = robot(job).script("drive", bt.After(5, "j1")).go()
    r.send(Moved(job="j1", left=9)).send(Moved(job="j1", left=8))
    assert r.advance(5).state.moved.left == 8


@pytest.mark.parametrize("order", [1, -1])
def test_a_condition_beside_the_job_reacts_to_feedback(robot, order):
    r = robot(lambda t: bt.Parallel(*[bt.WaitUntil(is_near), job(t)][::order], until="any")).go()
    assert r.send(Moved(job="j1", left=3)).calls == ["drive"]
    assert r.send(Moved(job="j1", left=2)).sent == ["drive 1", "halt j1"]


def test_feedback_is_taken_while_the_job_is_being_cancelled(robot):
    r = robot(job).go().cancel().send(Moved(job="j1", left=4))
    assert r.state.moved.left == 4


@pytest.mark.parametrize(("name", "match"), [("j1", {}), ("it", ONE_NAME)])
def test_a_new_try_has_no_feedback_of_the_last(robot, name, match):
    r = robot(lambda t: bt.Retry(2, job(t, **match), pause=5)).go()
    r.send(Moved(job=name, left=9)).end(name, ok=False).send(Moved(job=name, left=8)).advance(5)
    assert (r.calls, r.state.moved) == (["drive", "drive"], None)


def test_a_guard_before_the_job_does_not_judge_a_new_try_by_old_feedback(robot):
    def build(t):
        return bt.Retry(2, seq(bt.Condition(lambda state: not is_near(state)), job(t)))

    r = robot(build).go().send(Moved(job="j1", left=1)).end(ok=False).advance(1)
    assert r.calls == ["drive", "halt", "drive"]


def test_a_later_turn_has_no_feedback_of_an_earlier_one(robot):
    r = robot(lambda t: bt.Every(10, job(t, **ONE_NAME))).go().send(Moved(job="it", left=2))
    r.end("it").send(Moved(job="it", left=1)).advance(10)
    assert (r.calls, r.state.moved) == (["drive", "drive"], None)


def test_a_flood_of_feedback_and_goals_does_not_grow_what_the_run_stores():
    r = Robot(job, {"steer": {"resend": "idempotent"}}).go()

    def stored_after(numbers):
        for number in numbers:
            r.send(Moved(job="j1", left=number)).set(goal=number)
        with r.sim._snapshot() as view:
            rows = [row for prefix in keys.all_of_run("r1") for row in view.scan(prefix)]
            return len(rows), len(view.get(keys.run("r1")))

    (rows, length), later = stored_after(range(100, 200)), stored_after(range(200, 500))
    # Its counters gain a digit.
    assert later == (rows, pytest.approx(length, abs=4))
