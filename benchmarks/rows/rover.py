"""Simulated Simplex cycles of the rover: a sample, a plan, the look-ahead and a command."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.command import ROOT
from benchmarks.table import Bound, Row

EPISODES = 50


def measure(bench: Bench) -> Iterator[Row]:
    episodes = bench.size(EPISODES)

    def trial(root: Path) -> float:
        command = [sys.executable, "-P", str(ROOT / "benchmarks/rover_cycles.py"), str(episodes)]
        settings = os.environ | {"PYTHONPATH": str(root)}
        return float(subprocess.check_output(command, cwd=root, env=settings))

    rates = bench.interleaved(bench.each_version(lambda root: partial(trial, root)), "cycles/s")
    yield Row("**The rover's Simplex cycle**, simulated", rates["bt_exec"])
    yield from bench.against_the_release(rates, must=Bound("≥", 2), aim=Bound("≥", 4))
