"""A 50 Hz control loop on the real executive, with a retention of one minute."""

import math
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

import bt_exec as bt
from benchmarks.bench import Bench
from benchmarks.table import Bound, Figure, Row
from bt_exec.ledger.events import Command, Entry

PERIOD = 0.02
RETENTION = 60
RETENTIONS_TO_FILL, RETENTIONS_MEASURED = 3, 2


class Sample(bt.Signal, type="sample", source="bench"):
    position: float
    taken: float


class Cart(BaseModel):
    position: float = 0


def measure(bench: Bench) -> Iterator[Row]:
    """One round of each, which takes five minutes."""
    retention = bench.size(RETENTION)
    for beat, what in ((Sample, "on each sample, under a Simplex"), (PERIOD, "on a timer")):
        loop = _Loop(beat, bench.new_path(), retention)
        with loop.executive:
            loop.run(RETENTIONS_TO_FILL * retention)
            filled, before = loop.size(), loop.reading()
            loop.delays.clear()
            loop.run(RETENTIONS_MEASURED * retention)
            after, grown, log = loop.reading(), loop.size() - filled, loop.size("-wal")
        seconds, cpu, written, commits, cycles = (b - a for a, b in zip(before, after, strict=True))
        title = f"**A 50 Hz loop** {what}, with a retention of {retention} s"
        yield Row(title, Figure([cycles / seconds], "cycles/s"))
        yield Row("The store, once that has filled", Figure([filled / 1e6], "MB"))
        growth = f"Its growth in the next {RETENTIONS_MEASURED * retention} s"
        yield Row(growth, Figure([grown], "bytes"), must=Bound("≤", 0))
        yield Row("Its log, which is written over", Figure([log / 1e6], "MB"), must=Bound("≤", 2))
        yield Row(
            "Commits in 1,000 cycles", Figure([1000 * commits / cycles], ""), must=Bound("≤", 1000)
        )
        if delays := sorted(loop.delays):
            yield Row("From sample to command, median", Figure([statistics.median(delays)], "ms"))
            yield Row("p99", Figure([delays[math.ceil(0.99 * len(delays)) - 1]], "ms"))
        yield Row("CPU, of one core", Figure([100 * cpu / seconds], "%"))
        yield Row("Written to disk in a cycle", Figure([written / cycles / 1000], "kB"))


class _Reading(NamedTuple):
    seconds: float
    cpu: float
    written: int
    commits: int
    cycles: int


class _Loop:
    def __init__(self, beat: type[Sample] | float, db: Path, retention: int) -> None:
        self._db, self._is_sampled = db, beat is Sample
        self._commits = self._cycles = 0
        self._tally = (0, 0)
        self.delays: list[float] = []
        self.executive = bt.Executive(_unit(beat, self.delays.append), db, retention=retention)
        self.executive._counts = self

    def add(self, entries: Iterable[Entry], commands: Iterable[Command]) -> None:
        """After each commit. A cycle is a sample, or else a beat of the timer."""
        kind = "signal.received" if self._is_sampled else "call.sent"
        kinds = [entry.kind for entry in entries]
        self._commits += bool(kinds)
        if cycles := kinds.count(kind):
            self._cycles += cycles
            self._tally = self._commits, self._cycles

    def run(self, seconds: float) -> None:
        """Like a sensor, it keeps its pace and waits for no reply."""
        began = time.monotonic()
        for beat in range(1, round(seconds / PERIOD) + 1):
            time.sleep(max(began + beat * PERIOD - time.monotonic(), 0))
            if self._is_sampled:
                self.executive.submit(Sample(position=math.sin(beat), taken=time.monotonic()))

    def size(self, ending: str = "") -> int:
        return Path(f"{self._db}{ending}").stat().st_size

    def reading(self) -> _Reading:
        io = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
        return _Reading(time.monotonic(), time.process_time(), int(io["write_bytes"]), *self._tally)


def _unit(beat: type[Sample] | float, note_delay: Callable[[float], None]) -> bt.Unit:
    unit = bt.Unit("cart", world=Cart)

    @unit.reducer(order="odometer")
    def locate(cart: Cart, sample: Sample) -> None:
        cart.position = sample.position

    @unit.tool(effect="reversible", resend="idempotent")
    def push(force: float, taken: float | None = None) -> None:
        if taken:
            note_delay((time.monotonic() - taken) * 1000)

    def steer(sample: Sample) -> dict[str, float]:
        return {"force": -sample.position, "taken": sample.taken}

    @unit.standing()
    def control() -> bt.Behaviour:
        if beat is not Sample:
            return bt.Every(beat, bt.Act(push, lambda world: {"force": -world.position}))
        return bt.Simplex(
            advanced=bt.Every(Sample, bt.Act(push, steer)),
            fallback=bt.Every(Sample, bt.Act(push, lambda: {"force": 0})),
            monitors=[bt.Invariant("on the track", lambda world: abs(world.position) < 2)],
            immediate=True,
        )

    return unit
