"""Law 19: the ledger's inputs give the same state and entries again."""

import pytest
from py_trees.behaviour import Behaviour

import bt_exec as bt
from tests.calls.rig import FINANCE, HOUR, LOST, Rig, Sim, steps


def define(*, wait=5, first=None, **terms):
    rig = Rig(**{"cap": 100} | terms)
    paying = bt.Act(rig.pay, approval=FINANCE, into="receipt")
    job = steps(first or rig.reserve, bt.Wait(wait), paying, rig.notify)
    rig.define(bt.Subsume(rig.leak, planner=bt.Saga(job)))
    return rig


def eventful_day():
    rig = define()
    sim = Sim(rig.unit)
    sim.script(rig.reserve, bt.Busy, bt.After(12))
    sim.script(rig.pay, LOST, then="x" * 10_000)
    sim.script(rig.notify, LOST)
    for amount in (60, 30, 30, 5):
        sim.go(amount)
    sim.send("not JSON")
    sim.set(leaked=True)
    sim.restart(after=3)
    sim.set(leaked=False)
    sim.advance(60)
    sim.cancel("r4", by="olga")
    for request in sorted(sim.approvals(), key=lambda request: request.run):
        sim.approve(request.id, by="sam")
        sim.approve(request.id, by="fiona")
    sim.advance(HOUR)
    sim.say_it(run="r2", happened=True, result="y" * 10_000)
    assert sim.statuses == ["succeeded", "succeeded", "failed", "cancelled"]
    return sim


def test_law_19_replay_through_a_fresh_build_of_the_definition_is_equal_and_calls_nothing():
    sim = eventful_day()
    attempts = sim.attempts
    replay = bt.check_replay(define().unit, sim)
    assert (replay.difference, replay.foreign) == (None, [])
    assert (replay.entries, sim.attempts) == (len(list(sim.ledger())), attempts)


@pytest.mark.parametrize("change", [{"cap": 200}, {"wait": 6}, {"backoff": 2}, {"version": 1}])
def test_law_19_replay_reports_a_changed_definition(change):
    replay = bt.check_replay(define(**change).unit, eventful_day())
    assert replay.difference.startswith(f"entry {replay.entries + 1} was ")


def test_law_19_replay_reports_state_that_the_inputs_do_not_explain():
    sim = eventful_day()
    with sim._snapshot() as stored:
        stored.put("world/used", "7")
    assert "world/used" in bt.check_replay(define().unit, sim).difference


def test_law_19_foreign_behaviours_are_reported():
    class Sensor(Behaviour):
        def update(self):
            return bt.Status.SUCCESS

    unit = define(first=Sensor("sensor")).unit
    assert bt.check_replay(unit, Sim(unit)).foreign == ["job/saga/steps/sensor"]


def test_law_19_a_parsers_words_are_no_difference():
    sim = Sim(define().unit)
    sim.send("not JSON")
    [ignored] = sim.ledger(kind="signal.ignored")
    ignored.data["detail"] = "as an earlier release put it"
    assert sim.entries("signal.ignored", "detail") == ["as an earlier release put it"]
    assert bt.check_replay(define().unit, sim).difference is None
