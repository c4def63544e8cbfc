"""A person suspends a run, and resumes it."""

import pytest

import bt_exec as bt
from tests.calls.rig import DAY, FINANCE, HOUR, Rig, Sim, steps, unless_closed


def slow_then_pay(wrap=lambda tree: tree):
    rig = Rig()
    sim = rig.simulate(wrap(steps(rig.reserve, rig.pay)))
    sim.script("reserve", bt.After(5))
    sim.go()
    return sim


def test_law_11_a_suspended_run_sends_nothing_and_keeps_its_progress():
    sim = slow_then_pay()
    assert sim.suspend("r1", by="olga").accepted
    sim.advance(DAY)
    sim.restart()
    sim.advance(DAY)
    run = sim.run("r1")
    assert (run.status, run.reason, sim.effects) == ("suspended", "suspended by olga", ["reserve"])
    assert sim.resume("r1", by="olga").accepted
    assert (sim.status, sim.sent) == ("succeeded", ["reserve", "pay"])
    assert bt.check_replay(sim._program.unit, sim).difference is None


def test_a_call_that_is_approved_meanwhile_waits_for_the_resume():
    rig = Rig()
    sim = rig.simulate(bt.Act(rig.pay, approval=FINANCE))
    sim.go()
    sim.suspend("r1", by="olga")
    assert sim.approve_it().accepted
    assert sim.sent == []
    sim.resume("r1", by="olga")
    assert sim.sent == ["pay"]


def test_a_resumed_run_first_sees_what_has_changed():
    rig = Rig()
    sim = rig.simulate(unless_closed(steps(rig.reserve, bt.Act(rig.pay, approval=FINANCE))))
    sim.go()
    sim.suspend("r1", by="olga")
    sim.approve_it()
    sim.set(closed=True)
    sim.resume("r1", by="olga")
    assert (sim.status, sim.sent) == ("cancelled", ["reserve", "release"])


def test_a_suspended_run_can_be_cancelled_and_is_undone():
    sim = slow_then_pay(bt.Saga)
    sim.suspend("r1", by="olga")
    sim.advance(HOUR)
    sim.cancel("r1", by="olga")
    assert (sim.status, sim.effects) == ("cancelled", ["reserve", "release"])


def test_resume_does_not_overrule_a_reflex():
    rig = Rig()
    sim = rig.simulate(bt.Subsume(rig.leak, planner=steps(bt.Wait(5), rig.pay)))
    sim.go()
    sim.set(leaked=True)
    assert "a reflex has suspended r1" in sim.resume("r1", by="olga").detail
    sim.suspend("r1", by="olga")
    sim.resume("r1", by="olga")
    sim.advance(HOUR)
    assert (sim.status, sim.sent) == ("suspended", [])


def test_law_17_a_run_with_a_brake_cannot_be_suspended():
    rig = Rig()
    sim = rig.simulate(bt.Simplex(advanced=bt.Wait(9), fallback=bt.Act(rig.work), immediate=True))
    sim.go()
    assert "job/fallback must be free to act at once" in sim.suspend("r1", by="olga").detail


def test_law_16_a_response_cannot_be_suspended():
    rig = Rig()
    rig.unit.reflex("alarm", when=lambda world: world.alarm, do=bt.Wait(9))
    sim = Sim(rig.unit)
    sim.set(alarm=True)
    assert "response of a reflex" in sim.suspend("r1", by="olga").detail


@pytest.mark.parametrize("control", ["suspend", "resume", "retry", "migrate", "cancel"])
def test_a_run_that_is_unknown_or_has_succeeded_is_refused(control):
    sim = slow_then_pay()
    sim.advance(HOUR)
    assert getattr(sim, control)("r9", by="olga").reason == "unknown"
    assert getattr(sim, control)("r1", by="olga").reason == "resolved"
