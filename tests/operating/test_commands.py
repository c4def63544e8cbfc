"""The recovery commands, as real processes on a real store."""

import sqlite3
import threading
from contextlib import closing

import pytest

import bt_exec as bt
from tests.calls.rig import Go, Rig
from tests.cli.commands import DB, JOBS, bt_exec, job, rows, statuses

OLGA = ("--as", "olga", *DB)
APP = """
from pathlib import Path
import bt_exec as bt

class Job(bt.Signal, type="job"):
    name: str

unit = bt.Unit("shop", roles={{"finance": "fiona"}})

def log(line):
    with open("calls", "a") as calls:
        calls.write(line + "\\n")

@unit.tool(grant=True)
def reserve(name: str) -> None:
    log("reserve " + name)

@unit.tool(approval=bt.Approval("finance"))
def pay(name: str) -> None:
    log("pay " + name)

@unit.tree(on=Job, key=lambda job: job.name)
def job():
    return bt.Steps(bt.Act(reserve, name="{first}"), bt.Act(pay), *[{more}])

{migration}
"""
MIGRATION = 'unit.migration("rename", tree="job", renames={"job/reserve": "hold"})'


def deploy(folder, first="reserve", more="", migration=""):
    (folder / "app.py").write_text(APP.format(first=first, more=more, migration=migration))
    before = (folder / "s.db").read_bytes() if (folder / "s.db").exists() else None
    if before is None:
        return None
    checked = bt_exec(folder, "check", "app.py", *DB, "--json")
    assert (folder / "s.db").read_bytes() == before
    return checked.returncode, [r["message"] for r in rows(checked) if r["check"] == "upgrade"]


def run(folder, *names, app="app.py"):
    words = ("run", app, "--signals", "-", *DB, "--json")
    stdin = b"".join(map(job, names))
    return statuses(bt_exec(folder, *words, stdin=stdin))


def test_law_21_a_deploy_is_checked_parks_runs_and_a_migration_resumes_them(tmp_path):
    deploy(tmp_path)
    assert run(tmp_path, "a", "b") == {"a": "waiting", "b": "waiting"}
    store = bt.Store(tmp_path / "s.db")
    first, second = sorted(store.approvals(), key=lambda request: request.key)

    assert deploy(tmp_path, more="bt.Wait(0)") == (0, [])
    store.approve(first.id, by="fiona")
    assert run(tmp_path) == {"a": "succeeded", "b": "waiting"}

    status, [finding] = deploy(tmp_path, "hold")
    assert (status, "job/reserve is gone" in finding) == (1, True)
    store.approve(second.id, by="fiona")
    assert run(tmp_path)["b"] == "parked"
    assert "job/reserve is gone" in store.run("b").reason

    status, [finding] = deploy(tmp_path, "hold", migration=MIGRATION)
    assert (status, "would let it go on, by rename" in finding) == (0, True)
    assert "Recorded: migrate r2." in bt_exec(tmp_path, "migrate", "--all", *OLGA).stdout
    assert run(tmp_path)["b"] == "succeeded"
    calls = (tmp_path / "calls").read_text().splitlines()
    assert sorted(calls) == ["pay a", "pay b", "reserve a", "reserve b"]


def test_a_call_in_doubt_is_settled_and_retried_and_a_kept_signal_is_listed(tmp_path):
    assert run(tmp_path, "lost", "poison", app=JOBS) == {"lost": "in_doubt"}
    assert bt_exec(tmp_path, "settle", "lost", *OLGA).returncode == 2
    assert bt_exec(tmp_path, "settle", "lost", "--did-not-happen", *OLGA).returncode == 0
    [kept] = rows(bt_exec(tmp_path, "kept", *DB, "--json"))
    assert (kept["id"], "no such job" in kept["error"]) == ("poison", True)
    assert bt_exec(tmp_path, "redrive", kept["number"], *OLGA).returncode == 0
    assert run(tmp_path, app=JOBS) == {"lost": "failed"}
    assert bt_exec(tmp_path, "retry", "lost", *OLGA).returncode == 0
    assert run(tmp_path, app=JOBS) == {"lost": "in_doubt"}
    assert len([*bt.Store(tmp_path / "s.db").ledger(kind="signal.kept")]) == 2


@pytest.fixture
def executive(tmp_path):
    with bt.Executive(Rig().define(bt.Wait(9999)), tmp_path / "s.db") as executive:
        executive.send(Go())
        yield executive


def test_a_running_executive_gives_its_verdict(tmp_path, executive):
    assert bt_exec(tmp_path, "suspend", "r1", *OLGA).stdout == "Accepted: suspend r1.\n"
    again = bt_exec(tmp_path, "suspend", "r1", *OLGA)
    assert (again.returncode, "olga has already suspended r1" in again.stderr) == (1, True)
    [verdict] = rows(bt_exec(tmp_path, "resume", "r1", *OLGA, "--json"))
    assert verdict == {"asked": "resume r1", "status": "accepted", "reason": "", "detail": ""}
    bt_exec(tmp_path, "assign", "finance", "sam", *OLGA)
    bt_exec(tmp_path, "unassign", "finance", "fiona", *OLGA)
    assert rows(bt_exec(tmp_path, "roles", *DB, "--json")) == [
        {"role": "finance", "holders": ["sam"]}
    ]
    bt_exec(tmp_path, "cancel", "r1", *OLGA)
    assert executive.run("r1").reason == "cancelled by olga"
    assert bt_exec(tmp_path, "prune", "--keep", "90", *OLGA).returncode == 2
    bt_exec(tmp_path, "prune", "--keep", "0s", *OLGA)
    executive.wait_until_idle()
    assert executive.runs() == []


def test_a_backup_taken_under_load_is_whole_and_can_be_run(tmp_path, executive):
    enough = threading.Event()

    def load():
        while not enough.wait(0.01):
            executive.send(Go())

    sender = threading.Thread(target=load)
    sender.start()
    try:
        assert bt_exec(tmp_path, "backup", "copies/b.db", *DB).returncode == 0
    finally:
        enough.set()
        sender.join()
    copy, unit = tmp_path / "copies/b.db", Rig().define(bt.Wait(9999))
    assert [*copy.parent.iterdir()] == [copy]
    assert bt.check_replay(unit, bt.Store(copy)).difference is None
    with closing(sqlite3.connect(copy)) as db:
        assert db.execute("PRAGMA journal_mode").fetchone() == ("wal",)
    with bt.Executive(unit, copy) as restored:
        assert restored.cancel("r1", by="olga").accepted
    with pytest.raises(bt.StoreError, match="exists already"):
        bt.Store(tmp_path / "s.db").backup(copy)


def test_runs_that_are_all_suspended_before_a_start_send_nothing(tmp_path):
    deploy(tmp_path)
    run(tmp_path, "a", "b")
    store = bt.Store(tmp_path / "s.db")
    for request in store.approvals():
        store.approve(request.id, by="fiona")
    assert bt_exec(tmp_path, "suspend", "--all", *OLGA).returncode == 0
    assert run(tmp_path) == {"a": "suspended", "b": "suspended"}
    assert "pay" not in (tmp_path / "calls").read_text()
