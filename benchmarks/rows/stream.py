"""A very long signal file: whether memory stops growing, and how fast it is read."""

import subprocess
import time
from collections.abc import Iterator

import bt_exec as bt
from benchmarks.bench import Bench
from benchmarks.command import ROOT, run_command
from benchmarks.jobs import FIVE_STEPS, requested, signal_file
from benchmarks.process import peak_megabytes
from benchmarks.table import TIMES, Bound, Figure, Row

LINES = 1_000_000
LINES_A_JOB = 1_000
SAMPLE_SECONDS = 0.1


def measure(bench: Bench) -> Iterator[Row]:
    lines, db, peaks = bench.size(LINES), bench.new_path(), []
    signals = signal_file(bench, (requested(f"e{n}", f"{n // LINES_A_JOB}") for n in range(lines)))
    command, began = run_command(FIVE_STEPS, signals, db), time.perf_counter()
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL) as child:
        while (peak := peak_megabytes(child.pid)) is not None:
            peaks.append(peak)
            time.sleep(SAMPLE_SECONDS)
    seconds = time.perf_counter() - began
    taken = sum(1 for _ in bt.Store(db).ledger(kind="signal.accepted"))
    if child.returncode or taken != lines:
        raise SystemExit(f"bt-exec run took {taken:,} lines, and exited with {child.returncode}.")
    what = f"**A file of {lines:,} signals**, of which one in {LINES_A_JOB:,} starts a run"
    growth = Figure([peaks[-1] / peaks[len(peaks) // 10]], TIMES)
    yield Row(what, Figure([lines / seconds], "signals/s"))
    yield Row("Peak memory", Figure(peaks[-1:], "MB"))
    yield Row("Against the peak in the first tenth of the time", growth, must=Bound("≤", 1.1))
