"""Temporal allows a run only so many signals. Here that is 5, and not 10,000."""

import threading
from dataclasses import replace

import pytest

import bt_exec as bt
from benchmarks.temporal_server import DevServer
from bt_exec.drivers.temporalio.connection import Connection
from bt_exec.drivers.temporalio.handle import Handle
from bt_exec.drivers.temporalio.limits import LIMITS
from bt_exec.drivers.temporalio.sender import Full
from tests.executive.parts import Job, new_unit, statuses
from tests.temporalio.conftest import PROMPT
from tests.temporalio.rig import (
    PATIENCE,
    Calls,
    come_to_rest,
    histories,
    pass_the_replayer,
    running,
    signal,
    until,
)
from tests.temporalio.tenants import AllClear, Breach, Payout, build

MOST = 5


@pytest.fixture(scope="module")
def cramped(program, tmp_path_factory):
    limit = ["--dynamic-config-value", f"history.maximumSignalsPerExecution={MOST}"]
    with (
        DevServer(tmp_path_factory.mktemp("temporal"), *PROMPT, *limit) as server,
        Connection(server.address) as connection,
    ):
        yield connection


def payout(number):
    return signal(Payout(tenant="a", order=f"o{number}", amount=1), f"p{number}")


def fill(unit, connection):
    """With no worker up. Gives the orders that were taken."""
    sender = Handle(unit, connection, patience=0)
    outcomes = [sender.post([payout(number)])[0] for number in range(MOST + 1)]
    assert isinstance(outcomes[-1], Full)
    assert "limit of signals" in str(outcomes[-1])
    return [f"o{n}" for n, outcome in enumerate(outcomes) if not isinstance(outcome, Exception)]


def test_a_worker_starts_on_a_full_run_works_it_off_and_makes_room(cramped, called):
    unit = build(called, calls := Calls(), partitioned=False)
    taken = fill(unit, cramped)
    with running(unit, cramped) as driver:
        until(lambda: sorted(calls.of("pay")) == taken)
        assert driver.send(payout(99)).runs
        come_to_rest(driver)
    assert sorted(calls.of("pay")) == [*taken, "o99"]
    pass_the_replayer(cramped, histories(cramped, called))


def test_a_new_partition_that_is_full_still_gets_its_welcome_and_the_alarm(cramped, called):
    unit = build(called, calls := Calls())
    Handle(unit, cramped).post([signal(Breach(), "b")])
    taken, tenant = fill(unit, cramped), Handle(unit, cramped, "a")
    with running(unit, cramped) as driver:
        until(lambda: len(statuses(tenant)) == len(taken))
        assert tenant.world.is_breached
        assert calls.of("pay") == []
        driver.send(signal(AllClear(), "c"))
        until(lambda: sorted(set(calls.of("pay"))) == taken)
    pass_the_replayer(cramped, histories(cramped, called, "a"))


def test_a_stream_of_signals_passes_the_limit_many_times(cramped, called):
    with running(build(called, Calls(), partitioned=False), cramped) as driver:
        assert all(driver.send(payout(number)).runs for number in range(4 * MOST))
        assert len(statuses(driver)) == 4 * MOST


def test_a_late_result_reaches_a_full_run(cramped, called):
    unit, may_end = new_unit(called), threading.Event()
    slow = unit.tool(lambda: may_end.wait(PATIENCE) and None, name="slow", grant=True, timeout=0.1)
    unit.tree(on=Job, key=lambda job: job.name, name="job")(lambda: bt.Act(slow))
    with running(unit, cramped) as driver:
        driver.send(Job(name="a"))
        until(lambda: statuses(driver) == {"a": "in_doubt"})
        # The worker's start and the first job were two.
        for _ in range(MOST - 2):
            driver.send(Job(name="a"))
        may_end.set()
        until(lambda: statuses(driver) == {"a": "succeeded"})


def test_a_run_hands_over_by_its_count_of_signals_before_temporal_refuses_any(connection, called):
    unit, limits = build(called, Calls(), partitioned=False), replace(LIMITS, abandon_signals=3)
    with running(unit, connection, limits) as driver:
        for number in range(6):
            driver.send(signal(AllClear(), str(number)))
    kind = "workflow_execution_signaled_event_attributes"
    counts = [sum(e.HasField(kind) for e in run.events) for run in histories(connection, called)]
    assert counts[:2] == [3, 3]
    assert LIMITS.refuse_work.events < LIMITS.abandon_signals < 10_000
