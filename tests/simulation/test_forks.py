from random import Random

import pytest

import bt_exec as bt
from benchmarks.month import month
from tests.simulation.desk import desk, everything, request, statuses, truth
from trees.refund_desk import unit
from trees.refund_desk.tools import pay


def test_forks_each_use_the_script_and_the_ids_from_where_they_parted():
    sim = desk()
    sim.script(pay, bt.Refused("no"))
    fork = sim.fork()
    for each in (fork, sim):
        each.send(request("A"))
        each.send(request("B"))
        assert statuses(each) == {"A": "failed", "B": "succeeded"}
    assert everything(fork) == everything(sim)


def test_what_lands_in_a_fork_is_not_remembered_by_the_other():
    sim = desk(request(), manual=[pay])
    [flight] = sim.in_flight()
    sim.fork().end(flight)
    sim.end(flight)
    assert truth(sim) == "reserve pay notify"


def test_a_fork_at_any_point_ends_the_same_and_leaves_no_trace_in_its_parent():
    scenario = month(Random(3), requests=6)
    whole = scenario.run(unit)
    sim, steps = scenario.prepare(unit), 0
    while sim.due and sim.due <= whole.now:
        sim.step()
        if (steps := steps + 1) % 8 == 0:
            twin, rogue = sim.fork(), sim.fork(seed=99)
            rogue.script(pay, then=bt.Refused("no"))
            rogue.send(request("rogue", 900))
            rogue.restart(after=3600)
            twin.advance(whole.now)
            assert everything(twin) == everything(whole)
    sim.advance(whole.now)
    assert steps > 24
    assert everything(sim) == everything(whole)


def test_a_new_seed_changes_only_the_future():
    sim = bt.Scenario().tool("*", latency=(1, 5)).send(request()).prepare(unit)
    sim.run_until(lambda sim: sim.landed("reserve"))
    same, other = sim.fork(), sim.fork(seed=1)
    for each in (sim, same, other):
        each.advance(60)
    assert sim.attempts == same.attempts
    assert sim.attempts[:2] == other.attempts[:2]
    assert sim.attempts[2].time != other.attempts[2].time


def test_step_returns_what_happened_next_and_then_nothing():
    sim = bt.Scenario().script(pay, bt.After(3)).send(request(), at=60).prepare(unit)
    start, first = sim.now, sim.step()
    assert (first[0].kind, statuses(sim)) == ("signal.received", {"A": "running"})
    assert sim.step()[0].kind == "attempt.ended"
    assert ((sim.now - start).total_seconds(), statuses(sim)) == (63, {"A": "succeeded"})
    assert sim.step() == []


def test_run_until_stops_at_the_moment_and_says_why_it_cannot():
    sim = desk(request(amount=900))
    expires = sim.approvals()[0].expires
    with pytest.raises(bt.Error, match="the limit is 2026-01-01T00:01:00Z"):
        sim.run_until(lambda sim: not sim.approvals(), within=60)
    sim.run_until(lambda sim: not sim.approvals())
    assert sim.now == expires
    with pytest.raises(bt.Error, match="nothing more is due"):
        sim.run_until(lambda sim: sim.landed(pay))
