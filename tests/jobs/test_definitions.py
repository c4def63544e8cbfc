"""What is refused when a job is declared, and what a deploy may change."""

import pytest

import bt_exec as bt
from tests.jobs.robot import PLAIN, Robot, declare, job
from tests.nodes.rig import Ended, Go, Set

# Each case is the mistake, then what the message must contain.
WRONG = {
    "feedback with no field": (lambda t: {"feedback_into": None}, "needs feedback_into="),
    "a field with no feedback": (lambda t: {"feedback": None}, "needs feedback="),
    "an unknown field": (lambda t: {"feedback_into": "mvd"}, "Declare mvd: Moved | None = None"),
    "a field with no default": (lambda t: {"feedback_into": "key"}, "that has a default"),
    "a field of another type": (lambda t: {"feedback_into": "ended"}, "Declare it as Moved | None"),
    "feedback that cannot match": (lambda t: {"feedback": Set}, "Set has no field 'job'"),
    "feedback that is no signal": (lambda t: {"feedback": int}, "drive/feedback", "Signal"),
    "feedback that is the end": (lambda t: {"feedback": Ended}, "a class of its own"),
    "an update with no cancel": (lambda t: {"cancel": None}, "update= needs cancel="),
    "a cancel with no judge": (lambda t: {"succeeded": None}, "cancel= needs succeeded="),
    "a bound with no cancel": (lambda t: PLAIN | {"cancel_within": 5}, "needs cancel="),
    "a bound of nothing": (lambda t: {"cancel_within": 0}, "cancel_within"),
    "arguments for no update": (lambda t: PLAIN | {"update_with": dict}, "needs update="),
    "arguments for no cancel": (lambda t: PLAIN | {"cancel_with": dict}, "needs cancel="),
    "a fixed goal": (lambda t: {"arguments": {"to": 1}}, "never updated"),
    "an update with no goal": (lambda t: {"update": t.dock}, "drive/update", "Give update_with="),
    "a job with no name": (lambda t: {"match": {}}, "steer needs job", "Give update_with="),
    "a function for a tool": (lambda t: {"cancel": print}, "drive/cancel", "not a tool"),
    "a cancel with an undo": (lambda t: {"cancel": t.book}, "Move undo= to drive"),
    "a cancel that a reflex closes": (lambda t: {"cancel": t.steer}, "outside 'motion'"),
    "a stray parameter": (lambda t: {"cancel_with": lambda a, b: {}}, "drive/cancel", "result"),
    "again with no condition": (lambda t: {"again": True}, "would do nothing"),
}


@pytest.mark.parametrize("case", WRONG.values(), ids=WRONG)
def test_a_wrong_job_says_where_it_is_and_what_to_do(case):
    mistake, *words = case
    with pytest.raises(bt.DefinitionError) as raised:
        bt.Simulator(declare(lambda t: bt.Steps(job(t, **mistake(t))))[0])
    assert [w for w in ("trip", "drive", *words) if w not in str(raised.value)] == []


def test_a_plain_job_keeps_the_key_that_stored_runs_have():
    sim = bt.Simulator(declare(lambda t: bt.Retry(2, bt.Saga(job(t, t.book, **PLAIN))))[0])
    sim.script("book", "j1", "j2")
    sim.send(Go(), id="e1")
    sim.send(Ended(job="j1", ok=False))
    sim.advance(1)
    assert [attempt.key for attempt in sim.attempts if attempt.tool == "book"] == [
        "1cb6e414d65f22dd9188663046e8d663",
        "1cb6e414d65f22dd9188663046e8d663-1",
    ]


def test_a_running_plain_job_may_be_given_its_parts_by_a_deploy():
    r = Robot(lambda t: job(t, **PLAIN)).go()
    r.sim.restart(declare(job)[0])
    assert r.set(goal=2).cancel().sent == ["drive 1", "steer j1 2", "halt j1"]


def test_a_deploy_that_drops_a_cancel_in_hand_parks_the_run():
    r = Robot(job).go().cancel()
    r.sim.restart(declare(lambda t: job(t, **PLAIN))[0])
    assert r.status == "parked"


@pytest.mark.parametrize("change", [{"cancel_within": 5}, {"cancel_with": lambda: {"job": ""}}])
def test_the_settings_of_its_parts_count_toward_the_version(change):
    trees = (job, lambda t: job(t, **change))
    assert len({[*Robot(tree).sim.ledger()][-1].version for tree in trees}) == 2
