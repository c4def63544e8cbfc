import inspect
import os
import signal
import sqlite3
from contextlib import closing

import pytest

import bt_exec as bt
from bt_exec.cli.options import DEFAULT_SLOTS
from tests.cli.commands import (
    DB,
    JOBS,
    PATIENCE,
    bt_exec,
    event,
    job,
    rows,
    started,
    statuses,
    wait_for,
)

RUN = ("run", JOBS, "--signals", "-", *DB)


def status(folder, key):
    return bt.Store(folder / "s.db").run(key).status


def test_bad_lines_are_reported_by_number_and_the_others_are_taken(tmp_path):
    lines = [job("a"), b"\n", b"{\n", b"\xff\n", b"x" * 2**21 + b"\n", job("b").rstrip()]
    ended = bt_exec(tmp_path, *RUN, "--json", stdin=b"".join(lines))
    reports = [line for line in ended.stderr.splitlines() if line.startswith("line ")]
    assert [report[:17] for report in reports] == [
        "line 3: not JSON:",
        "line 4: not UTF-8",
        "line 5: the signa",
    ]
    assert (ended.returncode, statuses(ended)) == (1, {"a": "succeeded", "b": "succeeded"})


def test_a_signal_whose_reducer_failed_is_a_bad_line(tmp_path):
    ended = bt_exec(tmp_path, *RUN, stdin=job("poison"))
    assert "line 1: the reducer count raised ValueError: no such job" in ended.stderr
    assert ended.returncode == 1


def test_signals_that_come_to_nothing_are_counted_and_are_no_error(tmp_path):
    lines = job("a") * 2 + event("2", "other", "test") + event("3", "job", "stranger", name="b")
    ended = bt_exec(tmp_path, *RUN, stdin=lines)
    assert "Read 4 signals: 1 accepted, 1 duplicate, 1 irrelevant, 1 unauthorised." in ended.stdout
    assert "irrelevant, first on line 3: nothing here listens for other." in ended.stdout
    assert "unauthorised, first on line 4: stranger may not send job." in ended.stdout
    assert (ended.returncode, ended.stderr) == (0, "")


def test_json_is_the_rows_of_runs_whatever_the_tools_print(tmp_path):
    ended = bt_exec(tmp_path, *RUN, "--json", "--slots", 1, stdin=job("a") + job("b"))
    assert rows(ended) == rows(bt_exec(tmp_path, "runs", *DB, "--json"))
    assert [row["id"] for row in rows(ended)] == ["r1", "r2"]


def test_a_call_in_doubt_is_warned_of_and_pointed_to(tmp_path):
    ended = bt_exec(tmp_path, *RUN, stdin=job("lost") + job("fine"))
    assert ended.stderr.startswith("warning: r1: work is in doubt")
    assert "Next: bt-exec explain r1 --db s.db" in ended.stdout
    assert ended.returncode == 0
    story = bt_exec(tmp_path, "explain", "lost", *DB).stdout
    assert story.endswith("It is waiting for a person to say whether work happened.\n")


def test_the_summary_of_long_input_is_short(tmp_path):
    ended = bt_exec(tmp_path, *RUN, stdin=b"".join(job(f"j{n}") for n in range(600)))
    summary = ended.stdout.replace("the tool prints", "").strip()
    assert "600 runs: 600 succeeded. The last 20 are listed." in summary
    assert len(summary.splitlines()) < 30


def test_lines_are_taken_and_reported_while_input_stays_open(tmp_path):
    with started(tmp_path, *RUN) as child:
        child.stdin.write(b"7\n")
        assert child.stderr.readline() == b"line 1: a signal is a JSON object\n"
        child.stdin.write(job("a"))
        wait_for(lambda: (tmp_path / "a.began").exists() and status(tmp_path, "a") == "succeeded")
        child.stdin.close()
        assert child.wait(PATIENCE) == 1


def test_the_executive_starts_before_a_fifo_has_a_writer(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    with started(tmp_path, "run", JOBS, "--signals", "fifo", *DB) as child:
        wait_for((tmp_path / "s.db").exists)
        with open(tmp_path / "fifo", "wb", buffering=0) as fifo:
            fifo.write(job("a"))
            wait_for((tmp_path / "a.began").exists)
        assert child.wait(PATIENCE) == 0


def test_run_exits_when_the_engine_dies_though_input_is_idle(tmp_path):
    with started(tmp_path, *RUN) as child:
        child.stdin.write(job("a"))
        wait_for((tmp_path / "a.began").exists)
        with closing(sqlite3.connect(tmp_path / "s.db", timeout=PATIENCE)) as db:
            db.execute("DROP TABLE inbox")
        assert child.wait(PATIENCE) == 1
        [line] = child.stderr.read().splitlines()
    assert b"no such table: inbox" in line


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_an_interrupt_lets_calls_in_flight_end(tmp_path, number, code):
    with started(tmp_path, *RUN) as child:
        child.stdin.write(job("slow"))
        wait_for((tmp_path / "slow.began").exists)
        child.send_signal(number)
        assert child.stderr.readline().startswith(b"Stopping: letting the calls in flight end.")
        child.stdin.write(job("late"))
        (tmp_path / "go").touch()
        assert child.wait(PATIENCE) == code
        assert child.stderr.read().startswith(b"Stopped. Read 1 signal: 1 accepted.")
    assert statuses(bt_exec(tmp_path, "runs", *DB, "--json")) == {"slow": "succeeded"}


def test_a_second_ctrl_c_leaves_at_once_and_the_next_run_recovers(tmp_path):
    with started(tmp_path, *RUN) as child:
        child.stdin.write(job("slow"))
        wait_for((tmp_path / "slow.began").exists)
        child.send_signal(signal.SIGINT)
        child.stderr.readline()
        child.send_signal(signal.SIGINT)
        assert child.wait(PATIENCE) == 130
        assert b"Leaving now" in child.stderr.read()
    assert statuses(bt_exec(tmp_path, "run", JOBS, *DB, "--json")) == {"slow": "in_doubt"}


def test_the_default_of_slots_is_the_executives():
    assert inspect.signature(bt.Executive).parameters["slots"].default == DEFAULT_SLOTS
