"""Which files an executive takes, and that only one holds a store (law 21)."""

import shutil
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import pytest

import bt_exec as bt
from tests import forking
from tests.executive.parts import ROOT, Job, finish, new_unit, one_call, sql, statuses


def in_use(path):
    return f"another executive is using {path}. Stop it first."


@contextmanager
def contender():
    command = [sys.executable, "-m", "tests.executive.contender"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with forking.Popen(command, cwd=ROOT, text=True, bufsize=1, **pipes) as child:
        try:
            assert child.stdout.readline() == "ready\n"
            yield child
        finally:
            child.kill()


def contend(path, *children):
    for child in children:
        child.stdin.write(f"{path}\n")
    return sorted(child.stdout.readline().strip() for child in children)


def refusal(path, unit=None):
    with pytest.raises(bt.StoreError) as refused, bt.Executive(unit or one_call(), path):
        pass
    return str(refused.value)


def made(path):
    with bt.Executive(one_call(), path) as executive:
        executive.send(Job(name="a"))
        finish(executive)
    return path


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_law_21_a_second_executive_is_refused_and_the_first_goes_on(tmp_path):
    path, link = tmp_path / "db", tmp_path / "link"
    link.symlink_to(path)
    with bt.Executive(one_call(), path) as first, contender() as child:
        assert refusal(path) == in_use(path)
        assert refusal(link) == in_use(link)
        # Closing a file drops its POSIX locks, so the refusals above could have freed the store.
        assert contend(path, child) == [in_use(path)]
        first.send(Job(name="a"))
        finish(first)
    assert statuses(first) == {"a": "succeeded"}


def test_law_21_a_killed_executive_frees_its_store(tmp_path):
    with contender() as child:
        assert contend(tmp_path / "db", child) == ["holding"]
        assert refusal(tmp_path / "db") == in_use(tmp_path / "db")
    assert statuses(bt.Store(made(tmp_path / "db"))) == {"a": "succeeded"}


def test_law_21_of_two_processes_that_race_for_a_store_exactly_one_works(tmp_path):
    with contender() as one, contender() as other:
        for n in range(20):
            path = made(tmp_path / str(n)) if n % 2 else tmp_path / str(n)
            assert contend(path, one, other) == [in_use(path), "holding"]


def test_law_21_of_threads_that_race_for_a_new_store_exactly_one_works(tmp_path):
    start = threading.Barrier(4)

    def enter(path, held):
        executive = bt.Executive(one_call(), path)
        start.wait()
        try:
            held.enter_context(executive)
        except bt.StoreError as error:
            return str(error)
        return "holding"

    for n in range(20):
        path = tmp_path / str(n)
        with ExitStack() as held, ThreadPoolExecutor(4) as threads:
            results = sorted(threads.map(enter, [path] * 4, [held] * 4))
        assert results == [in_use(path)] * 3 + ["holding"]


def test_a_store_can_be_read_while_executives_come_and_go(tmp_path):
    store, done = bt.Store(made(tmp_path / "db")), threading.Event()

    def read():
        while not done.is_set():
            assert statuses(store) == {"a": "succeeded"}

    with ThreadPoolExecutor() as threads:
        readers = [threads.submit(read) for _ in range(2)]
        try:
            for _ in range(20):
                made(tmp_path / "db")
        finally:
            done.set()
    assert [reader.result() for reader in readers] == [None, None]


def newer(path):
    sql(made(path), "PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (newer, "from a newer release"),
        (lambda path: sql(path, "CREATE TABLE customers (name)"), "not a bt-exec store"),
        (lambda path: path.write_text("my notes\n" * 100), "not a database"),
        (lambda path: path.write_text("x"), "not a"),
    ],
    ids=["newer", "foreign", "text", "one byte"],
)
def test_law_21_a_file_that_is_not_ours_is_refused_untouched(tmp_path, make, complaint):
    make(tmp_path / "db")
    before = contents(tmp_path)
    assert complaint in refusal(tmp_path / "db")
    with pytest.raises(bt.StoreError, match=complaint):
        bt.Store(tmp_path / "db")
    assert contents(tmp_path) == before


def test_law_21_a_newer_store_that_crashed_is_refused_with_its_log_untouched(tmp_path):
    with closing(sqlite3.connect(made(tmp_path / "live" / "db"))) as db:
        db.execute("PRAGMA user_version = 99")
        crashed = shutil.copytree(tmp_path / "live", tmp_path / "crashed")
    before = contents(crashed)
    assert "from a newer release" in refusal(crashed / "db")
    after = contents(crashed)
    assert (after["db"], after["db-wal"]) == (before["db"], before["db-wal"])


def test_another_units_store_is_refused_untouched_and_left_free(tmp_path):
    path = made(tmp_path / "db")
    before = contents(tmp_path)
    assert "belongs to the unit 'jobs', not 'other'" in refusal(path, new_unit("other"))
    assert contents(tmp_path) == before
    made(path)


def test_a_path_that_cannot_be_a_store_is_explained(tmp_path):
    (tmp_path / "file").touch()
    assert "is a folder" in refusal(tmp_path)
    assert str(tmp_path / "file" / "db") in refusal(tmp_path / "file" / "db")


def test_reading_a_missing_store_does_not_make_one(tmp_path):
    with pytest.raises(bt.StoreError, match="there is no store at"):
        bt.Store(tmp_path / "db")
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("name", ["new/folder/db", "what?mode=ro#.db", "100% 开始.db"])
def test_a_store_is_the_file_that_was_named(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    made(name)
    assert statuses(bt.Store(tmp_path / name)) == {"a": "succeeded"}


def test_no_other_reader_can_reach_a_store_in_memory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(bt.StoreError, match="only its own executive can reach it"):
        bt.Store(":memory:")
    assert contents(tmp_path) == {}
