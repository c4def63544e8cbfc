"""A tool that reads the store's folder drops SQLite's locks. The store is safe all the same."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest

import bt_exec as bt
from bt_exec.drivers.store import locks, schema
from bt_exec.drivers.store.turn import Turn
from tests.executive.parts import ROOT, Job, finish, one_call, sql, statuses
from tests.executive.test_ownership import contend, contender, in_use, made

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can pin a store")


def read_the_folder(path):
    for file in path.parent.iterdir():
        with suppress(FileNotFoundError):
            file.open("rb").close()


def elsewhere(code, path):
    command = [sys.executable, "-c", f"import sys; path = sys.argv[1]\n{code}", str(path)]
    return subprocess.Popen(command, cwd=ROOT, text=True, stdout=subprocess.PIPE)


def read_by_another_program(path):
    code = "import sqlite3; db = sqlite3.connect(path); db.execute('SELECT * FROM inbox')"
    with elsewhere(f"{code}; db.close()", path) as reader:
        assert reader.wait() == 0


def test_law_21_a_second_executive_is_refused_after_the_folder_is_zipped(tmp_path):
    path = tmp_path / "app" / "db"
    with bt.Executive(one_call(), path), contender() as child:
        shutil.make_archive(tmp_path / "bundle", "zip", path.parent)
        assert contend(path, child) == [in_use(path)]


def test_so_it_is_where_there_is_only_flock(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "_has_open_file_locks", lambda: False)
    with bt.Executive(one_call(), tmp_path / "db"):
        read_the_folder(tmp_path / "db")
        assert bt.Store(tmp_path / "db").has_executive()
    assert not bt.Store(tmp_path / "db").has_executive()


def test_law_21_an_older_releases_lock_and_this_ones_keep_each_other_out(tmp_path):
    path = made(tmp_path / "db")
    with closing(sqlite3.connect(f"{path}-lock", timeout=0, isolation_level=None)) as old:
        old.execute("PRAGMA journal_mode = OFF")
        with bt.Executive(one_call(), path), pytest.raises(sqlite3.OperationalError):
            old.execute("BEGIN IMMEDIATE")
        old.execute("BEGIN IMMEDIATE")
        with contender() as child:
            assert contend(path, child) == [in_use(path)]


@on_linux
def test_another_programs_close_leaves_the_log_to_the_executive(tmp_path):
    path = tmp_path / "db"
    with bt.Executive(one_call(), path) as executive:
        read_the_folder(path)
        read_by_another_program(path)
        executive.send(Job(name="a"))
        finish(executive)
    assert statuses(bt.Store(path)) == {"a": "succeeded"}
    assert not Path(f"{path}-wal").exists()


@on_linux
def test_an_executive_that_closes_leaves_a_reader_in_its_process_its_locks(tmp_path):
    path = tmp_path / "db"
    with closing(sqlite3.connect(made(path))) as reader:
        reader.execute("SELECT * FROM ledger").fetchall()
        with bt.Executive(one_call(), path):
            read_the_folder(path)
        read_by_another_program(path)
        assert Path(f"{path}-wal").exists()
    made(path)
    held = [file for file in Path("/proc/self/fd").iterdir() if str(path) in str(file.resolve())]
    assert held == []


FORKING = """
import os, time, bt_exec as bt
from tests.executive.parts import one_call
with bt.Executive(one_call(), path):
    if not os.fork():
        print(os.getpid(), flush=True)
    time.sleep(120)
"""


def test_law_21_a_forked_child_does_not_keep_a_dead_executives_lock(tmp_path):
    with elsewhere(FORKING, tmp_path / "db") as parent:
        child = int(parent.stdout.readline())
        try:
            assert bt.Store(tmp_path / "db").has_executive()
            parent.kill()
            parent.wait()
            assert statuses(bt.Store(made(tmp_path / "db"))) == {"a": "succeeded"}
        finally:
            parent.kill()
            os.kill(child, signal.SIGKILL)


POSTING = """
import bt_exec as bt
from tests.executive.parts import Job
store = bt.Store(path)
for n in range(100):
    store.send(Job(name=f"posted {n}"))
"""


@on_linux
def test_law_1_no_commit_is_lost_while_the_folder_is_read_over_and_over(tmp_path):
    path, sent = tmp_path / "db", []
    with bt.Executive(one_call(), path) as executive, elsewhere(POSTING, path) as poster:
        while poster.poll() is None:
            sent.append(executive.submit(Job(name=f"sent {len(sent)}")))
            while not sent[-1].done():
                read_the_folder(path)
        finish(executive)
    assert poster.returncode == 0
    assert [*statuses(executive).values()] == ["succeeded"] * (len(sent) + 100)
    assert sql(path, "PRAGMA integrity_check") == [("ok",)]


def test_every_commit_and_checkpoint_is_made_in_turn_so_none_can_race(tmp_path, monkeypatch):
    """The WAL-reset bug needs a checkpoint beside another connection's commit."""
    path, connect, seen = made(tmp_path / "db"), sqlite3.connect, set()
    writes = ("BEGIN IMMEDIATE", "INSERT INTO tail", "PRAGMA wal_checkpoint")

    def check(statement):
        for kind in filter(statement.startswith, writes):
            with closing(locks.Lock(Path(f"{path}-mark"))) as turn:
                seen.add((kind, "out of turn" if turn.take(0) else "in turn"))

    def traced(*arguments, **settings):
        db = connect(*arguments, **settings)
        db.set_trace_callback(check)
        return db

    monkeypatch.setattr(sqlite3, "connect", traced)
    bt.Store(path).send(Job(name="before"))
    with bt.Executive(one_call(), path) as executive:
        for n in range(300):
            executive.submit(Job(name=str(n)))
        finish(executive)
        bt.Store(path).send(Job(name="beside"))
    assert seen == {(kind, "in turn") for kind in writes}


def test_a_store_beside_an_executive_never_checkpoints(tmp_path):
    path = made(tmp_path / "db")
    with closing(schema.claim(path)), closing(schema.connect(path)):
        size = path.stat().st_size
        # More than the 1,000 pages at which SQLite would do so by itself.
        bt.Store(path).send_all(Job(name=str(n) * 500_000) for n in range(10))
        assert path.stat().st_size == size


def test_a_writer_that_never_gets_its_turn_says_that_the_store_is_locked(tmp_path, monkeypatch):
    monkeypatch.setattr(schema, "BUSY_SECONDS", 0.05)
    store = bt.Store(made(tmp_path / "db"))
    with closing(Turn(tmp_path / "db")) as turn, turn.taken():
        with pytest.raises(bt.StoreError, match="Another program has a transaction open"):
            store.send(Job(name="b"))
        assert store.pending() == []
