"""Simulated Simplex cycles of the rover: a sample, a plan, the look-ahead and a command."""

import time
from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.table import Bound, Row
from trees.rover.episode import simulated
from trees.rover.spec import Spec

EPISODES = 50
# The reckless planner keeps control for this long, after the cycle that starts the run.
CYCLES = 18


def measure(bench: Bench) -> Iterator[Row]:
    episodes = bench.size(EPISODES)

    def trial() -> float:
        return episodes * CYCLES / sum(_episode_seconds() for _ in range(episodes))

    rate = bench.interleaved({"rover": trial}, "cycles/s")["rover"]
    what = "**The rover's Simplex cycle**, simulated"
    yield Row(what, rate, must=Bound("≥", 2_000), aim=Bound("≥", 10_000))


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
