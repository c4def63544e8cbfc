"""Signals find their partitions, and an alarm reaches all, those that start later included."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

import bt_exec as bt
from bt_exec.drivers.temporalio import wire, worker
from bt_exec.drivers.temporalio.handle import Handle
from bt_exec.drivers.temporalio.posting import new_post, post_to
from bt_exec.drivers.temporalio.router import Router
from bt_exec.kernel.build.program import program_of
from tests.executive.parts import Alarm, entries, new_unit, one_call, statuses
from tests.temporalio.rig import (
    Calls,
    come_to_rest,
    histories,
    pass_the_replayer,
    running,
    signal,
    until,
)
from tests.temporalio.tenants import AllClear, Breach, Payout, build


def payout(tenant, order):
    return signal(Payout(tenant=tenant, order=order), order)


def test_an_alarm_holds_in_every_partition_and_in_one_that_starts_later(connection, called):
    unit = build(called, calls := Calls())
    early, late, later = (Handle(unit, connection, name) for name in ("early", "la/te", "later"))
    with running(unit, connection) as driver:
        assert driver.send(payout("early", "1")).runs == ["r1"]
        come_to_rest(early)
        # A time that is ahead counts as now, and must not outlast the all-clear in a new partition.
        assert driver.send(Breach(), time=datetime.now(UTC) + timedelta(hours=1)).accepted
        driver.send(payout("early", "2"))
        driver.send(payout("la/te", "3"))
        come_to_rest(driver, early, late)
        assert (calls.of("pay"), len(calls.of("revoke"))) == (["1"], 3)

        driver.send(AllClear())
        assert driver.send(Breach(), time=datetime(2020, 1, 1, tzinfo=UTC)).reason == "stale"
        driver.send(payout("later", "4"))
        come_to_rest(driver, early, late, later)
    assert sorted(calls.of("pay")) == ["1", "2", "3", "4"]
    assert not entries(later, "reflex.fired"), "it responded to an alarm that was over"
    assert len({key for _, _, key in calls}) == len(calls) == 7
    assert (statuses(driver), driver.partitions()) == ({}, ["early", "la/te", "later"])
    assert bt.check_replay(unit, late).difference is None
    [history] = histories(connection, called, "la/te")
    scheduled = [event.activity_task_scheduled_event_attributes for event in history.events]
    attempts = [each for each in scheduled if each.activity_type.name == "attempt"]
    assert [(each.task_queue.name, each.retry_policy.maximum_attempts) for each in attempts] == [
        (f"bt-exec/{called}/reflex", 1),
        (f"bt-exec/{called}", 1),
    ]
    pass_the_replayer(connection, [history, *histories(connection, called)])


def test_an_alarm_sent_while_no_worker_is_up_comes_before_any_payment(connection, called):
    unit = build(called, calls := Calls())
    driver = Handle(unit, connection)
    driver.post([payout("a", "1"), signal(Breach(), "b"), payout("b", "2")])
    assert [posted.post.kind for posted in waiting_in(unit, connection, "a")] == ["signals"] * 2
    with running(unit, connection):
        come_to_rest(driver, Handle(unit, connection, "a"), Handle(unit, connection, "b"))
    assert [name for name, _, _ in calls] == ["revoke"] * 3


def waiting_in(unit, connection, partition):
    handle = Handle(unit, connection, partition)
    handle.position()
    return handle._mirror.waiting.values()


def test_an_alarm_whose_sender_died_after_the_first_post_still_reaches_all(connection, called):
    unit = build(called, Calls())
    with running(unit, connection) as driver:
        driver.send(payout("a", "1"))
        events = [wire.written(signal(Breach(), "b"))]
        post = connection.run(new_post(driver._blobs, "", "signals", events))
        connection.run(post_to(driver._blobs, "", post))
        tenant = Handle(unit, connection, "a")
        until(lambda: tenant.world.is_breached)


def test_what_no_partition_would_take_is_recorded_in_the_default_one(connection, called):
    unit = build(called, Calls())
    with running(unit, connection) as driver:
        assert driver.send("{").reason == "invalid"
        assert driver.send(Breach(), source="shop").reason == "unauthorised"
        assert driver.send(Payout(tenant="a", order="1"), source="x").reason == "unauthorised"
        refused = driver.send(payout("a" * 101, "1"))
        assert (refused.reason, refused.detail[:19]) == ("invalid", "it has no partition")
    assert (len(entries(driver, "signal.ignored")), driver.partitions()) == (4, [])


def test_a_signal_that_goes_everywhere_needs_an_order():
    unit = one_call()
    unit.partition(by=lambda job: job.name, everywhere=Alarm)
    with pytest.raises(bt.DefinitionError, match=r"Alarm goes everywhere.* an order="):
        Router(program_of(unit))


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        ({"by": "tenant"}, "by is 'tenant'"),
        ({"by": lambda signal, world: 1}, "takes the signal"),
        ({"by": lambda signal: 1, "everywhere": ["alarm"]}, "not a subclass of bt.Signal"),
    ],
)
def test_a_wrong_declaration_says_what_to_change(terms, words):
    with pytest.raises(bt.DefinitionError, match=words):
        new_unit().partition(**terms)


def test_a_worker_stops_even_if_the_sdk_never_says_so(connection, called, monkeypatch, caplog):
    shutdown = worker.sdk.Worker.shutdown

    async def never_ending(self):
        await shutdown(self)
        await asyncio.Event().wait()

    monkeypatch.setattr(worker.sdk.Worker, "shutdown", never_ending)
    monkeypatch.setattr(worker, "LONGEST_SHUTDOWN", 1)
    with running(build(called, Calls()), connection) as driver:
        driver.send(payout("a", "1"))
    assert "has not finished stopping" in caplog.text
