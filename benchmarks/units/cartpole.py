"""CartPole's plant and controller, as the notebook has them, and its shield."""

import math
from typing import Any

import gymnasium as gym
import numpy as np

import bt_exec as bt
from bt_exec.adapters.gymnasium import Shield, shielded

PERIOD, DWELL = 0.02, 0.1
GAIN = np.array([2.78, 5.32, 46.44, 12.05])
"""The LQR gain for Q = diag(1, 1, 10, 1) and R = 0.1."""


def plant(state: Any, action: Any, seconds: float) -> Any:
    _, speed, angle, spin = state.tolist()
    sin, cos = math.sin(angle), math.cos(angle)
    push = ((10 if action == 1 else -10) + 0.05 * spin**2 * sin) / 1.1
    turn = (9.8 * sin - cos * push) / (0.5 * (4 / 3 - 0.1 * cos**2 / 1.1))
    rates = speed, push - 0.05 * turn * cos / 1.1, spin, turn
    return state + seconds * np.array(rates)


def lqr(state: Any) -> int:
    return int(GAIN @ state > 0)


def is_safe(state: Any) -> bool:
    return bool(abs(state[0]) < 2.0 and abs(state[2]) < 0.18)


def is_calm(state: Any) -> bool:
    x, speed, angle, spin = state.tolist()
    return bool(abs(x) < 1 and abs(speed) < 0.5 and abs(angle) < 0.05 and abs(spin) < 0.5)


def is_upright(state: Any) -> bool:
    return bool(abs(state[2]) < 0.1)


def shield() -> Shield:
    return shielded(
        gym.make("CartPole-v1"),
        fallback=lqr,
        plant=plant,
        safe=is_safe,
        at_rest=is_calm,
        back=bt.Dwell(lambda world: is_upright(world.observation), DWELL),
    )
