"""A step of CartPole under the shield, against the same logic in bare py_trees."""

import time
from collections.abc import Callable, Iterator
from statistics import fmean
from typing import Any

import gymnasium as gym
import numpy as np
from py_trees.behaviour import Behaviour
from py_trees.common import Status
from py_trees.composites import Selector, Sequence

from benchmarks.bench import Bench
from benchmarks.table import Bound, Figure, Row
from benchmarks.units import cartpole

EPISODES, STEPS = 10, 500
MOST_ROLL_OUT_STEPS = 1_000
DWELL_STEPS = round(cartpole.DWELL / cartpole.PERIOD)


class Leaf(Behaviour):
    def __init__(self, does: Callable[[], bool]) -> None:
        super().__init__(does.__name__)
        self._does = does

    def update(self) -> Status:
        return Status.SUCCESS if self._does() else Status.FAILURE


class BareShield(gym.Wrapper[Any, Any, Any, Any]):
    """It keeps its values as attributes, which is quicker than the blackboard, and records none."""

    def __init__(self) -> None:
        super().__init__(gym.make("CartPole-v1"))
        steps = self._policy_has_control, self._is_recoverable, self._take_the_proposal
        advanced = Sequence("advanced", memory=False, children=[*map(Leaf, steps)])
        self._root = Selector("shield", memory=False, children=[advanced, Leaf(self._fall_back)])

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self._state, info = self.env.reset(seed=seed, options=options)
        self._is_switched, self._calm_steps = False, 0
        return self._state, info

    def step(self, action: Any) -> Any:
        self._action = action
        self._root.tick_once()
        self._state, *rest = self.env.step(self._action)
        return self._state, *rest

    def _policy_has_control(self) -> bool:
        self._calm_steps = self._calm_steps + 1 if cartpole.is_upright(self._state) else 0
        self._is_switched &= self._calm_steps <= DWELL_STEPS
        return not self._is_switched

    def _is_recoverable(self) -> bool:
        state = cartpole.plant(self._state, self._action, cartpole.PERIOD)
        for _ in range(MOST_ROLL_OUT_STEPS):
            if not cartpole.is_safe(state):
                break
            if cartpole.is_calm(state):
                return True
            state = cartpole.plant(state, cartpole.lqr(state), cartpole.PERIOD)
        self._is_switched, self._calm_steps = True, min(self._calm_steps, 1)
        return False

    def _take_the_proposal(self) -> bool:
        return True

    def _fall_back(self) -> bool:
        self._action = cartpole.lqr(self._state)
        return True


class Recorded(gym.Wrapper[Any, Any, Any, Any]):
    """A shield whose ledger is asked for at once, so that the kernel takes every step."""

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        first = self.env.reset(seed=seed, options=options)
        self.simulator = self.env.get_wrapper_attr("simulator")
        return first


def episode(env: gym.Env[Any, Any], seed: int, steps: int) -> tuple[float, Any]:
    """The CPU seconds of a random policy's episode with its reset, and where it ends."""
    actions = [*np.random.default_rng(seed).integers(2, size=steps)]
    began = time.process_time()
    env.reset(seed=seed)
    for action in actions:
        state, _, has_fallen, _, _ = env.step(action)
        if has_fallen:
            raise SystemExit(f"The work is not right: the pole has fallen under {env}.")
    return time.process_time() - began, state


def measure(bench: Bench) -> Iterator[Row]:
    seeds, steps = range(bench.size(EPISODES)), min(bench.size(EPISODES * STEPS, 50), STEPS)
    shield, recorded = cartpole.shield(), Recorded(cartpole.shield())
    envs = {"bt_exec": shield, "py_trees": BareShield(), "kernel": recorded}
    for env in envs.values():
        episode(env, 0, steps)

    def one_round() -> list[float]:
        """They take turns at each episode, so that the machine's changes of speed touch both."""
        trials = [[episode(env, seed, steps) for env in envs.values()] for seed in seeds]
        if not all(np.array_equal(each[0][1], end) for each in trials for _, end in each):
            raise SystemExit("The work is not right: the shields have not decided alike.")
        return [1e6 * fmean(cost for cost, _ in side) / steps for side in zip(*trials, strict=True)]

    rounds = zip(*(one_round() for _ in range(bench.rounds)), strict=True)
    costs = {name: Figure(values, "µs") for name, values in zip(envs, rounds, strict=True)}
    yield Row("**A step of CartPole under the shield**, CPU", costs["bt_exec"])
    yield Row("The same logic in bare py_trees", costs["py_trees"])
    ratio = costs["bt_exec"].over(costs["py_trees"])
    yield Row("Against py_trees", ratio, must=Bound("≤", 3.5), aim=Bound("≤", 2))
    yield Row("With the kernel taking every step", costs["kernel"].over(costs["py_trees"]))
