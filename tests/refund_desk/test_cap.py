"""Payments total at most 5,000 in any 24 hours of the executive's clock."""

import bt_exec as bt
from tests.refund_desk.signals import requested
from tests.refund_desk.simulated import HOUR, INSTANT, Desk
from trees.refund_desk.tools import escalate, pay


def spend(desk, order, amount, **attributes):
    desk.send(requested(order, amount, **attributes))
    if desk.run(order).status == "waiting":
        desk.approve(desk.request_for(order), by="fiona")
    return desk.run(order).status


def test_the_cap_can_be_reached_and_not_passed_by_a_cent():
    desk = Desk()
    assert [spend(desk, "A", "4999.99"), spend(desk, "B", "0.02"), spend(desk, "C", "0.01")] == [
        "succeeded",
        "failed",
        "succeeded",
    ]
    assert desk.calls("B") == "reserve release escalate"
    assert "daily cap" in desk.landed(escalate)[0].why


def test_the_window_rolls_and_survives_a_restart():
    desk = Desk()
    spend(desk, "first", 3000)
    desk.advance(13 * HOUR)
    spend(desk, "second", 2000)
    desk.restart(after=11 * HOUR - INSTANT)
    assert spend(desk, "too soon", 1) == "failed"
    desk.advance(INSTANT)
    assert spend(desk, "too much", "3000.01") == "failed"
    assert spend(desk, "what was freed", 3000) == "succeeded"


def test_a_signals_own_time_does_not_move_the_window():
    desk = Desk()
    spend(desk, "A", 5000, time="2020-01-01T00:00:00Z")
    assert spend(desk, "B", 1, time="2030-01-01T00:00:00Z") == "failed"


def test_an_approval_does_not_lift_the_cap():
    desk = Desk(requested("A", 3000), requested("B", 3000))
    for order in "BA":
        desk.approve(desk.request_for(order), by="fiona")
    assert desk.paid() == [("B", "3000.00")]
    assert desk.outcome("A") == ("hybrid", "failed", "assess reserve release escalate")


def test_a_payment_in_flight_counts_until_it_is_refused():
    desk = Desk()
    desk.script(pay, bt.After(5, bt.Refused("no")))
    spend(desk, "A", 5000)
    assert spend(desk, "B", 1) == "failed"
    desk.advance(5)
    assert spend(desk, "C", 5000) == "succeeded"


def test_a_payment_in_doubt_counts_for_as_long_as_it_is_in_doubt():
    desk = Desk()
    desk.script(pay, bt.Unknown(landed=True), bt.Refused("no"))
    spend(desk, "A", 5000)
    desk.advance(72 * HOUR)
    assert spend(desk, "B", 1) == "failed"


def test_a_resend_is_not_counted_twice():
    desk = Desk()
    desk.script(pay, bt.Unknown(landed=True))
    spend(desk, "A", 3000)
    desk.advance(5)
    spend(desk, "B", 2000)
    assert desk.paid() == [("A", "3000.00"), ("B", "2000.00")]
