"""Dates, backlogs, outages and code that blocks, on Temporal."""

import threading
from datetime import UTC, datetime, timedelta

import pytest
from temporalio import activity

from bt_exec.cli import send
from bt_exec.drivers import watchdog
from bt_exec.drivers.temporalio import stepping, witness, workflow
from bt_exec.drivers.temporalio.handle import Handle
from bt_exec.drivers.temporalio.worker import Worker
from tests.executive import guarded as app
from tests.executive.guarded import guarded, jobs, write_signals
from tests.executive.parts import Alarm, Hold, Job, Pause, entries, new_unit, one_call, statuses
from tests.executive.test_blocking import Blocker, pause
from tests.temporalio.rig import PATIENCE, Calls, come_to_rest, command, running, signal, until
from tests.temporalio.tenants import AllClear, Breach, Payout, build


def dates(records, kind):
    accepted = entries(records, "signal.accepted")
    return [datetime.fromisoformat(each["time"]) for each in accepted if each["type"] == kind]


def payout(tenant):
    return signal(Payout(tenant=tenant, order=tenant), tenant)


def test_law_2_a_signal_is_dated_when_it_entered_the_history_in_every_partition(connection, called):
    unit = build(called, Calls())
    driver, early, late = (Handle(unit, connection, name) for name in ("", "early", "late"))
    before = datetime.now(UTC)
    driver.post([payout("early"), signal(Breach(), "b")])
    after = datetime.now(UTC)
    with running(unit, connection):
        driver.send(payout("late"))
        come_to_rest(driver, early, late)
    [date] = dates(driver, "breach")
    assert before < dates(early, "payout")[0] < date < after
    assert dates(early, "breach") == dates(late, "breach") == [date]


def test_law_2_a_late_partition_keeps_an_alarm_that_a_later_one_has_not_replaced(
    connection, called
):
    unit, now = build(called, Calls()), datetime.now(UTC)
    with running(unit, connection) as driver:
        driver.send(Breach(), time=now + timedelta(hours=1))
        driver.send(Breach(), time=now)
        driver.send(payout("late"))
        assert driver.send(AllClear(), time=now + timedelta(seconds=1)).reason == "stale"
        come_to_rest(late := Handle(unit, connection, "late"))
        assert late.world.is_breached
        assert driver.send(AllClear()).accepted
        until(lambda: statuses(late) == {"late": "succeeded"})


def test_law_21_an_alarm_that_holds_reaches_the_partitions_that_new_code_brings(connection, called):
    with running(build(called, Calls(), partitioned=False), connection) as driver:
        driver.send(Breach())
        come_to_rest(driver)
    unit = build(called, calls := Calls())
    unit.migration("a partition for each tenant", accepts=f"partitions of {called}")
    with running(unit, connection) as driver:
        driver.send(payout("new"))
        come_to_rest(new := Handle(unit, connection, "new"))
    assert (new.world.is_breached, calls.of("pay")) == (True, [])


@pytest.mark.parametrize("last", [Alarm(), Job(name="last")])
def test_law_16_calls_wait_for_a_backlog_only_if_an_alarm_is_in_it(
    connection, called, monkeypatch, last
):
    monkeypatch.setattr(stepping, "ROUND_SECONDS", 0)
    monkeypatch.setattr(workflow, "MOST_POSTS_A_ROUND", 2)
    driver = Handle(unit := guarded(lambda: None, called), connection)
    for n, each in enumerate([*jobs(4), last]):
        driver.post([signal(each, str(n))])
    with running(unit, connection):
        come_to_rest(driver)
    sent = [entry.seq for entry in driver.ledger(kind="call.sent")]
    if isinstance(last, Alarm):
        assert sent == []
    else:
        assert sent[0] < [*driver.ledger(kind="run.started")][-1].seq


@pytest.mark.parametrize(("last", "calls"), [(Alarm(), 0), (Alarm(on=False), 6)])
def test_law_16_calls_wait_for_the_rest_of_a_file_that_send_hands_over(
    connection, called, tmp_path, monkeypatch, last, calls
):
    monkeypatch.setattr(send, "LINES_AT_ONCE", 2)
    monkeypatch.setattr(stepping, "PROMISE", 10 * PATIENCE * 10**6)
    monkeypatch.setattr(app, "unit", guarded(lambda: None, called))
    file = write_signals(tmp_path / "day", [*jobs(6), last])
    with running(app.unit, connection) as driver:
        come_to_rest(driver)
        assert command("send", app.__name__, file, "--temporal", connection.address).exit_code == 0
        come_to_rest(driver)
    assert (len(driver.runs()), len(entries(driver, "call.sent"))) == (6, calls)


def test_law_16_a_blocking_async_tool_stalls_neither_rounds_nor_a_response(connection, called):
    blocker = Blocker(pause, called)
    with running(blocker.unit, connection) as driver:
        driver.send(Job(name="a"))
        assert blocker.has_begun.wait(PATIENCE)
        driver.send(Alarm())
        blocker.await_the_response(driver)


def test_a_reducer_that_blocks_is_named(connection, called, monkeypatch):
    monkeypatch.setattr(watchdog, "LONGEST_FUNCTION_SECONDS", 0)
    hold = Hold(unit := new_unit(called))
    with Worker(unit, connection, grace=0) as worker:
        Handle(unit, connection).post([signal(Pause(), "p")])
        assert "_wait" in until(worker.blocked_by)
        hold.release()


def test_law_17_every_partition_knows_of_an_outage_and_of_no_other(connection, called):
    unit = build(called, Calls())
    driver, tenant = Handle(unit, connection), Handle(unit, connection, "a")
    for _ in range(2):
        with running(unit, connection):
            driver.send(payout("a"))
            Worker(unit, connection).start_the_unit()
            driver.send(payout("a"))
            come_to_rest(driver, tenant)
    for records in (driver, tenant):
        assert sum(start.get("was_down", True) for start in entries(records, "driver.started")) == 2
    assert len(entries(driver, "driver.started")) > 2


def test_law_17_a_worker_does_not_vouch_for_a_time_in_which_it_was_frozen(monkeypatch):
    def at(seconds):
        monkeypatch.setattr(witness, "elapsed_ns", lambda: seconds * 10**9)
        return seconds * 10**6, worker.beat()

    worker = witness.Witness()
    worker.note("a", 100 * 10**6, *at(100))
    assert not worker.since("a", 100 * 10**6, *at(105)).was_down
    assert worker.since("a", 100 * 10**6, *at(200)) == (True, 0)


def test_law_13_a_jump_of_the_servers_clock_frees_no_budget(connection, called, monkeypatch):
    unit = new_unit(called)
    one_call(unit=unit, spends={unit.budget("cap", limit=1, per=3600): 1})
    with running(unit, connection) as driver:
        driver.send(Job(name="first"))
        come_to_rest(driver)
        true = workflow.to_instant
        monkeypatch.setattr(workflow, "to_instant", lambda now: true(now + timedelta(days=2)))
        driver.send(Job(name="second"))
        until(lambda: statuses(driver)["second"] in ("succeeded", "failed"))
    assert statuses(driver) == {"first": "succeeded", "second": "failed"}


def test_a_lost_worker_is_a_death(connection, called, monkeypatch):
    monkeypatch.setattr(workflow, "SILENCE", timedelta(seconds=0.3))
    monkeypatch.setattr(activity, "heartbeat", lambda: None)
    may_end = threading.Event()
    unit = one_call(lambda: may_end.wait(PATIENCE), unit=new_unit(called), resend="never")
    with running(unit, connection) as driver:
        driver.send(Job(name="a"))
        [report] = until(lambda: entries(driver, "attempt.ended"))
        may_end.set()
    assert (report["ending"], report["died"]) == ("unknown", True)


def test_law_21_a_refused_deploy_logs_every_line_to_add(connection, called, caplog):
    def with_budgets(*names):
        unit = new_unit(called)
        return one_call(unit=unit, spends={unit.budget(n, limit=9, per=3600): 1 for n in names})

    names = [f"the daily cap of warehouse number {n}" for n in range(12)]
    with running(with_budgets(*names), connection) as driver:
        driver.send(Job(name="a"))
        come_to_rest(driver)
    with running(with_budgets(), connection):
        until(lambda: "cannot go on here" in caplog.text)
    assert all(f'retires="budget {name}"' in caplog.text for name in names)
