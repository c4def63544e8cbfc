"""Durable steps a second: `bt-exec run benchmarks.five_steps`, from its start to its exit."""

import statistics
import subprocess
import time
from collections import Counter
from pathlib import Path

import bt_exec as bt
from benchmarks.command import ROOT, line, options, positive, run_command
from benchmarks.five_steps import STEPS
from benchmarks.machine import folder_on_disk, node_visit_seconds, print_hardware


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--jobs", type=positive, default=2000, help="runs in each round")
    parser.add_argument("--rounds", type=positive, default=5, help="each on a new store")
    given = parser.parse_args()
    steps = given.jobs * STEPS
    print(f"Throughput: {given.jobs:,} jobs of {STEPS} durable calls, start-up included")
    with folder_on_disk(given.dir) as folder:
        print_hardware(folder)
        signals = folder / "jobs.jsonl"
        jobs = (f"job-{n}" for n in range(given.jobs))
        signals.write_bytes(b"".join(line(job, "bench", "job.requested", job=job) for job in jobs))
        rates = []
        for number in range(1, given.rounds + 1):
            db = folder / f"round-{number}.db"
            seconds = time_a_round(signals, db)
            check(bt.Store(db), given.jobs)
            rates.append(steps / seconds)
            figures = f"{seconds:.2f} s, {rates[-1]:,.0f} steps/s"
            pace = f"py_trees alone: {node_visit_seconds() * 1e6:.1f} µs a node"
            print(f"  round {number:<3} {figures} ({pace})", flush=True)
    print(
        f"  median    {statistics.median(rates):,.0f} steps/s "
        f"(from {min(rates):,.0f} to {max(rates):,.0f}); all {steps:,} calls done in each round"
    )


def time_a_round(signals: Path, db: Path) -> float:
    command = run_command("benchmarks.five_steps", signals, db)
    began = time.perf_counter()
    if code := subprocess.call(command, cwd=ROOT, stdout=subprocess.DEVNULL):
        raise SystemExit(f"bt-exec run exited with {code}.")
    return time.perf_counter() - began


def check(store: bt.Store, jobs: int) -> None:
    statuses = Counter(run.status for run in store.each_run())
    done = [entry.data["key"] for entry in store.ledger(kind="call.done")]
    if statuses != {"succeeded": jobs} or not len(done) == len(set(done)) == jobs * STEPS:
        raise SystemExit(f"The work is not right: {len(done):,} calls done; runs {dict(statuses)}.")


if __name__ == "__main__":
    main()
