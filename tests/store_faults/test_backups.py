"""A backup knows that it is one (law 21)."""

import shutil

import pytest

import bt_exec as bt
from tests.executive.parts import Job, finish, statuses
from tests.store_faults.till import till


@pytest.fixture
def paid():
    return []


@pytest.fixture
def unit(paid):
    return till(paid)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "live" / "db"


@pytest.fixture
def backup(tmp_path, path, unit, paid):
    """Of a store that was about to pay a, and then did."""
    with bt.Executive(unit, path, held=True) as executive:
        executive.send(Job(name="a"))
        bt.Store(path).backup(tmp_path / "backup")
    start(unit, path)
    paid.clear()
    return tmp_path / "backup"


def start(unit, path):
    with bt.Executive(unit, path) as executive:
        finish(executive)
    return statuses(executive)


def test_law_21_a_backup_in_its_stores_place_is_held_until_it_is_released(backup, path, unit, paid):
    shutil.copy(backup, path)
    bt.Store(path).send(Job(name="b"))
    assert start(unit, path) == start(unit, path) == {"a": "suspended", "b": "suspended"}
    assert paid == []
    bt.Store(path).release_runs(by="olga")
    assert start(unit, path) == {"a": "succeeded", "b": "succeeded"}
    assert bt.check_replay(unit, bt.Store(path)).difference is None


def test_a_backup_copied_over_a_crashed_store_is_not_mixed_with_its_log(
    tmp_path, backup, path, unit
):
    with bt.Executive(unit, path):
        crashed = shutil.copytree(path.parent, tmp_path / "crashed") / "db"
    log = crashed.with_name("db-wal").read_bytes()
    shutil.copy(backup, crashed)
    assert start(unit, crashed) == {"a": "suspended"}
    assert [kept.read_bytes() for kept in crashed.parent.glob("db.before-*/db-wal")] == [log]


def test_law_21_a_restored_store_that_loses_its_log_is_not_a_backup_again(tmp_path, backup, unit):
    with bt.Executive(unit, shutil.copy(backup, tmp_path / "live" / "restored")):
        crashed = shutil.copytree(tmp_path / "live", tmp_path / "crashed") / "restored"
    crashed.with_name("restored-wal").unlink()
    with pytest.raises(bt.StoreError, match="has lost commits"):
        start(unit, crashed)


@pytest.mark.parametrize("was_started", [False, True])
def test_law_21_a_backup_of_a_held_store_is_held_even_with_a_release_in_its_inbox(
    tmp_path, backup, unit, paid, was_started
):
    if was_started:
        start(unit, backup)
    store = bt.Store(backup)
    posted = [store.resume("a", by="olga"), store.release_runs(by="olga")]
    store.backup(tmp_path / "second")
    assert (start(unit, tmp_path / "second"), paid) == ({"a": "suspended"}, [])
    second = bt.Store(tmp_path / "second")
    assert second.restored().taken == store.restored().taken
    assert [second.reply(each).accepted for each in posted] == [False, False]


def test_a_simulation_of_a_backup_is_not_held(backup, unit):
    simulator = bt.Simulator.load(unit, backup)
    simulator.restart()
    simulator.advance(1)
    assert (statuses(simulator), simulator.restored()) == ({"a": "succeeded"}, None)
