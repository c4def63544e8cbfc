"""One trial of `bt-exec run` on a file of jobs, with a check that the work was done."""

import subprocess
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from random import Random
from typing import NamedTuple

import bt_exec as bt
from benchmarks.bench import Bench
from benchmarks.command import ROOT, line, run_command
from benchmarks.five_steps import STEPS

FIVE_STEPS = "benchmarks.five_steps"
RUNS = 2_000


class Work(NamedTuple):
    steps: int
    seconds: float
    """By the ledger, from the first signal to the end of the last run."""
    whole_seconds: float
    """From the command's start to its exit."""
    db: Path

    @property
    def rate(self) -> float:
        return self.steps / self.seconds


def requested(id: str, job: str) -> bytes:
    return line(id, "bench", "job.requested", job=job)


def random_ids(seed: str, how_many: int) -> list[str]:
    """As real ones are. Ids that ascend would spare the store most of its writes."""
    chance = Random(seed)
    return [chance.randbytes(16).hex() for _ in range(how_many)]


def signal_file(bench: Bench, lines: Iterable[bytes]) -> Path:
    with (path := bench.new_path(".jsonl")).open("wb") as file:
        file.writelines(lines)
    return path


def feed(app: str, signals: Path, db: Path, *flags: str, root: Path = ROOT) -> None:
    command = [*run_command(app, signals, db), *flags]
    if code := subprocess.call(command, cwd=root, stdout=subprocess.DEVNULL):
        raise SystemExit(f"bt-exec run {app} exited with {code}.")


def work(
    bench: Bench,
    app: str,
    runs: int,
    *flags: str,
    db: Path | None = None,
    steps: int = STEPS,
    root: Path = ROOT,
) -> Work:
    """On a new store, unless one is given."""
    db, jobs = db or bench.new_path(), random_ids(bench.new_path().stem, runs)
    signals = signal_file(bench, map(requested, jobs, jobs))
    began = time.perf_counter()
    feed(app, signals, db, *flags, root=root)
    whole_seconds = time.perf_counter() - began
    store, wanted = bt.Store(db), set(jobs)
    *_, start = store.ledger(kind="driver.started")
    statuses = Counter(run.status for run in store.each_run() if run.key in wanted)
    done = {entry.data["key"] for entry in store.ledger(kind="call.done") if entry.seq > start.seq}
    if statuses != {"succeeded": runs} or len(done) != runs * steps:
        raise SystemExit(f"The work is not right: {len(done):,} calls done; runs {dict(statuses)}.")
    first = next(e.time for e in store.ledger(kind="signal.accepted") if e.seq > start.seq)
    last = max(entry.time for entry in store.ledger(kind="run.ended"))
    return Work(len(done), (last - first).total_seconds(), whole_seconds, db)
