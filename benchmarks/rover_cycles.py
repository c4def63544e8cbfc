"""Prints the simulated cycles a second of whichever checkout's rover is on the path."""

import sys
import time

from trees.rover.episode import simulated
from trees.rover.spec import Spec

# The reckless planner keeps control for this long, after the cycle that starts the run.
CYCLES = 18


def _episode_seconds() -> float:
    episode, simulator, _ = simulated(Spec())
    episode.tick()
    began = time.perf_counter()
    for _ in range(CYCLES):
        episode.tick()
    seconds = time.perf_counter() - began
    if simulator.switches() or len(simulator.landed("drive")) != CYCLES + 1:
        raise SystemExit("The work is not right: the planner did not drive in every cycle.")
    return seconds


if __name__ == "__main__":
    episodes = int(sys.argv[1])
    _episode_seconds()
    print(episodes * CYCLES / sum(_episode_seconds() for _ in range(episodes)))
