"""Tries, backoff and doubt, on the virtual clock."""

import pytest

import bt_exec as bt
from tests.refund_desk.signals import requested
from tests.refund_desk.simulated import HOUR, NOON, Desk
from trees.refund_desk.tools import notify, pay, reserve


def after_an_hour(tool, *outcomes, then=...):
    desk = Desk()
    desk.script(tool, *outcomes, then=then)
    desk.send(requested())
    desk.advance(HOUR)
    return desk


def seconds_of(desk, tool):
    return [(a.time - NOON).total_seconds() for a in desk.attempts if a.tool == tool.name]


@pytest.mark.parametrize(
    ("tool", "outcome", "status", "afterwards"),
    [
        (pay, bt.Busy, "failed", ["release", "escalate"]),
        (pay, bt.Unknown, "in_doubt", []),
        (reserve, bt.Busy, "failed", ["escalate"]),
        (reserve, bt.Unknown, "in_doubt", []),
        (notify, bt.Busy, "succeeded", []),
    ],
)
def test_a_call_gets_five_tries_under_one_key_backing_off_from_a_second(
    tool, outcome, status, afterwards
):
    desk = after_an_hour(tool, then=outcome)
    assert seconds_of(desk, tool) == [0, 1, 3, 7, 15]
    assert len({a.key for a in desk.attempts if a.tool == tool.name}) == 1
    assert desk.run("A").status == status
    assert desk.calls().rpartition(tool.name)[2].split() == afterwards


def test_retry_after_is_honoured_across_a_restart():
    desk = Desk()
    desk.script(pay, bt.Busy("later", 90))
    desk.send(requested())
    desk.restart(after=10)
    desk.advance(HOUR)
    assert seconds_of(desk, pay) == [0, 90]


def test_the_bank_has_ten_seconds():
    assert seconds_of(after_an_hour(pay, bt.After(9.9)), pay) == [0]
    assert seconds_of(after_an_hour(pay, bt.After(60, bt.Unknown)), pay) == [0, 11]


def test_a_crash_uses_up_a_try():
    desk = Desk()
    desk.script(pay, then=bt.After(9))
    desk.send(requested())
    for tries in range(1, 7):
        assert len(seconds_of(desk, pay)) == min(tries, 5)
        desk.restart()
        desk.advance(2 ** (tries - 1))
    assert (desk.run("A").status, desk.paid()) == ("in_doubt", [("A", "19.90")])


def test_a_lost_payment_whose_resend_is_refused_is_in_doubt_and_nothing_is_released():
    desk = after_an_hour(pay, bt.Unknown(landed=True), bt.Refused("no"))
    assert desk.outcome() == ("deterministic", "in_doubt", "reserve pay pay")


def test_a_lost_notice_is_never_sent_again():
    desk = after_an_hour(notify, bt.Unknown)
    desk.restart(after=HOUR)
    assert desk.outcome() == ("deterministic", "in_doubt", "reserve pay notify")
