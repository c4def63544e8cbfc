"""A control loop on the real executive: its commits, its file, and a store with no file."""

import logging
import threading
from types import SimpleNamespace

import pytest

import bt_exec as bt
from bt_exec.drivers.sqlite import riding
from bt_exec.drivers.store import clock, damage, journal, tail
from bt_exec.query.unit import one_moment
from tests.cli.commands import bt_exec, event
from tests.executive.parts import PATIENCE, finish, sql, until
from tests.retention.plant import HIGH, Go, Plant, Sample, guarded, kinds, looping, present, size

TANK = "tests.retention.tank"


@pytest.fixture
def pass_time(monkeypatch):
    """Moves both of the machine's clocks on."""
    real, lead = clock._reading, SimpleNamespace(ns=0)
    monkeypatch.setattr(clock, "_reading", lambda: tuple(each + lead.ns for each in real()))
    return lambda seconds: setattr(lead, "ns", lead.ns + int(seconds * 1e9))


@pytest.fixture
def commits(monkeypatch):
    """The kinds in each. Steps that ride wait as long as they must."""
    made, write = [], journal.Journal._write

    def noted(self, entries, *more):
        made.append([entry.kind for entry in entries])
        write(self, entries, *more)

    monkeypatch.setattr(journal.Journal, "_write", noted)
    monkeypatch.setattr(riding, "LONGEST_LAG_SECONDS", 10 * PATIENCE)
    return made


def is_riding(executive):
    return executive._engine._riding.until is not None


def cycle(executive, level=1):
    executive.send(Sample(level=level))
    until(lambda: is_riding(executive))


def test_a_loop_takes_one_commit_a_cycle_even_while_it_is_pruned(tmp_path, commits, pass_time):
    with bt.Executive(guarded(), tmp_path / "db", retention=5) as executive:
        cycle(executive)
        commits.clear()
        for level in range(90):
            pass_time(0.25)
            cycle(executive, level)
        assert len(commits) == 90 and any("store.trimmed" in each for each in commits)
        assert kinds(executive)["call.done"] < 45


def test_a_sample_on_the_heels_of_a_command_shares_a_commit_with_its_outcome(
    tmp_path, commits, monkeypatch
):
    monkeypatch.setattr(riding, "OUTCOME_SECONDS", PATIENCE)
    plant, may_end = Plant(), threading.Event()

    def push() -> None:
        may_end.wait(PATIENCE)

    unit = plant.standing(bt.Every(Go, bt.Act(plant.tool("push", push))))
    with bt.Executive(unit, tmp_path / "db") as executive:
        executive.send(Go())
        second = executive.submit(Go())
        until(lambda: executive._engine._may_wait and executive._engine._inputs)
        may_end.set()
        second.result(PATIENCE)
        assert {"signal.received", "call.done", "call.sent"} <= {*commits[-1]}


def test_a_periodic_loop_takes_one_commit_a_cycle(tmp_path, commits, pass_time):
    plant = Plant()
    with bt.Executive(plant.standing(bt.Every(5, bt.Act(plant.pump))), tmp_path / "db") as running:
        for turn in range(1, 4):
            until(lambda turn=turn: len(plant.pumped) == turn and is_riding(running))
            made = [*commits]
            pass_time(5)
    assert [each.count("call.sent") for each in made] == [0, 1, 1, 1]


@pytest.mark.parametrize("then", [lambda e: e.world, finish, bt.Executive.close])
def test_what_rides_is_committed_for_a_read_for_idleness_and_at_the_close(tmp_path, commits, then):
    with bt.Executive(looping(), tmp_path / "db") as executive:
        cycle(executive)
        assert kinds(bt.Store(tmp_path / "db"))["call.done"] == 0
        then(executive)
        assert kinds(bt.Store(tmp_path / "db"))["call.done"] == 1


def test_what_rides_is_soon_committed_by_itself(tmp_path):
    with bt.Executive(looping(), tmp_path / "db") as executive:
        executive.send(Sample())
        until(lambda: kinds(bt.Store(tmp_path / "db"))["call.done"])


@pytest.mark.parametrize("why", ["not in a loop", "irreversible", "it ends the run"])
def test_law_8_no_other_outcome_rides(tmp_path, commits, why):
    plant = Plant()
    pay = plant.tool("pay", effect="irreversible", grant=True)
    root = {
        "not in a loop": bt.Steps(bt.Act(plant.pump), bt.Wait(999)),
        "irreversible": bt.Every(999, bt.Act(pay)),
        "it ends the run": bt.Repeat(1, bt.Act(plant.pump)),
    }[why]
    with bt.Executive(plant.on_go(root), tmp_path / "db") as executive:
        executive.send(Go())
        until(lambda: kinds(bt.Store(tmp_path / "db"))["call.done"])


def test_law_8_an_outcome_that_rides_is_durable_before_the_next_call(tmp_path, commits):
    plant, seen = Plant(), []

    def look() -> None:
        seen.append(kinds(bt.Store(tmp_path / "db"))["call.done"])

    unit = plant.standing(bt.Every(Sample, bt.Act(plant.tool("look", look))))
    with bt.Executive(unit, tmp_path / "db") as executive:
        for _ in range(3):
            cycle(executive)
    assert seen == [0, 1, 2]


@pytest.mark.parametrize("way", ["objects", "dated events", "the inbox"])
def test_the_file_stops_growing_and_the_log_stays_quiet(tmp_path, pass_time, caplog, way):
    path, sizes = tmp_path / "db", []
    with caplog.at_level(logging.INFO), bt.Executive(looping(), path, retention=60) as executive:
        caplog.clear()
        for batch in range(40):
            pass_time(15)
            now = bt.Clock(executive._instant()).now.isoformat()
            levels = range(batch * 50, batch * 50 + 50)
            if way == "the inbox":
                bt.Store(path).send_all(Sample(level=n % HIGH) for n in levels)
            for n in levels if way != "the inbox" else ():
                dated = event(f"s{n}", "sample", "gauge", now, level=n % HIGH)
                last = executive.submit(Sample(level=n % HIGH) if way == "objects" else dated)
            finish(executive)
            sizes.append(sql(path, "PRAGMA page_count")[0][0])
    assert way == "the inbox" or last.result().accepted
    assert sizes[-1] <= sizes[19] + 3 and not caplog.records
    assert sql(path, "SELECT count(*) FROM replies")[0][0] <= 7 * 50
    damage.require_whole(path)


def test_a_file_and_a_simulator_are_swept_alike(tmp_path, monkeypatch):
    monkeypatch.setattr("bt_exec.drivers.store.chunks.MOST_ENTRIES", 20)
    with bt.Executive(unit := guarded(), tmp_path / "db") as executive:
        for level in [*range(40), *[HIGH] * 40]:
            executive.send(Sample(level=level))
            finish(executive)
        sim, before = bt.Simulator.load(unit, executive), present(executive)
        sim.advance(1)
        for driver in (sim, executive):
            driver.prune(keep=0, by="olga")
        finish(executive)
    assert [*executive.ledger(run="r1")] == [*sim.ledger(run="r1")]
    assert present(executive) == before and kinds(executive).total() < 50
    damage.require_whole(tmp_path / "db")


def test_a_start_with_no_retention_ends_it(tmp_path, pass_time):
    for retention in (1, None):
        with bt.Executive(looping(), tmp_path / "db", retention=retention) as executive:
            for _ in range(5):
                pass_time(2)
                executive.send(Sample())
                finish(executive)
    assert kinds(executive)["signal.received"] in (6, 7)


def test_stores_in_memory_make_no_file_and_share_nothing(tmp_path, monkeypatch, pass_time):
    monkeypatch.chdir(tmp_path)
    one, other = (bt.Executive(looping(), ":memory:", retention=2) for _ in range(2))
    with one, other:
        for level in range(1, 60):
            pass_time(1)
            one.send(Sample(level=level))
            finish(one)
        assert other.suspend("r1", by="olga").accepted
    assert (one.world.level, other.world.level, one.run("r1").status) == (59, 0, "waiting")
    assert size(one) < 80 and "pruned" in repr(bt.explain(one)) and not [*tmp_path.iterdir()]


def test_a_reader_of_memory_sees_one_moment_and_holds_nothing_up(monkeypatch):
    monkeypatch.setattr(tail, "MOST_COMMITS", 4)
    with bt.Executive(looping(), ":memory:") as executive:

        def send_many():
            for level in range(50):
                executive.send(Sample(level=level))
            executive.prune(keep=0, by="olga")

        send_many()
        finish(executive)
        with one_moment(executive):
            before = [*executive.ledger()]
            (sender := threading.Thread(target=send_many)).start()
            sender.join(PATIENCE)
            assert not sender.is_alive() and [*executive.ledger()] == before
        finish(executive)
        assert kinds(executive)["signal.received"] <= 1 and executive.world.level == 49


def test_a_file_that_is_named_like_memory_is_not_passed_over(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ":memory:").touch()
    with pytest.raises(bt.StoreError, match="a file here has that name"):
        bt.Executive(looping(), ":memory:")


def test_the_command_runs_in_memory_with_a_retention_and_exits(tmp_path):
    words = ("run", TANK, "--db", ":memory:", "--signals", "-", "--retention", "1s")
    ended = bt_exec(tmp_path, *words, stdin=event("s1", "sample", "gauge", level=1))
    assert ended.returncode == 0 and "1 waiting" in ended.stdout
    assert "Next:" not in ended.stdout and not [*tmp_path.iterdir()]


def test_the_command_records_its_terms(tmp_path):
    bt_exec(tmp_path, "run", TANK, "--db", "db", "--retention", "1m", "--incidents", "3")
    [entry] = bt.Store(tmp_path / "db").ledger(kind="driver.retention_set")
    assert (entry.data["terms"]["keep"], entry.data["terms"]["incidents"]) == (60_000_000, 3)


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (f"run {TANK} --db db --retention 90", "--retention is '90'"),
        (f"serve {TANK} --db db --around 5s", "go with --retention"),
        (f"worker {TANK} --temporal localhost:1 --retention 0s", "the retention is zero"),
        ("runs --db :memory:", "only its own executive"),
    ],
)
def test_a_wrong_call_names_its_cause(tmp_path, words, problem):
    ended = bt_exec(tmp_path, *words.split())
    assert ended.returncode == 2 and problem in ended.stderr and not [*tmp_path.iterdir()]
