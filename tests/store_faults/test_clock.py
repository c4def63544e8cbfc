"""The machine's clock jumps back."""

import time

import pytest

import bt_exec as bt
from tests.cli.commands import DB, bt_exec, job
from tests.executive.parts import (
    Alarm,
    Job,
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
    unit = bt.Unit("ordered", world=new_unit().world)
    unit.reducer(on=Alarm, order="alarm")(lambda world, signal: setattr(world, "alarm", signal.on))
    with bt.Executive(unit, tmp_path / "db") as executive:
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
