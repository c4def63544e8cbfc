"""How much of the throughput is kept as runs, the ledger, the tree or the world grow."""

import math
import statistics
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import bt_exec as bt
from benchmarks.bench import Bench, Trial, note
from benchmarks.command import line
from benchmarks.jobs import FIVE_STEPS, RUNS, feed, random_ids, requested, signal_file, work
from benchmarks.table import Bound, Figure, Row
from benchmarks.units.wide_tree import UNVISITED
from bt_exec.drivers.store.gauges import Gauges

MANY_RUNS = 20_000
# Slow to make, so one row leaves it for the next.
MANY_RUNS_STORE = "many-runs.db"
ENTRIES = 1_000_000
WORLD_ROWS, ROWS_A_SIGNAL = 100_000, 1_000
LARGE_WORLD = "benchmarks.units.large_world"


def many_runs(bench: Bench) -> Iterator[Row]:
    """One round, which is as long as ten of the others."""
    runs = bench.size(MANY_RUNS)

    def trial() -> float:
        many = work(bench, FIVE_STEPS, runs)
        many.db.replace(bench.folder / MANY_RUNS_STORE)
        return many.rate

    yield _kept(f"with {runs:,} runs, in one round", _plain(bench), trial, rounds=1)


def long_ledger(bench: Bench) -> Iterator[Row]:
    db, runs = bench.folder / MANY_RUNS_STORE, bench.size(RUNS)
    if not db.exists():
        work(bench, FIVE_STEPS, bench.size(MANY_RUNS), db=db)
    _lengthen(bench, db, entries := bench.size(ENTRIES))
    what = f"on a store of {entries:,} ledger entries"
    yield _kept(
        what, _plain(bench), lambda: work(bench, FIVE_STEPS, runs, db=db).rate, bench.rounds
    )


def unvisited_nodes(bench: Bench) -> Iterator[Row]:
    wide = _plain(bench, "benchmarks.units.wide_tree")
    yield _kept(f"with {UNVISITED:,} unvisited nodes", _plain(bench), wide, bench.rounds)


def large_world(bench: Bench) -> Iterator[Row]:
    db, runs, rows = bench.new_path(), bench.size(RUNS), bench.size(WORLD_ROWS)
    closed = random_ids("closed", rows)
    lines = (
        line(f"closed-{at}", "bench", "jobs.closed", jobs=closed[at : at + ROWS_A_SIGNAL])
        for at in range(0, rows, ROWS_A_SIGNAL)
    )
    feed(LARGE_WORLD, signal_file(bench, lines), db)

    def trial() -> float:
        return work(bench, LARGE_WORLD, runs, db=db).rate

    yield _kept(f"with {rows:,} world rows", _plain(bench, LARGE_WORLD), trial, bench.rounds)


def _plain(bench: Bench, app: str = FIVE_STEPS) -> Trial:
    return lambda: work(bench, app, bench.size(RUNS)).rate


def _kept(what: str, plain: Trial, grown: Trial, rounds: int) -> Row:
    """Each grown trial is set against the mean of the plain ones just before and after it."""
    plains, growns = [plain()], []
    for _ in range(rounds):
        growns.append(grown())
        plains.append(plain())
        note(f"{growns[-1]:,.0f} steps/s, between {plains[-2]:,.0f} and {plains[-1]:,.0f}")
    around = Figure([*map(statistics.mean, pairwise(plains))], "steps/s")
    share = Figure(growns, "steps/s").over(around, "%")
    return Row(f"Throughput kept {what}", share, must=Bound("≥", 70), aim=Bound("≥", 90))


def _lengthen(bench: Bench, db: Path, entries: int) -> None:
    """With new signals that ask for one job again and again, each of which leaves 3 entries."""
    while (had := Gauges.of(bt.Store(db)).position) < entries:
        ids = random_ids(f"after {had}", math.ceil((entries - had) / 3))
        feed(FIVE_STEPS, signal_file(bench, (requested(id, "again") for id in ids)), db)
