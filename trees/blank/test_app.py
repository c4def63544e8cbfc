import subprocess
import sys
from pathlib import Path

import bt_exec as bt
from bt_exec.testing import assert_calls, assert_status
from trees.blank.app import MessageCame, unit
from trees.blank.examples import examples


def test_a_short_reply_goes_out_at_once() -> None:
    sim = bt.Simulator(unit)
    sim.send(MessageCame(sender="ann", text="Hello"))
    assert_calls(sim, "r1", "draft", "reply")


def test_a_long_reply_waits_for_the_editor() -> None:
    sim = bt.Simulator(unit)
    sim.send(MessageCame(sender="ann", text="Hello " * 20))
    assert_status(sim, "r1", "waiting")
    sim.approve(sim.approvals()[0].id, by="eve")
    assert_status(sim, "r1", "succeeded")


def test_it_holds_in_every_order_and_at_every_crash() -> None:
    assert bt.verify(examples)


def test_the_contracts_are_those_of_the_snapshot() -> None:
    """After a change that you mean: bt-exec check trees.blank --update"""
    command = [sys.executable, "-m", "bt_exec", "check", "trees.blank"]
    assert subprocess.run(command, cwd=Path(__file__).parents[2]).returncode == 0
