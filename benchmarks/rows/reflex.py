"""From writing a signal to the command's input, until the reflex's tool has been called."""

import math
import statistics
import time
from collections.abc import Iterator
from random import Random

import bt_exec as bt
from benchmarks.bench import Bench, note
from benchmarks.command import line
from benchmarks.process import Child, running
from benchmarks.table import Bound, Figure, Row
from bt_exec.kernel.flow.slots import DEFAULT_SLOTS

QUEUED = 10_000
ONSETS = 500
PAUSE_SECONDS = (0.002, 0.02)
SITUATIONS = {
    "hung": "every slot hung",
    "working": "every slot working",
    "subsumed": "every slot hung, and each onset suspends every run",
}


def measure(bench: Bench) -> Iterator[Row]:
    queued, onsets = bench.size(QUEUED), bench.size(ONSETS, least=2)
    for signal, situation in SITUATIONS.items():
        with running("benchmarks.units.jammed", db := bench.new_path()) as child:
            child.send(*(line(f"run-{n}", "bench", signal) for n in range(queued + DEFAULT_SLOTS)))
            plant = _Plant(child)
            plant.wait_until_jammed()
            times = sorted(plant.onset() for _ in range(onsets))
        if (started := sum(run.tree == signal for run in bt.Store(db).each_run())) <= queued:
            raise SystemExit(f"The work is not right: only {started:,} runs started.")
        note(f"{signal}: median {statistics.median(times):.1f} ms, worst {times[-1]:.1f} ms")
        p99 = Figure([times[math.ceil(0.99 * onsets) - 1]], "ms")
        what = f"**Signal to reflex call**, p99 of {onsets:,}: {queued:,} runs queued, {situation}"
        yield Row(what, p99, must=Bound("≤", 20), aim=Bound("≤", 5))


class _Plant:
    def __init__(self, child: Child) -> None:
        self._child, self._chance = child, Random(0)
        self._onsets = self._slots_taken = 0

    def wait_until_jammed(self) -> None:
        """Signals are taken in order, so by the first response every run has started."""
        for _ in range(1_000):
            self.onset()
            if self._slots_taken == DEFAULT_SLOTS:
                return
            time.sleep(0.05)
        raise SystemExit(f"Only {self._slots_taken} of {DEFAULT_SLOTS} slots were ever taken.")

    def onset(self) -> float:
        """In milliseconds. The monotonic clock is the same in both processes."""
        self._onsets += 1
        on, off = (line(f"{self._onsets}-{on}", "bench", "alarm", on=on) for on in (True, False))
        # Random, so that onsets do not keep step with the executive's rounds.
        time.sleep(self._chance.uniform(*PAUSE_SECONDS))
        sent = time.monotonic()
        self._child.send(on)
        called, slots_taken = self._child.answer()
        self._child.send(off)
        self._slots_taken = int(slots_taken)
        return (float(called) - sent) * 1000
