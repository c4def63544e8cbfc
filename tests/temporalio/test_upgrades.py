"""Law 21 on Temporal: a worker with other code takes over a live partition."""

import logging
import threading

import pytest
from pydantic import BaseModel

import bt_exec as bt
from bt_exec.drivers.temporalio.handle import Handle
from bt_exec.drivers.temporalio.worker import Worker
from tests.executive.parts import Job, entries, new_unit, on_each_job, statuses
from tests.temporalio.rig import (
    PATIENCE,
    come_to_rest,
    histories,
    pass_the_replayer,
    running,
    signal,
    until,
)


def version(called, calls, *steps, first=lambda: None):
    unit = new_unit(called)

    def act(name):
        def attempt():
            calls.append(name)
            if name == steps[0]:
                first()

        terms = {"approval": bt.Approval("boss")} if name == "buy" else {"grant": True}
        return bt.Act(unit.tool(attempt, name=name, resend="never", timeout=PATIENCE, **terms))

    acts = [*map(act, steps)]
    unit.partition(by=lambda signal: "p")
    return on_each_job(unit, lambda: bt.Steps(*acts, name="all"))


def test_a_breaking_edit_parks_a_waiting_run_and_a_harmless_one_lets_it_go_on(connection, called):
    calls = []
    old = version(called, calls, "hold", "buy")
    partition = Handle(old, connection, "p")
    with running(old, connection) as driver:
        driver.send(Job(name="a"))
        come_to_rest(partition)
    # No signal comes: the worker's start is enough for an idle partition to look at its code.
    with running(version(called, calls, "check", "hold", "buy"), connection):
        until(lambda: statuses(partition) == {"a": "parked"})
        assert "earlier siblings changed" in partition.run("a").reason
    with running(version(called, calls, "hold", "buy", "tell"), connection):
        until(lambda: statuses(partition) == {"a": "waiting"})
        partition.approve(partition.approvals()[0].id, by="bea")
        come_to_rest(partition)
    assert (calls, statuses(partition)) == (["hold", "buy", "tell"], {"a": "succeeded"})
    assert len(entries(partition, "definition.adopted")) == 3
    pass_the_replayer(connection, histories(connection, called, "p"))


def test_a_call_in_flight_on_a_worker_that_is_leaving_is_not_put_in_doubt(connection, called):
    calls, may_end = [], threading.Event()
    old = version(called, calls, "hold", first=lambda: may_end.wait(PATIENCE))
    partition = Handle(old, connection, "p")
    leaving = Worker(old, connection, grace=PATIENCE).__enter__()
    partition.send(Job(name="a"))
    until(lambda: calls)
    stopping = threading.Thread(target=leaving.__exit__)
    stopping.start()
    with running(version(called, calls, "hold", "tell"), connection):
        until(
            lambda: (
                partition.send(Job(name="a")) and len(entries(partition, "definition.adopted")) > 1
            )
        )
        may_end.set()
        stopping.join()
        come_to_rest(partition)
    assert (calls, statuses(partition)) == (["hold", "tell"], {"a": "succeeded"})
    assert not entries(partition, "call.unknown")


@pytest.mark.long
def test_code_that_cannot_read_the_world_changes_nothing_and_the_right_code_goes_on(
    connection, called, caplog
):
    def unit_with(kind, default):
        world = type("World", (BaseModel,), {"__annotations__": {"mood": kind}, "mood": default})
        return on_each_job(bt.Unit(called, world=world), lambda: bt.Condition(lambda: True))

    with running(unit_with(str, "calm"), connection) as driver:
        come_to_rest(driver)
    before = driver.position()
    with caplog.at_level(logging.ERROR, "bt_exec"), running(unit_with(int, 0), connection):
        driver.post([signal(Job(name="a"), "e1")])
        until(lambda: "cannot go on here" in caplog.text)
    assert "mood" in caplog.text
    assert driver.position() == before
    with running(unit_with(str, "calm"), connection):
        until(lambda: statuses(driver) == {"a": "succeeded"})
