"""A command that is on its way, or in doubt, when the brake takes over."""

from fractions import Fraction as F

import bt_exec as bt
from tests.rover.rig import answers, causes, resting_place, run, s, textbook, throttles
from trees.rover import Command, Vehicle
from trees.rover.episode import simulated

SPEC = textbook(slack=s(0.25))


def test_a_throttle_that_lands_after_the_brake_does_not_overrule_it():
    episode, sim, unit = simulated(SPEC, planner=answers(1, 1, 1, 7))
    vehicle = episode.vehicle
    sim.script(unit.tools["drive"], ..., ..., lambda arguments: vehicle.receive(arguments, s(0.6)))
    run(episode, 4)
    assert resting_place(episode.vehicle, sim) == F("1.5") ** 2


def test_the_brake_wins_a_tie_whichever_lands_first():
    for order in ([1, -1], [-1, 1]):
        _, sim, _ = simulated(SPEC)
        vehicle = Vehicle(F(1), lambda sim=sim: sim.now)
        for throttle in order:
            vehicle.receive(Command(throttle=throttle, issued=sim.now))
        assert resting_place(vehicle, sim) == 0


def test_law_11_the_brake_does_not_wait_for_a_command_that_hangs():
    episode, sim, unit = simulated(SPEC)
    sim.script(unit.tools["drive"], ..., ..., bt.After(60))
    run(episode, 4)
    assert resting_place(episode.vehicle, sim) == F("1.75") ** 2
    assert causes(sim) == ["planner on time"]


def test_law_17_a_throttle_in_doubt_is_not_sent_again_after_the_brake():
    episode, sim, unit = simulated(SPEC)
    sim.script(unit.tools["drive"], ..., ..., bt.After(60, bt.Unknown()))
    run(episode, 4)
    resting_place(episode.vehicle, sim)
    assert throttles(sim) == [1, 1, 1, -1]


def test_a_lost_brake_is_sent_again_until_it_lands():
    episode, sim, unit = simulated(SPEC, planner=answers(1, 1, 7))
    sim.script(unit.tools["brake"], *[bt.Unknown()] * 5)
    run(episode, 3)
    assert resting_place(episode.vehicle, sim) == F("1.031") ** 2


def test_a_brake_that_the_motor_refuses_is_tried_again_at_the_next_sample():
    episode, sim, unit = simulated(SPEC, planner=answers(1, 1, 7))
    sim.script(unit.tools["brake"], bt.Refused("a fault"))
    run(episode, 4)
    assert resting_place(episode.vehicle, sim) == F("1.5") ** 2
