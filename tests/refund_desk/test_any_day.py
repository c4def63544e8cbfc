"""Whatever happens in a day, the books obey the policy."""

import random
from collections import Counter

import pytest

import bt_exec as bt
from tests.refund_desk.signals import closed, compromised, requested, rotated
from tests.refund_desk.simulated import HOUR, Desk
from trees.refund_desk import unit
from trees.refund_desk.tools import escalate, notify, pay, release, reserve

FAULTS = [bt.Busy, bt.Unknown, bt.Unknown(landed=True), bt.After(3), bt.After(15), ..., ..., ...]


def live_a_day(seed):
    """Also checks, input by input, that no reserve or payment starts when it must not."""
    chance, desk, is_compromised, closed_orders = random.Random(seed), Desk(), False, set()
    for tool in (reserve, pay, notify, release, escalate):
        refusals = [bt.Refused("no")] if tool in (reserve, pay) else []
        desk.script(tool, *chance.choices(FAULTS + refusals, k=30))
    for _ in range(100):
        order, before, move = str(chance.randrange(25)), desk.attempts, chance.random()
        if move < 0.4:
            desk.send(requested(order, chance.choice([45, 450, 450, 1900, 6000])))
        elif move < 0.5:
            closed_orders.add(order)
            desk.send(closed(order))
        elif move < 0.6:
            is_compromised = not is_compromised
            desk.send(compromised() if is_compromised else rotated())
        elif move < 0.65:
            desk.restart()
        elif move < 0.8 and desk.approvals():
            chance.choice([desk.approve, desk.reject])(desk.approvals()[0].id, by="fiona")
        else:
            desk.advance(chance.choice([1, 2, 20]))
        for attempt in desk.attempts[len(before) :]:
            if attempt.tool in ("reserve", "pay"):
                assert not is_compromised
                is_first = all(earlier.key != attempt.key for earlier in before)
                assert not (is_first and attempt.arguments.order in closed_orders)
    desk.send(rotated())
    desk.advance(100 * HOUR)
    return desk


@pytest.mark.parametrize("seed", range(20))
def test_the_books_obey_the_policy(seed):
    desk = live_a_day(seed)
    assert sum(payment.amount for payment in desk.landed(pay)) <= 5000
    for run in desk.runs():
        books = Counter(a.tool for a in desk.attempts if a.run == run.id and a.landed)
        del books["assess"]
        assert set(books.values()) <= {1}, run
        assert books["notify"] <= books["pay"] <= books["reserve"] - books["release"], run
        if run.status != "in_doubt":
            assert run.status in ("succeeded", "failed", "cancelled"), run
            assert books["reserve"] == books["pay"] + books["release"], run
            assert books["escalate"] or run.status != "failed", run
            assert run.status == "succeeded" or not books["pay"], run
    assert bt.check_replay(unit, desk).difference is None
