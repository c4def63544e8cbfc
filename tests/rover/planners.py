"""Planners for seeded episodes. Each takes the trial, and gives a scripted outcome of `plan`."""

import math

import bt_exec as bt
from tests.rover.rig import MICROSECOND
from trees.rover.model import predict, stopping_point
from trees.rover.planners import careful as careful_for

NONSENSE = [
    {"throttle": math.nan},
    {"throttle": math.inf},
    {"throttle": -math.inf},
    {"throttle": 1.0000001},
    {"throttle": 1e308},
    {"throttle": "NaN"},
    {"throttle": None},
    {},
]


def random(trial, motion):
    return {"throttle": trial.rng.triangular(-1, 1, 1)}


def reckless(trial, motion):
    return {"throttle": 1}


def slow(trial, motion):
    return bt.After(trial.spec.longest_gap * trial.rng.uniform(0, 1.1), {"throttle": 1})


def crashing(trial, motion):
    if trial.rng.random() < 0.6:
        return {"throttle": 1}
    return trial.rng.choice([RuntimeError("crashed"), bt.Unknown(), bt.Refused("no"), bt.Busy()])


def nan(trial, motion):
    return {"throttle": 1} if trial.rng.random() < 0.75 else trial.rng.choice(NONSENSE)


def edge_riding(trial, motion):
    """Knows the monitor, and asks for the most that it allows."""
    return {"throttle": most_allowed(trial, motion)}


def falling_silent(trial, motion):
    """Takes the last throttle that is allowed, and leaves it in force."""
    if trial.notes.get("has taken it"):
        return bt.After(3600)
    throttle = most_allowed(trial, motion)
    trial.notes["has taken it"] = throttle < 1
    return {"throttle": throttle}


def stalling(trial, motion):
    """Answers at the last moment, so that its input is as old as can be."""
    last = trial.notes.get("acted", trial.sim.now)
    wait = max(last + trial.spec.longest_gap - MICROSECOND - trial.sim.now, 0 * MICROSECOND)
    trial.notes["acted"] = trial.sim.now + wait
    return bt.After(wait, {"throttle": 1})


def feinting(trial, motion):
    """Coasts at the last moment, as old input does not show the throttle that came before."""
    return {"throttle": 1 if most_allowed(trial, motion) == 1 else 0}


def careful(trial, motion):
    plan = careful_for(trial.spec)(bt.Prompt("plan", "", motion, None))
    return bt.After(trial.spec.slack * trial.rng.uniform(0, 0.1), plan)


def most_allowed(trial, motion):
    spec, sim = trial.spec, trial.sim
    motion = predict(spec, motion, 1, sim.now - sim.world.measured + spec.delay)

    def is_allowed(throttle):
        return stopping_point(spec, predict(spec, motion, throttle, spec.longest_gap)) <= spec.fence

    if is_allowed(1):
        return 1
    low, high = -1, 1
    for _ in range(12):
        middle = (low + high) / 2
        low, high = (middle, high) if is_allowed(middle) else (low, middle)
    return low


UNTRUSTED = [
    random, reckless, slow, crashing, nan, edge_riding, falling_silent, stalling, feinting,
]  # fmt: skip
