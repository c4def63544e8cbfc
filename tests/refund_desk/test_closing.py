"""`order.closed` at every stage of a run."""

import pytest

import bt_exec as bt
from tests.refund_desk.signals import closed, compromised, requested, rotated
from tests.refund_desk.simulated import HOUR, Desk
from trees.refund_desk.assessor import assess
from trees.refund_desk.tools import notify, pay, release, reserve

SLOW, NO, LOST = bt.After(5), bt.After(5, bt.Refused("no")), bt.Unknown(landed=True)
STAGES = {
    "assessing": (assess, SLOW, "cancelled", "assess"),
    "reserving": (reserve, SLOW, "cancelled", "assess reserve release"),
    "reserve backing off": (reserve, bt.Busy, "cancelled", "assess reserve"),
    "reserve lost": (reserve, LOST, "cancelled", "assess reserve reserve release"),
    "reserve about to be refused": (reserve, NO, "cancelled", "assess reserve"),
    "pay backing off": (pay, bt.Busy, "cancelled", "assess reserve pay release"),
    "paying": (pay, SLOW, "succeeded", "assess reserve pay notify"),
    "pay lost": (pay, LOST, "succeeded", "assess reserve pay pay notify"),
    "pay about to be refused": (pay, NO, "failed", "assess reserve pay release escalate"),
    "notifying": (notify, SLOW, "succeeded", "assess reserve pay notify"),
    "notice backing off": (notify, bt.Busy, "succeeded", "assess reserve pay notify notify"),
    "finished": (notify, ..., "succeeded", "assess reserve pay notify"),
}


@pytest.mark.parametrize("stage", STAGES)
def test_closing_releases_before_the_payment_is_sent_and_changes_nothing_after(stage):
    tool, outcome, status, calls = STAGES[stage]
    desk = Desk()
    desk.script(tool, outcome)
    for signal in (requested("A", 100), closed(), closed()):
        desk.send(signal)
    desk.advance(HOUR)
    assert desk.outcome() == ("agent", status, calls)


def test_closing_withdraws_the_open_approval_and_spares_other_orders():
    desk = Desk(requested("A", 900), requested("B", 900))
    request = desk.request_for("A")
    desk.send(closed("A"))
    assert desk.approve(request, by="fiona").reason == "resolved"
    assert desk.outcome() == ("hybrid", "cancelled", "assess reserve release")
    assert [request.key for request in desk.approvals()] == ["B"]


def test_closing_does_not_call_off_a_fallback_that_has_begun():
    desk = Desk()
    desk.script(pay, bt.Refused("no"))
    desk.script(release, SLOW)
    desk.send(requested())
    desk.send(closed())
    desk.advance(HOUR)
    assert desk.outcome() == ("deterministic", "failed", "reserve pay release escalate")


def test_a_release_that_is_refused_after_closing_reaches_a_person():
    desk = Desk(requested("A", 900))
    desk.script(release, bt.Refused("no"))
    desk.send(closed())
    assert desk.outcome() == ("hybrid", "failed", "assess reserve release escalate")


def test_an_approved_payment_is_not_made_if_the_order_closed_during_a_compromise():
    desk = Desk(requested("A", 900), compromised())
    desk.approve(desk.request_for(), by="fiona")
    desk.send(closed())
    # The key is revoked, so a release now could only be refused.
    assert desk.outcome() == ("hybrid", "suspended", "assess reserve")
    desk.send(rotated())
    assert desk.outcome() == ("hybrid", "cancelled", "assess reserve release")


def test_the_release_of_a_cancelled_run_waits_for_the_rotation():
    desk = Desk(requested("A", 900), compromised())
    desk.cancel("A", by="olga")
    desk.restart(after=HOUR)
    assert desk.calls("A") == "assess reserve"
    desk.send(rotated())
    assert desk.outcome() == ("hybrid", "cancelled", "assess reserve release")


def test_a_release_is_not_sent_again_on_a_key_that_has_since_been_revoked():
    desk = Desk(requested("A", 900))
    desk.script(release, bt.Busy)
    desk.send(closed())
    desk.send(compromised())
    desk.advance(HOUR)
    assert desk.landed(release) == []
    desk.send(rotated())
    assert desk.outcome() == ("hybrid", "cancelled", "assess reserve release release")


def test_no_payment_slips_out_when_many_orders_close_during_a_compromise():
    orders = [str(n) for n in range(100)]
    desk = Desk()
    desk.script(reserve, then=SLOW)
    for signal in [*map(requested, orders), compromised(), *map(closed, orders)]:
        desk.send(signal)
    desk.advance(HOUR)
    desk.send(rotated())
    desk.advance(HOUR)
    assert {run.status for run in desk.runs()} == {"cancelled"}
    assert (desk.paid(), len(desk.landed(reserve)), len(desk.landed(release))) == ([], 64, 64)
