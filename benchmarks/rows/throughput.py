"""Durable steps a second over many runs, beside the peers, and the store's bytes for each."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.command import ROOT
from benchmarks.five_steps import STEPS
from benchmarks.jobs import FIVE_STEPS, RUNS, Work, work
from benchmarks.peers.survey import at_its_best
from benchmarks.table import Bound, Figure, Row, best

MORE_SLOTS = 256
# The peers are no faster over more runs, and would make each round several times as long.
PEER_RUNS = 200


def measure(bench: Bench) -> Iterator[Row]:
    runs, peer_runs, works = bench.size(RUNS), bench.size(PEER_RUNS), list[Work]()

    def trial(root: Path) -> float:
        done = work(bench, FIVE_STEPS, runs, root=root)
        works.extend([done] if root == ROOT else [])
        return done.rate

    peers = {
        peer.title: at_its_best(bench, peer, peer.for_many_runs, peer_runs, STEPS)
        for peer in bench.peers
    }
    trials = {
        "more slots": lambda: work(bench, FIVE_STEPS, runs, f"--slots={MORE_SLOTS}").rate,
        "sync": lambda: work(bench, "benchmarks.units.sync_tool", runs).rate,
    } | bench.each_version(lambda root: partial(trial, root))
    rates = bench.interleaved(trials | peers, "steps/s")
    whole = Figure([each.steps / each.whole_seconds for each in works], "steps/s")
    yield Row(f"**Throughput**, {runs:,} runs of {STEPS} steps", rates["bt_exec"])
    yield Row(f"The same with `--slots {MORE_SLOTS}`", rates["more slots"])
    yield Row("The same with a sync tool, which takes a thread", rates["sync"])
    yield Row("The same with start-up and exit", whole)
    yield from bench.against_the_release(rates, must=Bound("≥", 2))
    yield from (Row(f"{name}, {peer_runs:,} runs", rates[name]) for name in peers)
    if peers:
        faster = best(max, [rates[name] for name in peers])
        ratio = rates["bt_exec"].over(faster)
        yield Row("Against the faster peer", ratio, must=Bound("≥", 10), aim=Bound("≥", 20))
        yield Row("The same with our start-up and exit, but not the peer's", whole.over(faster))
    size = Figure([*map(_bytes_a_step, works)], "bytes")
    yield Row("Store for each step", size, must=Bound("≤", 700), aim=Bound("≤", 400))


def _bytes_a_step(work: Work) -> float:
    files = work.db.parent.glob(f"{work.db.name}*")
    return sum(file.stat().st_size for file in files) / work.steps
