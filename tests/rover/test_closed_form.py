"""From rest, a planner that always accelerates meets the monitor exactly where theory says."""

from fractions import Fraction as F
from itertools import product
from math import floor, isqrt

import pytest

import bt_exec as bt
from tests.rover.rig import MICROSECOND, causes, resting_place, s, switch_tick, textbook
from trees.rover.episode import simulated

GRID = list(
    product([F(1), F(7, 3), F(4)], [F(1, 10), F(9), F(100, 3), F(36)], [F(2, 5), F(1, 2), 1])
)


def outcome(spec, **options):
    episode, sim, _ = simulated(spec, **options)
    tick = switch_tick(episode, sim)
    assert causes(sim) == ["geofence"]
    return tick, resting_place(episode.vehicle, sim)


@pytest.mark.parametrize(("acceleration", "fence", "period"), GRID, ids=str)
def test_law_17_the_switch_comes_at_the_last_safe_tick(acceleration, fence, period):
    k = isqrt(floor(fence / acceleration / period**2))
    assert outcome(textbook(acceleration, fence, period)) == (k, acceleration * (k * period) ** 2)


def test_law_17_the_textbook_rover_is_switched_at_tick_20_and_stops_on_the_fence():
    assert outcome(textbook()) == (20, 100)


def test_a_fence_a_nanometre_nearer_costs_a_whole_tick():
    assert outcome(textbook(fence=100 - F(1, 10**9))) == (19, F("90.25"))


def test_law_17_with_input_one_tick_old_it_still_stops_by_the_fence():
    # It sets off a tick later, when the first sample arrives.
    assert outcome(textbook(lag=s(0.5))) == (21, 100)


def test_law_17_with_commands_one_tick_late_it_still_stops_by_the_fence():
    assert outcome(textbook(delay=s(0.5))) == (20, 100)


def test_without_look_ahead_the_rover_crosses_the_fence():
    assert outcome(textbook(), look_ahead=False) == (21, F("110.25"))


@pytest.mark.parametrize(
    ("slack", "last_tick", "throttle_for"),
    [(s(0.5), 18, F(10)), (MICROSECOND, 18, F("9.500001")), (s(0), 19, F("10.000001"))],
    ids=["a tick of slack", "the least slack", "no slack gives away a microsecond"],
)
def test_a_planner_that_falls_silent_keeps_the_throttle_until_its_deadline(
    slack, last_tick, throttle_for
):
    episode, sim, unit = simulated(textbook(slack=slack))
    sim.script(unit.tools["plan"], *[...] * (last_tick + 1), then=bt.After(60))
    switch_tick(episode, sim)
    assert causes(sim) == ["planner on time"]
    assert resting_place(episode.vehicle, sim) == throttle_for**2
