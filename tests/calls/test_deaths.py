"""Other work keeps moving: beside a tool that kills the process, and beside endless runs."""

import pytest

import bt_exec as bt
from tests.calls.rig import Go, Rig, Sim, steps


def for_ever(tool):
    return bt.Every(1, bt.Fallback(bt.Act(tool), bt.Wait(0)))


def looping(root=for_ever):
    rig = Rig()
    parse = rig.tool("parse", effect="none", resend="idempotent", backoff=0.01)
    sim = rig.simulate(root(parse), manual=["parse"])
    sim.go()
    return sim


def die(sim, times):
    for _ in range(times):
        assert sim.in_flight()
        sim.restart()
        sim.advance(1)


def test_a_tool_is_set_aside_at_the_fifth_death_in_a_row_until_it_is_rearmed():
    sim = looping()
    die(sim, 4)
    assert not sim.switches()
    die(sim, 1)
    sim.restart(after=3600)
    assert ([switch.name for switch in sim.switches()], sim.in_flight()) == (["parse"], [])
    assert "parse is set aside" in str(bt.explain(sim.run("r1")))
    assert sim.rearm("parse", by="olga").accepted
    die(sim, 4)
    assert not sim.switches()


def test_an_attempt_that_ends_clears_its_tool():
    sim = looping()
    die(sim, 4)
    sim.end(sim.in_flight()[0])
    sim.advance(1)
    die(sim, 4)
    assert not sim.switches()


def test_one_death_counts_once_however_many_attempts_it_takes():
    sim = looping()
    for _ in range(9):
        sim.go()
    die(sim, 4)
    assert not sim.switches()


def test_a_brake_is_never_set_aside():
    def braking(tool):
        failure = bt.Condition(lambda: False)
        return bt.Simplex(advanced=failure, fallback=for_ever(tool), immediate=True)

    sim = looping(braking)
    die(sim, 12)
    assert [switch.name for switch in sim.switches()] == ["simplex"]


def test_law_16_a_response_goes_out_though_its_tool_is_set_aside():
    rig = Rig()
    parse = rig.tool("parse", effect="none", resend="idempotent", backoff=0.01)
    rig.unit.reflex("alarm", when=lambda world: world.alarm, do=for_ever(parse))
    sim = rig.simulate(for_ever(parse), manual=["parse"])
    sim.go()
    die(sim, 5)
    sim.set(alarm=True)
    die(sim, 12)
    assert [flight.run for flight in sim.in_flight()] == ["r2"]


@pytest.mark.parametrize("slots", [1, 2])
def test_endless_runs_share_the_slots_with_each_other_and_with_new_runs(slots):
    rig = Rig()
    endless = bt.Repeat(None, bt.Act(rig.work))
    rig.unit.tree(Go, name="loop", when=lambda go: not go.amount)(lambda: endless)
    sim = Sim(rig.define(steps(rig.reserve, rig.pay), when=lambda go: go.amount), slots=slots)
    sim.script("work", then=bt.After(1))
    for amount in (0, 0, 0, 5):
        sim.go(amount)
    sim.advance(30)
    turns = [sum(attempt.run == run for attempt in sim.attempts) for run in ("r1", "r2", "r3")]
    assert (sim.run("r4").status, max(turns) - min(turns) <= 1) == ("succeeded", True)


def test_a_reconcile_that_ends_does_not_clear_the_call_that_kills():
    rig = Rig(reconcile=lambda call: None)
    sim = rig.simulate(for_ever(rig.pay), manual=[rig.pay])
    sim.go()
    for _ in range(60):
        for flight in sim.in_flight():
            sim.end(flight, bt.Refused()) if flight.is_reconcile else sim.restart()
        sim.advance(1)
    assert (len([*sim.ledger(kind="driver.started")]) - 1, len(sim.switches())) == (5, 1)
