"""What waiting runs cost an executive: memory, the time to restart, and CPU while idle."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import bt_exec as bt
from benchmarks.bench import Bench
from benchmarks.command import line
from benchmarks.jobs import requested
from benchmarks.process import Child, cpu_seconds, peak_megabytes, running
from benchmarks.table import TIMES, Bound, Figure, Row

APP = "benchmarks.units.waiting"
IDLE_SECONDS = 3
SETTLING_SECONDS = 0.3
RESTARTS_A_ROUND = 3

_Held = Callable[[str, Figure], Row]


class _Restart(NamedTuple):
    seconds: float
    megabytes: float


def for_the_must(bench: Bench) -> Iterator[Row]:
    runs, memory, restart = bench.size(20_000), Bound("≤", 1.3), Bound("≤", 2)
    return _measure(bench, runs, partial(Row, must=memory), partial(Row, must=restart))


def for_the_aim(bench: Bench) -> Iterator[Row]:
    row = partial(Row, aim=Bound("≤", 1.1))
    return _measure(bench, bench.size(100_000), row, row)


def _measure(bench: Bench, runs: int, memory_row: _Held, restart_row: _Held) -> Iterator[Row]:
    full, empty = bench.new_path(), bench.new_path()
    while_starting = _fill(bench, full, runs) / _fill(bench, empty, 0)
    restarts = range(bench.rounds * bench.size(RESTARTS_A_ROUND))
    pairs = [(_restart(bench, full), _restart(bench, empty)) for _ in restarts]
    idle = _idle(bench, full)
    if (waiting := sum(run.status == "waiting" for run in bt.Store(full).each_run())) != runs:
        raise SystemExit(f"The work is not right: {waiting:,} runs wait, of {runs:,}.")
    memory = Figure([mine.megabytes for mine, _ in pairs], "MB")
    seconds = Figure([mine.seconds for mine, _ in pairs], "s")
    larger = Figure([mine.megabytes / bare.megabytes for mine, bare in pairs], TIMES)
    longer = Figure([mine.seconds / bare.seconds for mine, bare in pairs], TIMES)
    yield Row(f"**{runs:,} waiting runs**: memory after a restart", memory)
    yield memory_row("Against an empty store", larger)
    yield Row("The same, in the process that started them", Figure([while_starting], TIMES))
    yield Row("Restart to first answer", seconds)
    yield restart_row("Against an empty store", longer)
    yield Row("Idle CPU", idle, must=Bound("<", 2), aim=Bound("<", 0.2))


def _fill(bench: Bench, db: Path, runs: int) -> float:
    """Returns the peak memory of the process that started those runs."""
    with running(APP, db) as child:
        child.send(*(requested(f"job-{n}", f"job-{n}") for n in range(runs)))
        _ask(bench, child)
        return _megabytes(child)


def _restart(bench: Bench, db: Path) -> _Restart:
    began = time.perf_counter()
    with running(APP, db) as child:
        _ask(bench, child)
        return _Restart(time.perf_counter() - began, _megabytes(child))


def _idle(bench: Bench, db: Path) -> Figure:
    shares = []
    with running(APP, db) as child:
        _ask(bench, child)
        time.sleep(SETTLING_SECONDS)
        for _ in range(bench.rounds):
            cpu, began = cpu_seconds(child.pid), time.perf_counter()
            time.sleep(IDLE_SECONDS * bench.scale)
            shares.append(100 * (cpu_seconds(child.pid) - cpu) / (time.perf_counter() - began))
    return Figure(shares, "%")


def _ask(bench: Bench, child: Child) -> None:
    """Start a job and release it, and wait for its call."""
    job = f"ask-{bench.new_path().stem}"
    child.send(requested(job, job), line(f"{job}-released", "bench", "job.released", job=job))
    # A kill may have cut off the last job's outcome, and then that call is made again first.
    while child.answer() != [job]:
        pass


def _megabytes(child: Child) -> float:
    if (peak := peak_megabytes(child.pid)) is None:
        raise SystemExit("bt-exec run ended too soon.")
    return peak
