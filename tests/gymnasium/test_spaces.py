import math

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence

import bt_exec as bt
from bt_exec.adapters.gymnasium import field_for, shielded
from bt_exec.model.values.codec import Codec
from tests.gymnasium.rig import Echo

SPACES = {
    "floats": spaces.Box(-1, 1, (2, 3), np.float32),
    "doubles": spaces.Box(-np.inf, np.inf, (3,), np.float64),
    "halves": spaces.Box(-1, 1, (2,), np.float16),
    "no axes": spaces.Box(-1, 1, (), np.float32),
    "pixels": spaces.Box(0, 255, (4, 4, 3), np.uint8),
    "large": spaces.Box(2**60, 2**61, (2,), np.int64),
    "flags": spaces.Box(0, 1, (3,), np.bool_),
    "choice": spaces.Discrete(5, start=-2),
    "choices": spaces.MultiDiscrete([3, 4], start=[1, -1], dtype=np.int16),
    "bits": spaces.MultiBinary(4),
    "nested": spaces.Dict(
        arm=spaces.Tuple([spaces.Discrete(3), spaces.Box(0, 1, (2,))]), grip=spaces.Discrete(2)
    ),
}
each_space = pytest.mark.parametrize("space", SPACES.values(), ids=SPACES)


def echo(space, safe=lambda state: True, plant=lambda seen, action, seconds: action):
    """Its fallback repeats the observation."""
    return shielded(Echo(space), fallback=lambda seen: seen, plant=plant, safe=safe)


@each_space
@pytest.mark.parametrize("is_safe", [True, False])
def test_observations_and_actions_keep_their_types_and_every_bit(space, is_safe):
    judged = []
    env = echo(space, lambda state: is_safe, lambda seen, action, _: judged.append(action))
    first, _ = env.reset(seed=1)
    action = space.sample()
    got, *_, info = env.step(action)
    assert data_equivalence(got, action if is_safe else first, exact=True)
    assert data_equivalence(info["shield"]["applied"], got, exact=True)
    assert data_equivalence(info["shield"]["proposed"], action, exact=True)
    assert data_equivalence(judged, [action] * is_safe, exact=True)
    assert data_equivalence(env.simulator.world.observation, first, exact=True)


@each_space
def test_a_vector_environment_gathers_the_reports(space):
    envs = gym.vector.SyncVectorEnv([lambda: echo(space), lambda: echo(space, lambda _: False)])
    envs.reset(seed=1)
    envs.action_space.seed(1)
    report = envs.step(envs.action_space.sample())[4]["shield"]
    assert report["intervened"].tolist() == [False, True]
    assert report["monitor"].tolist() == ["", "look-ahead"]
    assert report["_applied"].all()


@pytest.mark.parametrize("action", [math.nan, 0.5, 2, -1, 2**70, None])
def test_a_number_that_is_no_choice_selects_the_fallback(action):
    env = echo(spaces.Discrete(2))
    first, _ = env.reset(seed=1)
    got, *_, info = env.step(action)
    assert (got, info["shield"]["control"]) == (first, "fallback")
    assert info["shield"].get("proposed", action) == action or math.isnan(action)


def test_a_number_is_never_wrapped_round_into_the_space():
    env = echo(spaces.Box(0, 255, (1,), np.uint8))
    env.reset(seed=1)
    assert env.step([256])[4]["shield"]["control"] == "fallback"


def test_the_misfit_part_of_an_action_is_named():
    env = echo(SPACES["nested"])
    env.reset(seed=1)
    with pytest.raises(bt.Error, match=r"\['arm'\]: \[1\]: its shape is \(1,\), not \(2,\)"):
        env.step({"arm": (0, [0.5]), "grip": 1})
    with pytest.raises(bt.Error, match="not a dict of arm, grip"):
        env.step({"grip": 1})


def test_the_json_is_plain_and_keeps_nan_and_infinity():
    codec = Codec(field_for(SPACES["doubles"]), "field")
    value = np.array([0.5, np.nan, -np.inf])
    assert codec.dump(value) == '[0.5,null,"-Infinity"]'
    assert np.array_equal(codec.load(codec.dump(value)), value, equal_nan=True)


def test_a_space_that_is_not_numbers_is_refused():
    with pytest.raises(bt.DefinitionError, match=r"the space Text\(.* is not a Box"):
        echo(spaces.Text(4))


def test_an_observation_too_large_for_a_signal_says_so():
    env = shielded(
        gym.wrappers.TransformObservation(
            Echo(spaces.Discrete(2)), lambda _: np.full(60_000, 1 / 3), spaces.Box(0, 1, (60_000,))
        ),
        fallback=lambda seen: 0,
        monitors=[bt.Invariant("any", lambda world: True)],
    )
    env.reset(seed=1)
    with pytest.raises(bt.Error, match="the signal is over 1 MiB"):
        env.step(1)
