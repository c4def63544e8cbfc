"""`bt.Store` takes every control from another process, and tells what became of it."""

import pytest

import bt_exec as bt
from bt_exec.drivers.store import checksums, custody, inbox
from tests.executive.parts import (
    PATIENCE,
    Alarm,
    Job,
    entries,
    finish,
    new_unit,
    on_each_job,
    one_call,
    sql,
    statuses,
)


def store_of(unit, folder):
    with bt.Executive(unit, folder / "db"):
        return bt.Store(folder / "db")


def work_off(unit, folder):
    with bt.Executive(unit, folder / "db") as executive:
        finish(executive)


def test_inputs_wait_for_an_executive_and_each_gets_its_own_reply(tmp_path):
    unit = on_each_job(new_unit(), lambda: bt.Wait(3600))
    store = store_of(unit, tmp_path)
    posted = [store.send(Job(name="a"), id="e1"), store.send(Job(name="b"), id="e1")]
    posted += [store.cancel("r1", by="bea"), store.cancel("r9", by="bea"), store.send("{")]
    assert store.pending() == posted
    assert (store.reply(posted[0]), store.has_executive()) == (None, False)
    work_off(unit, tmp_path)
    reasons = [store.reply(each).reason for each in posted]
    assert reasons == ["", "duplicate", "", "unknown", "invalid"]
    assert store.reply(posted[0].number).runs == ["r1"]
    assert (store.pending(), statuses(store)) == ([], {"a": "cancelled"})
    assert bt.check_replay(unit, store).difference is None


def test_a_running_executive_replies_unprompted(tmp_path):
    def lost():
        raise ConnectionError

    with bt.Executive(one_call(lost, resend="never"), tmp_path / "db") as executive:
        store = bt.Store(tmp_path / "db")
        assert store.has_executive()
        assert store.reply(store.send(Job(name="a")), wait=PATIENCE).accepted
        finish(executive)
        [key] = store.run("a").in_doubt
        assert store.reply(store.settle("r1", key, happened=True, by="bea"), wait=PATIENCE).accepted
    assert statuses(store) == {"a": "succeeded"}


def test_an_alarm_left_behind_many_signals_stops_every_call(tmp_path):
    called, unit = [], new_unit()
    one_call(lambda: called.append(1), unit=unit, scope="work")
    unit.reflex("alarm", when=lambda site: site.alarm, closes="work")
    store = store_of(unit, tmp_path)
    store.send_all([*(Job(name=str(n)) for n in range(150)), Alarm()])
    work_off(unit, tmp_path)
    assert (called, len(store.runs())) == ([], 150)
    store.send(Alarm(on=False))
    work_off(unit, tmp_path)
    assert len(called) == 150


def test_an_input_whose_commit_failed_is_taken_again_and_counts_once(tmp_path):
    unit = one_call()
    store = store_of(unit, tmp_path)
    posted = store.send(Job(name="a"))
    fault = "BEGIN SELECT raise(FAIL, 'no room'); END"
    sql(tmp_path / "db", f"CREATE TRIGGER broken BEFORE INSERT ON replies {fault}")
    with pytest.raises(bt.StoreError, match="no room"):
        work_off(unit, tmp_path)
    assert (store.pending(), store.runs()) == ([posted], [])
    sql(tmp_path / "db", "DROP TRIGGER broken")
    work_off(unit, tmp_path)
    assert store.reply(posted).accepted
    assert len(entries(store, "signal.received")) == 1


def test_an_input_that_this_release_cannot_read_is_refused_and_stops_nothing(tmp_path):
    unit = one_call()
    store = store_of(unit, tmp_path)
    with custody.posting(tmp_path / "db") as db:
        checksums.INBOX.insert(db, [(1, 0, "teleport.asked", "{}")])
    store.send(Job(name="a"))
    work_off(unit, tmp_path)
    assert "cannot read that teleport.asked" in store.reply(1).detail
    assert statuses(store) == {"a": "succeeded"}


def test_the_inbox_and_the_replies_are_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(inbox, "MOST_SIGNALS", 3)
    monkeypatch.setattr(inbox, "KEPT_REPLIES", 2)
    unit = one_call()
    store = store_of(unit, tmp_path)
    first, *_ = store.send_all(Job(name=name) for name in "abc")
    with pytest.raises(bt.Error, match="the inbox is full"):
        store.send(Job(name="d"))
    last = store.cancel("r1", by="bea")
    assert len(store.pending()) == 4
    work_off(unit, tmp_path)
    assert store.reply(last).accepted
    with pytest.raises(bt.Error, match="no longer keeps its reply"):
        store.reply(first)
