"""Live partitions outlast releases, so a history that was recorded once must always replay.

This one has a timer, a call that is stopped, a response, relays, deliveries and a hand-over.
"""

import asyncio
from pathlib import Path

import pytest
from msgspec import msgpack
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer
from temporalio.workflow import NondeterminismError

import bt_exec as bt
from bt_exec.drivers.store import schema
from bt_exec.drivers.temporalio import names, wire
from bt_exec.drivers.temporalio.history import History, standing
from bt_exec.drivers.temporalio.replies import Ticket
from bt_exec.drivers.temporalio.worker import WORKFLOWS
from tests.temporalio.rig import PATIENCE, running, until

RECORDED = Path(__file__).with_name("format_1.history.json")


def replay():
    history = WorkflowHistory.from_json("bt-exec/recorded", RECORDED.read_text())
    asyncio.run(Replayer(workflows=WORKFLOWS).replay_workflow(history))


def test_a_history_of_the_first_format_replays():
    replay()


def test_the_replay_notices_a_workflow_that_acts_otherwise(monkeypatch):
    monkeypatch.setattr(names, "RELAY", "another")
    with pytest.raises(NondeterminismError):
        replay()


def test_every_record_says_its_format_so_an_older_worker_leaves_an_old_run_alone(
    connection, called
):
    name, start = names.workflow_id(called, ""), wire.Start(1, called, "")
    begin = connection.client.start_workflow
    old = msgpack.encode(start)
    connection.run(begin(names.UNIT_WORKFLOW, old, id=name, task_queue=names.queue(called)))
    with running(bt.Unit(called), connection) as handle:
        assert handle.cancel("r1", by="olga").reason == "unknown"
    run_id = connection.run(standing(connection.client, name)).run_id
    began, *rest = connection.run(History(connection.client, name, run_id).more())
    formats = {each.format for each in rest if isinstance(each, wire.Record)}
    assert (began.start.format, formats) == (1, {wire.FORMAT})


def test_the_format_rises_with_that_of_the_store():
    assert wire.FORMAT >= schema.FORMAT


NEWER = wire.encode({"format": wire.FORMAT + 1, "id": "7", "kind": "new", "tip": ["new"]})


@pytest.mark.parametrize("read", [wire.start_in, wire.record_in])
def test_what_a_newer_release_recorded_is_refused(read):
    with pytest.raises(bt.StoreError, match="from a newer release"):
        read(NEWER)


def test_a_worker_leaves_a_newer_partition_as_it_is_and_says_why(connection, called, caplog):
    unit, name = bt.Unit(called), names.workflow_id(called, "")
    start = connection.client.start_workflow
    connection.run(start(names.UNIT_WORKFLOW, NEWER, id=name, task_queue=names.queue(called)))
    with running(unit, connection) as handle:
        until(lambda: "keeps its inputs: this partition has format 3" in caplog.text)
        with pytest.raises(bt.StoreError, match="from a newer release"):
            handle.runs()
    assert connection.run(standing(connection.client, name)).is_running


def test_a_newer_post_is_refused_to_its_sender_and_stops_nothing(connection, called):
    name = names.workflow_id(called, "")
    with running(bt.Unit(called), connection) as handle:
        connection.run(connection.client.get_workflow_handle(name).signal(names.POST, NEWER))
        ticket = Ticket("", connection.run(standing(connection.client, name)).run_id, "7")
        [reply] = handle.replies([ticket], PATIENCE)
        assert (reply.reason, "from a newer release" in reply.detail) == ("invalid", True)
        assert handle.cancel("r1", by="olga").reason == "unknown"
