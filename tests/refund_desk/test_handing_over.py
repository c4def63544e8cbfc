"""Calls to people, and what happens when those go wrong."""

import bt_exec as bt
from tests.refund_desk.signals import closed, compromised, requested
from tests.refund_desk.simulated import Desk
from trees.refund_desk.tools import escalate, revoke


def test_closing_during_a_hand_over_leaves_it_a_success():
    desk = Desk()
    desk.script(escalate, bt.After(2))
    desk.send(requested(amount=6000))
    desk.send(closed())
    desk.advance(60)
    assert (desk.calls(), desk.run("A").status) == ("escalate", "succeeded")


def test_a_refused_hand_over_is_not_sent_again_but_is_reported():
    desk = Desk()
    desk.script(escalate, bt.Refused("no queue"))
    desk.send(requested(amount=6000))
    [report] = desk.ledger(kind="run.escalated")
    assert (desk.calls(), desk.run("A").status) == ("escalate", "failed")
    assert "no queue" in report.data["reason"]


def test_a_refused_revoke_is_reported():
    desk = Desk()
    desk.script(revoke, bt.Refused("unknown key"))
    desk.send(compromised())
    [report] = desk.ledger(kind="run.escalated")
    assert "unknown key" in report.data["reason"]
