"""Signals a second into `bt-exec serve`, when each starts a refund."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import ingress
from benchmarks.bench import Bench
from benchmarks.table import Bound, Row

BATCHES = 40


def measure(bench: Bench) -> Iterator[Row]:
    def trial(root: Path) -> float:
        return ingress.time_a_round(bench.new_path(), ingress.requested, bench.size(BATCHES), root)[
            0
        ]

    rates = bench.interleaved(bench.each_version(lambda root: partial(trial, root)), "signals/s")
    yield Row("**Signals that each start a refund**, over HTTP", rates["bt_exec"])
    yield from bench.against_the_release(rates, must=Bound("≥", 2), aim=Bound("≥", 4))
