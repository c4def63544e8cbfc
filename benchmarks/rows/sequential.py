"""The time of one step in a run that has the executive to itself."""

from collections.abc import Iterator

from benchmarks.bench import Bench, Trial
from benchmarks.jobs import work
from benchmarks.peers.survey import at_its_best
from benchmarks.raw_sqlite import rows_a_second
from benchmarks.table import Bound, Row, best
from benchmarks.units.long_run import STEPS

COMMITS = 2_000


def measure(bench: Bench) -> Iterator[Row]:
    peers = {p.title: at_its_best(bench, p, p.for_one_run, 1, STEPS) for p in bench.peers}
    rates = {
        "commit": lambda: rows_a_second(bench.new_path(), bench.size(COMMITS), 1),
        "bt_exec": lambda: work(bench, "benchmarks.units.long_run", 1, steps=STEPS).rate,
    }
    times = bench.interleaved({name: _ms(rate) for name, rate in (rates | peers).items()}, "ms")
    ours = times["bt_exec"]
    yield Row(f"**A sequential step**, in one run of {STEPS}", ours)
    yield from (Row(name, times[name]) for name in peers)
    yield Row("One commit of SQLite alone", times["commit"])
    if peers:
        faster = best(min, [times[name] for name in peers])
        yield Row("Against the faster peer", ours.over(faster), must=Bound("<", 1))
    yield Row("Against one commit", ours.over(times["commit"]), aim=Bound("≤", 2))


def _ms(rate: Trial) -> Trial:
    return lambda: 1000 / rate()
