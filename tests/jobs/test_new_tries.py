"""A job that has failed or was cancelled is started again, and no other is."""

import pytest
from py_trees.decorators import SuccessIsFailure

import bt_exec as bt
from tests.jobs.robot import ONE_NAME, PLAIN, each_with, job
from tests.nodes.rig import NO, boom, ready, seq, unless_alarm

each_kind = pytest.mark.parametrize("kind", [PLAIN, {}], ids=["plain", "whole"])


def keys_of(r, tool):
    return [sent["key"] for sent in r.entries("call.sent") if sent["tool"] == tool]


@each_kind
def test_retry_starts_a_failed_job_again_under_a_new_key_until_its_tries_are_used(robot, kind):
    r = robot(lambda t: bt.Retry(3, job(t, **kind), pause=1)).go()
    for name in ("j1", "j2", "j3"):
        r.end(name, ok=False).advance(1)
    assert (r.status, r.calls, len({*keys_of(r, "drive")})) == ("failed", ["drive"] * 3, 3)


@each_kind
def test_an_operators_retry_starts_a_failed_job_again(robot, kind):
    r = robot(lambda t: job(t, **kind)).go().end(ok=False)
    r.sim.retry("r1", by="olga")
    assert (r.end("j2").status, r.calls) == ("succeeded", ["drive", "drive"])


def test_a_preemption_gives_retry_its_tries_again_and_no_more(robot):
    r = robot(lambda t: unless_alarm(bt.Retry(2, job(t)))).go().set(alarm=True).end(ok=False)
    r.set(alarm=False).end("j2", ok=False).advance(1).end("j3", ok=False).advance(1)
    assert (r.status, r.calls.count("drive")) == ("failed", 3)


def test_retry_starts_a_failed_job_again_after_a_harmless_recovery(robot):
    def recovering(t):
        return bt.Retry(3, bt.Fallback(job(t), SuccessIsFailure("mend", bt.Act(t.dock))))

    r = robot(recovering, {"dock": {"resend": "idempotent"}}).go()
    r.end(ok=False).advance(1).end("j2", ok=False).advance(1).end("j3")
    assert (r.status, r.calls) == ("succeeded", ["drive", "dock"] * 2 + ["drive"])


def test_and_one_that_had_missed_its_deadline(robot):
    def recovering(t):
        mend = SuccessIsFailure("mend", bt.Act(t.dock))
        return bt.Retry(3, bt.Fallback(bt.Deadline(8, job(t)), mend))

    r = robot(recovering, {"dock": {"resend": "idempotent"}}).go().advance(9).end(ok=False)
    assert r.advance(1).calls == ["drive", "halt", "dock", "drive"]


def test_retry_goes_back_to_the_first_of_several_jobs_that_were_tried_in_turn(robot):
    r = robot(lambda t: bt.Retry(2, bt.Fallback(job(t), job(t, t.book)))).go()
    assert r.end(ok=False).end("j2", ok=False).advance(1).calls == ["drive", "book", "drive"]


def handed_back(t, **kind):
    monitors = [bt.Invariant("calm", lambda world: not world.alarm)]
    fallback = bt.WaitUntil(lambda: False)
    back = bt.Dwell(ready, 1)
    return bt.Simplex(advanced=job(t, **kind), fallback=fallback, monitors=monitors, back=back)


@each_kind
def test_a_hand_back_starts_a_failed_job_again(robot, kind):
    r = robot(lambda t: handed_back(t, **kind)).go().end(ok=False).set(ready=True).advance(1)
    assert (r.end("j2").status, r.calls) == ("succeeded", ["drive", "drive"])


def test_a_hand_back_starts_a_cancelled_job_again_once_it_has_ended(robot):
    r = robot(handed_back).go().set(alarm=True).set(alarm=False, ready=True).advance(9)
    assert r.calls == ["drive", "halt"]
    assert r.end(ok=False).end("j2").status == "succeeded"


@each_kind
def test_a_job_that_has_succeeded_is_not_started_again(robot, kind):
    r = robot(lambda t: bt.Retry(2, bt.Saga(bt.Steps(job(t, **kind), bt.Act(t.dock)))))
    r.script("dock", NO).go().end().advance(1)
    assert (r.status, r.calls) == ("succeeded", ["drive", "dock", "dock"])


def test_a_job_that_still_runs_is_waited_for_by_the_next_try(robot):
    r = robot(lambda t: bt.Retry(2, bt.Deadline(5, job(t, **PLAIN)))).go().advance(7)
    assert (r.end().status, r.calls) == ("succeeded", ["drive"])


@pytest.mark.parametrize(("ok", "starts"), [(True, 1), (False, 2)])
def test_a_job_that_missed_its_deadline_is_started_again_unless_it_succeeded(robot, ok, starts):
    r = robot(lambda t: bt.Retry(2, bt.Deadline(5, job(t)))).go().advance(6).end(ok=ok)
    assert (r.end("j2").status, r.calls.count("drive")) == ("succeeded", starts)


def test_an_operators_retry_starts_a_job_that_outlived_its_cancel_only_once_it_has_ended(robot):
    r = robot(lambda t: bt.Deadline(5, job(t))).go().advance(65)
    r.sim.retry("r1", by="olga")
    assert r.calls == ["drive", "halt"]
    assert r.end(ok=False).end("j2").status == "succeeded"


def test_a_job_whose_end_could_not_be_judged_is_neither_cancelled_nor_started_again(robot):
    r = robot(lambda t: job(t, succeeded=boom)).go().end()
    r.sim.retry("r1", by="olga")
    assert (r.status, r.calls) == ("failed", ["drive"])


@each_kind
@pytest.mark.parametrize("match", [{}, ONE_NAME], ids=["by result", "by name"])
def test_a_stale_end_does_not_end_the_next_try(robot, kind, match):
    r = robot(lambda t: bt.Retry(2, job(t, **kind, **match), pause=5)).script("drive", then="it")
    r.go().end("it", ok=False).end("it", ok=False).advance(5)
    assert (r.status, r.end("it").status) == ("waiting", "succeeded")


def test_an_end_that_comes_while_the_start_is_held_is_not_its_own(robot):
    r = robot(lambda t: job(t, **ONE_NAME)).set(leaked=True).go().end("it").set(leaked=False)
    assert (r.calls, r.status, r.end("it").status) == (["drive"], "waiting", "succeeded")


def test_an_end_that_comes_while_the_start_is_in_flight_is_its_own(robot):
    r = robot(lambda t: job(t, **ONE_NAME)).script("drive", bt.After(5, "it")).go()
    assert r.end("it").advance(5).status == "succeeded"


def test_a_job_may_be_named_by_the_arguments_of_its_start(robot):
    r = robot(lambda t: job(t, match={"job": lambda arguments: f"to {arguments.to}"})).go()
    assert (r.set(goal=2).sent[1], r.end("to 1").status) == ("steer to 1 2", "succeeded")


def test_a_new_try_needs_a_new_approval(robot):
    r = robot(lambda t: bt.Retry(2, job(t, approval=bt.Approval("ops")))).go()
    r.sim.approve(r.sim.approvals()[0].id, by="olga")
    assert (r.end(ok=False).advance(1).calls, len(r.sim.approvals())) == (["drive"], 1)


@each_kind
def test_a_saga_undoes_the_start_of_every_try(robot, kind):
    r = robot(lambda t: bt.Retry(2, bt.Saga(bt.Retry(2, job(t, t.book, **kind))))).go()
    r.end(ok=False).advance(1).end("j2", ok=False).advance(1).end("j3")
    assert (r.status, r.calls) == ("succeeded", ["book", "book", "unbook", "unbook", "book"])


@each_kind
def test_a_job_whose_undo_failed_stands(robot, kind):
    r = robot(lambda t: bt.Retry(2, bt.Saga(bt.Steps(job(t, t.book, **kind), bt.Act(t.dock)))))
    r.script("dock", NO).script("unbook", NO).go().end().advance(1)
    assert r.calls == ["book", "dock", "unbook", "dock"]


def test_undone_turns_of_a_loop_start_their_jobs_again_and_steer_them(robot):
    def build(t):
        return bt.Retry(2, bt.Saga(bt.Steps(bt.Repeat(2, job(t, t.book)), bt.Act(t.dock))))

    r = robot(build).script("dock", NO).go()
    for number in range(1, 5):
        r.set(goal=number + 1).end(f"j{number}").advance(1)
    assert r.sent[4:7] == ["dock", "unbook", "unbook"]
    assert r.sent[7:] == ["book 3", "steer j3 4", "book 4", "steer j4 5", "dock"]
    assert (r.status, len({*keys_of(r, "steer"), *keys_of(r, "book")})) == ("succeeded", 8)


def reacting(t, **given):
    return seq(bt.Fallback(bt.Condition(ready), job(t, **given)), bt.Wait(600))


@pytest.mark.parametrize(
    ("terms", "again", "starts"),
    [(each_with(resend="idempotent"), False, 2), ({}, True, 2), ({}, False, 1)],
    ids=["harmless", "again", "neither"],
)
def test_a_job_that_succeeded_runs_again_when_its_condition_turns(robot, terms, again, starts):
    r = robot(lambda t: reacting(t, again=again), terms).go().end()
    assert r.set(ready=True).set(ready=False).calls == ["drive"] * starts


def test_a_condition_that_turns_during_the_cancel_starts_one_job_after_it(robot):
    r = robot(lambda t: reacting(t, again=True)).go().set(ready=True).set(ready=False)
    assert r.calls == ["drive", "halt"]
    assert r.end(ok=False).calls == ["drive", "halt", "drive"]


def test_the_end_of_a_job_that_was_left_running_does_not_end_the_next(robot):
    r = robot(lambda t: reacting(t, again=True, **PLAIN, **ONE_NAME)).go().set(ready=True)
    assert (r.end("it").set(ready=False).calls, r.state.ended) == (["drive", "drive"], None)
