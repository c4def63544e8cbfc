"""The time of one step in a run that has the executive to itself."""

from collections.abc import Iterator

import bt_exec as bt
from benchmarks.bench import Bench, Trial
from benchmarks.jobs import work
from benchmarks.peers.survey import at_its_best
from benchmarks.raw_sqlite import rows_a_second
from benchmarks.table import Bound, Row, best
from benchmarks.units.long_run import STEPS, WARM_UP

COMMITS = 2_000


def measure(bench: Bench) -> Iterator[Row]:
    peers = {p.title: at_its_best(bench, p, p.for_one_run, 1, STEPS) for p in bench.peers}
    rates = {
        "commit": lambda: rows_a_second(bench.new_path(), bench.size(COMMITS), 1),
        "sync": lambda: _our_rate(bench, "sync_unit"),
        "async": lambda: _our_rate(bench, "async_unit"),
    }
    times = bench.interleaved({name: _ms(rate) for name, rate in (rates | peers).items()}, "ms")
    # Each peer, too, has the better of two set-ups in each round.
    ours = best(min, [times["sync"], times["async"]])
    yield Row(f"**A sequential step**, in one run of {STEPS}: the better of the next two", ours)
    yield Row("With a sync tool", times["sync"])
    yield Row("With an async tool", times["async"])
    yield from (Row(name, times[name]) for name in peers)
    yield Row("One commit of SQLite alone", times["commit"])
    if peers:
        faster = best(min, [times[name] for name in peers])
        yield Row("Against the faster peer", ours.over(faster), must=Bound("≤", 0.7))
    yield Row("Against one commit", ours.over(times["commit"]), aim=Bound("≤", 2))


def _our_rate(bench: Bench, unit: str) -> float:
    db = work(bench, f"benchmarks.units.long_run:{unit}", 1, steps=WARM_UP + STEPS).db
    ends = [entry.time for entry in bt.Store(db).ledger(kind="call.done")]
    return STEPS / (ends[-1] - ends[WARM_UP - 1]).total_seconds()


def _ms(rate: Trial) -> Trial:
    return lambda: 1000 / rate()
