"""The official client, over both transports and with and without a handshake, on real processes."""

import asyncio
import os
import signal
from contextlib import ExitStack, asynccontextmanager, suppress

import httpx2
import pytest
from mcp import MCPError

import bt_exec as bt
from tests.executive.parts import PATIENCE
from tests.gateway.bank import Alarm
from tests.server.rig import serve_process
from tests.serving.rig import (
    AGENTS,
    MODES,
    TILL,
    books,
    left,
    over_http,
    over_stdio,
    soon,
    status,
    text,
)

# Each transport and each mode is in the quick suite once.
EVERY_WAY = pytest.mark.parametrize(
    ("transport", "mode"),
    [
        pytest.param(transport, mode, marks=[] if n == m else [pytest.mark.long])
        for n, transport in enumerate(["stdio", "http"])
        for m, mode in enumerate(MODES)
    ],
)


@asynccontextmanager
async def connected(folder, transport, mode, wait):
    """A client on a new process, and that process's id."""
    if transport == "stdio":
        async with over_stdio(folder, "--as", "bot", "--wait", str(wait), mode=mode) as client:
            yield client, int((folder / "pid").read_text())
        return
    with ExitStack() as stack:
        api = stack.enter_context(serve_process(TILL, folder, **AGENTS))
        async with over_http(api, f"/mcp?wait={wait}", mode=mode) as client:
            yield client, api.process.pid


async def outcome(client, amount):
    async with asyncio.timeout(PATIENCE):
        while status(result := await client.call_tool("send", {"amount": amount})) == "pending":
            pass
    return result


def judged(store, posted):
    assert store.reply(posted, wait=PATIENCE).accepted


@EVERY_WAY
def test_it_obeys_a_rule_a_budget_a_reflex_and_an_approval(tmp_path, transport, mode):
    async def main():
        async with connected(tmp_path, transport, mode, 0.5) as (client, _):
            store, reports = bt.Store(tmp_path / "db"), []

            async def hear(progress, total, message):
                reports.append(message)

            assert (await outcome(client, 40)).structured_content == {"amount": 40}
            unlucky, dear = await outcome(client, 13), await outcome(client, 2000)
            assert unlucky.is_error and "thirteen is unlucky" in text(unlucky)
            assert dear.is_error and "more than the whole limit" in text(dear)

            judged(store, store.send(Alarm()))
            assert "'alarm' holds it" in text(await client.call_tool("send", {"amount": 5}))
            assert books(tmp_path) == ["send 40"]
            judged(store, store.send(Alarm(on=False)))
            assert not (await outcome(client, 5)).is_error

            waits = await client.call_tool("send", {"amount": 500}, progress_callback=hear)
            assert (waits.is_error, waits.structured_content) == (True, None)
            assert "Call again with the same arguments" in text(waits)
            assert "approval of finance" in reports[-1]
            judged(store, store.approve(store.approvals()[0].id, by="fiona"))
            assert "was not made again" in text(await outcome(client, 500))
            assert [run.key for run in store.runs()] == ["bot"]

    asyncio.run(main())
    assert books(tmp_path) == ["send 40", "send 5", "send 500"]


@EVERY_WAY
def test_with_a_timeout_a_retry_and_kills_around_an_approval_the_effect_lands_once(
    tmp_path, transport, mode
):
    async def killed(pid, waiting):
        os.kill(pid, signal.SIGKILL)
        with suppress(Exception):
            await waiting

    async def before_the_approval():
        async with connected(tmp_path, transport, mode, 25) as (client, pid):
            store = bt.Store(tmp_path / "db")
            await client.call_tool("balance")
            with pytest.raises(MCPError, match=r"[Tt]imed out"):
                await client.call_tool("send", {"amount": 500}, read_timeout_seconds=1)
            await soon(lambda: left(store) == [True])
            assert store.approvals() == []
            waiting = asyncio.ensure_future(client.call_tool("send", {"amount": 500}))
            await soon(store.approvals)
            await killed(pid, waiting)

    async def after_the_effect():
        async with connected(tmp_path, transport, mode, 25) as (_, pid):
            await soon(lambda: len([*store.ledger(kind="call.done")]) == 2)
            os.kill(pid, signal.SIGKILL)

    async def at_last():
        async with connected(tmp_path, transport, mode, 25) as (client, _):
            return await client.call_tool("send", {"amount": 500})

    def until_it_dies(steps):
        """The client's transport may raise as it closes, but a failed assertion must not pass."""
        try:
            asyncio.run(steps())
        except* (httpx2.TransportError, MCPError):
            pass

    until_it_dies(before_the_approval)
    store = bt.Store(tmp_path / "db")
    [request] = store.approvals()
    assert books(tmp_path) == []
    store.approve(request.id, by="fiona")
    until_it_dies(after_the_effect)
    result = asyncio.run(at_last())
    assert (result.is_error, result.structured_content["amount"]) == (False, 500)
    assert books(tmp_path) == ["send 500"]
