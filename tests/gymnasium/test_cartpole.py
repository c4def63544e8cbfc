import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import check_env

from benchmarks.units import cartpole
from tests.sizes import seeds


def play(env, seed):
    """The infos of a random policy's episode, and whether the pole fell."""
    env.reset(seed=seed)
    env.action_space.seed(seed)
    infos, has_fallen, is_over = [], False, False
    while not (has_fallen or is_over):
        _, _, has_fallen, is_over, info = env.step(env.action_space.sample())
        infos.append(info)
    return infos, has_fallen


@pytest.fixture(scope="module")
def shield():
    return cartpole.shield()


@pytest.mark.parametrize("seed", seeds(2, of=100))
def test_a_random_policy_survives_only_under_the_shield_and_is_often_in_control(shield, seed):
    infos, has_fallen = play(shield, seed)
    assert (len(infos), has_fallen) == (500, False)
    own = [info["shield"] for info in infos if not info["shield"]["intervened"]]
    assert len(own) > 125
    assert all(report["applied"] == report["proposed"] for report in own)
    assert play(gym.make("CartPole-v1"), seed)[1]


# It says so of any wrapper, and of CartPole's own space.
@pytest.mark.filterwarnings("ignore:.*(different from the unwrapped|infinity. This is probably)")
def test_gymnasiums_own_checker_accepts_it(shield):
    check_env(shield, skip_render_check=True)


def test_it_is_rebuilt_from_its_spec_beneath_other_wrappers(shield):
    outer = gym.wrappers.RecordEpisodeStatistics(shield)
    twin = gym.make(outer.spec)
    assert twin.get_wrapper_attr("unit") is shield.unit
    assert not play(twin, 3)[1]


@pytest.mark.parametrize("mode", ["sync", pytest.param("async", marks=pytest.mark.long)])
@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_vector_environments_share_a_unit_and_nothing_else(shield, mode):
    envs = gym.make_vec(shield.spec, 2, vectorization_mode=mode)
    envs.reset(seed=0)
    reports = [envs.step([1, step % 2])[4]["shield"] for step in range(8)]
    envs.close()
    assert reports[-1]["control"].tolist() == ["fallback", "advanced"]
