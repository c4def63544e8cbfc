"""The rover as a user runs it: the default unit, the demo, and the real executive."""

import sys
from fractions import Fraction

import pytest

import bt_exec as bt
from tests.rover.rig import causes, s
from trees import rover
from trees.rover.__main__ import main
from trees.rover.episode import Episode, sleep_until


def test_simulating_the_default_unit_does_not_move_its_vehicle():
    sim = bt.Simulator(rover.unit)
    sim.send(rover.Sample(position=0, speed=0))
    assert [attempt.tool for attempt in sim.attempts] == ["plan", "drive"]
    assert rover.vehicle.measure()[0] == rover.Sample(position=0, speed=0)


def test_the_demo_shows_an_episode_with_the_look_ahead_and_without(capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["rover"])
    main()
    assert [line for line in capsys.readouterr().out.splitlines() if "Stopped" in line] == [
        "Stopped at 100 m, inside the fence at 100 m.",
        "Stopped at 110.25 m, BEYOND the fence at 100 m.",
    ]


@pytest.mark.parametrize("wrong", [{"acceleration": 0}, {"period": s(0)}, {"lag": s(-1)}], ids=str)
def test_a_spec_that_makes_no_sense_is_refused(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        rover.Spec(**wrong)


def test_the_fence_holds_on_the_real_executive_in_real_time(tmp_path):
    # Slack and delay are generous, for a busy machine: the horizon is 10 s of the 10.7 to go.
    spec = rover.Spec(fence=Fraction("10.7") ** 2, period=s(0.05), slack=s(4.95), delay=s(5))
    vehicle = rover.Vehicle(spec.acceleration)
    unit = rover.build(spec, vehicle.receive)
    with bt.Executive(unit, tmp_path / "rover.db") as executive:
        episode = Episode(spec, vehicle, executive, sleep_until)
        for _ in range(1_000):
            truth = episode.tick()
            if executive.switches() and truth.position > 0 and truth.speed == 0:
                break
        assert causes(executive) == ["geofence"]
    assert truth.speed == 0
    assert 0 < truth.position <= spec.fence
    assert bt.check_replay(unit, bt.Store(tmp_path / "rover.db")).difference is None
