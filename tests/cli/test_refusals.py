import sqlite3
from contextlib import closing

import pytest

from tests.cli.commands import DB, JOBS, bt_exec, job, started, wait_for


@pytest.mark.parametrize("words", ["runs", "ledger", "approvals", "explain r1", "reject 1 --as x"])
def test_a_missing_store_is_named_and_not_made(tmp_path, words):
    ended = bt_exec(tmp_path, *words.split(), *DB)
    assert ended.stderr == "error: there is no store at s.db. `bt-exec run` makes one.\n"
    assert (ended.returncode, list(tmp_path.iterdir())) == (2, [])


def test_a_missing_signals_file_is_named_before_a_store_is_made(tmp_path):
    ended = bt_exec(tmp_path, "run", JOBS, "--signals", "day.jsonl", *DB)
    assert ended.stderr == "error: cannot read signals from day.jsonl: No such file or directory\n"
    assert (ended.returncode, list(tmp_path.iterdir())) == (2, [])


def test_a_second_executive_is_refused_while_readers_work(tmp_path):
    with started(tmp_path, "run", JOBS, "--signals", "-", *DB) as first:
        first.stdin.write(job("one"))
        wait_for((tmp_path / "one.began").exists)
        second = bt_exec(tmp_path, "run", JOBS, *DB)
        assert "one" in bt_exec(tmp_path, "runs", *DB).stdout
    [line] = second.stderr.splitlines()
    assert (second.returncode, "another executive" in line) == (1, True)


@pytest.mark.parametrize(
    ("change", "message"),
    [("user_version = 999", "newer release"), ("application_id = 7", "not a bt-exec store")],
)
def test_a_newer_or_foreign_store_is_refused_untouched(tmp_path, change, message):
    bt_exec(tmp_path, "run", JOBS, *DB)
    with closing(sqlite3.connect(tmp_path / "s.db")) as db:
        db.execute(f"PRAGMA {change}")
    before = (tmp_path / "s.db").read_bytes()
    for words in (["run", JOBS], ["runs"]):
        ended = bt_exec(tmp_path, *words, *DB)
        [line] = ended.stderr.splitlines()
        assert (ended.returncode, message in line) == (1, True)
    assert (tmp_path / "s.db").read_bytes() == before
