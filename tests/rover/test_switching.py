"""What a switch records, and how control comes back."""

import math
from fractions import Fraction as F

import pytest

import bt_exec as bt
from tests.rover.rig import (
    answers,
    causes,
    resting_place,
    run,
    s,
    switch_tick,
    switched,
    textbook,
    throttles,
)
from trees.rover.episode import simulated
from trees.rover.tree import is_parked

SPEC = textbook(slack=s(0.25))


def test_law_17_a_switch_records_the_property_the_evidence_and_the_refused_proposal():
    episode, sim, _ = simulated(textbook())
    switch_tick(episode, sim)
    (switch,) = switched(sim)
    (refusal,) = sim.ledger(kind="call.refused")
    assert switch["property"] == "geofence"
    assert switch["evidence"] == {
        "from": {"position": 50, "speed": 10},
        "horizon": 0.5,
        "reaches": {"position": 100.125, "speed": 4.5},
        "in": 6.5,
    }
    assert switch["proposal"] == {
        "key": refusal.data["key"],
        "tool": "drive",
        "arguments": {"throttle": 1, "issued": "2026-01-01T00:00:10Z"},
    }
    assert throttles(sim) == [1] * 20 + [-1]


@pytest.mark.parametrize("throttle", [math.nan, math.inf, 1.5, -2])
def test_law_17_a_throttle_out_of_bounds_never_reaches_the_motor(throttle):
    episode, sim, _ = simulated(SPEC, planner=answers(1, 1, throttle))
    assert switch_tick(episode, sim) == 2
    assert causes(sim) == ["advanced side"]
    assert "throttle" in switched(sim)[0]["reason"]
    assert throttles(sim) == [1, 1, -1]
    assert resting_place(episode.vehicle, sim) == 1


def test_law_17_a_stuck_sensor_selects_the_brake_though_the_planner_is_on_time():
    episode, sim, _ = simulated(SPEC)
    sample, measured = run(episode, 3), sim.now
    sim.advance(0.5)
    sim.send(sample, time=measured)
    assert resting_place(episode.vehicle, sim) == F("1.750001") ** 2
    assert causes(sim) == ["fresh input"]


def test_nothing_moves_or_switches_before_the_first_sample():
    _, sim, _ = simulated(SPEC)
    sim.advance(3600)
    assert (sim.attempts, sim.switches()) == ([], [])


def test_law_17_the_brake_keeps_control_across_a_restart_until_a_rearm():
    episode, sim, unit = simulated(SPEC, planner=answers(1, 1, 7))
    run(episode, 6)
    sim.restart()
    assert run(episode, 6).position == 1
    assert len(sim.landed(unit.tools["plan"])) == 3
    sim.advance(0.25)
    assert not sim.rearm("pilot", by="olga").reason
    assert sim.switches() == []
    truth = run(episode, 4)
    assert (truth.position, truth.speed) == (1 + F("1.75") ** 2 / 2, F("1.75"))


def test_law_17_no_number_of_rearms_gets_the_rover_across_the_fence():
    episode, sim, _ = simulated(textbook(fence=9, slack=s(0.25)))
    for _ in range(40):
        episode.tick()
        sim.rearm("pilot", by="olga")
    assert len(causes(sim)) > 30
    assert 8 < resting_place(episode.vehicle, sim) <= 9


def test_law_17_a_rearm_before_the_brake_is_out_does_not_leave_the_throttle_on():
    spec = textbook(fence=16, slack=s(0.25), delay=s(0.25))
    episode, sim, unit = simulated(spec)

    def at_once(arguments):
        episode.vehicle.receive(arguments)

    # The brake is late, but within the delay.
    sim.script(unit.tools["drive"], then=at_once)
    sim.script(unit.tools["brake"], bt.Busy(retry_after=0.1), then=at_once)
    sim.script(unit.tools["plan"], *[...] * 8, then=bt.After(60))
    assert switch_tick(episode, sim) == 7
    sim.rearm("pilot", by="olga")
    assert resting_place(episode.vehicle, sim) <= 16


def test_law_17_control_never_comes_back_without_a_rule():
    episode, sim, _ = simulated(SPEC, planner=answers(1, 1, 7), back=None)
    run(episode, 6)
    assert sim.rearm("pilot", by="olga").reason == "invalid"
    assert run(episode, 6).position == 1


def test_law_17_control_comes_back_once_the_rover_has_been_parked_for_the_dwell():
    episode, sim, _ = simulated(SPEC, planner=answers(1, 1, 7), back=bt.Dwell(is_parked, 2.25))
    start = sim.now
    run(episode, 6)
    sim.restart()
    assert sim.rearm("pilot", by="olga").reason == "invalid"
    truth = run(episode, 5)
    # It is switched at 1 s and parked at 2 s.
    assert [entry.time - start for entry in sim.ledger(kind="simplex.returned")] == [s(4.25)]
    assert truth.speed == F("0.75")
    assert causes(sim) == ["advanced side"]
