"""A store of format 1 is read as it is, and an executive rewrites it as format 2."""

import json
import signal
import sqlite3
import subprocess
import sys
import tracemalloc
from contextlib import closing

import pytest

import bt_exec as bt
from bt_exec.drivers.store import restoring, schema
from bt_exec.drivers.store import upgrade as upgrading
from bt_exec.drivers.store.gauges import Gauges
from bt_exec.drivers.store.pages import PagedRecords
from bt_exec.query.pages import RunFilter
from tests.cli.commands import DB, PATIENCE, ROOT, bt_exec
from tests.executive.parts import sql
from tests.promises.format_1 import depot
from tests.store_faults.upgrading import contents, contents_by_sql, old_store, stage_of, upgrade

unit = depot.declare(lambda *_: None)


@pytest.fixture
def path(tmp_path):
    return old_store(tmp_path / "s.db")


def all_that_is_shown(path):
    store, everything = PagedRecords(path), RunFilter(responses=True)
    return (
        store.runs_page(everything, 9, 5),
        store.runs_page(RunFilter(status="waiting"), 9, 5),
        store.run_counts(),
        store.ledger_page(200, 30, order="newest"),
        store.ledger_page(None, 30, run="r3", kind="run.ticked"),
        [*store.ledger(kind="call.done")],
        Gauges.of(store),
    )


def test_every_row_is_kept_and_shown_the_same(path):
    expected, shown = contents_by_sql(path), all_that_is_shown(path)
    upgrade(path)
    assert (stage_of(path), contents(path), all_that_is_shown(path)) == ("done", expected, shown)


def test_the_number_of_an_input_is_not_used_again(path):
    for table in ("inbox", "replies"):
        sql(path, f"DELETE FROM {table}")
    upgrade(path)
    assert bt.Store(path).send(depot.Opened()).number == 4


def test_readers_leave_it_untouched(path):
    before = path.read_bytes()
    all_that_is_shown(path)
    assert len(bt.Simulator.load(unit, path).runs()) == len(bt.Store(path).runs()) > 10
    for words in (["runs"], ["explain", "paid"], ["backup", "b.db"]):
        assert bt_exec(path.parent, *words, *DB).returncode == 0
    assert "renamed/pause is gone" in bt_exec(path.parent, "check", f"{__name__}:unit", *DB).stdout
    assert (path.read_bytes(), stage_of(path.with_name("b.db"))) == (before, "old")


def test_a_sender_writes_what_an_executive_of_format_1_reads(path):
    tables = sql(path, "SELECT sql FROM sqlite_schema")
    with closing(schema.claim(path)):
        posted = bt.Store(path).send(depot.Opened())
    *_, (number, _, kind, data) = sql(path, "SELECT * FROM inbox")
    assert (number, kind, json.loads(data)["problem"]) == (posted.number, "signal.received", "")
    assert (sql(path, "SELECT sql FROM sqlite_schema"), stage_of(path)) == (tables, "old")


def test_a_reader_goes_on_across_the_upgrade(path):
    store = bt.Store(path)
    runs = store.runs()
    with store._snapshot():
        store.roles()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(schema, "BUSY_SECONDS", 0.01)
            upgrade(path)
        assert store.runs() == runs
    assert (stage_of(path), store.runs()) == ("done", runs)


def test_a_backup_of_format_1_is_restored_and_held(path, tmp_path):
    bt.Store(path).backup(tmp_path / "b.db")
    restoring.put_in_place(tmp_path / "b.db", restored := tmp_path / "new.db", unit.name)
    assert bt.Store(restored).runs() == bt.Store(path).runs()
    with bt.Executive(unit, restored) as executive:
        assert executive.restored()
    assert (stage_of(restored), stage_of(tmp_path / "b.db")) == ("done", "old")


def test_a_start_that_is_refused_leaves_it_to_the_old_release(path):
    before = path.read_bytes()
    with pytest.raises(bt.StoreError), bt.Executive(bt.Unit("another"), path):
        pass
    assert path.read_bytes() == before


def test_a_simulation_of_format_1_stays_one(path):
    refusal = "BEGIN SELECT RAISE(ABORT, 'a simulation'); END"
    for table in ("ledger", "inbox"):
        sql(path, f"CREATE TRIGGER simulated_{table} BEFORE INSERT ON {table} {refusal}")
    with pytest.raises(bt.StoreError, match="holds a simulation"), bt.Executive(unit, path):
        pass
    assert stage_of(path) == "old"


def test_an_entry_that_cannot_be_read_gets_no_checksum(path):
    sql(path, "UPDATE ledger SET data = '{\"a\": 1]' WHERE seq = 7")
    with (
        pytest.raises(bt.StoreError, match=r"damaged record \(entry 7\)"),
        bt.Executive(unit, path),
    ):
        pass
    assert stage_of(path) == "old"


def test_it_holds_a_bounded_part_of_a_large_store_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(upgrading, "BATCH_BYTES", 50_000)
    monkeypatch.setattr("bt_exec.drivers.store.leaves.CACHED_BYTES", 100_000)
    path = old_store(tmp_path / "s.db", 10_000)
    size = path.stat().st_size
    tracemalloc.start()
    try:
        upgrade(path)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < size / 8


def test_with_no_room_to_give_the_space_back_it_runs_and_does_so_later(path, monkeypatch, caplog):
    connect = sqlite3.connect

    class Cramped(sqlite3.Connection):
        def execute(self, statement, *values):
            if statement == "VACUUM":
                raise sqlite3.OperationalError("database or disk is full")
            return super().execute(statement, *values)

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", lambda *a, **k: connect(*a, **k, factory=Cramped))
        with bt.Executive(unit, path) as executive:
            assert executive.send(depot.Opened()).accepted
    assert (stage_of(path), "keeps the space of format 1" in caplog.text) == ("loose", True)
    with bt.Executive(unit, path):
        assert stage_of(path) == "done"


KILLED = -signal.SIGKILL


@pytest.mark.parametrize(
    ("mishap", "expected"),
    [
        ("killed_within_statements", [[KILLED, "old"]]),
        ("killed_between_statements", [[KILLED, "old"], [KILLED, "loose"], [KILLED, "done"]]),
        ("killed_at_any_time", []),
        ("out_of_space", [[1, "old"]]),
    ],
)
def test_whatever_stops_it_nothing_is_lost_and_the_next_start_finishes(tmp_path, mishap, expected):
    command = [sys.executable, "-m", "tests.store_faults.upgrading", mishap, str(tmp_path)]
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=5 * PATIENCE)
    assert ended.returncode == 0, ended.stderr
    left = [*map(json.loads, ended.stdout.splitlines())]
    assert {code for code, _ in left} <= {0, 1, KILLED}
    assert all(each in left for each in expected)
