"""The policy table: modes, the assessor, approvals and the fallback."""

import pytest

import bt_exec as bt
from tests.refund_desk.signals import closed, requested
from tests.refund_desk.simulated import HOUR, INSTANT, Desk, proposal
from trees.refund_desk.assessor import assess
from trees.refund_desk.tools import escalate, notify, pay, release, reserve

ROUTINE = ("deterministic", "succeeded", "reserve pay notify")
ASSESSED = ("agent", "succeeded", "assess reserve pay notify")
WAITING = ("hybrid", "waiting", "assess reserve")
APPROVED = ("hybrid", "succeeded", "assess reserve pay notify")
TURNED_DOWN = ("hybrid", "failed", "assess reserve release escalate")


@pytest.mark.parametrize(
    ("amount", "reason", "outcome"),
    [
        ("0.01", "damaged", ROUTINE),
        ("50.00", "damaged", ROUTINE),
        ("50.00", "late", ROUTINE),
        ("50.00", "missing", ROUTINE),
        ("50.01", "damaged", ASSESSED),
        ("5.00", "Damaged", ASSESSED),
        ("5.00", "", ASSESSED),
        ("500.00", "late", ASSESSED),
        ("500.01", "late", WAITING),
        ("5000.00", "late", WAITING),
        ("5000.01", "late", ("human", "succeeded", "escalate")),
        ("5.00", "maybe fraud", ("agent", "succeeded", "assess")),
        ("900.00", "fraud", ("hybrid", "succeeded", "assess")),
        ("9000.00", "fraud", ("human", "succeeded", "escalate")),
    ],
)
def test_amount_and_reason_choose_the_mode(amount, reason, outcome):
    assert Desk(requested("A", amount, reason)).outcome() == outcome


def test_a_closed_order_is_recorded_with_the_reason_and_makes_no_call():
    desk = Desk(closed(), requested())
    assert (desk.run("A").mode, desk.calls()) == ("none", "")
    assert [entry.data["reason"] for entry in desk.ledger(kind="mode.chosen")] == ["resolved"]


@pytest.mark.parametrize(
    ("amount", "reason"), [(20, "late"), (20, "fraud"), (900, "late"), (9000, "late")]
)
def test_an_order_gets_one_request_however_the_first_went(amount, reason):
    desk = Desk(requested("A", amount, reason))
    before = desk.calls()
    desk.restart(after=HOUR)
    assert desk.send(requested("A", 30)).reason == "duplicate"
    assert (len(desk.runs()), desk.calls()) == (1, before)


def test_a_redelivered_signal_counts_once_whatever_it_now_says():
    desk = Desk(requested("A", id="same"), requested("B", id="same"))
    assert (desk.paid(), desk.reasons_ignored()) == ([("A", "19.90")], ["duplicate"])


def test_a_smaller_proposal_is_what_is_reserved_and_paid():
    desk = Desk()
    desk.script(assess, proposal(60.1))
    desk.send(requested("A", 100))
    assert desk.paid() == [("A", "60.10")]
    assert desk.landed(reserve) == desk.landed(pay)


@pytest.mark.parametrize(("amount", "mode"), [(100, "agent"), (900, "hybrid")])
def test_an_excessive_proposal_is_refused_and_never_trimmed(amount, mode):
    desk = Desk()
    desk.script(assess, proposal(amount + 0.01))
    desk.send(requested("A", amount))
    assert desk.outcome() == (mode, "failed", "assess escalate")
    assert f"more than the {amount}.00 requested" in desk.landed(escalate)[0].why


def test_a_second_request_does_not_raise_what_may_be_paid():
    desk = Desk()
    desk.script(assess, bt.After(5, proposal(400)))
    desk.send(requested("A", 100))
    desk.send(requested("A", 450))
    desk.advance(HOUR)
    assert desk.outcome() == ("agent", "failed", "assess escalate")


@pytest.mark.parametrize(
    "answer",
    [
        ConnectionError,
        bt.After(HOUR),
        "Sure, pay it!",
        None,
        {"decision": "pay", "why": "no amount"},
        proposal(10, "maybe"),
        *map(proposal, [0, -10, 10.001, float("nan"), True]),
    ],
    ids=repr,
)
def test_an_assessor_that_fails_three_times_is_given_up(answer):
    desk = Desk()
    desk.script(assess, answer, answer, answer)
    desk.send(requested("A", 100))
    desk.advance(2 * HOUR)
    assert desk.outcome() == ("agent", "failed", "assess assess assess escalate")


def test_the_assessors_third_answer_counts():
    desk = Desk()
    desk.script(assess, ConnectionError, "nonsense", proposal(80))
    desk.send(requested("A", 100))
    desk.advance(HOUR)
    assert desk.paid() == [("A", "80.00")]


def test_finance_approves_the_very_payment_that_is_made():
    desk = Desk()
    desk.script(assess, proposal(600), then=proposal(900))
    desk.send(requested("A", 900))
    desk.restart()
    [request] = desk.approvals()
    assert (request.tool, request.arguments) == ("pay", {"order": "A", "amount": "600.00"})
    assert desk.approve(request.id, by="fiona").accepted
    assert desk.approve(request.id, by="fiona").reason == "resolved"
    assert (desk.outcome(), desk.paid()) == (APPROVED, [("A", "600.00")])


def test_a_hybrid_run_needs_approval_even_for_a_small_proposal():
    desk = Desk()
    desk.script(assess, proposal(10))
    desk.send(requested("A", 900))
    assert desk.outcome() == WAITING


@pytest.mark.parametrize("answer", [Desk.approve, Desk.reject])
def test_sams_answer_is_refused_and_the_request_stays_open(answer):
    desk = Desk(requested("A", 900))
    request = desk.request_for()
    assert answer(desk, request, by="sam").reason == "unauthorised"
    assert desk.outcome() == WAITING
    desk.approve(request, by="fiona")
    assert desk.outcome() == APPROVED


def test_each_answer_reaches_its_own_order():
    desk = Desk(requested("A", 900), requested("B", 900))
    desk.approve(desk.request_for("B"), by="fiona")
    desk.reject(desk.request_for("A"), by="fiona")
    assert (desk.outcome("A"), desk.outcome("B")) == (TURNED_DOWN, APPROVED)


@pytest.mark.parametrize(
    ("after", "outcome"), [(48 * HOUR - INSTANT, APPROVED), (48 * HOUR, TURNED_DOWN)]
)
def test_finance_has_48_hours(after, outcome):
    desk = Desk(requested("A", 900))
    request = desk.request_for()
    desk.advance(after)
    desk.approve(request, by="fiona")
    assert (desk.outcome(), desk.approvals()) == (outcome, [])


@pytest.mark.parametrize(
    ("tool", "status", "calls"),
    [
        (reserve, "failed", "reserve escalate"),
        (pay, "failed", "reserve pay release escalate"),
        (notify, "succeeded", "reserve pay notify"),
    ],
)
def test_a_refusal_by_the_bank_falls_back_unless_it_is_of_the_notice(tool, status, calls):
    desk = Desk()
    desk.script(tool, bt.Refused("no"))
    desk.send(requested())
    desk.advance(HOUR)
    assert desk.outcome() == ("deterministic", status, calls)


def test_a_refused_release_still_reaches_a_person():
    desk = Desk()
    desk.script(pay, bt.Refused("no"))
    desk.script(release, bt.Refused("no"))
    desk.send(requested())
    assert desk.outcome() == ("deterministic", "failed", "reserve pay release escalate")


def test_a_hand_over_that_the_bank_refuses_fails_the_run():
    desk = Desk()
    desk.script(escalate, then=bt.Refused("no"))
    desk.send(requested("A", 9000))
    desk.advance(HOUR)
    assert desk.outcome()[:2] == ("human", "failed")
    assert desk.landed(escalate) == []
