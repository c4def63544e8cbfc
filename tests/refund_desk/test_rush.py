"""The cap holds under real concurrency."""

import random
import time
from collections import Counter
from decimal import Decimal

import bt_exec as bt
from tests.refund_desk.children import run_to_the_end, write_signals
from tests.refund_desk.servers import HANG_UP, Bank
from tests.refund_desk.signals import requested


def test_300_requests_at_a_slow_bank_that_loses_answers_pay_exactly_what_fits_the_cap(tmp_path):
    seen, lost = set(), []

    def meddle(post, land):
        chance = random.Random(f"{post.order} {post.name}")
        time.sleep(chance.uniform(0.01, 0.08))
        answer, is_first = land(), post.key not in seen
        seen.add(post.key)
        if is_first and post.name != "notify" and chance.random() < 0.2:
            lost.append(post.name)
            return HANG_UP
        return answer

    write_signals(tmp_path, [requested(str(n), 45.10) for n in range(300)])
    with Bank(meddle) as bank:
        run_to_the_end(tmp_path, bank)

    assert set(lost) == {"reserve", "pay", "release", "escalate"}
    paid = [Decimal(post.body["amount"]) for post in bank.books if post.name == "pay"]
    assert sum(paid) == Decimal("4961.00")
    runs = bt.Store(tmp_path / "desk.db").runs()
    assert Counter((run.status, bank.booked(run.key)) for run in runs) == {
        ("succeeded", "reserve pay notify"): 110,
        ("failed", "reserve release escalate"): 190,
    }
