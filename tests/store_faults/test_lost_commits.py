"""A store that has lost what it acknowledged is refused, and a sound one never is (law 21)."""

import os
import shutil
import sqlite3
from contextlib import closing, contextmanager

import pytest

import bt_exec as bt
from bt_exec.drivers.store import custody, mark
from tests.cli.commands import DB, bt_exec
from tests.executive.parts import Job, finish, sql, statuses
from tests.store_faults.till import NAMES, require_recovered, till, trade

ALL_PAID = dict.fromkeys(NAMES, "succeeded")
FRAME = 4096 + 24


@pytest.fixture
def paid():
    return []


@pytest.fixture
def unit(paid):
    return till(paid)


@pytest.fixture
def path(tmp_path, unit):
    trade(unit, tmp_path / "live" / "s.db", [])
    return tmp_path / "live" / "s.db"


@pytest.fixture
def crashed(path, unit):
    """The files as a kill leaves them, after one more payment."""
    with bt.Executive(unit, path) as executive:
        executive.send(Job(name="more"), id="more")
        finish(executive)
        return shutil.copytree(path.parent, path.parent.with_name("crashed")) / path.name


def side(path, ending):
    return path.with_name(f"{path.name}-{ending}")


def moved(path, *endings):
    (folder := path.parent.with_name("elsewhere")).mkdir(exist_ok=True)
    for file in (path, *(side(path, ending) for ending in endings)):
        shutil.copy(file, folder)
    return folder / path.name


def contents(path):
    return {f.name: f.read_bytes() for f in path.parent.iterdir() if f != side(path, "shm")}


def require_refused(unit, path, complaint):
    before = contents(path)
    for use in (lambda: trade(unit, path, []), lambda: bt.Store(path)):
        with pytest.raises(bt.StoreError, match=f"{complaint}.*`bt-exec restore APP"):
            use()
    assert contents(path) == before


def start(unit, path):
    with bt.Executive(unit, path) as executive:
        finish(executive)
    return statuses(executive)


@contextmanager
def reading(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("SELECT * FROM ledger").fetchall()
        yield db


def test_law_21_an_emptied_store_is_refused(path, unit):
    path.write_bytes(b"")
    require_refused(unit, path, "has been emptied")


def test_law_21_an_emptied_store_that_never_had_a_mark_is_known_by_its_lock(path, unit):
    path.write_bytes(b"")
    side(path, "mark").unlink()
    require_refused(unit, path, "has been emptied")


def test_an_empty_file_where_no_store_has_been_becomes_one(tmp_path, unit):
    (tmp_path / "s.db").touch()
    assert start(unit, tmp_path / "s.db") == {}


def test_law_21_a_deleted_store_is_refused_with_the_command_that_starts_afresh(path, unit):
    path.unlink()
    require_refused(unit, path, "has been deleted")
    ended = bt_exec(path.parent, "runs", *DB)
    assert os.system(f"cd {path.parent} && {ended.stderr.partition('on purpose: ')[2]}") == 0
    assert start(unit, path) == {}


def test_law_21_a_log_without_its_store_is_not_thrown_away(crashed, unit):
    crashed.unlink()
    side(crashed, "mark").unlink()
    require_refused(unit, crashed, "has been deleted")


def test_law_21_a_crashed_store_whose_log_was_deleted_is_refused(crashed, unit):
    side(crashed, "wal").unlink()
    side(crashed, "shm").unlink()
    require_refused(unit, crashed, "has lost commits")


def test_law_21_a_crashed_store_whose_log_is_cut_anywhere_is_refused(crashed, unit):
    whole = side(crashed, "wal").read_bytes()
    for size in [0, 10, *range(len(whole) - 1, 0, -3 * FRAME)]:
        side(crashed, "wal").write_bytes(whole[:size])
        require_refused(unit, crashed, "has lost commits")
    side(crashed, "wal").write_bytes(whole)
    assert start(unit, crashed)["more"] == "succeeded"


@pytest.mark.parametrize("kept", [20, 200])
def test_law_21_so_is_a_young_one_that_loses_its_very_first_commit(tmp_path, unit, kept):
    with bt.Executive(unit, tmp_path / "live" / "s.db") as executive:
        executive.send(Job(name="first"), id="first")
        finish(executive)
        crashed = shutil.copytree(tmp_path / "live", tmp_path / "crashed") / "s.db"
    side(crashed, "wal").write_bytes(side(crashed, "wal").read_bytes()[:kept])
    require_refused(unit, crashed, "has lost commits")


def test_law_21_a_crashed_store_that_is_moved_without_its_log_is_refused(crashed, unit):
    require_refused(unit, moved(crashed), "was not closed cleanly")


def test_law_21_the_mark_of_an_earlier_stay_does_not_vouch_for_a_crashed_file(path, crashed, unit):
    elsewhere = moved(crashed, "wal")
    with bt.Executive(unit, elsewhere) as executive:
        executive.send(Job(name="last"))
        shutil.copy(elsewhere, crashed)
    side(crashed, "wal").unlink()
    require_refused(unit, crashed, "was not closed cleanly")


def test_a_crashed_store_can_be_moved_with_its_log(crashed, unit):
    assert start(unit, moved(crashed, "wal"))["more"] == "succeeded"


def test_a_crashed_store_whose_log_another_program_has_folded_in_is_sound(crashed, unit):
    sql(crashed, "PRAGMA integrity_check")
    assert not side(crashed, "wal").exists()
    assert start(unit, crashed)["more"] == "succeeded"


def test_reading_a_crashed_store_makes_its_one_file_whole(crashed, unit):
    bt.Store(crashed).runs()
    assert start(unit, moved(crashed))["more"] == "succeeded"


def test_law_21_an_input_that_was_posted_counts_as_a_commit(path, unit):
    older = path.read_bytes()
    bt.Store(path).send(Job(name="more"))
    path.write_bytes(older)
    require_refused(unit, path, "inputs that it acknowledged are gone")


def test_law_21_a_store_overwritten_by_an_older_copy_is_refused(path, unit):
    older, store = path.read_bytes(), bt.Store(path)
    start(unit, path)
    path.write_bytes(older)
    require_refused(unit, path, "has lost commits")
    with pytest.raises(bt.StoreError, match="has lost commits"):
        store.send(Job(name="more"))
    with pytest.raises(bt.StoreError, match="has lost commits"):
        store.backup(path.with_name("backup.db"))


def test_law_21_an_older_copy_is_not_mixed_with_the_log_of_a_crash(tmp_path, path, unit):
    older = path.read_bytes()
    with bt.Executive(unit, path):
        crashed = shutil.copytree(path.parent, tmp_path / "crashed") / path.name
    crashed.write_bytes(older)
    require_refused(unit, crashed, "the -wal file beside it is the old one's")


def test_law_21_a_copy_that_went_further_on_another_way_is_refused(path, unit):
    copy = moved(path)
    start(unit, path)
    trade(unit, copy, [])
    shutil.copy(copy, path)
    require_refused(unit, path, "went another way")


def test_a_store_can_be_moved_away_run_and_moved_back(path, unit):
    start(unit, copy := moved(path))
    shutil.move(copy, path)
    assert start(unit, path) == ALL_PAID


def test_a_closed_store_opens_in_the_place_of_another(tmp_path, path, unit):
    start(unit, tmp_path / "other.db")
    shutil.move(tmp_path / "other.db", path)
    assert start(unit, path) == start(unit, path) == {}


def test_the_one_file_is_whole_after_a_close_and_after_a_post_while_a_reader_stays(path, unit):
    with reading(path):
        with bt.Executive(unit, path) as executive:
            bt.Store(path).send(Job(name="during"))
            finish(executive)
        assert statuses(bt.Store(moved(path)))["during"] == "succeeded"
        bt.Store(path).send(Job(name="after"))
        assert start(unit, moved(path))["after"] == "succeeded"


def test_a_reader_that_outstays_the_close_makes_the_file_whole_itself(path, unit, monkeypatch):
    monkeypatch.setattr(custody, "READER_SECONDS", 0.01)
    with reading(path) as db:
        db.execute("BEGIN")
        db.execute("SELECT * FROM ledger").fetchall()
        with bt.Executive(unit, path) as executive:
            executive.send(Job(name="more"))
    assert "more" in start(unit, moved(path))


def test_no_moment_of_a_kill_or_a_power_cut_leaves_a_store_that_is_refused(tmp_path, monkeypatch):
    """The files are copied around each write of the mark, which a power cut may lose unsynced."""
    path, moments, synced = tmp_path / "live" / "s.db", [], {}

    def watched(method):
        def call(*arguments):
            keep()
            result = method(*arguments)
            if method.__name__ == "sync":
                synced["mark"] = side(path, "mark").read_bytes()
            keep()
            return result

        return call

    def keep():
        for is_power_cut in (False, True):
            copy = shutil.copytree(path.parent, tmp_path / str(len(moments))) / path.name
            if is_power_cut:
                side(copy, "mark").write_bytes(synced.get("mark", b""))
            moments.append(copy)

    with monkeypatch.context() as patch:
        for owner, name in [(mark.Mark, "_write"), (mark.Mark, "sync"), (custody, "_fold")]:
            patch.setattr(owner, name, watched(getattr(owner, name)))
        start(unit := till([]), path)
        bt.Store(path).backup(tmp_path / "backup.db")
        bt.Store(path).send(Job(name="posted"))
        start(unit, path)
        shutil.copy(tmp_path / "backup.db", path)
        start(unit, path)
    assert len(moments) > 100
    for copy in moments:
        # As a look with another program would, which leaves no log.
        sql(copy, "PRAGMA user_version")
        with bt.Executive(unit, copy):
            pass


def test_a_torn_mark_says_nothing(crashed, unit, paid):
    torn = side(crashed, "mark").read_bytes().replace(b",", b"9,")
    side(crashed, "mark").write_bytes(torn)
    trade(unit, crashed, [])
    require_recovered(crashed, paid, [*NAMES, "more"])


def test_a_commit_costs_no_sync_of_the_mark(path, unit, monkeypatch):
    with bt.Executive(unit, path) as executive, monkeypatch.context() as patch:
        patch.setattr(os, "fsync", pytest.fail)
        assert executive.send(Job(name="more")).accepted
        assert bt.Store(path).reply(bt.Store(path).send(Job(name="posted")), wait=60).accepted
