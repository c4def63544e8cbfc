from types import SimpleNamespace

import pytest

import bt_exec as bt
from reflexes import emergency_stop, revoke_credential
from tests.reflexes.rig import Bad, Good, Job, at, jobs, new_unit, order, statuses, times, tool


@pytest.fixture
def rig():
    unit = new_unit()
    lift, swing = tool(unit, "lift", scope="motion"), tool(unit, "swing", scope="motion")
    halt, revoke = tool(unit, "halt", scope="motion"), tool(unit, "revoke")
    revoke_credential(
        unit, "key", compromised=Bad, rotated=Good, closes=(), revoke=bt.Act(revoke), priority=998
    )
    stop = emergency_stop(unit, "stop", pressed=Bad, reset=Good, closes="motion", halt=bt.Act(halt))
    jobs(unit, lambda: bt.Subsume(stop, planner=bt.Steps(bt.Act(lift), bt.Act(swing))))
    sim = bt.Simulator(unit, slots=1)
    return SimpleNamespace(**locals())


def test_the_halt_goes_ahead_of_other_responses_and_of_a_backlog(rig):
    rig.sim.script(rig.lift, then=bt.After(20))
    for name in "abc":
        rig.sim.send(Job(name=name))
    rig.sim.send(Bad())
    assert order(rig.sim) == ["lift", "halt", "revoke"]


def test_a_reset_does_not_bring_an_aborted_planner_back(rig):
    sim = rig.sim
    sim.script(rig.lift, bt.After(5))
    sim.send(Job(name="before"))
    sim.send(Bad())
    sim.advance(1)
    sim.send(Good())
    sim.advance(10)
    assert times(sim, rig.swing) == []
    sim.send(Job(name="after"))
    assert statuses(sim) == {"before": "failed", "after": "succeeded"}
    assert sim.run("before").reason == "the reflex 'stop' aborted it"


def test_it_is_latched_across_time_a_restart_and_an_older_reset(rig):
    sim = rig.sim
    sim.advance(10)
    sim.send(Bad())
    sim.restart(after=86_400)
    sim.send(Good(), time=at(9))
    sim.send(Job(name="j"))
    assert statuses(sim) == {"j": "failed"}
    assert order(sim) == ["halt", "revoke"]


def test_a_second_press_halts_again_after_the_first_halt_failed(rig):
    rig.sim.script(rig.halt, bt.Refused("no"))
    rig.sim.send(Bad())
    rig.sim.advance(1)
    rig.sim.send(Bad())
    assert times(rig.sim, rig.halt) == [0, 1]
    assert len(rig.sim.landed(rig.halt)) == 1


@pytest.mark.parametrize("kind", ["stop", "key"])
def test_an_undo_in_the_closed_scope_waits_until_it_opens(kind):
    unit = new_unit()
    lower = tool(unit, "lower", scope="motion")
    lift = tool(unit, "lift", scope="motion", undo=lower)
    if kind == "stop":
        emergency_stop(unit, kind, pressed=Bad, reset=Good, closes="motion")
    else:
        wait = bt.Wait(1)
        revoke_credential(unit, kind, compromised=Bad, rotated=Good, closes="motion", revoke=wait)
    jobs(unit, lambda: bt.Saga(bt.Steps(bt.Act(lift), bt.Wait(60))))
    sim = bt.Simulator(unit)
    sim.send(Job(name="j"))
    sim.send(Bad())
    sim.cancel("j", by="olga")
    sim.advance(30)
    sim.send(Good())
    assert (times(sim, lower), sim.run("j").status) == ([30], "cancelled")
