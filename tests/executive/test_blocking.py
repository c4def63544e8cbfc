"""Code that blocks: a tool stalls no response, and a guard is named."""

import asyncio
import threading
from functools import cache

import httpx2
import pytest

import bt_exec as bt
from bt_exec.drivers import loops, watchdog
from bt_exec.drivers.sharing import shares_an_async_object
from bt_exec.server.local import ServedExecutive
from tests.executive.parts import (
    PATIENCE,
    Alarm,
    Job,
    entries,
    new_unit,
    on_each_job,
    one_call,
    until,
)


class Blocker:
    """A unit whose ordinary async tool blocks its loop until the response is done."""

    def __init__(self, respond, name="jobs"):
        self.has_begun, self.is_over = threading.Event(), threading.Event()

        async def block():
            self.has_begun.set()
            self.is_over.wait(2 * PATIENCE)

        self.unit = one_call(block, unit=new_unit(name), timeout=3 * PATIENCE)
        response = self.unit.tool(respond, name="respond", timeout=3 * PATIENCE)
        self.unit.reflex("alarm", when=lambda site: site.alarm, do=bt.Act(response))

    def await_the_response(self, records):
        try:
            until(lambda: "respond" in [done["tool"] for done in entries(records, "call.done")])
        finally:
            self.is_over.set()


async def pause():
    await asyncio.sleep(0)


def pause_later():
    return pause()


@pytest.mark.parametrize("respond", [pause, pause_later])
def test_law_16_a_blocking_async_tool_stalls_no_response(tmp_path, respond):
    blocker = Blocker(respond)
    with bt.Executive(blocker.unit, tmp_path / "db") as executive:
        executive.send(Job(name="a"))
        assert blocker.has_begun.wait(PATIENCE)
        executive.send(Alarm())
        blocker.await_the_response(executive)


def test_law_16_nor_one_that_had_begun_before_the_callers_loop_was_blocked(tmp_path):
    responding, is_blocked = threading.Event(), []

    async def respond():
        responding.set()
        while not is_blocked:
            await asyncio.sleep(0.005)

    async def main():
        async with bt.AsyncExecutive(blocker.unit, tmp_path / "db") as executive:
            await executive.send(Alarm())
            await asyncio.to_thread(responding.wait, PATIENCE)
            is_blocked.append(True)
            blocker.await_the_response(executive)

    blocker = Blocker(respond)
    asyncio.run(main())


def test_a_response_that_shares_a_client_runs_on_the_callers_loop(tmp_path, monkeypatch):
    monkeypatch.setattr(loops, "LONGEST_WAIT_FOR_HOME_SECONDS", PATIENCE)
    client = asyncio.Queue()

    async def respond():
        client.put_nowait(asyncio.get_running_loop())

    async def main():
        async with bt.AsyncExecutive(Blocker(respond).unit, tmp_path / "db") as executive:
            await executive.send(Alarm())
            await executive.wait_until_idle()
        assert client.get_nowait() is asyncio.get_running_loop()

    asyncio.run(main())


def test_law_16_unless_that_loop_is_blocked(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(loops, "LONGEST_WAIT_FOR_HOME_SECONDS", 0.01)
    client = asyncio.Queue()

    async def respond():
        client.put_nowait("revoked")

    blocker = Blocker(respond)
    with bt.Executive(blocker.unit, tmp_path / "db") as executive:
        executive.send(Job(name="a"))
        assert blocker.has_begun.wait(PATIENCE)
        executive.send(Alarm())
        blocker.await_the_response(executive)
    assert "the event loop is blocked, so respond runs on another" in caplog.text


CLIENT = httpx2.AsyncClient()


class Bank:
    def __init__(self, client=None):
        self.client = client

    async def revoke(self):
        await asyncio.sleep(0)


async def with_its_own_client():
    async with httpx2.AsyncClient() as client:
        await client.post("/revoke")


async def with_the_modules_client():
    await CLIENT.post("/revoke")


@cache
def client_made_once():
    return httpx2.AsyncClient()


@pytest.mark.parametrize(
    ("tool", "shares"),
    [
        (with_its_own_client, False),
        (Bank().revoke, False),
        (with_the_modules_client, True),
        (lambda: with_the_modules_client(), True),
        (lambda: client_made_once().post("/revoke"), True),
        (Bank(CLIENT).revoke, True),
    ],
)
def test_a_shared_client_is_found_wherever_the_tool_keeps_it(tool, shares):
    assert shares_an_async_object(tool) is shares


@pytest.mark.parametrize("place", ["the rule 'slow'", "of the node 'slow'", "the reducer"])
def test_a_function_that_blocks_a_step_is_named(tmp_path, monkeypatch, caplog, place):
    monkeypatch.setattr(watchdog, "LOOK_SECONDS", 0.01)
    monkeypatch.setattr(watchdog, "LONGEST_FUNCTION_SECONDS", 0.05)
    unit, go = new_unit(), threading.Event()

    def asks_a_server(world):
        return go.wait(PATIENCE) and (None if place == "the reducer" else True)

    if place == "of the node 'slow'":
        on_each_job(unit, lambda: bt.Condition(asks_a_server, name="slow"))
    elif place == "the reducer":
        unit.reducer(on=Job)(asks_a_server)
    else:
        one_call(unit=unit).rule(unit.tools["work"], name="slow")(asks_a_server)
    with ServedExecutive(unit, tmp_path / "db") as executive:
        executive.submit(Job(name="a"))
        culprit = until(executive.blocked_by)
        go.set()
        until(lambda: executive.blocked_by() is None)
    assert place in culprit and f"asks_a_server ({__file__}:" in culprit
    assert f"{culprit} blocks the unit" in caplog.text


def test_law_16_calls_that_fill_the_shared_loops_threads_stall_no_response(tmp_path):
    unit, shared, responded = new_unit(), asyncio.Queue(), threading.Event()
    is_full, seen = threading.Event(), []

    def wait():
        seen.append(responded.wait(10))
        responded.set()

    @unit.tool(effect="none")
    async def hog() -> None:
        waits = asyncio.gather(*(asyncio.to_thread(wait) for _ in range(32)))
        asyncio.get_running_loop().call_soon(is_full.set)
        await waits

    @unit.tool(effect="none")
    async def respond() -> None:
        shared.put_nowait(await asyncio.to_thread(responded.set))

    unit.tree(on=Job, name="job")(lambda: bt.Act(hog))
    unit.reflex("alarm", when=lambda world: world.alarm, do=bt.Act(respond))
    unit.reducer(on=Alarm)(lambda world: setattr(world, "alarm", True))
    with bt.Executive(unit, tmp_path / "db") as executive:
        executive.send(Job(name="a"))
        is_full.wait()
        executive.send(Alarm())
        executive.wait_until_idle()
    assert seen == [True] * 32
