import pytest

import bt_exec as bt
from trees.incident_response import unit
from trees.incident_response.investigator import investigate
from trees.incident_response.service import CheckFailed
from trees.incident_response.tools import page_manager, ping, read_logs, roll_back, route

INVESTIGATED = ["route", "read_logs", "investigate"]


@pytest.fixture
def sim():
    return bt.Simulator(unit)


def outage(sim, checks=3):
    for _ in range(checks):
        sim.send(CheckFailed(symptom="HTTP 500"))


def decide(sim, remedy, by="olga"):
    [question] = sim.questions()
    return sim.answer(question.id, {"remedy": remedy}, by=by)


def calls(sim):
    return [a.tool for a in sim.attempts if a.tool not in ("ping", "failover: circuit")]


def statuses(sim):
    return [run.status for run in sim.runs() if run.tree == "incident"]


def test_two_failed_checks_start_nothing(sim):
    outage(sim, checks=2)
    assert (sim.attempts, sim.runs()) == ([], [])


def test_one_outage_fails_over_then_investigates_then_asks_once(sim):
    outage(sim, checks=10)
    assert calls(sim) == INVESTIGATED
    assert [(q.role, q.question) for q in sim.questions()] == [
        (
            "on-call",
            "The primary is down (HTTP 500) and traffic goes to the standby. The investigator "
            "proposes 'roll back': the errors began with the last release. What should be done?",
        )
    ]


@pytest.mark.parametrize(
    ("remedy", "done"), [("roll back", ["roll_back"]), ("restart", ["restart"]), ("leave it", [])]
)
def test_the_answer_decides_what_is_done_whatever_was_proposed(sim, remedy, done):
    outage(sim)
    sim.restart()
    decide(sim, remedy)
    assert calls(sim) == INVESTIGATED + done
    assert statuses(sim) == ["succeeded"]
    assert bt.check_replay(unit, sim).difference is None


def test_an_answer_of_the_wrong_type_or_from_the_wrong_person_does_nothing(sim):
    outage(sim)
    assert decide(sim, "delete everything").reason == "invalid"
    assert decide(sim, "restart", by="sam").reason == "unauthorised"
    assert (calls(sim), statuses(sim)) == (INVESTIGATED, ["waiting"])


def test_the_traffic_goes_back_once_the_primary_answers(sim):
    outage(sim)
    decide(sim, "roll back")
    sim.advance(120)
    assert sim.world.serving == "standby"
    sim.script(ping, None)
    sim.advance(120)
    assert sim.world.serving == "primary"


def test_a_recovery_withdraws_the_question_and_the_next_outage_asks_anew(sim):
    sim.script(ping, None)
    outage(sim)
    sim.advance(120)
    assert sim.questions() == []
    outage(sim)
    assert statuses(sim) == ["cancelled", "waiting"]


@pytest.mark.parametrize(
    ("tool", "outcome", "words"),
    [
        (investigate, {"cause": "?", "remedy": "drop the database"}, "has no proposal"),
        (read_logs, bt.Refused("no logs"), "the logs show no cause"),
        (route, bt.Refused("no standby"), "traffic goes to the primary"),
        (route, bt.Unknown(), "traffic goes to the primary"),
    ],
)
def test_the_person_is_asked_whatever_fails_before(sim, tool, outcome, words):
    sim.script(tool, then=outcome)
    outage(sim)
    sim.advance(60)
    [question] = sim.questions()
    assert words in question.question


def test_with_no_answer_the_manager_is_paged_and_no_remedy_is_tried(sim):
    outage(sim)
    sim.advance(30 * 60)
    assert (calls(sim), statuses(sim)) == ([*INVESTIGATED, "page_manager"], ["failed"])
    assert sim.landed(page_manager)[0].why == "nobody in the role on-call answered in time"


def test_a_remedy_that_fails_pages_the_manager_with_its_reason(sim):
    sim.script(roll_back, bt.Refused("no earlier release"))
    outage(sim)
    decide(sim, "roll back")
    assert calls(sim) == [*INVESTIGATED, "roll_back", "page_manager"]
    assert sim.landed(page_manager)[0].why == "roll_back was refused (receiver): no earlier release"
