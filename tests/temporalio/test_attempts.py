"""Calls as activities: timeouts, stops and late answers mean what they do on one machine."""

import asyncio
import random
import threading
from datetime import timedelta

import pytest
from temporalio import activity
from temporalio import worker as sdk

import bt_exec as bt
from bt_exec.drivers.temporalio import names, workflow
from tests.executive import test_context as context
from tests.executive.parts import Job, entries, new_unit, one_call, statuses
from tests.temporalio.rig import (
    PATIENCE,
    Calls,
    come_to_rest,
    histories,
    pass_the_replayer,
    running,
    until,
)
from tests.temporalio.tenants import AllClear, Breach, Payout, build


@pytest.mark.long
def test_a_cancel_reaches_the_tool_in_flight(connection, called):
    began = threading.Event()

    def drive(call: bt.Call):
        began.set()
        assert call.stop.wait(PATIENCE)
        raise bt.Stopped

    with running(one_call(drive, unit=new_unit(called)), connection) as driver:
        driver.send(Job(name="a"))
        assert began.wait(PATIENCE)
        driver.cancel("r1", by="bea")
        until(lambda: statuses(driver) == {"a": "cancelled"})
    assert [report["ending"] for report in entries(driver, "attempt.ended")] == ["stopped"]
    pass_the_replayer(connection, histories(connection, called))


def test_an_async_tool_is_interrupted_at_its_timeout_and_never_sent_again_by_temporal(
    connection, called
):
    seen = []

    async def hang():
        seen.append("began")
        try:
            await asyncio.sleep(PATIENCE)
        finally:
            seen.append("ended")

    unit = one_call(hang, unit=new_unit(called), resend="never", timeout=0.1)
    with running(unit, connection) as driver:
        driver.send(Job(name="a"))
        come_to_rest(driver)
        assert seen == ["began", "ended"]
    assert (driver.run("a").status, driver.run("a").reason[-22:]) == (
        "in_doubt",
        "no answer within 0.1 s",
    )


def test_reconcile_is_not_asked_while_the_attempt_runs_and_its_late_answer_settles_it(
    connection, called
):
    may_end, seen = threading.Event(), []

    def slow():
        seen.append("call")
        may_end.wait(PATIENCE)

    def look_it_up():
        seen.append("reconcile")
        raise bt.Refused("not there")

    unit = one_call(slow, unit=new_unit(called), reconcile=look_it_up, timeout=0.1)
    with running(unit, connection) as driver:
        driver.send(Job(name="a"))
        until(lambda: statuses(driver) == {"a": "in_doubt"})
        may_end.set()
        until(lambda: statuses(driver) == {"a": "succeeded"})
    assert seen == ["call"]
    assert [*driver._mirror.replica.own.writes] == ["~/edition"]


def test_a_worker_that_is_cut_off_is_not_overtaken_by_reconcile_and_is_heard_late(
    connection, called, monkeypatch
):
    monkeypatch.setattr(workflow, "SILENCE", timedelta(seconds=0.3))
    monkeypatch.setattr(activity, "heartbeat", lambda: None)
    may_end, seen = threading.Event(), []

    def slow():
        seen.append("call")
        may_end.wait(PATIENCE)

    def look_it_up():
        seen.append("reconcile")
        raise bt.Refused("not there")

    def is_given_up():
        events = histories(connection, called)[-1].events
        return any(event.HasField("activity_task_timed_out_event_attributes") for event in events)

    unit = one_call(slow, unit=new_unit(called), reconcile=look_it_up, timeout=PATIENCE)
    with running(unit, connection) as driver:
        driver.send(Job(name="a"))
        until(is_given_up)
        assert driver.send(Job(name="a")).reason == "duplicate"
        assert not entries(driver, "call.unknown")
        may_end.set()
        until(lambda: statuses(driver) == {"a": "succeeded"})
    assert seen == ["call"]


def test_a_result_over_the_payload_limit_arrives_whole(connection, called):
    result = random.Random(0).randbytes(2_200_000).hex()

    def fetch() -> str:
        return result

    with running(one_call(fetch, unit=new_unit(called)), connection) as driver:
        driver.send(Job(name="a"))
        come_to_rest(driver)
    [done] = entries(driver, "call.done")
    assert driver.artifact(done["result"]["artifact"]) == result


def test_a_call_that_no_worker_took_in_time_meets_the_gate_again(connection, called, monkeypatch):
    """A payment that was let through before an outage must not go out after an alarm."""
    unit, real = build(called, calls := Calls(), partitioned=False), sdk.Worker

    def without_ordinary_calls(client, **terms):
        return real(client, **terms, no_remote_activities=bool(terms["workflows"]))

    with monkeypatch.context() as patch:
        patch.setattr(workflow, "START_WITHIN", timedelta(seconds=1))
        patch.setattr(sdk, "Worker", without_ordinary_calls)
        with running(unit, connection) as driver:
            driver.send(Payout(tenant="t", order="1"))
            driver.send(Breach())
            until(lambda: entries(driver, "call.held"))
    assert entries(driver, "call.sent")[0]["tool"] == "pay"
    with running(unit, connection):
        come_to_rest(driver)
        assert calls.of("pay") == []
        driver.send(AllClear())
        until(lambda: statuses(driver) == {"1": "succeeded"})
    assert (calls.of("pay"), entries(driver, "call.unknown")) == (["1"], [])


def test_a_signal_that_is_no_post_stops_neither_the_partition_nor_its_readers(connection, called):
    with running(one_call(unit=new_unit(called)), connection) as driver:
        partition = connection.client.get_workflow_handle(names.workflow_id(called, ""))
        for junk in (b"junk", {"a": 1}):
            connection.run(partition.signal(names.POST, junk))
        driver.send(Job(name="a"))
        until(lambda: statuses(driver) == {"a": "succeeded"})


def test_a_call_sees_the_variables_of_the_program_that_started_the_worker(connection, called):
    unit, seen = context.meddlers(called)

    def work():
        with running(unit, connection) as driver:
            driver.send(context.Go())
            until(lambda: len(seen) == len(context.EXPECTED))

    context.as_north(work)
    assert seen == context.EXPECTED
