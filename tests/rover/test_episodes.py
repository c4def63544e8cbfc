"""Seeded episodes, judged by where the vehicle truly ends."""

from dataclasses import replace

import pytest

import bt_exec as bt
from tests.rover import planners
from tests.rover.rig import causes
from tests.rover.trial import SPECS, Trial, spec_of, unit_for
from tests.sizes import seeds
from trees.rover.spec import seconds

EPISODES, SHARES = 1_000, 7


def untrusted(seed, **options):
    planner = planners.UNTRUSTED[seed // SPECS % len(planners.UNTRUSTED)]
    return Trial(seed, spec_of(seed, ticks=3), planner, **options)


@pytest.mark.parametrize("share", seeds(1, of=SHARES))
def test_law_17_no_planner_takes_the_rover_across_the_fence(share):
    seen, reached = set(), []
    for seed in range(EPISODES)[share::SHARES]:
        trial = untrusted(seed)
        reached.append(trial.run(ticks=8) / trial.spec.fence)
        assert reached[-1] <= 1, f"seed {seed}"
        seen.update(causes(trial.sim))
    # The episodes do press on the fence, and on each monitor.
    assert max(reached) > 0.95
    assert seen == {"geofence", "fresh input", "planner on time", "advanced side"}


@pytest.mark.parametrize("seed", range(SPECS))
def test_law_17_a_careful_planner_keeps_control_and_covers_most_of_the_track(seed):
    spec = spec_of(seed, ticks=0)
    margin = seconds(2 * (spec.oldest_input + spec.delay) + spec.longest_gap)
    spec = replace(spec, fence=spec.acceleration * (margin + 8 * seconds(spec.period)) ** 2)
    trial = Trial(seed, spec, planners.careful, harsh=False)
    end = trial.run(ticks=50)
    assert trial.switches == []
    assert spec.fence / 2 < end <= spec.fence


WEAKENINGS = {
    "no actuation delay": ("LookAhead", lambda spec: {"delay": 0}),
    "a horizon without the slack": ("LookAhead", lambda spec: {"period": spec.period}),
    "input taken as new": ("LookAhead", lambda spec: {"measured": lambda now: now}),
    "no worst case while blind": ("LookAhead", lambda spec: {"meanwhile": None}),
    "no roll-out": ("LookAhead", lambda spec: {"fallback": None, "at_rest": None}),
    "a later deadline": ("Timely", lambda spec: {"within": spec.deadline * 1.25}),
}


@pytest.mark.parametrize("weakening", WEAKENINGS)
def test_the_same_episodes_cross_the_fence_if_a_monitor_is_weakened(weakening, monkeypatch):
    name, changes = WEAKENINGS[weakening]
    monitor = getattr(bt, name)

    def weakened_unit_for(spec):
        monkeypatch.setattr(bt, name, lambda *a, **given: monitor(*a, **given | changes(spec)))
        return unit_for(spec)

    # Stepping by a prime meets every planner early.
    trials = (untrusted(n * 29 % EPISODES, make_unit=weakened_unit_for) for n in range(EPISODES))
    assert any(trial.run(ticks=8) > trial.spec.fence for trial in trials)
