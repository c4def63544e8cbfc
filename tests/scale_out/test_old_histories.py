"""Live partitions outlast releases, so a history that was recorded once must always replay.

This one has a timer, a call that is stopped, a response, relays, deliveries and a hand-over.
"""

import asyncio
from pathlib import Path

import pytest
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer
from temporalio.workflow import NondeterminismError

import bt_exec as bt
from bt_exec.drivers.temporal import names, wire
from bt_exec.drivers.temporal.worker import WORKFLOWS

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


def test_a_partition_from_a_newer_release_is_refused():
    with pytest.raises(bt.StoreError, match="from a newer release"):
        wire.start_in(wire.encode({"format": wire.FORMAT + 1}))
