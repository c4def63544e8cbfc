"""When many calls end together, the engine steps over some while SQLite commits the others."""

import sqlite3
import threading
import time
from contextlib import closing, contextmanager, nullcontext

import pytest

import bt_exec as bt
from bt_exec.drivers.store import tail
from tests.executive.parts import (
    PATIENCE,
    Alarm,
    Hold,
    Job,
    Site,
    entries,
    fail_commits_of,
    finish,
    new_unit,
    on_each_job,
    sql,
    statuses,
    until,
)

JOBS = 64


@pytest.fixture(autouse=True)
def long_tail(monkeypatch):
    """A commit that packs the tail takes the write lock before it goes to the background."""
    monkeypatch.setattr(tail, "MOST_BYTES", 10**9)


class Crowd:
    """Each job makes two calls, and all the first ones end between two rounds."""

    def __init__(self, path, *, result=lambda name: name):
        self.path, self.unit = path, new_unit()
        self.hold, self.go = Hold(self.unit), threading.Event()
        self.begun, self.stepped, self.seconds = [], [], []
        self.after_each_step = lambda: None

        def was_stepped(result):
            self.stepped.append(result)
            self.after_each_step()
            return True

        @self.unit.tool(grant=True, resend="idempotent", backoff=0, verify=was_stepped)
        def first(name: str) -> str | float:
            self.begun.append(name)
            assert self.go.wait(PATIENCE)
            return result(name)

        @self.unit.tool(grant=True)
        def second(name: str) -> None:
            self.seconds.append(name)

        on_each_job(self.unit, lambda: bt.Steps(bt.Act(first), bt.Act(second)))

    @contextmanager
    def ending_together(self, names=None):
        """The engine is held within the block, with every first outcome waiting for it."""
        with bt.Executive(self.unit, self.path) as executive:
            for name in names or map(str, range(JOBS)):
                executive.submit(Job(name=name))
            until(lambda: len(self.begun) == JOBS)
            self.hold.take(executive)
            self.go.set()
            until(lambda: len(executive._engine._reports) == JOBS)
            try:
                yield executive
            finally:
                self.hold.release()
            finish(executive)


def test_law_8_no_call_starts_while_outcomes_are_stepped_beside_its_commit(tmp_path):
    crowd = Crowd(tmp_path / "db")
    with crowd.ending_together(), closing(sqlite3.connect(crowd.path)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        crowd.hold.release()
        until(lambda: len(crowd.stepped) == JOBS)
        time.sleep(0.05)
        assert (crowd.seconds, entries(bt.Store(crowd.path), "call.done")) == ([], [])
    assert sorted(crowd.seconds) == sorted(crowd.begun)
    store = bt.Store(crowd.path)
    kinds = [e.kind for e in store.ledger() if e.kind in ("attempt.ended", "driver.advanced")]
    after_the_first = kinds[kinds.index("attempt.ended") :]
    assert after_the_first.index("driver.advanced") == JOBS // 2


def test_law_1_a_signal_stepped_beside_a_commit_is_answered_only_after_its_own(tmp_path):
    crowd, seen = Crowd(tmp_path / "db"), []

    def note_what_is_stored(_):
        seen.append(statuses(bt.Store(crowd.path)))

    with crowd.ending_together() as executive, closing(sqlite3.connect(crowd.path)) as writer:
        writer.execute("BEGIN IMMEDIATE")

        def submit_beside_the_commit():
            if len(crowd.stepped) == JOBS // 2 + 1:
                executive.submit(Job(name="late")).add_done_callback(note_what_is_stored)

        crowd.after_each_step = submit_beside_the_commit
        crowd.hold.release()
        until(lambda: len(crowd.stepped) == JOBS)
        assert not executive._engine._inputs
    assert ["late" in stored for stored in seen] == [True]


def test_law_16_a_reflex_does_not_wait_for_the_outcomes_of_its_round(tmp_path):
    crowd = Crowd(tmp_path / "db")
    halt = crowd.unit.tool(lambda: None, name="halt", effect="reversible")
    crowd.unit.reflex("alarm", when=lambda site: site.alarm, do=bt.Act(halt))
    with crowd.ending_together() as executive:
        crowd.after_each_step = lambda: len(crowd.stepped) == 3 and executive.submit(Alarm())
    ledger = list(bt.Store(crowd.path).ledger())
    sent = next(e.seq for e in ledger if e.kind == "call.sent" and e.data["tool"] == "halt")
    assert sum(e.kind == "attempt.ended" and e.seq < sent for e in ledger) == 3


@pytest.mark.parametrize(
    "text", ["'\"\\ \\u0000 \t\n é😀", "\x00 cut here?", "'); DROP TABLE state"]
)
def test_law_19_any_text_is_stored_the_same_beside_a_commit(tmp_path, text):
    crowd = Crowd(tmp_path / "db", result=lambda name: name if "1" in name else float("nan"))
    names = [f"{text}{number}" for number in range(JOBS)]
    with crowd.ending_together(names):
        pass
    store = bt.Store(crowd.path)
    assert statuses(store) == dict.fromkeys(names, "succeeded")
    assert bt.check_replay(crowd.unit, store).difference is None


def test_law_8_if_that_commit_fails_nothing_after_it_is_stored_or_called(tmp_path):
    crowd = Crowd(tmp_path / "db")
    with pytest.raises(bt.StoreError, match="the disk is full"), crowd.ending_together():
        fail_commits_of(crowd.path, "call.sent")
    assert (crowd.seconds, entries(bt.Store(crowd.path), "attempt.ended")) == ([], [])
    sql(crowd.path, "DROP TRIGGER broken")
    with bt.Executive(crowd.unit, crowd.path) as executive:
        finish(executive)
    assert sorted(crowd.seconds, key=int) == [*map(str, range(JOBS))]
    assert bt.check_replay(crowd.unit, executive).difference is None


def test_rows_that_are_not_in_memory_are_read_beside_the_commit(tmp_path, monkeypatch):
    monkeypatch.setattr("bt_exec.drivers.store.leaves.CACHED_BYTES", 0)
    monkeypatch.setattr("bt_exec.kernel.state.live.MOST_BYTES_KEPT", 0)
    monkeypatch.setattr(tail, "MOST_BYTES", 1)
    crowd = Crowd(tmp_path / "db")
    with crowd.ending_together(), closing(sqlite3.connect(crowd.path)) as writer:
        monkeypatch.setattr(tail, "MOST_BYTES", 10**9)
        writer.execute("BEGIN IMMEDIATE")
        crowd.hold.release()
        until(lambda: len(crowd.stepped) == JOBS)
    store = bt.Store(crowd.path)
    assert set(statuses(store).values()) == {"succeeded"}
    assert bt.check_replay(crowd.unit, store).difference is None


@pytest.mark.parametrize("fails", [False, True])
def test_steps_beside_a_commit_that_packs_read_what_it_packed(tmp_path, monkeypatch, fails):
    monkeypatch.setattr("bt_exec.drivers.store.leaves.CACHED_BYTES", 0)
    monkeypatch.setattr("bt_exec.kernel.state.live.MOST_BYTES_KEPT", 0)
    monkeypatch.setattr(tail, "MOST_BYTES", 1)
    connect, slow = sqlite3.connect, []

    class Slow(sqlite3.Connection):
        def execute(self, statement, values=()):
            if statement == "COMMIT" and threading.current_thread().name == "bt-exec commit":
                slow.append(time.sleep(0.05))
                if fails and crowd.stepped:
                    raise sqlite3.OperationalError("disk I/O error")
            return super().execute(statement, values)

    crowd = Crowd(tmp_path / "db")
    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", lambda *a, **k: connect(*a, **k, factory=Slow))
        ending = pytest.raises(bt.StoreError, match="disk I/O") if fails else nullcontext()
        with ending, crowd.ending_together():
            crowd.hold.release()
    with bt.Executive(crowd.unit, crowd.path) as executive:
        finish(executive)
    assert slow and sorted(crowd.seconds, key=int) == [*map(str, range(JOBS))]
    assert bt.check_replay(crowd.unit, executive).difference is None


def test_a_step_that_scans_the_store_does_not_wait_for_the_commit(tmp_path):
    crowd = Crowd(tmp_path / "db")

    @crowd.unit.reducer(on=crowd.unit.tools["first"].done)
    def toggle(site: Site):
        site.alarm = not site.alarm

    with crowd.ending_together(), closing(sqlite3.connect(crowd.path)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        crowd.hold.release()
        until(lambda: len(crowd.stepped) == JOBS)
    store = bt.Store(crowd.path)
    assert set(statuses(store).values()) == {"succeeded"}
    assert bt.check_replay(crowd.unit, store).difference is None
