"""A compromise gets through to a desk whose every ordinary slot hangs, and outlasts a kill."""

import json
import os
import signal
import threading
from collections import Counter
from contextlib import suppress

import pytest

import bt_exec as bt
from bt_exec.kernel.flow.slots import DEFAULT_SLOTS
from tests.executive.parts import PATIENCE, entries, statuses, until
from tests.refund_desk.children import desk_process, run_to_the_end, write_signals
from tests.refund_desk.servers import HANG_UP, Bank
from tests.refund_desk.signals import compromised, requested, rotated
from tests.sizes import sizes

PAYING = [f"paying-{n}" for n in range(DEFAULT_SLOTS // 2)]
"""These hang in `pay`. The other slots hang in `reserve`."""
AMOUNT = "8.00"
"""All the orders fit under the daily cap."""


def at(hour):
    return f"2020-01-01T{hour:02}:00:00Z"


class HangingBank(Bank):
    """Until it is let go, it books payments and most reserves, but does not answer them."""

    def __init__(self):
        super().__init__(self._meddle)
        self.hung, self.let_go = [], threading.Event()

    def _meddle(self, post, land):
        answer = land()
        is_spared = post.name == "revoke" or (post.name == "reserve" and post.order in PAYING)
        if is_spared or self.let_go.is_set():
            return answer
        self.hung.append(post)
        self.let_go.wait(10 * PATIENCE)
        return HANG_UP

    def __exit__(self, *exception):
        self.let_go.set()
        super().__exit__(*exception)

    def keys(self, name):
        return [post.key for post in self.posts if post.name == name]


def open_for_writing(fifo):
    """None until the desk has opened its end."""
    with suppress(OSError):
        descriptor = os.open(fifo, os.O_WRONLY | os.O_NONBLOCK)
        os.set_blocking(descriptor, True)
        return open(descriptor, "w")


def hand_over(pipe, signals):
    pipe.writelines(f"{json.dumps(each)}\n" for each in signals)
    pipe.flush()


def calls(store, kind, *tools):
    return [entry for entry in store.ledger(kind=kind) if entry.data["tool"] in tools]


def compromise_a_jammed_desk_and_kill_it(folder, bank, others):
    fifo = folder / "signals.jsonl"
    os.mkfifo(fifo)
    with desk_process(folder, bank) as child, until(lambda: open_for_writing(fifo)) as pipe:
        store = bt.Store(folder / "desk.db")
        hand_over(pipe, [requested(order, AMOUNT) for order in PAYING])
        until(lambda: len(bank.hung) >= len(PAYING))
        hand_over(pipe, [requested(order, AMOUNT) for order in others])
        until(lambda: len(entries(store, "run.started")) == len(PAYING) + len(others))
        until(lambda: len(bank.hung) >= DEFAULT_SLOTS)
        hand_over(pipe, [compromised(time=at(9))])
        until(lambda: calls(store, "call.done", "revoke"))
        child.kill()
        assert child.wait() == -signal.SIGKILL
    fifo.unlink()
    return store


def go_on(folder, bank, *signals):
    write_signals(folder, signals)
    run_to_the_end(folder, bank)


@pytest.mark.parametrize("queued", sizes(20, 500))
def test_law_16_a_compromise_passes_hung_slots_and_holds_until_a_true_rotation(tmp_path, queued):
    others = [f"order-{n}" for n in range(DEFAULT_SLOTS - len(PAYING) + queued)]
    with HangingBank() as bank:
        store = compromise_a_jammed_desk_and_kill_it(tmp_path, bank, others)

        # Revoke went out with no ordinary slot free, and waited for no call to end.
        [fired] = store.ledger(kind="reflex.fired")
        [revoke] = calls(store, "call.sent", "revoke")
        since = [entry for entry in store.ledger() if fired.seq < entry.seq < revoke.seq]
        assert [e.data["slots"]["ordinary"] for e in since if e.kind == "driver.advanced"] == [0]
        assert "attempt.ended" not in {entry.kind for entry in since}
        assert len(calls(store, "call.done", "reserve", "pay")) == len(PAYING)
        assert bank.keys("revoke") == [revoke.data["key"]]

        # The bank is well again, yet nothing is sent: not a resend, a queued call or a new one.
        bank.let_go.set()
        go_on(tmp_path, bank, rotated(time=at(8)), requested("late", AMOUNT))
        orders = [*PAYING, *others, "late"]
        assert statuses(store) == dict.fromkeys(orders, "suspended")
        assert [each["reason"] for each in entries(store, "signal.ignored")] == ["stale"]
        sent = calls(store, "call.sent", "reserve", "pay")
        assert sent[-1].seq < fired.seq
        assert Counter(post.key for post in bank.posts) == Counter(
            entry.data["key"] for entry in [*sent, revoke]
        )

        go_on(tmp_path, bank, rotated(time=at(10)))
        assert statuses(store) == dict.fromkeys(orders, "succeeded")
        # The bank books a key once, so a step that was repeated under a new key would show.
        assert {bank.booked(order) for order in orders} == {"reserve pay notify"}
        resent = {key for key, times in Counter(p.key for p in bank.posts).items() if times > 1}
        assert resent == {post.key for post in bank.hung}

        asked = len(bank.posts)
        go_on(tmp_path, bank, compromised(time=at(11)), requested("later", AMOUNT))
        assert [post.name for post in bank.posts[asked:]] == ["revoke"]
        assert len(set(bank.keys("revoke"))) == len(bank.keys("revoke")) == 2
