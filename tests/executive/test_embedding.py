"""The executive inside sync and asyncio programs, and what it leaves behind."""

import asyncio
import gc
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

import bt_exec as bt
from tests.executive.parts import PATIENCE, Job, entries, finish, one_call, statuses, until


def shout(name: str) -> str:
    return name.upper()


async def shout_async(name: str) -> str:
    await asyncio.sleep(0)
    return name.upper()


def shout_later(name: str) -> str:
    return shout_async(name)


TOOLS = pytest.mark.parametrize("tool", [shout, shout_async, shout_later])


@TOOLS
def test_a_sync_program_runs_any_kind_of_tool(tmp_path, tool):
    with bt.Executive(one_call(tool), tmp_path / "db") as executive:
        reply = executive.send(Job(name="a"))
        finish(executive)
    assert reply.runs == [executive.run("a").id]
    assert statuses(executive) == {"a": "succeeded"}
    assert [done["result"] for done in entries(executive, "call.done")] == ["A"]


@TOOLS
def test_an_asyncio_program_runs_any_kind_of_tool(tmp_path, tool):
    async def main():
        async with bt.AsyncExecutive(one_call(tool), tmp_path / "db") as executive:
            await asyncio.gather(*(executive.send(Job(name=name)) for name in "abc"))
            await executive.wait_until_idle()
        return executive

    executive = asyncio.run(main())
    assert statuses(executive) == dict.fromkeys("abc", "succeeded")
    assert sorted(done["result"] for done in entries(executive, "call.done")) == ["A", "B", "C"]


def test_async_tools_run_on_the_callers_loop(tmp_path):
    loops = []

    async def work(name: str):
        loops.append(asyncio.get_running_loop())

    async def main():
        async with bt.AsyncExecutive(one_call(work), tmp_path / "db") as executive:
            await executive.send(Job(name="a"))
            await executive.wait_until_idle()
        assert loops == [asyncio.get_running_loop()]

    asyncio.run(main())


def test_a_sync_tool_does_not_block_the_callers_loop(tmp_path):
    started, go = threading.Event(), threading.Event()

    def work(name: str):
        started.set()
        assert go.wait(PATIENCE)

    async def main():
        async with bt.AsyncExecutive(one_call(work), tmp_path / "db") as executive:
            await executive.send(Job(name="a"))
            await asyncio.to_thread(started.wait, PATIENCE)
            go.set()
            await executive.wait_until_idle()
        assert statuses(executive) == {"a": "succeeded"}

    asyncio.run(main())


def test_a_sender_that_stops_waiting_does_not_stop_the_executive(tmp_path):
    async def main():
        async with bt.AsyncExecutive(one_call(), tmp_path / "db") as executive:
            executive.send(Job(name="a")).cancel()
            await executive.send(Job(name="b"))
            await executive.wait_until_idle()
        assert statuses(executive)["b"] == "succeeded"

    asyncio.run(main())


def test_law_1_one_signal_sent_by_many_threads_counts_once(tmp_path):
    with bt.Executive(one_call(), tmp_path / "db") as executive, ThreadPoolExecutor(8) as threads:
        replies = list(threads.map(lambda n: executive.send(Job(name=str(n)), id="e"), range(40)))
    assert sorted(reply.reason for reply in replies) == [""] + ["duplicate"] * 39
    assert len(executive.runs()) == 1


def test_a_tool_can_send_a_signal_to_its_own_executive(tmp_path):
    def work(name: str):
        if name == "first":
            executive.send(Job(name="second"))

    with bt.Executive(one_call(work), tmp_path / "db", slots=1) as executive:
        executive.send(Job(name="first"))
        finish(executive)
    assert statuses(executive) == {"first": "succeeded", "second": "succeeded"}


def test_the_wait_for_idleness_takes_any_length_of_time_as_its_timeout(tmp_path):
    go = threading.Event()

    def work(name: str) -> None:
        go.wait(PATIENCE)

    with bt.Executive(one_call(work), tmp_path / "db") as executive:
        executive.send(Job(name="a"))
        with pytest.raises(TimeoutError):
            executive.wait_until_idle(timeout="0.01s")
        go.set()
        executive.wait_until_idle(timeout="1m")


def test_use_outside_the_with_block_is_explained(tmp_path):
    executive = bt.Executive(one_call(), tmp_path / "db")
    with pytest.raises(bt.Error, match="has not started"):
        executive.send(Job(name="a"))
    with executive:
        pass
    with pytest.raises(bt.Error, match="is closed"):
        executive.send(Job(name="a"))


def test_an_executive_can_be_entered_again_after_it_closed(tmp_path):
    executive = bt.Executive(one_call(shout_async), tmp_path / "db")
    for name in "abcde":
        with executive:
            executive.send(Job(name=name))
            finish(executive)
    assert statuses(executive) == dict.fromkeys("abcde", "succeeded")


def test_entering_an_open_executive_is_refused_and_leaks_no_thread(tmp_path, caplog):
    before = set(threading.enumerate())
    with bt.Executive(one_call(), tmp_path / "db") as executive, pytest.raises(bt.Error):
        executive.__enter__()
    until(lambda: caplog.records or set(threading.enumerate()) <= before)
    assert caplog.messages == []


def test_close_leaves_no_task_on_the_callers_loop(tmp_path):
    started = asyncio.Event()

    async def work(name: str):
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0.05)

    async def main():
        async with bt.AsyncExecutive(one_call(work), tmp_path / "db") as executive:
            await executive.send(Job(name="a"))
            await started.wait()
            await executive.close(0)
        async with asyncio.timeout(PATIENCE):
            while len(asyncio.all_tasks()) > 1:
                await asyncio.sleep(0.005)

    asyncio.run(main())


def open_files(folder):
    targets = []
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            targets.append(os.readlink(descriptor))
    return [target for target in targets if target.startswith(str(folder))]


@TOOLS
def test_no_thread_or_connection_outlives_the_executive(tmp_path, tool):
    before = set(threading.enumerate())
    gc.disable()
    try:
        with bt.Executive(one_call(tool), tmp_path / "db") as executive:
            for n in range(20):
                executive.submit(Job(name=str(n)))
            finish(executive)
            half_read = executive.ledger()
            next(half_read)
            with pytest.raises(bt.StoreError), bt.Executive(one_call(), tmp_path / "db"):
                pass
        assert len(bt.Store(tmp_path / "db").runs()) == 20
        if Path("/proc/self/fd").exists():
            assert open_files(tmp_path) == []
    finally:
        gc.enable()
    until(lambda: set(threading.enumerate()) <= before)
