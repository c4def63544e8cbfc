"""The machine's clock jumps, forward or back."""

import time
from datetime import UTC, datetime, timedelta

import pytest

import bt_exec as bt
from bt_exec.drivers.store import clock
from tests.cli.commands import DB, bt_exec, job
from tests.executive.parts import (
    Alarm,
    Hold,
    Job,
    entries,
    finish,
    new_unit,
    on_each_job,
    one_call,
    statuses,
    until,
)
from tests.store_faults.till import NAMES, till, trade

DAY = 86_400


@pytest.fixture
def shift(monkeypatch):
    """Sets the machine's clock this many seconds from the true time."""
    true = time.time_ns
    return lambda seconds: monkeypatch.setattr(time, "time_ns", lambda: true() + seconds * 10**9)


def never_goes_back(records):
    times = [entry.time for entry in records.ledger()]
    return times == sorted(times)


def test_timers_go_on_and_one_warning_is_given(tmp_path, shift, caplog):
    unit = on_each_job(new_unit(), lambda: bt.Wait(0.2))
    with bt.Executive(unit, tmp_path / "db") as executive:
        executive.send(Job(name="before"))
        shift(-DAY)
        executive.send(Job(name="after"))
        until(lambda: set(statuses(executive).values()) == {"succeeded"})
    assert never_goes_back(executive)
    assert caplog.text.count("the machine's clock is 86400 s behind") == 1


def test_a_timer_set_before_a_restart_does_not_wait_for_the_clock_to_catch_up(tmp_path, shift):
    unit = on_each_job(new_unit(), lambda: bt.Wait(0.3))
    with bt.Executive(unit, tmp_path / "db") as executive:
        executive.send(Job(name="a"))
    shift(-DAY)
    with bt.Executive(unit, tmp_path / "db") as executive:
        until(lambda: statuses(executive) == {"a": "succeeded"})
    assert never_goes_back(executive)


def test_law_13_what_is_spent_while_the_clock_is_behind_still_counts_when_it_is_put_right(
    tmp_path, shift
):
    unit = new_unit()
    one_call(unit=unit, spends={unit.budget("cap", limit=1, per=3600): 1})
    with bt.Executive(unit, tmp_path / "db") as executive:
        for name, seconds in [("first", -DAY), ("second", 0)]:
            shift(seconds)
            executive.send(Job(name=name))
            finish(executive)
    assert statuses(executive) == {"first": "succeeded", "second": "failed"}


def test_law_2_a_later_signal_still_wins(tmp_path, shift):
    with bt.Executive(ordered(), tmp_path / "db") as executive:
        executive.send(Alarm(on=False))
        shift(-DAY)
        assert executive.send(Alarm(on=True)).accepted
    assert executive.world.alarm


def test_law_15_an_answer_left_while_the_clock_is_behind_is_good_for_its_whole_time(
    tmp_path, shift
):
    unit = one_call(approval=bt.Approval("boss", within=3600))
    with bt.Executive(unit, tmp_path / "db") as executive:
        executive.send(Job(name="a"))
    shift(-DAY)
    bt.Store(tmp_path / "db").approve(executive.approvals()[0].id, by="bea")
    with bt.Executive(unit, tmp_path / "db") as executive:
        finish(executive)
    assert statuses(executive) == {"a": "succeeded"}


def test_the_command_warns_and_works(tmp_path):
    trade(till([]), tmp_path / "s.db", [])
    words = ("run", "tests.store_faults.till", *DB, "--signals", "-")
    ended = bt_exec(tmp_path, *words, stdin=job("more"), CLOCK_BEHIND_SECONDS=str(DAY))
    assert ended.returncode == 0 and "s behind the unit's time" in ended.stderr
    store = bt.Store(tmp_path / "s.db")
    assert statuses(store) == dict.fromkeys([*NAMES, "more"], "succeeded")
    assert never_goes_back(store)


def capped():
    unit = new_unit()
    return one_call(unit=unit, spends={unit.budget("cap", limit=1, per=DAY): 1})


def is_paid(executive, name):
    executive.send(Job(name=name))
    finish(executive)
    return statuses(executive)[name] == "succeeded"


def test_law_13_a_jump_forward_frees_no_budget_and_nor_does_its_end(tmp_path, shift, caplog):
    with bt.Executive(capped(), tmp_path / "db") as executive:
        assert is_paid(executive, "first")
        shift(2 * DAY)
        assert not is_paid(executive, "during")
        shift(0)
        assert not is_paid(executive, "after")
    assert caplog.text.count("has jumped 172800 s ahead") == 1
    assert max(entry.time for entry in executive.ledger()) < datetime.now(UTC) + timedelta(hours=1)


@pytest.mark.parametrize(
    ("jump", "at_the_start", "is_freed"),
    [(2, 2, False), (2, 0, False), (-2, 0, False), (0, 2, True), (3, 5, True), (-5, -3, True)],
)
def test_law_13_a_restart_counts_the_time_down_and_not_a_jump_before_it(
    tmp_path, shift, jump, at_the_start, is_freed
):
    with bt.Executive(capped(), tmp_path / "db") as executive:
        assert is_paid(executive, "first")
        shift(jump * DAY)
    shift(at_the_start * DAY)
    with executive:
        assert is_paid(executive, "second") is is_freed


def test_law_13_time_asleep_counts(tmp_path, shift, monkeypatch):
    awake = clock.elapsed_ns
    with bt.Executive(capped(), tmp_path / "db") as executive:
        assert is_paid(executive, "first")
        with executive._engine.clock._lock:
            shift(2 * DAY)
            monkeypatch.setattr(clock, "elapsed_ns", lambda: awake() + 2 * DAY * 10**9)
        assert is_paid(executive, "second")
    assert entries(executive, "driver.clock_set") == [{"by": 0}], "a dwell would count the sleep"


def test_law_13_a_jump_that_lasts_is_followed_and_still_frees_no_budget(
    tmp_path, shift, monkeypatch
):
    monkeypatch.setattr(clock, "BELIEVED_AFTER", 1)
    with bt.Executive(unit := capped(), tmp_path / "db") as executive:
        assert is_paid(executive, "first")
        shift(2 * DAY)
        [leap] = until(lambda: entries(executive, "driver.clock_set"))
        assert not is_paid(executive, "second")
    with executive:
        assert not is_paid(executive, "third")
    assert round(leap["by"] / 1e6) == 2 * DAY
    assert bt.check_replay(unit, executive).difference is None


def ordered():
    unit = bt.Unit("ordered", world=new_unit().world)
    unit.reducer(on=Alarm, order="alarm")(lambda world, signal: setattr(world, "alarm", signal.on))
    return unit


def test_law_2_a_signal_left_in_the_store_is_dated_when_it_was_left(tmp_path, shift):
    with bt.Executive(ordered(), tmp_path / "db") as executive:
        posted = bt.Store(tmp_path / "db")
    left = posted.send(Alarm()).time
    shift(DAY)
    with executive:
        finish(executive)
    assert datetime.fromisoformat(entries(executive, "signal.accepted")[0]["time"]) == left


@pytest.mark.parametrize("faults", [(0, -DAY), (DAY, 0), (DAY, -DAY)])
def test_law_2_a_wrong_clock_does_not_turn_round_what_is_left_in_the_store(tmp_path, shift, faults):
    with bt.Executive(ordered(), tmp_path / "db") as executive:
        executive.send(Alarm(on=False))
    for on, fault in zip([False, True], faults, strict=True):
        shift(fault)
        bt.Store(tmp_path / "db").send(Alarm(on=on))
    shift(0)
    with executive:
        finish(executive)
    assert executive.world.alarm


def test_law_2_an_alarm_is_not_too_old_for_a_unit_whose_time_is_ahead(tmp_path, shift):
    unit = bt.Unit("ordered", world=new_unit().world)
    unit.reducer(on=Job, order="alarm")(lambda world: setattr(world, "alarm", False))
    unit.reducer(on=Alarm, order="alarm", protective=True)(
        lambda world: setattr(world, "alarm", True)
    )
    shift(DAY)
    with bt.Executive(unit, tmp_path / "db") as executive:
        shift(0)
        executive.send(Job(name="all clear"))
        assert executive.send(Alarm(), time=datetime.now(UTC)).accepted


def test_a_prune_asked_by_a_clock_that_is_ahead_keeps_what_it_should(tmp_path, shift):
    hold = Hold(unit := one_call())
    with bt.Executive(unit, tmp_path / "db") as executive:
        assert is_paid(executive, "first")
        hold.take(executive)
        shift(2 * DAY)
        bt.Store(tmp_path / "db").prune(keep=DAY, by="bea")
        shift(0)
        hold.release()
        finish(executive)
    assert entries(executive, "prune.asked") and statuses(executive) == {"first": "succeeded"}


def test_a_store_keeps_the_units_time_through_a_jump(tmp_path, shift):
    with bt.Executive(one_call(), tmp_path / "db") as executive:
        assert is_paid(executive, "first")
        shift(2 * DAY)
    bt.Store(tmp_path / "db").prune(keep=DAY, by="bea")
    with executive:
        finish(executive)
    assert entries(executive, "prune.asked") and statuses(executive) == {"first": "succeeded"}


def test_law_10_a_backup_is_not_dated_by_a_clock_that_is_ahead(tmp_path, shift):
    with bt.Executive(one_call(), tmp_path / "db") as executive:
        shift(2 * DAY)
    bt.Store(tmp_path / "db").backup(tmp_path / "backup")
    shift(3 * DAY)
    with bt.Executive(one_call(), tmp_path / "backup") as executive:
        assert executive.restored().taken < datetime.now(UTC) + timedelta(minutes=1)
