"""Temporal shows no secret in a reply, the ledger, a log or what waits."""

import logging

import pytest

import bt_exec as bt
from bt_exec.drivers.temporalio.handle import Handle
from bt_exec.drivers.temporalio.store import PartitionStore
from tests.secrets import bank
from tests.secrets.bank import Plant, misspelt
from tests.secrets.test_errors import MASK, Login, all_shown_by, assert_masked, reasons
from tests.secrets.test_misspelt import PIN, event
from tests.temporalio.rig import come_to_rest, running, signal, until


@pytest.mark.parametrize(("function", "source"), [("guard", "answer"), ("tool", "arguments")])
def test_temporal_shows_no_secret(function, source, connection, called, caplog):
    caplog.set_level(logging.DEBUG, "bt_exec")
    unit = bank.build(plant := Plant(function, source, 0), called)
    with running(unit, connection) as driver:
        replies = [driver.send(misspelt(plant)), driver.send(bank.opening(plant))]
        driver.answer(until(driver.questions)[0].id, plant.text("answer"), by="olga")
        until(lambda: MASK in reasons(driver))
        come_to_rest(driver)
        assert_masked(replies, all_shown_by(driver), caplog.text)


def test_a_secret_is_masked_when_a_partition_function_raises(connection, called):
    unit = bt.Unit(called)
    unit.tree(on=Login)(lambda: bt.Wait(1))
    unit.partition(by=lambda login: login.pin.get_secret_value() * 50)
    with running(unit, connection) as driver:
        reply = driver.send(Login(pin=PIN))
        assert_masked(reply, all_shown_by(driver))
    assert reply.detail.startswith(f"it has no partition: '{MASK}")


def test_what_waits_for_a_first_worker_is_masked(connection, called):
    unit = bt.Unit(called)
    unit.tree(on=Login)(lambda: bt.Wait(1))
    Handle(unit, connection).post([signal(event({"pni": PIN}, "login"), None)])
    [posted] = until(PartitionStore(connection, called).pending)
    assert_masked(posted)
    assert "pni" in posted.data["text"]
