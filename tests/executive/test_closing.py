"""Closing: what ends, what is left, and what the next executive finds."""

import threading
from concurrent.futures import ThreadPoolExecutor

import bt_exec as bt
from tests.executive.parts import PATIENCE, Job, entries, finish, one_call, statuses, until


def is_closing(executive):
    try:
        executive.send("{}")
    except bt.Error:
        return True
    return False


def test_close_waits_for_calls_in_flight_and_leaves_queued_ones_for_the_next_start(tmp_path):
    started, go = [], threading.Event()

    def work(name: str):
        started.append(name)
        go.wait(PATIENCE)

    unit = one_call(work)
    with bt.Executive(unit, tmp_path / "db", slots=1) as executive, ThreadPoolExecutor() as threads:
        executive.send(Job(name="a"))
        executive.send(Job(name="b"))
        closing = threads.submit(executive.close, PATIENCE)
        until(lambda: is_closing(executive))
        assert not closing.done()
        go.set()
        closing.result()
    assert (started, statuses(executive)) == (["a"], {"a": "succeeded", "b": "running"})

    with bt.Executive(unit, tmp_path / "db") as executive:
        finish(executive)
    assert (started, statuses(executive)) == (["a", "b"], {"a": "succeeded", "b": "succeeded"})
    assert entries(executive, "call.unknown") == []


def test_a_call_that_outlasts_the_grace_is_asked_to_stop_and_is_then_in_doubt(tmp_path):
    stopped = []
    unit = one_call(lambda call: stopped.append(call.stop.wait(PATIENCE)))
    with bt.Executive(unit, tmp_path / "db") as executive:
        executive.send(Job(name="a"))
        executive.close(0.05)
    assert until(lambda: stopped) == [True]
    with bt.Executive(unit, tmp_path / "db") as executive:
        finish(executive)
    assert (stopped, statuses(executive)) == ([True], {"a": "in_doubt"})


def test_signals_handed_over_before_the_close_are_all_stored(tmp_path):
    with bt.Executive(one_call(), tmp_path / "db") as executive:
        replies = [executive.submit(Job(name=str(n))) for n in range(200)]
        executive.close(0)
    assert all(reply.result(0).accepted for reply in replies)
    assert len(executive.runs()) == 200


def test_law_1_senders_that_race_a_close_are_each_stored_or_told(tmp_path):
    acknowledged = []

    def keep_sending(sender):
        for n in range(100_000):
            try:
                executive.send(Job(name=f"{sender}-{n}"))
            except bt.Error:
                return
            acknowledged.append(f"{sender}-{n}")

    with ThreadPoolExecutor(4) as threads, bt.Executive(one_call(), tmp_path / "db") as executive:
        senders = [threads.submit(keep_sending, sender) for sender in "abcd"]
        until(lambda: len(acknowledged) > 20)
    assert [sender.result() for sender in senders] == [None] * 4
    assert sorted(statuses(executive)) == sorted(acknowledged)


def test_stopping_on_purpose_with_a_call_in_flight_is_no_death(tmp_path):
    begun, go = threading.Semaphore(0), threading.Event()

    def slow():
        begun.release()
        go.wait(PATIENCE)

    unit = one_call(slow, effect="none")
    for _ in range(6):
        with bt.Executive(unit, tmp_path / "db") as executive:
            executive.send(Job(name="a"))
            assert begun.acquire(timeout=PATIENCE)
            executive.close(0)
    go.set()
    assert executive.switches() == []
