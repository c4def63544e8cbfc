"""A leaked key stops the money, is revoked once, and a rotation lets the runs go on."""

from itertools import permutations

import pytest

import bt_exec as bt
from tests.refund_desk.signals import compromised, requested, rotated
from tests.refund_desk.simulated import HOUR, Desk
from trees.refund_desk.assessor import assess
from trees.refund_desk.tools import pay, reserve, revoke

SIGNALS = {"C": compromised, "R": rotated}


def credential(word):
    """`C9` is a compromise at nine o'clock, and `R` a rotation with no time."""
    time = {"time": f"2026-03-02T{word[1:]:0>2}:00:00Z"} if word[1:] else {}
    return SIGNALS[word[0]](**time)


def is_stopped(desk):
    desk.send(requested("probe"))
    return {"suspended": True, "succeeded": False}[desk.run("probe").status]


@pytest.mark.parametrize(
    ("words", "revokes", "stopped"),
    [
        ("C1", 1, True),
        ("R1", 0, False),
        ("C1 R2", 1, False),
        ("R2 C1", 0, False),
        ("C2 R1", 1, True),
        ("C1 R1", 1, True),
        ("R1 C1", 1, True),
        ("C1 C1", 1, True),
        ("C1 C2", 2, True),
        ("C2 C1", 1, True),
        ("C1 R2 C3", 2, True),
        ("C1 R3 C2", 1, False),
        ("C1 R2 C2 R2", 2, True),
        ("C R", 1, False),
        ("C C", 2, True),
        ("C R1", 1, True),
        ("R23 C", 1, True),
        ("C23 R", 1, False),
        ("C23 R23", 1, True),
    ],
)
def test_credential_signals_are_ordered_by_time_and_a_tie_is_a_compromise(words, revokes, stopped):
    desk = Desk(*map(credential, words.split()))
    desk.restart()
    assert (len(desk.landed(revoke)), is_stopped(desk)) == (revokes, stopped)


@pytest.mark.parametrize(("words", "stopped"), [("C1 R2 C3 R3", True), ("C1 R2 C3 R4", False)])
def test_the_order_of_arrival_does_not_matter(words, stopped):
    for arrival in permutations(words.split()):
        assert is_stopped(Desk(*map(credential, arrival))) == stopped, arrival


def test_times_are_compared_as_instants_whatever_their_offset():
    assert is_stopped(Desk(credential("C9"), rotated(time="2026-03-02T10:30:00+02:00")))


@pytest.mark.parametrize("tool", [assess, reserve, pay])
def test_a_run_stops_where_it_is_and_goes_on_from_there(tool):
    whole = "assess reserve pay notify"
    desk = Desk()
    desk.script(tool, bt.After(5))
    desk.send(requested("A", 100))
    desk.send(compromised())
    desk.advance(HOUR)
    desk.restart()
    assert desk.outcome() == ("agent", "suspended", whole.partition(tool.name)[0] + tool.name)
    desk.send(rotated())
    assert desk.outcome() == ("agent", "succeeded", whole)


@pytest.mark.parametrize("first_try", [bt.Busy, bt.Unknown(landed=True)])
def test_a_resend_waits_for_the_rotation(first_try):
    desk = Desk()
    desk.script(pay, first_try)
    desk.send(requested())
    desk.send(compromised())
    desk.advance(100 * HOUR)
    assert desk.outcome() == ("deterministic", "suspended", "reserve pay")
    desk.send(rotated())
    assert desk.outcome() == ("deterministic", "succeeded", "reserve pay pay notify")
    assert desk.paid() == [("A", "19.90")]


def test_an_approval_given_during_a_compromise_pays_only_after_the_rotation():
    desk = Desk(requested("A", 900), compromised())
    assert desk.approve(desk.request_for(), by="fiona").accepted
    assert desk.outcome() == ("hybrid", "suspended", "assess reserve")
    desk.send(rotated())
    assert desk.paid() == [("A", "900.00")]


def test_an_open_approval_is_the_same_one_after_the_rotation():
    desk = Desk(requested("A", 900))
    before = desk.approvals()
    desk.send(compromised())
    desk.send(rotated())
    assert (desk.approvals(), desk.run("A").status) == (before, "waiting")


def test_an_approval_that_expires_during_a_compromise_falls_back():
    desk = Desk(requested("A", 900), compromised())
    desk.advance(49 * HOUR)
    desk.send(rotated())
    assert desk.outcome() == ("hybrid", "failed", "assess reserve release escalate")


def test_a_revocation_is_seen_through_even_if_the_key_is_rotated_first():
    desk = Desk()
    desk.script(revoke, bt.Busy, bt.Unknown(landed=True))
    desk.send(compromised())
    desk.send(rotated())
    desk.advance(HOUR)
    assert (desk.calls(), len(desk.landed(revoke))) == ("revoke revoke revoke", 1)


def test_the_money_stays_stopped_if_the_bank_refuses_to_revoke():
    desk = Desk()
    desk.script(revoke, bt.Refused("no"))
    desk.send(compromised())
    assert is_stopped(desk)
