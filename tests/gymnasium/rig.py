"""A cart on a rail with a wall at 1, and an environment that echoes actions of any space."""

from copy import deepcopy

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from bt_exec.adapters.gymnasium import shielded


class Rail(gym.Env):
    """An action is a speed, and a step takes half a second. It reuses its observation's buffer."""

    dt = 0.5

    def __init__(self):
        self.observation_space = spaces.Box(-100, 100, (1,), np.float32)
        self.action_space = spaces.Box(-1, 1, (1,), np.float32)
        self.is_blind = False

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.got = np.zeros(1, np.float32), []
        return self.place, {}

    def step(self, action):
        self.got.append(float(action[0]))
        self.place += self.dt * action
        return self.place * np.nan if self.is_blind else self.place, 0.0, False, False, {"own": 1}


class Echo(gym.Env):
    def __init__(self, space):
        self.observation_space = self.action_space = space

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        return deepcopy(action), 0.0, False, False, {}


def retreat(place):
    return [-0.5]


def guarded_rail(**settings):
    usual = {
        "fallback": retreat,
        "plant": lambda place, speed, seconds: place + seconds * speed,
        "safe": lambda place: place[0] <= 1,
    }
    env = shielded(Rail(), **usual | settings)
    env.reset(seed=0)
    return env


def reports(env, *speeds):
    return [env.step([speed])[4]["shield"] for speed in speeds]


def controls(env, *speeds):
    return [report["control"] for report in reports(env, *speeds)]
