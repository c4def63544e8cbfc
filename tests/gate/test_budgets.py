"""Law 13: a rolling budget holds under any concurrency."""

import decimal
from decimal import Decimal

import pytest

import bt_exec as bt
from tests.calls.rig import DAY, FINANCE, HOUR, LOST, Rig


def capped(*outcomes, then=..., approval=None, **terms):
    rig = Rig(cap=100, **terms)
    sim = rig.simulate(bt.Act(rig.pay, approval=approval))
    sim.script(rig.pay, *outcomes, then=then)
    return sim


def pay(sim, *amounts):
    return [sim.run(sim.go(amount).runs[0]).status for amount in amounts]


def test_law_13_a_cap_may_be_reached_but_not_passed_by_calls_in_flight():
    sim = capped(then=bt.After(5))
    assert pay(sim, 101, 60, 41, 40, 1) == ["failed", "running", "failed", "running", "failed"]
    assert sim.run("r3").reason == (
        "pay was refused (cap): 41 on top of 60 would pass the limit of 100"
    )


def test_law_13_the_window_rolls_payment_by_payment():
    sim = capped()
    pay(sim, 60)
    sim.advance(HOUR)
    pay(sim, 40)
    sim.restart(after=DAY - HOUR - 1e-6)
    assert pay(sim, 1) == ["failed"]
    sim.advance(1e-6)
    assert pay(sim, 61, 60, 1) == ["failed", "succeeded", "failed"]


def test_law_13_many_small_expired_payments_make_room_for_a_large_one():
    sim = capped()
    pay(sim, *[2] * 50)
    sim.advance(DAY)
    assert pay(sim, 1, 99, 1) == ["succeeded", "succeeded", "failed"]


def test_law_13_a_call_in_doubt_counts_as_happening_now_however_old():
    sim = capped(LOST, resend="never")
    pay(sim, 100)
    sim.advance(3 * DAY)
    assert pay(sim, 1) == ["failed"]
    sim.say_it(happened=True)
    sim.advance(DAY - 1)
    assert pay(sim, 1) == ["failed"]
    sim.advance(1)
    assert pay(sim, 100) == ["succeeded"]


def test_law_13_a_resend_does_not_count_against_itself():
    sim = capped(LOST, bt.Busy)
    pay(sim, 60)
    sim.advance(2)
    assert pay(sim, 41) == ["failed"]
    sim.advance(HOUR)
    assert (sim.status, pay(sim, 40, 1)) == ("succeeded", ["succeeded", "failed"])


@pytest.mark.parametrize("outcome", [bt.Refused, bt.Busy, bt.Unknown])
def test_law_13_what_did_not_happen_frees_its_share(outcome):
    sim = capped(outcome, resend="never")
    pay(sim, 100)
    if outcome is bt.Unknown:
        sim.say_it(happened=False)
    assert pay(sim, 100) == ["succeeded"]
    sim.advance(HOUR)
    assert sim.effects == ["pay"]


def test_law_13_approvals_do_not_lift_the_cap():
    sim = capped(approval=FINANCE)
    pay(sim, 60, 60)
    for request in sim.approvals():
        sim.approve(request.id, by="fiona")
    assert sim.statuses == ["succeeded", "failed"]


def test_law_13_a_negative_amount_does_not_make_room():
    assert pay(capped(), -50, 150) == ["failed", "failed"]


def test_law_13_tools_share_a_budget_and_a_refusal_by_one_budget_spends_no_other():
    rig = Rig(cap=100)
    cap, rate = rig.unit.budgets["cap"], rig.unit.budget("rate", limit=1, per=60)
    wire = rig.tool("wire", spends={cap: lambda given: given.amount, rate: 1})
    sim = rig.simulate(bt.Fallback(bt.Act(wire), bt.Act(rig.pay)))
    assert pay(sim, 50, 50, 1) == ["succeeded", "succeeded", "failed"]
    assert sim.sent == ["wire", "pay"]


@pytest.mark.parametrize("cost", [0.1, Decimal("0.1")])
def test_law_13_sums_are_exact_whatever_the_applications_precision(cost):
    rig = Rig()
    tool = rig.tool("wire", spends={rig.unit.budget("cap", limit=1.2, per=DAY): lambda: cost})
    sim = rig.simulate(bt.Repeat(20, bt.Act(tool)))
    with decimal.localcontext(prec=1):
        sim.go()
    assert len(sim.sent) == 12
