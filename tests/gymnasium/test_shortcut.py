"""The usual unit's shortcut decides each step as the kernel does."""

from copy import deepcopy
from itertools import count
from random import Random

import numpy as np
import pytest

import bt_exec as bt
from tests.gymnasium.rig import controls, guarded_rail, reports


def is_back(world):
    return world.observation[0] < 0.6


def is_back_by_day(world, now):
    return is_back(world) and now.second % 4 != 3


@pytest.mark.parametrize("seed", range(24))
def test_a_random_episode_is_reported_alike_with_and_without_it(seed):
    dice = Random(seed)
    dwells = [bt.Dwell(is_back, time) for time in (0.5, 1, 2, 0.7)]
    settings = {
        "back": [None, bt.Rearm(), bt.Dwell(is_back_by_day, 1), *dwells, dwells[1]][seed % 8],
        "repair": [False, True, lambda place, speed: speed - 0.6][seed % 3],
    }
    speeds = [dice.uniform(-0.6, 1) for _ in range(50)]
    speeds[dice.randrange(30, 50)] = dice.choice([np.nan, 7, 0])
    quick, recorded = guarded_rail(**settings), guarded_rail(**settings)
    assert not recorded.simulator.attempts
    assert repr(reports(quick, *speeds)) == repr(reports(recorded, *speeds))
    assert [*quick.simulator.ledger()] == [*recorded.simulator.ledger()]


def test_it_builds_no_simulator_until_one_is_asked_for():
    env = guarded_rail(back=bt.Dwell(is_back, 1))
    assert {*controls(env, *[1] * 12)} == {"advanced", "fallback"}
    assert env._episode is None
    assert len(env.simulator.attempts) == 12


def test_a_rule_that_is_added_to_the_unit_is_obeyed():
    env = guarded_rail()
    env.unit.rule(env.unit.tools["act"], name="slow")(lambda arguments: arguments.action[0] < 0.5)
    env.reset(seed=0)
    assert controls(env, 0.4, 0.6) == ["advanced", "fallback"]


def test_a_fallback_with_a_state_is_not_asked_again_when_the_episode_is_recorded():
    calls = count(1)
    env = guarded_rail(fallback=lambda place: [-1 / next(calls)])
    controls(env, 1, 1, 1, 1, 7, 1)
    assert env.unwrapped.got == pytest.approx([1, 1, -1, -1 / 2, -1 / 3, -1 / 4])


def test_a_check_that_is_not_pure_is_found_out_when_the_episode_is_recorded():
    calls = count()
    env = guarded_rail(safe=lambda place: next(calls) < 4)
    controls(env, 1, 1)
    with pytest.raises(bt.Error, match="step 0 came out otherwise"):
        env.simulator.runs()


def test_a_dwell_that_raises_shows_in_the_reason():
    env = guarded_rail(back=bt.Dwell(lambda place: place[0] < 1, 1))
    assert "its dwell has failed: TypeError" in reports(env, 1, 1, 1, 1)[-1]["reason"]


@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_deep_copy_goes_its_own_way(is_recorded):
    env = guarded_rail()
    controls(env, 1, 1)
    assert not is_recorded or env.simulator.attempts
    twin = deepcopy(env)
    assert (controls(twin, 1), controls(env, -1)) == (["fallback"], ["advanced"])
    assert (len(twin.simulator.switches()), len(env.simulator.switches())) == (1, 0)
