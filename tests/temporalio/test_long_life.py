"""Continue-as-new, with the marks lowered so that it comes soon."""

import base64
import random
import subprocess
import threading
from dataclasses import replace

import pytest
from pydantic import BaseModel
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import DeleteWorkflowExecutionRequest
from temporalio.client import WorkflowExecutionStatus

import bt_exec as bt
from bt_exec.drivers.temporalio import names
from bt_exec.drivers.temporalio.connection import Connection
from bt_exec.drivers.temporalio.handle import Handle
from bt_exec.drivers.temporalio.limits import LIMITS, MB, Length
from bt_exec.drivers.temporalio.sender import Full
from bt_exec.drivers.temporalio.store import PartitionStore
from bt_exec.drivers.temporalio.worker import Worker
from bt_exec.server.on_temporal import ServedOnTemporal
from bt_exec.server.problems import Refusal
from tests.executive.parts import Job, entries, new_unit, one_call, statuses
from tests.temporalio.rig import (
    PATIENCE,
    Calls,
    come_to_rest,
    command,
    histories,
    pass_the_replayer,
    running,
    signal,
    until,
)
from tests.temporalio.tenants import AllClear, Breach, Payout, build

SHORT = replace(LIMITS, hand_over=Length(40, 4 * MB), drain=Length(100, 12 * MB))
MARKER = "marker_recorded_event_attributes"


class Page(bt.Signal, type="page"):
    number: int = 0
    text: str = ""


class Archive(BaseModel):
    pages: bt.Table[int, str] = bt.Table()


def payout(number, note=""):
    return signal(Payout(tenant="t", order=f"o{number}", amount=1, note=note), f"e{number}")


def noise(seed, size):
    """Text that compresses to no less than three quarters of its length."""
    return base64.b64encode(random.Random(seed).randbytes(size * 3 // 4)).decode()


@pytest.mark.long
def test_under_load_hand_overs_lose_no_signal_repeat_no_call_and_keep_the_ledger_in_order(
    connection, called
):
    calls, sunk, failures = Calls(), [], [OSError("the disk is full")]

    def sink(partition, batch):
        if failures:
            raise failures.pop()
        sunk.extend(batch)

    unit = build(called, calls, cap=150, partitioned=False)
    settings = {"limits": SHORT, "sink": sink, "slots": 8}
    with (
        Connection(connection.address) as second,
        running(unit, connection, **settings) as driver,
        running(unit, second, **settings),
    ):
        # Senders do not pause for a hand-over, and each sends every signal.
        def send(order):
            handle = Handle(unit, connection)
            for at in order:
                outcomes = handle.post([payout(n) for n in range(at, at + 10)])
                assert not any(isinstance(each, Exception) for each in outcomes)

        starts = range(0, 160, 10)
        other = threading.Thread(target=send, args=[reversed(starts)])
        other.start()
        send(starts)
        other.join()
        come_to_rest(driver)
        assert driver.send(payout(0)).reason == "duplicate"
        until(lambda: sunk and sunk[-1].seq == driver.position())

    recorded = histories(connection, called)
    assert len(recorded) >= 4
    pass_the_replayer(connection, recorded)
    runs = statuses(driver)
    assert len(runs) == len(driver.runs()) == 160
    assert sorted(calls.of("pay")) == sorted(key for key in runs if runs[key] == "succeeded")
    assert len(calls) == 150
    assert not entries(driver, "call.unknown")
    ledger = list(PartitionStore(connection, called).ledger())
    assert [entry.seq for entry in ledger] == list(range(1, len(ledger) + 1))
    assert (sunk, failures) == (ledger, [])
    assert bt.check_replay(unit, driver).difference is None
    newest = driver.ledger_page(len(ledger), len(ledger), order="newest").items
    assert newest == ledger[-2::-1]


@pytest.mark.long
def test_a_state_over_the_payload_limit_is_handed_over_and_read_by_another_worker(
    connection, called
):
    limits = replace(SHORT, hand_over=Length(12, 4 * MB), shelf_seconds=0.5)
    unit = bt.Unit(called, world=Archive)

    @unit.reducer
    def file(archive: Archive, page: Page):
        archive.pages[page.number] = page.text

    def is_open(shelf):
        found = connection.run(connection.client.get_workflow_handle(shelf).describe())
        return found.status == WorkflowExecutionStatus.RUNNING

    def shelves_of_the_state():
        driver.position()
        return [shelf for layer in driver._mirror.replica.start.layers for shelf in layer.shelves]

    def hand_over():
        run = driver._chapter().previous_run
        until(
            lambda: (
                driver.send(Page(), id="e0")
                and shelves_of_the_state()
                and driver._chapter().previous_run != run
            )
        )

    pages = {number: noise(number, 950_000) for number in range(3)}
    with running(unit, connection, limits) as driver:
        driver.post([signal(Page(number=n, text=text), f"e{n}") for n, text in pages.items()])
        come_to_rest(driver)
        [first_record, *_] = [e.body.shelves for e in leaves_of_all_runs(driver) if e.body.shelves]
        hand_over()
    assert sum(layer.size for layer in driver._mirror.replica.start.layers) > 2.1 * MB

    with running(unit, connection, limits) as driver:
        assert driver.send(Page(), id="e2").reason == "duplicate"
        driver.send(Page(number=1, text="short"))
        hand_over()
        # Shelves that the state rests on stay, and those of runs that are over end.
        until(lambda: hand_over() or not any(map(is_open, first_record)))
        assert all(map(is_open, shelves_of_the_state()))
    assert dict(Handle(unit, connection).world.pages) == pages | {1: "short"}


def leaves_of_all_runs(driver):
    chapter = driver._chapter()
    while chapter:
        yield from chapter.leaves
        chapter = driver._ledger._before(chapter)


def test_a_call_that_outlasts_the_history_is_in_doubt_until_its_answer_comes(connection, called):
    may_end, began = threading.Event(), []

    def slow(name: str):
        began.append(name)
        may_end.wait(PATIENCE)

    unit = one_call(slow, unit=new_unit(called), resend="never", timeout=PATIENCE)
    with running(unit, connection, replace(SHORT, abandon=Length(40, 30 * MB))) as driver:
        driver.send(Job(name="a"))
        until(lambda: began)
        until(lambda: driver.send(Job(name="a")) and statuses(driver) == {"a": "in_doubt"})
        may_end.set()
        until(lambda: statuses(driver) == {"a": "succeeded"})
    assert began == ["a"]
    pass_the_replayer(connection, histories(connection, called))


def test_with_no_worker_work_is_refused_before_the_history_is_full_but_an_alarm_is_taken(
    connection, called
):
    calls, limits = Calls(), replace(SHORT, refuse_work=Length(6, 20 * MB))
    unit = build(called, calls, partitioned=False)
    driver = Handle(unit, connection, limits=limits, patience=0.1)
    outcomes = [driver.post([payout(number)])[0] for number in range(8)]
    taken = [f"o{n}" for n, outcome in enumerate(outcomes) if not isinstance(outcome, Full)]
    assert 0 < len(taken) < 8
    assert "takes no new work" in str(outcomes[-1])
    assert "See that a worker is up" in str(outcomes[-1])
    alarms = driver.post([signal(AllClear(), "c"), signal(Breach(), "b")])
    assert not any(isinstance(each, Exception) for each in alarms)
    with Worker(unit, connection, grace=0):
        come_to_rest(driver)
    assert list(statuses(driver)) == taken
    assert [name for name, _, _ in calls] == ["revoke"]


def test_a_full_state_refuses_work_until_it_is_pruned(connection, called):
    unit = build(called, Calls(), partitioned=False)
    with running(unit, connection, replace(LIMITS, state=100_000)) as driver:
        driver.send(payout(1, "x" * 100_000))
        come_to_rest(driver)
        with pytest.raises(Full, match=r"its state has reached 0\.1 MB\. Prune it"):
            driver.send(payout(2))
        with pytest.raises(Refusal, match=r"429: .* takes no new work"):
            ServedOnTemporal(unit, connection, "", 1).take(payout(2)).result()
        assert driver.prune(keep=0, by="bea").accepted
        come_to_rest(driver)
        assert driver.send(payout(2)).runs
        assert driver.send(payout(1)).reason == "duplicate"


@pytest.mark.long
def test_when_old_histories_expire_the_state_is_whole_and_the_ledger_starts_later(
    server, connection, called
):
    unit = one_call(unit=new_unit(called), approval=bt.Approval("boss"))
    with running(unit, connection, replace(SHORT, hand_over=Length(12, 4 * MB))) as driver:
        driver.send(Job(name="a"), id="e1")
        until(
            lambda: (
                driver.send(Job(name="a"), id="e1")
                and driver.approvals()
                and driver._chapter().previous_run
            )
        )
        *old, _ = histories(connection, called)
        for history in old:
            run = WorkflowExecution(workflow_id=history.workflow_id, run_id=history.run_id)
            request = DeleteWorkflowExecutionRequest(namespace="default", workflow_execution=run)
            connection.run(connection.client.workflow_service.delete_workflow_execution(request))
        driver.approve(driver.approvals()[0].id, by="bea")
        come_to_rest(driver)
        assert driver.send(Job(name="a"), id="e1").reason == "duplicate"
    until(lambda: next(PartitionStore(connection, called).ledger()).seq > 1)
    told = command("explain", "a", "--temporal", server.address, "--unit", called)
    assert (told.exit_code, "The run has succeeded" in told.stdout) == (0, True), told.stderr


def test_a_terminated_partition_is_not_started_empty_and_a_reset_brings_it_back(
    server, connection, called
):
    unit, workflow = (
        build(called, calls := Calls(), partitioned=False),
        names.workflow_id(called, ""),
    )
    with running(unit, connection) as driver:
        driver.send(payout(1))
        come_to_rest(driver)
        connection.run(connection.client.get_workflow_handle(workflow).terminate())
        with pytest.raises(bt.StoreError, match="reset --type LastWorkflowTask"):
            driver.send(payout(2))
        reset = ["temporal", "workflow", "reset", "--type", "LastWorkflowTask", "--reason", "oops"]
        subprocess.run([*reset, "-w", workflow, "--address", server.address], check=True)
        assert driver.send(payout(1)).reason == "duplicate"
        driver.send(payout(2))
        come_to_rest(driver)
    assert (calls.of("pay"), statuses(driver)) == (
        ["o1", "o2"],
        {"o1": "succeeded", "o2": "succeeded"},
    )


def test_a_backlog_in_a_large_history_is_worked_off_onto_shelves(connection, called):
    unit, limits = (
        build(called, Calls(), partitioned=False),
        replace(LIMITS, abandon=Length(9999, 1)),
    )
    noise = base64.b64encode(random.Random(0).randbytes(20_000)).decode()
    # The alarm cuts the first round short, so that it does not hand over.
    backlog = [signal(Payout(tenant="a", order="o", note=noise), "p"), signal(Breach(), "b")]
    Handle(unit, connection).post([*backlog, payout(1)])
    with running(unit, connection, limits) as driver:
        until(lambda: statuses(driver))
    records = [e for e in histories(connection, called)[0].events if e.HasField(MARKER)]
    assert records[0].ByteSize() < 5_000
