"""A running job is given the newest goal, or is given up."""

import pytest
from pydantic import BaseModel

import bt_exec as bt
from tests.jobs.robot import declare, job
from tests.nodes.rig import NO, Go, Set, unless_alarm


def test_each_new_goal_is_sent_once_under_a_key_of_its_own(robot):
    r = robot(job).go().set(goal=2).set(goal=2, ready=True).set(goal=1).set(goal=2).end()
    assert r.set(goal=3).sent == ["drive 1", "steer j1 2", "steer j1 1", "steer j1 2"]
    assert (r.status, len({sent["key"] for sent in r.entries("call.sent")})) == ("succeeded", 4)
    assert r.entries("job.outdated") == []


def test_updates_go_one_at_a_time_and_the_newest_goal_wins(robot):
    r = robot(job).script("steer", bt.After(5)).go().set(goal=2).set(goal=3).set(goal=4)
    assert (r.advance(5).sent, r.times) == (["drive 1", "steer j1 2", "steer j1 4"], [0, 0, 5])


def test_a_goal_that_changes_back_during_an_update_is_sent_again(robot):
    r = robot(job).script("steer", bt.After(5)).go().set(goal=2).set(goal=1)
    assert r.advance(5).sent == ["drive 1", "steer j1 2", "steer j1 1"]


def test_a_goal_that_changes_while_the_start_is_in_flight_is_not_lost(robot):
    r = robot(job).script("drive", bt.After(5, "j1")).go().set(goal=2)
    assert r.advance(5).sent == ["drive 1", "steer j1 2"]


def test_an_update_that_is_held_gives_way_to_a_newer_one(robot):
    r = robot(job).go().set(leaked=True).set(goal=2).set(goal=3).set(leaked=False)
    assert r.sent == ["drive 1", "steer j1 3"]


def test_an_update_that_is_held_is_dropped_if_the_goal_changes_back(robot):
    r = robot(job).go().set(leaked=True).set(goal=2).set(goal=1).set(leaked=False)
    assert r.set(goal=2).sent == ["drive 1", "steer j1 2"]


def test_a_refused_update_cancels_the_job_and_fails_once_it_has_ended(robot):
    r = robot(job).script("steer", NO).go().set(goal=2)
    assert (r.status, r.sent) == ("waiting", ["drive 1", "steer j1 2", "halt j1"])
    assert (r.end(ok=False).status, r.escalations) == ("failed", [])
    assert "could not be given its new goal: steer was refused" in r.run.reason


def test_a_goal_that_does_not_fit_the_start_counts_as_refused(robot):
    r = robot(job).go().set(goal=-1).end(ok=False)
    assert (r.status, r.calls) == ("failed", ["drive", "halt"])
    assert "greater than or equal to 0" in r.run.reason


def test_retry_starts_a_job_that_was_given_up_with_the_newest_goal(robot):
    r = robot(lambda t: bt.Retry(2, job(t))).script("steer", NO).go().set(goal=2).end(ok=False)
    assert r.advance(1).set(goal=3).sent[3:] == ["drive 2", "steer j2 3"]


@pytest.mark.parametrize("outcome", [NO, bt.After(5)], ids=["refused", "in flight"])
def test_a_success_that_overtakes_an_update_stands_and_is_told_of(robot, outcome):
    r = robot(job).script("steer", outcome).go().set(goal=2).end().advance(5)
    assert (r.status, len(r.entries("job.outdated"))) == ("succeeded", 1)


def test_an_update_in_doubt_shows_and_holds_back_later_ones(robot):
    r = robot(job).script("steer", bt.Unknown(landed=True)).go().set(goal=2).set(goal=3)
    assert (r.status, r.calls) == ("in_doubt", ["drive", "steer"])
    r.settle(happened=True)
    assert r.sent[-1] == "steer j1 3"


def test_a_monitor_judges_an_update(robot):
    class Near(bt.Monitor):
        def judge(self, duty, proposal):
            return bt.Breach("too far") if proposal.arguments.to > 5 else None

    def build(t):
        return bt.Simplex(advanced=job(t), fallback=bt.Act(t.dock), monitors=[Near("near")])

    r = robot(build).go().set(goal=5).set(goal=6).end(ok=False)
    assert (r.sent, r.escalations) == (["drive 1", "steer j1 5", "halt j1", "dock"], [])


@pytest.mark.parametrize(("goal", "why"), [(2, "steer was refused"), (-1, "greater than")])
def test_an_immediate_fallback_does_not_wait_for_a_job_that_is_given_up(robot, goal, why):
    r = robot(lambda t: bt.Simplex(advanced=job(t), fallback=bt.Act(t.brake), immediate=True))
    assert "brake" in r.script("steer", NO).go().set(goal=goal).calls
    assert why in r.entries("simplex.switched")[0]["reason"]


def test_the_approval_of_the_node_is_asked_for_each_goal(robot):
    r = robot(lambda t: job(t, approval=bt.Approval("ops"))).go()
    r.sim.approve(r.sim.approvals()[0].id, by="olga")
    assert r.set(goal=2).set(goal=3).sent == ["drive 1"]
    [request] = r.sim.approvals()
    r.sim.approve(request.id, by="olga")
    assert r.cancel().sent == ["drive 1", "steer j1 3", "halt j1"]


def test_an_unsent_update_is_withdrawn_by_a_stop(robot):
    r = robot(lambda t: unless_alarm(job(t))).script("steer", bt.Busy("later")).go().set(goal=2)
    r.set(alarm=True).end(ok=False).advance(10).set(alarm=False)
    assert r.sent == ["drive 1", "steer j1 2", "halt j1", "drive 2"]


def test_a_suspended_job_goes_on_and_gets_its_goal_afterwards(robot):
    r = robot(lambda t: bt.Subsume(t.leak, planner=job(t))).go().set(leaked=True).set(goal=2)
    assert r.sent == ["drive 1"]
    assert r.set(leaked=False).sent == ["drive 1", "steer j1 2"]


def test_functions_may_give_the_arguments_of_the_update_and_the_cancel(robot):
    given = {
        "update_with": lambda result, arguments: {"job": result * 2, "to": -arguments.to},
        "cancel_with": lambda result, arguments: {"job": f"{result}-{arguments.to}"},
    }
    r = robot(lambda t: job(t, **given)).go().set(goal=2).cancel()
    assert r.sent == ["drive 1", "steer j1j1 -2", "halt j1-1"]


class Accepted(BaseModel):
    handle: int
    to: int


def test_arguments_come_by_name_from_the_goal_and_then_the_result():
    unit, t = declare(lambda t: job(t, t.go, match={}, update=t.turn, cancel=t.end))

    def go(to: int) -> Accepted: ...
    def turn(handle: int, to: int) -> None: ...
    def end(handle: int) -> None: ...

    t.go, t.turn, t.end = (unit.tool(each, effect="reversible") for each in (go, turn, end))
    sim = bt.Simulator(unit)
    sim.script(t.go, Accepted(handle=7, to=1))
    sim.send(Go())
    sim.send(Set(values={"goal": 2}))
    sim.cancel("r1", by="olga")
    assert [dict(a.arguments) for a in sim.attempts[1:]] == [{"handle": 7, "to": 2}, {"handle": 7}]
