"""Law 10: an answer that comes after its attempt has timed out."""

import pytest

import bt_exec as bt
from bt_exec.ledger.events import AttemptEnded
from tests.calls.rig import HOUR, Rig, steps


def not_there_yet():
    raise bt.Refused("no such payment")


@pytest.mark.parametrize(
    ("terms", "resend"),
    [({"resend": "never"}, []), ({"backoff": 60}, []), ({}, [bt.After(8, bt.Refused)])],
    ids=["in doubt", "backing off", "being resent"],
)
def test_law_10_a_late_done_settles_a_call_that_is(terms, resend):
    rig = Rig(**terms)
    sim = rig.simulate(steps(bt.Act(rig.pay, into="receipt"), rig.notify))
    sim.script(rig.pay, bt.After(15, "late"), *resend)
    sim.go()
    sim.advance(HOUR)
    assert (sim.status, sim.state("r1").receipt) == ("succeeded", "late")
    assert sim.sent == ["pay"] * (1 + len(resend)) + ["notify"]


def test_law_10_a_late_done_is_not_lost_in_a_crash_during_the_resend():
    rig = Rig(tries=2)
    sim = rig.simulate(bt.Act(rig.pay))
    sim.script(rig.pay, bt.After(12), bt.After(8))
    sim.go()
    sim.advance(13)
    sim.restart()
    assert sim.status == "succeeded"


def test_law_10_a_late_done_after_the_resend_is_done_counts_once():
    rig = Rig(cap=20)
    sim = rig.simulate(bt.Act(rig.pay))
    sim.script(rig.pay, bt.After(30))
    sim.go()
    sim.advance(60)
    sim.go()
    assert sim.statuses == ["succeeded", "succeeded"]
    assert len(sim.entries("call.done", "key")) == 2


def test_law_10_a_late_done_stops_the_resend_that_reconcile_had_allowed():
    rig = Rig(resend="never", reconcile=not_there_yet, backoff=5)
    sim = rig.simulate(bt.Act(rig.pay), real=[rig.pay])
    sim.script(rig.pay, bt.After(17, "first"), "second")
    sim.go()
    sim.advance(HOUR)
    assert (sim.status, sim.effects) == ("succeeded", ["pay"])


def test_law_10_a_late_done_that_shows_a_second_effect_is_escalated():
    rig = Rig(resend="never", reconcile=not_there_yet)
    sim = rig.simulate(steps(rig.pay, bt.Wait(60)), real=[rig.pay])
    sim.script(rig.pay, bt.Unknown(landed=True, result="first"), "second")
    sim.go()
    sim.advance(30)
    # As from a worker that was taken for dead.
    sim._submit(AttemptEnded("r1", sim.keys[0], sim.keys[0], 1, "done", '"first"'))
    assert sim.effects == ["pay", "pay"]
    assert sim.entries("run.escalated", "node") == ["job/pay"]


@pytest.mark.parametrize("tries", [1, 2], ids=["ended", "retried"])
def test_law_10_a_late_done_that_contradicts_a_person_is_escalated(tries):
    rig = Rig(resend="never")
    sim = rig.simulate(bt.Retry(tries, bt.Act(rig.pay)))
    sim.script(rig.pay, bt.After(30))
    sim.go()
    sim.advance(10)
    sim.say_it(happened=False)
    sim.advance(HOUR)
    assert sim.entries("run.escalated", "node") == ["job/pay"]


def test_law_13_a_late_done_that_contradicts_a_person_counts_toward_the_cap():
    rig = Rig(resend="never", cap=100)
    sim = rig.simulate(bt.Act(rig.pay))
    sim.script(rig.pay, bt.After(30))
    sim.go(100)
    sim.advance(10)
    sim.say_it(happened=False)
    sim.advance(HOUR)
    sim.go(100)
    assert sim.effects == ["pay"]
