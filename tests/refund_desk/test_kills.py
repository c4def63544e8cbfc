"""`kill -9` loses no payment, doubles none, and sends no notice twice."""

import random
import signal
import threading
import time
from collections import Counter

import pytest

import bt_exec as bt
from tests.executive.parts import PATIENCE, sql, statuses, until
from tests.refund_desk.children import desk_process, run_to_the_end, write_signals
from tests.refund_desk.servers import HANG_UP, Answer, Bank
from tests.refund_desk.signals import compromised, requested, rotated
from tests.sizes import seeds
from trees.refund_desk import unit


def sound_store(folder):
    store = bt.Store(folder / "desk.db")
    assert sql(folder / "desk.db", "PRAGMA integrity_check") == [("ok",)]
    assert bt.check_replay(unit, store).difference is None
    return store


@pytest.mark.parametrize(
    ("fatal", "asked", "status"),
    [
        ("reserve", "reserve reserve pay notify", "succeeded"),
        ("pay", "reserve pay pay notify", "succeeded"),
        ("notify", "reserve pay notify", "in_doubt"),
        ("release", "reserve pay release release escalate", "failed"),
        ("escalate", "reserve pay release escalate escalate", "failed"),
        ("revoke", "revoke revoke", None),
    ],
)
def test_a_kill_as_a_call_lands_neither_loses_nor_doubles_it(tmp_path, fatal, asked, status):
    landed, killed = threading.Event(), threading.Event()

    def meddle(post, land):
        answer = Answer(402) if (post.name, status) == ("pay", "failed") else land()
        if post.name != fatal or killed.is_set():
            return answer
        landed.set()
        killed.wait(PATIENCE)
        return HANG_UP

    write_signals(tmp_path, [requested() if status else compromised()])
    with Bank(meddle) as bank:
        with desk_process(tmp_path, bank) as child:
            until(lambda: landed.is_set() or child.poll() is not None)
        killed.set()
        assert child.returncode == -signal.SIGKILL, (tmp_path / "output").read_text()
        run_to_the_end(tmp_path, bank)
    assert " ".join(post.name for post in bank.posts) == asked
    assert len({post.key for post in bank.posts if post.name == fatal}) == 1
    assert set(bank.counts().values()) == {1}
    assert statuses(sound_store(tmp_path)) == ({"A": status} if status else {})


def a_mixed_day():
    """Sixty payments that fit the cap, some that the bank refuses, hand-overs and a leaked key."""
    amounts = {f"pay-{n}": f"{10 + n}.25" for n in range(60)}
    signals = [requested(order, amount) for order, amount in amounts.items()]
    signals += [requested(f"refuse-{n}") for n in range(10)]
    signals += [requested(f"large-{n}", 9000) for n in range(5)]
    signals[30:30] = [compromised(), rotated()]
    return amounts, signals


@pytest.mark.parametrize("seed", seeds(1, of=3))
def test_kills_at_random_moments_neither_lose_nor_double_anything(tmp_path, seed):
    chance, (amounts, signals) = random.Random(seed), a_mixed_day()

    def meddle(post, land):
        pauses = random.Random(f"{seed} {post.order} {post.name}")
        time.sleep(pauses.uniform(0, 0.03))
        is_refused = post.name == "pay" and post.order.startswith("refuse")
        answer = Answer(402) if is_refused else land()
        time.sleep(pauses.uniform(0, 0.03))
        return answer

    write_signals(tmp_path, signals)
    with Bank(meddle) as bank:
        # A crash uses up one of a call's five tries, so four kills can exhaust none.
        for _ in range(4):
            moment = len(bank.posts) + chance.randint(1, 50)
            with desk_process(tmp_path, bank) as child:
                until(lambda n=moment: len(bank.posts) >= n or child.poll() is not None)
                time.sleep(chance.uniform(0, 0.02))
        run_to_the_end(tmp_path, bank)

    store = sound_store(tmp_path)
    runs = {run.key: run for run in store.runs()}
    assert len(store.runs()) == len(runs) == 75
    assert list(store.ledger(kind="call.unknown")), "no kill hit a call"
    paid = [(post.order, post.body["amount"]) for post in bank.books if post.name == "pay"]
    assert sorted(paid) == sorted(amounts.items())
    assert set(Counter((post.order, post.name) for post in bank.books).values()) == {1}
    assert bank.counts()["revoke"] == 1
    for order, run in runs.items():
        outcome = run.status, bank.booked(order), run.reason.partition(":")[0]
        assert outcome in ENDINGS[order.partition("-")[0]], run


ENDINGS = {
    "pay": [
        ("succeeded", "reserve pay notify", ""),
        ("in_doubt", "reserve pay notify", "notify"),
        ("in_doubt", "reserve pay", "notify"),
    ],
    # A refusal of the resend cannot show that the attempt which was cut off did not happen.
    "refuse": [
        ("failed", "reserve release escalate", "pay was refused (receiver)"),
        ("in_doubt", "reserve", "pay"),
    ],
    "large": [("succeeded", "escalate", "")],
}
