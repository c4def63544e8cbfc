"""Slots, timeouts, late answers and stopping, with real threads and tasks."""

import asyncio
import threading

import pytest

import bt_exec as bt
from tests.executive.parts import (
    PATIENCE,
    Alarm,
    Job,
    entries,
    finish,
    new_unit,
    one_call,
    statuses,
    until,
)


def blocking(kind, started, go):
    def sync(name: str):
        started.append(name)
        go.wait(PATIENCE)

    async def coroutine(name: str):
        started.append(name)
        while not go.is_set():
            await asyncio.sleep(0.005)

    return sync if kind == "sync" else coroutine


KINDS = pytest.mark.parametrize("kind", ["sync", "async"])


@KINDS
def test_no_more_calls_are_in_flight_than_there_are_slots(tmp_path, kind):
    started, go = [], threading.Event()
    with bt.Executive(one_call(blocking(kind, started, go)), tmp_path / "db", slots=3) as executive:
        for name in "abcdefgh":
            executive.send(Job(name=name))
        until(lambda: len(started) >= 3)
        sent = len(entries(executive, "call.sent"))
        first = sorted(started)
        go.set()
        finish(executive)
    assert (sent, first) == (3, ["a", "b", "c"])
    assert sorted(started) == list("abcdefgh")
    assert set(statuses(executive).values()) == {"succeeded"}


@KINDS
def test_law_16_a_reflex_responds_while_every_ordinary_slot_hangs(tmp_path, kind):
    started, go, braked = [], threading.Event(), threading.Event()
    unit = one_call(blocking(kind, started, go), scope="work", timeout=PATIENCE * 2)
    brake = unit.tool(lambda: braked.set(), name="brake")
    unit.reflex("alarm", when=lambda site: site.alarm, closes="work", do=bt.Act(brake))
    with bt.Executive(unit, tmp_path / "db", slots=2) as executive:
        for name in "abcdef":
            executive.send(Job(name=name))
        until(lambda: len(started) == 2)
        executive.send(Alarm())
        until(lambda: entries(executive, "call.done"))
        assert [done["tool"] for done in entries(executive, "call.done")] == ["brake"]
        go.set()
        finish(executive)
        assert sorted(started) == ["a", "b"]
        executive.send(Alarm(on=False))
        finish(executive)
    assert braked.is_set()
    assert statuses(executive) == dict.fromkeys("abcdef", "succeeded")


def test_law_10_a_timeout_is_unknown_and_a_late_answer_settles_it(tmp_path):
    started, go = [], threading.Event()
    unit = one_call(blocking("sync", started, go), timeout=0.05)
    with bt.Executive(unit, tmp_path / "db") as executive:
        executive.send(Job(name="a"))
        until(lambda: statuses(executive) == {"a": "in_doubt"})
        assert executive.run("a").reason == "work: no answer within 0.05 s"
        go.set()
        until(lambda: statuses(executive) == {"a": "succeeded"})
    assert started == ["a"]


def test_law_10_a_late_refusal_settles_nothing(tmp_path):
    go, refused = threading.Event(), threading.Event()

    def work(name: str):
        go.wait(PATIENCE)
        refused.set()
        raise bt.Refused("no")

    with bt.Executive(one_call(work, timeout=0.05), tmp_path / "db") as executive:
        executive.send(Job(name="a"))
        until(lambda: statuses(executive) == {"a": "in_doubt"})
        go.set()
        until(refused.is_set)
        finish(executive)
    assert statuses(executive) == {"a": "in_doubt"}


def test_a_hung_attempt_gives_its_slot_back_once(tmp_path):
    started, go, hung = [], threading.Event(), threading.Event()
    unit = new_unit()
    stuck = unit.tool(lambda: hung.wait(PATIENCE), name="stuck", grant=True, timeout=0.05)
    unit.tree(on=Alarm, name="stuck")(lambda: bt.Act(stuck))
    one_call(blocking("sync", started, go), unit=unit)
    with bt.Executive(unit, tmp_path / "db", slots=1) as executive:
        [run] = executive.send(Alarm()).runs
        executive.send(Job(name="a"))
        until(lambda: started)
        hung.set()
        until(lambda: executive.run(run).status == "succeeded")
        executive.send(Job(name="b"))
        sent = [entry["tool"] for entry in entries(executive, "call.sent")]
        go.set()
    assert sent == ["stuck", "work"]


def test_an_async_tool_is_cancelled_at_its_timeout_and_sent_again_under_its_key(tmp_path):
    calls, cancelled = [], []

    async def work(name: str, call: bt.Call):
        calls.append(call)
        try:
            await asyncio.sleep(PATIENCE if call.attempt == 1 else 0)
        except asyncio.CancelledError:
            cancelled.append(call.attempt)
            raise

    with bt.Executive(one_call(work, timeout=0.5, resend="same-key"), tmp_path / "db") as executive:
        executive.send(Job(name="a"))
        finish(executive)
    assert statuses(executive) == {"a": "succeeded"}
    assert cancelled == [1]
    assert [(c.key, c.attempt, c.stop.is_set()) for c in calls] == [
        (calls[0].key, 1, True),
        (calls[0].key, 2, False),
    ]


def test_law_10_reconcile_is_not_believed_while_the_attempt_still_runs(tmp_path):
    started, go = [], threading.Event()

    def not_seen():
        raise bt.Refused("no record of it")

    unit = one_call(blocking("sync", started, go), timeout=0.05, reconcile=not_seen)
    with bt.Executive(unit, tmp_path / "db") as executive:
        executive.send(Job(name="a"))
        finish(executive)
        assert statuses(executive) == {"a": "in_doubt"}
        go.set()
        until(lambda: statuses(executive) == {"a": "succeeded"})
    assert started == ["a"]


@pytest.mark.parametrize(("obeys", "outcome"), [(True, "call.refused"), (False, "call.done")])
def test_law_11_cancelling_sets_stop_and_the_outcome_is_still_recorded(tmp_path, obeys, outcome):
    def work(name: str, call: bt.Call):
        assert call.stop.wait(PATIENCE)
        if obeys:
            raise bt.Stopped

    with bt.Executive(one_call(work), tmp_path / "db") as executive:
        [run] = executive.send(Job(name="a")).runs
        executive.cancel(run, by="bea")
        finish(executive)
    kinds = [entry.kind for entry in executive.ledger() if entry.kind.startswith("call.")]
    assert kinds[-3:] == ["call.sent", "call.stop_asked", outcome]
    assert statuses(executive) == {"a": "cancelled"}


@KINDS
@pytest.mark.parametrize("error", [SystemExit, KeyboardInterrupt, asyncio.CancelledError, OSError])
def test_law_6_nothing_that_a_tool_raises_stops_the_executive(tmp_path, kind, error):
    def sync(name: str):
        if name == "bad":
            raise error

    async def coroutine(name: str):
        sync(name)

    unit = one_call(sync if kind == "sync" else coroutine)
    with bt.Executive(unit, tmp_path / "db", slots=1) as executive:
        executive.send(Job(name="bad"))
        executive.send(Job(name="good"))
        finish(executive)
    assert statuses(executive) == {"bad": "in_doubt", "good": "succeeded"}


@pytest.mark.parametrize("slots", [0, -1, 1.5])
def test_a_senseless_number_of_slots_is_refused(tmp_path, slots):
    with pytest.raises(ValueError, match="whole number of 1 or more"):
        bt.Executive(one_call(), tmp_path / "db", slots=slots)
