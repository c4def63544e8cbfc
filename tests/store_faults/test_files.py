"""The store's file is locked, cut short, damaged, or taken away."""

import shutil
import sqlite3
from contextlib import closing, contextmanager

import pytest

import bt_exec as bt
from bt_exec.drivers.store import schema
from bt_exec.kernel.state import keys
from tests.cli.commands import DB, bt_exec, job
from tests.executive.parts import Job, finish, put_row, statuses
from tests.store_faults.till import NAMES, require_recovered, till, trade

PAGE = 4096


@pytest.fixture
def paid():
    return []


@pytest.fixture
def unit(paid):
    return till(paid)


@pytest.fixture
def path(tmp_path, unit):
    trade(unit, tmp_path / "s.db", [])
    return tmp_path / "s.db"


@contextmanager
def locked(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


def test_a_store_that_stays_locked_is_refused_and_can_still_be_read(path, unit, paid, monkeypatch):
    monkeypatch.setattr(schema, "BUSY_SECONDS", 0.05)
    with locked(path):
        with pytest.raises(bt.StoreError, match=r"locked\. Another program"):
            trade(unit, path, [])
        with pytest.raises(bt.StoreError, match=r"locked\. Another program"):
            bt.Store(path).send(Job(name="more"))
        assert sorted(statuses(bt.Store(path))) == NAMES
    trade(unit, path, [])
    require_recovered(path, paid)


def test_law_8_a_lock_that_outlasts_its_patience_stops_the_executive_before_the_call(
    path, unit, paid, monkeypatch
):
    monkeypatch.setattr(schema, "BUSY_SECONDS", 0.05)
    stops = pytest.raises(bt.StoreError, match=r"locked\. Another program")
    with stops, bt.Executive(unit, path) as executive, locked(path):
        executive.send(Job(name="more"), id="more")
    require_recovered(path, paid)
    with bt.Executive(unit, path) as executive:
        assert executive.send(Job(name="more"), id="more").accepted
        finish(executive)
    require_recovered(path, paid, [*NAMES, "more"])


def test_a_store_that_is_cut_short_anywhere_is_refused_untouched(path, unit, paid):
    whole = path.read_bytes()
    sizes = [2, 16, 99, 100, *range(PAGE, len(whole), PAGE), *range(len(whole) - 1, 0, -3001)]
    for size in sizes:
        path.write_bytes(whole[:size])
        with pytest.raises(bt.StoreError, match=r"(?i)restore .*backup"):
            trade(unit, path, [])
        with pytest.raises(bt.StoreError):
            bt.Store(path)
        assert path.read_bytes() == whole[:size]
    path.write_bytes(whole)
    trade(unit, path, [])
    require_recovered(path, paid)


def test_a_crashed_store_that_was_emptied_is_not_taken_for_a_new_one(tmp_path, unit, paid):
    with bt.Executive(unit, tmp_path / "live" / "db") as executive:
        executive.send(Job(name=NAMES[0]), id=NAMES[0])
        finish(executive)
        crashed = shutil.copytree(tmp_path / "live", tmp_path / "crashed")
    whole, log = (crashed / "db").read_bytes(), (crashed / "db-wal").read_bytes()
    (crashed / "db").write_bytes(b"")
    with pytest.raises(bt.StoreError, match="cut short"):
        trade(unit, crashed / "db", [])
    assert (crashed / "db-wal").read_bytes() == log
    (crashed / "db").write_bytes(whole)
    trade(unit, crashed / "db", [])
    require_recovered(crashed / "db", paid)


@pytest.mark.parametrize("record", [keys.META, keys.run("r1")])
def test_a_record_that_cannot_be_decoded_is_a_store_error(path, unit, record):
    put_row(path, record, '{"seq": "x"}')
    with pytest.raises(bt.StoreError, match="damaged"), bt.Executive(unit, path) as executive:
        executive.cancel("r1", by="olga")


@pytest.mark.parametrize("ending", ["", "-wal", "-lock"])
@pytest.mark.parametrize("is_replaced", [False, True], ids=["deleted", "replaced"])
def test_law_8_no_call_starts_once_the_file_is_gone_from_under_the_executive(
    path, unit, paid, ending, is_replaced
):
    """SQLite would go on committing to a file that no restart will find."""
    file = path.with_name(path.name + ending)
    stops = pytest.raises(bt.StoreError, match=f"{file.name} was deleted or replaced")
    with stops, bt.Executive(unit, path) as executive:
        file.unlink()
        if is_replaced:
            file.touch()
        executive.send(Job(name="more"))
    assert len(paid) == len(NAMES)


def test_the_command_refuses_a_truncated_store_in_one_line(path):
    path.write_bytes(path.read_bytes()[:-100])
    words = ("run", "tests.store_faults.till", *DB, "--signals", "-")
    ended = bt_exec(path.parent, *words, stdin=job("more"))
    [error] = ended.stderr.splitlines()
    assert (ended.returncode, ended.stdout) == (1, "")
    assert str(path) in error and "cut short" in error
