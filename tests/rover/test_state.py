"""A standing tree's state stays small, and its ledger replays."""

from itertools import cycle

import pytest

import bt_exec as bt
from tests.rover import planners
from tests.rover.rig import causes, run, s, textbook
from tests.rover.trial import Trial, spec_of
from tests.sizes import sizes
from trees.rover.episode import simulated
from trees.rover.tree import is_parked


def rows(sim):
    """Signal ids are kept until a prune, so that each counts once."""
    ids = ("seen/", "transient/")
    return [key + text for key, text in sim._state.scan("") if not key.startswith(ids)]


@pytest.mark.parametrize("cycles", sizes(600, 2_000))
def test_law_20_the_state_does_not_grow_with_cycles_and_switches(cycles):
    throttles = cycle([1] * 4 + [-1] * 4 + [1] * 4 + [7])
    episode, sim, _ = simulated(
        textbook(fence=10_000, slack=s(0.25)),
        planner=lambda prompt: {"throttle": next(throttles)},
        back=bt.Dwell(is_parked, 2.25),
    )
    run(episode, 200)
    early = rows(sim)
    run(episode, cycles - 200)
    late = rows(sim)
    assert causes(sim) == ["advanced side"] * (cycles // 20)
    assert len(late) == len(early)
    # Counters gain a digit.
    assert len("".join(late)) < len("".join(early)) + 100


@pytest.mark.parametrize("planner", planners.UNTRUSTED, ids=lambda planner: planner.__name__)
def test_law_19_an_episode_replays_to_the_same_entries_and_state(planner):
    for seed in range(3):
        trial = Trial(seed, spec_of(seed, ticks=6), planner)
        trial.run(ticks=12)
        replay = bt.check_replay(trial.unit, trial.sim)
        assert (replay.difference, replay.foreign) == (None, [])
        assert replay.entries == len(list(trial.sim.ledger()))
