"""Law 1 over HTTP: 202 means durable, whatever happens to the process next."""

import http.client
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import bt_exec as bt
from tests.executive.parts import entries, until
from tests.refund_desk.servers import Bank
from tests.refund_desk.signals import requested
from tests.server.rig import serve_process

CLIENTS = 16
BEFORE_THE_KILL = 200


def post_until_it_dies(desk, client, acknowledged, enough):
    """Half of the clients post batches. Returns the request that got no answer."""
    turns = count()
    while True:
        turn = next(turns)
        orders = [f"{client}-{turn}-{n}" for n in range(4 if client % 2 else 1)]
        signals = [requested(order, "1.00", id=order) for order in orders]
        try:
            answer = desk.send(signals if client % 2 else signals[0])
        except (OSError, http.client.HTTPException):
            return signals
        assert answer.status == 202, answer.body
        acknowledged += signals
        if len(acknowledged) >= BEFORE_THE_KILL:
            enough.set()
        time.sleep(0.02)


def test_with_16_clients_and_a_kill_each_signal_that_got_202_is_handled_exactly_once(tmp_path):
    acknowledged, enough = [], threading.Event()
    with Bank() as bank, ThreadPoolExecutor(CLIENTS) as pool:
        with serve_process("trees.refund_desk", tmp_path, BANK_URL=bank.url) as desk:
            clients = [
                pool.submit(post_until_it_dies, desk, n, acknowledged, enough)
                for n in range(CLIENTS)
            ]
            until(lambda: enough.is_set() and bank.counts()["pay"])
            desk.process.kill()
            unanswered = [signal for client in clients for signal in client.result()]
        store = bt.Store(tmp_path / "db")
        assert {run.key for run in store.runs()} >= {signal["id"] for signal in acknowledged}
        assert {run.status for run in store.runs()} - {"succeeded"}, "the kill cut nothing short"

        with serve_process("trees.refund_desk", tmp_path, BANK_URL=bank.url) as desk:
            assert {answer.status for answer in pool.map(desk.send, unanswered)} == {202}
            repeats = desk.send(acknowledged[:1000]).body["signals"]
            assert {receipt["reason"] for receipt in repeats} == {"duplicate"}
            until(lambda: set(desk.read("/unit", "fiona")["runs"]) <= {"succeeded", "in_doubt"})

    once = Counter(signal["id"] for signal in acknowledged + unanswered)
    assert set(once.values()) == {1}
    taken = (data for data in entries(store, "signal.accepted") if data["source"] == "shop")
    assert Counter(data["id"] for data in taken) == once
    assert Counter(run.key for run in store.runs()) == once
    assert Counter(post.order for post in bank.books if post.name == "pay") == once
    # A notice that was in flight is in doubt, and is never sent twice.
    notices = Counter(post.order for post in bank.books if post.name == "notify")
    assert notices <= once
    assert set(once - notices) <= {run.key for run in store.runs() if run.status == "in_doubt"}
    assert b"-token" not in (tmp_path / "db").read_bytes() + desk.output().encode()
