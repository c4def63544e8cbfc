"""The disk fills, or a commit or a read fails."""

import json
import resource
import sqlite3
import subprocess
import sys
from itertools import count

import pytest

import bt_exec as bt
from bt_exec.drivers.store import leaves, schema, tail
from bt_exec.kernel.state import keys
from tests.cli.commands import DB, PATIENCE, ROOT, bt_exec, job, started
from tests.executive.parts import Alarm, Job, finish, is_commit, new_unit, on_each_job, statuses
from tests.store_faults.till import NAMES, require_nothing_lost, require_recovered, till, trade

TILL = "tests.store_faults.till"


def payments(output):
    return [tuple(line.split()[1:]) for line in output.splitlines() if line.startswith("paid ")]


def test_law_8_wherever_the_disk_fills_it_stops_loses_nothing_and_recovers(tmp_path):
    command = [sys.executable, "-m", "tests.store_faults.cramped", str(tmp_path)]
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=PATIENCE)
    assert (ended.returncode, ended.stderr) == (0, "")
    stops = [row for row in map(json.loads, ended.stdout.splitlines()) if row["error"]]
    assert len({row["paid"] for row in stops}) >= 3
    for row in stops:
        assert row["error"].startswith(row["path"]) and "full" in row["error"]


def test_law_8_the_command_stops_in_one_line_on_a_full_disk_and_goes_on_later(tmp_path):
    names = [f"j{number}" for number in range(60)]
    signals, words = b"".join(map(job, names)), ("run", TILL, *DB, "--signals", "-", "--slots", "1")
    with started(tmp_path, *words) as child:
        resource.prlimit(child.pid, resource.RLIMIT_FSIZE, (300_000, 300_000))
        output, errors = (text.decode() for text in child.communicate(signals, PATIENCE))
    [error] = errors.splitlines()
    assert child.returncode == 1
    assert error.startswith(f"error: {tmp_path / 's.db'}: ") and "full" in error
    paid = payments(output)
    assert 0 < len(paid) < len(names)
    require_nothing_lost(tmp_path / "s.db", paid)

    again = bt_exec(tmp_path, *words, stdin=signals)
    assert again.returncode == 0
    require_recovered(tmp_path / "s.db", paid + payments(again.stdout), names)


@pytest.mark.parametrize("is_durable", [False, True], ids=["lost", "on disk after all"])
def test_law_8_whichever_commit_fails_no_job_is_lost_or_paid_twice(
    tmp_path, monkeypatch, is_durable
):
    """A failed `fsync` does not say whether the commit will be there after a restart."""
    connect, paid, commits_left = sqlite3.connect, [], 0

    class Failing(sqlite3.Connection):
        def execute(self, statement, *values):
            nonlocal commits_left
            commits_left -= is_commit(self, statement)
            if is_commit(self, statement) and commits_left == 0:
                if is_durable:
                    super().execute(statement, *values)
                self.rollback()
                raise sqlite3.OperationalError("disk I/O error")
            return super().execute(statement, *values)

    monkeypatch.setattr(sqlite3, "connect", lambda *a, **k: connect(*a, **k, factory=Failing))
    unit = till(paid)
    for failing in range(1, len(NAMES) + 2):
        path, acknowledged, commits_left = tmp_path / str(failing), [], failing
        paid.clear()
        with pytest.raises(bt.StoreError, match="disk I/O error"):
            trade(unit, path, acknowledged)
        require_nothing_lost(path, paid, acknowledged)
        trade(unit, path, [])
        require_recovered(path, paid)


def test_an_input_that_does_not_fit_is_refused_whole_and_can_be_sent_again(tmp_path, monkeypatch):
    path, paid, connect = tmp_path / "db", [], schema._connect
    with bt.Executive(unit := till(paid), path):
        pass

    def cramped(*where):
        db = connect(*where)
        db.execute("PRAGMA max_page_count = 1")
        return db

    jobs = [Job(name=name * 400) for name in NAMES]
    with monkeypatch.context() as patch:
        patch.setattr(schema, "_connect", cramped)
        with pytest.raises(bt.StoreError, match=r"disk is full\. Free some space"):
            bt.Store(path).send_all(jobs)
    assert bt.Store(path).pending() == []
    bt.Store(path).send_all(jobs)
    with bt.Executive(unit, path) as executive:
        finish(executive)
    assert sorted(name for name, _ in paid) == [job.name for job in jobs]


def test_law_6_a_read_that_fails_is_never_recorded_as_the_applications_error(tmp_path, monkeypatch):
    """The kernel contains what a guard or reducer raises, and they read the store lazily."""
    monkeypatch.setattr(tail, "MOST_BYTES", 1)
    monkeypatch.setattr(leaves, "MOST_ROWS", 1)
    unit, path, connect, reads = new_unit(), tmp_path / "db", sqlite3.connect, count()
    on_each_job(unit, lambda: bt.Condition(lambda world: world.alarm))
    with bt.Executive(unit, path) as executive:
        executive.send(Alarm())

    class Failing(sqlite3.Connection):
        def execute(self, statement, values=()):
            if values == (keys.field("alarm"),) and is_running and next(reads) == 0:
                raise sqlite3.OperationalError("disk I/O error")
            return super().execute(statement, values)

    is_running = False
    monkeypatch.setattr(leaves, "CACHED_BYTES", 0)
    monkeypatch.setattr(sqlite3, "connect", lambda *a, **k: connect(*a, **k, factory=Failing))
    with (
        pytest.raises(bt.StoreError, match="disk I/O error"),
        bt.Executive(unit, path) as executive,
    ):
        is_running = True
        executive.send(Job(name="a"), id="a")
    with bt.Executive(unit, path) as executive:
        assert executive.send(Job(name="a"), id="a").accepted
    assert statuses(executive) == {"a": "succeeded"}
    assert "I/O" not in repr([*executive.ledger()])
