"""What is on disk, and when (laws 1, 8 and 19)."""

import sqlite3
import threading

import pytest

import bt_exec as bt
from tests.executive.parts import (
    PATIENCE,
    Hold,
    Job,
    entries,
    fail_commits_of,
    finish,
    is_commit,
    new_unit,
    on_each_job,
    one_call,
    put_row,
    sql,
    statuses,
    until,
)


@pytest.fixture
def commits(monkeypatch):
    """The `synchronous` setting of the connection at each commit, as SQLite reports it."""
    settings, connect = [], sqlite3.connect

    class Watched(sqlite3.Connection):
        def execute(self, statement, *values):
            if is_commit(self, statement):
                settings.append(super().execute("PRAGMA synchronous").fetchone()[0])
            return super().execute(statement, *values)

    monkeypatch.setattr(sqlite3, "connect", lambda *a, **k: connect(*a, **k, factory=Watched))
    return settings


def test_law_1_a_signal_is_acknowledged_only_once_another_connection_can_read_it(tmp_path):
    path, seen, unit = tmp_path / "db", [], one_call()
    hold = Hold(unit)
    with bt.Executive(unit, path) as executive:
        hold.take(executive)
        reply = executive.submit(Job(name="a"))
        # The callback runs at the very moment of the acknowledgement.
        reply.add_done_callback(lambda _: seen.append(list(statuses(bt.Store(path)))))
        hold.release()
        until(lambda: seen)
    assert seen == [["a"]]


def test_law_1_and_law_8_nothing_is_acknowledged_or_called_while_the_commit_waits(tmp_path):
    path, called, stepped, unit = tmp_path / "db", [], threading.Event(), new_unit()
    unit.reducer(on=Job)(lambda world: stepped.set())
    one_call(lambda: called.append(1), unit=unit)
    with bt.Executive(unit, path) as executive:
        writer = sqlite3.connect(path, isolation_level=None)
        try:
            writer.execute("BEGIN IMMEDIATE")
            reply = executive.submit(Job(name="a"))
            until(stepped.is_set)
            with pytest.raises(TimeoutError):
                reply.result(0.2)
            assert called == []
        finally:
            writer.close()
        assert reply.result(PATIENCE).accepted
        finish(executive)
    assert called == [1]


def test_law_8_a_tool_finds_its_intent_and_the_outcome_before_it_on_disk(tmp_path):
    path, seen, unit = tmp_path / "db", [], new_unit()

    @unit.tool(grant=True)
    def look(call: bt.Call):
        store = bt.Store(path)
        is_last_sent = entries(store, "call.sent")[-1]["key"] == call.key
        seen.append((is_last_sent, len(entries(store, "call.done"))))

    on_each_job(unit, lambda: bt.Steps(*(bt.Act(look, name=name) for name in "xyz")))
    with bt.Executive(unit, path) as executive:
        executive.send(Job(name="a"))
        finish(executive)
    assert seen == [(True, 0), (True, 1), (True, 2)]


def test_law_1_and_law_8_every_commit_is_a_full_sync_of_a_write_ahead_log(tmp_path, commits):
    unit = one_call(approval=bt.Approval("boss"))
    with bt.Executive(unit, tmp_path / "db") as executive:
        executive.send(Job(name="a"))
        bt.Store(tmp_path / "db").approve(executive.approvals()[0].id, by="bea")
        finish(executive)
    assert set(commits) == {2}
    assert sql(tmp_path / "db", "PRAGMA journal_mode") == [("wal",)]


def test_signals_that_arrive_together_share_a_commit(tmp_path, commits):
    unit = on_each_job(new_unit(), lambda: bt.Wait(3600))
    hold = Hold(unit)
    with bt.Executive(unit, tmp_path / "db") as executive:
        hold.take(executive)
        commits.clear()
        replies = [executive.submit(Job(name=str(n))) for n in range(50)]
        hold.release()
        assert all(reply.result(PATIENCE).accepted for reply in replies)
    assert len(commits) == 1
    assert [run.key for run in executive.runs()] == [str(n) for n in range(50)]


def test_law_8_a_failed_commit_starts_no_call_and_acknowledges_nothing(tmp_path):
    path, called = tmp_path / "db", []
    unit = one_call(lambda: called.append(1))
    full = pytest.raises(bt.StoreError, match="the disk is full")
    with full, bt.Executive(unit, path) as executive:
        fail_commits_of(path, "call.sent")
        refusal = executive.submit(Job(name="a"))
        until(refusal.done)
    assert isinstance(refusal.exception(), bt.StoreError)
    assert (called, executive.runs(), entries(executive, "signal.received")) == ([], [], [])
    with pytest.raises(bt.StoreError, match="the disk is full"):
        executive.send(Job(name="b"))

    sql(path, "DROP TRIGGER broken")
    with bt.Executive(unit, path) as executive:
        assert executive.send(Job(name="a")).accepted
        finish(executive)
    assert called == [1]


@pytest.mark.parametrize(
    ("resend", "attempts", "status"),
    [("same-key", [1, 2], "succeeded"), ("never", [1], "in_doubt")],
)
def test_law_10_recovery_resends_a_call_whose_outcome_was_lost_only_if_it_may(
    tmp_path, resend, attempts, status
):
    path, calls = tmp_path / "db", []
    unit = one_call(lambda call: calls.append(call), resend=resend)
    with pytest.raises(bt.StoreError), bt.Executive(unit, path) as executive:
        fail_commits_of(path, "call.done")
        executive.send(Job(name="a"))
        finish(executive)
    sql(path, "DROP TRIGGER broken")
    with bt.Executive(unit, path) as executive:
        finish(executive)
    assert [(call.key, call.attempt) for call in calls] == [(calls[0].key, n) for n in attempts]
    assert statuses(executive) == {"a": status}
    assert bt.check_replay(unit, bt.Store(path)).difference is None


def test_timers_and_seen_ids_survive_a_restart(tmp_path):
    unit = on_each_job(new_unit(), lambda: bt.Wait(0.3))
    with bt.Executive(unit, tmp_path / "db") as executive:
        executive.send(Job(name="a"), id="e1")
    with bt.Executive(unit, tmp_path / "db") as executive:
        assert executive.send(Job(name="b"), id="e1").reason == "duplicate"
        finish(executive)
    assert statuses(executive) == {"a": "succeeded"}


def test_law_19_a_store_replays_to_the_same_entries_with_no_call(tmp_path):
    called = []

    def work(name: str, call: bt.Call) -> str:
        called.append(name)
        if call.attempt == 1 and int(name) % 3 == 0:
            raise ConnectionError
        return name * 20_000 if name == "7" else name

    unit = one_call(work, resend="same-key")
    with bt.Executive(unit, tmp_path / "db", slots=4) as executive:
        for n in range(90):
            executive.submit(Job(name=str(n)))
        executive.send("not json")
        finish(executive)
    store = bt.Store(tmp_path / "db")
    replayed = bt.check_replay(unit, store)
    assert (replayed.difference, replayed.entries) == (None, len(list(store.ledger())))
    assert len(called) == 120


def test_law_19_replay_finds_a_changed_definition_and_a_changed_store(tmp_path):
    with bt.Executive(one_call(), tmp_path / "db") as executive:
        executive.send(Job(name="a"))
        finish(executive)
    assert bt.check_replay(one_call(name="other"), executive).difference.startswith("entry 1 was")
    put_row(tmp_path / "db", "zzz", "1")
    assert "zzz" in bt.check_replay(one_call(), executive).difference


def test_law_19_a_store_replays_while_its_executive_works(tmp_path):
    unit = one_call()
    with bt.Executive(unit, tmp_path / "db", slots=1) as executive:
        for n in range(150):
            executive.submit(Job(name=str(n)))
        assert [bt.check_replay(unit, executive).difference for _ in range(3)] == [None] * 3
