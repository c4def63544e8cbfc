"""Each row still runs, at a tiny size and without the peers. Nothing here asserts on time."""

import math
import sys
from importlib import import_module

import pytest

import bt_exec as bt
from benchmarks import jobs
from benchmarks.__main__ import ROWS, main
from benchmarks.bench import Bench
from benchmarks.peers.peer import Setup
from benchmarks.rows import growth, sequential, throughput
from benchmarks.table import Bound
from bt_exec.cli.lines import SignalFile

IN_PROCESS = (
    "throughput",
    "runs",
    "ledger",
    "nodes",
    "world",
    "doubts",
    "plan",
    "chat",
    "sequential",
    "shield",
    "limits",
)
# `waiting-aim` is `waiting` at another size.
WITH_THE_COMMAND = ("reflex", "waiting", "rover", "loop", "refunds", "import", "stream")


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path, rounds=1, scale=0.0005, peers=())


@pytest.fixture
def in_process(monkeypatch):
    """Spares the start of a Python for each trial."""

    def feed(app, signals, db, *flags, root=None):
        module, _, unit = app.partition(":")
        with bt.Executive(getattr(import_module(module), unit or "unit"), db) as executive:
            for line in SignalFile(str(signals)):
                executive.submit(line.signal)
            executive.wait_until_idle()

    monkeypatch.setattr(jobs, "feed", feed)
    monkeypatch.setattr(growth, "feed", feed)


def assert_measured(rows):
    values = [value for row in rows for value in row.figure.values]
    assert values
    assert all(0 <= value < math.inf for value in values)


def test_every_row_is_tested():
    assert {*IN_PROCESS, *WITH_THE_COMMAND, "waiting-aim"} == set(ROWS)


@pytest.mark.parametrize("name", IN_PROCESS)
def test_a_row_runs(name, bench, in_process):
    assert_measured(ROWS[name](bench))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("name", WITH_THE_COMMAND)
@pytest.mark.long
def test_a_row_runs_with_the_command(name, bench):
    assert_measured(ROWS[name](bench))


def test_work_that_falls_short_gives_no_figure(bench):
    with pytest.raises(SystemExit, match="not right: 10 calls done"):
        jobs.work(bench, jobs.FIVE_STEPS, 2, steps=6)


class KnownPeer:
    """Makes as many steps a second as its set-up has runs at once."""

    def __init__(self, name, *rates):
        self.name = self.title = name
        self.for_many_runs = self.for_one_run = [Setup("threads", rate) for rate in rates]

    def rate(self, setup, db, runs, steps):
        return setup.at_once


def test_we_are_set_against_the_best_set_up_of_the_faster_peer(tmp_path, in_process):
    bench = Bench(tmp_path, 1, 0.0005, [KnownPeer("slow", 2, 1), KnownPeer("fast", 5, 40, 3, 4)])

    rates = {row.what: row.figure.median for row in throughput.measure(bench)}
    assert (rates["slow, 1 runs"], rates["fast, 1 runs"]) == (2, 40)
    assert rates["Against the faster peer"] == pytest.approx(next(iter(rates.values())) / 40)

    times = {row.what: row.figure.median for row in sequential.measure(bench)}
    assert (times["slow"], times["fast"]) == (500, 25)
    assert times["Against the faster peer"] == pytest.approx(next(iter(times.values())) / 25)


def test_we_are_set_against_the_release_in_each_round(tmp_path):
    bench = Bench(tmp_path, 2, 1, (), release=tmp_path)
    rates = bench.interleaved(
        bench.each_version(lambda root: lambda: 2 if root == tmp_path else 3), ""
    )
    _, ratio = bench.against_the_release(rates, must=Bound("≥", 2))
    assert (ratio.figure.values, ratio.fails) == ([1.5, 1.5], True)


def test_an_unknown_row_is_refused_with_the_choices(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["benchmarks", "speed"])
    with pytest.raises(SystemExit):
        main()
    assert "no row 'speed'. Choose from throughput, runs" in capsys.readouterr().err
