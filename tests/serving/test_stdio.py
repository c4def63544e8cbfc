"""`bt-exec mcp`, as MCP hosts treat it."""

import asyncio
import subprocess
import sys

import pytest

import bt_exec as bt
from tests import forking
from tests.cli.commands import environment
from tests.executive.parts import PATIENCE, ROOT, new_unit, until
from tests.server.rig import serve_process
from tests.serving.rig import (
    TILL,
    books,
    cancel,
    command,
    hosted,
    left,
    over_stdio,
    request,
    status,
    text,
)

GUARD = f"""
import sys

import bt_exec as bt
from bt_exec.adapters import McpServer

unit = bt.Unit("guard", roles=dict(clerk="cleo"))
shop = McpServer([sys.executable, r"{ROOT}/tests/adapters/shop_server.py"], env=dict(BOOKS="books"))
reads = [shop.tool(unit, name, effect="none") for name in ("stock", "photo")]
writes = shop.tools(unit, approval=bt.Approval("clerk"))
unit.gateway(tools=[*reads, *writes], permission="act")
"""


def finished(folder, words):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with forking.Popen(words, cwd=folder, env=environment(), text=True, **pipes) as process:
        out, errors = process.communicate(timeout=PATIENCE)
    return process.returncode, out, errors


def send(host, amount):
    return host.ask(request(amount, "send", amount=amount))


def starts(folder):
    return len([*bt.Store(folder / "db").ledger(kind="driver.started")])


def test_only_the_protocol_reaches_stdout_and_no_tool_can_read_stdin(tmp_path):
    with hosted(tmp_path) as host:
        assert send(host, 5)["structuredContent"] == {"amount": 5}
        assert (host.leave(), host.process.stdout.read()) == (0, "")
    printed = (tmp_path / "errors").read_text().splitlines()
    assert printed == ["the till is loading", "and not through Python", "sending", "0"]


@pytest.mark.parametrize("how", ["its input ends", "it is terminated"])
def test_a_disconnect_withdraws_nothing_and_closes_no_session(tmp_path, how):
    with hosted(tmp_path) as host:
        host.say(request(1, "send", amount=500))
        until((store := bt.Store(tmp_path / "db")).approvals)
        host.leave() if how == "its input ends" else host.process.terminate()
        assert host.process.wait(PATIENCE) == 0
    assert (left(store), len(store.approvals()), store.run("agent").status) == (
        [False],
        1,
        "waiting",
    )


def test_a_cancel_counts_though_the_input_ends_right_behind_it(tmp_path):
    with hosted(tmp_path) as host:
        host.say(request(1, "send", amount=500))
        until((store := bt.Store(tmp_path / "db")).approvals)
        host.say(cancel("1"))
        assert host.leave() == 0
    assert (left(store), store.approvals()) == ([True], [])


def test_the_command_line_approves_a_call_that_is_waiting(tmp_path):
    with hosted(tmp_path) as host:
        host.say(request(1, "send", amount=500))
        until((store := bt.Store(tmp_path / "db")).approvals)
        words = ["approve", store.approvals()[0].id, "--as", "fiona", "--db", "db"]
        assert finished(tmp_path, [sys.executable, "-m", "bt_exec", *words])[0] == 0
        assert '"structuredContent":{"amount":500}' in host.process.stdout.readline()


def test_copies_share_a_session_and_its_allowance_and_one_takes_over(tmp_path):
    with hosted(tmp_path, CALLS="3") as first, hosted(tmp_path, CALLS="3") as second:
        assert not any(send(host, n)["isError"] for n, host in enumerate([first, second], 1))
        assert starts(tmp_path) == 1
        first.process.kill()
        assert not send(second, 3)["isError"]
        assert "used up its calls" in str(send(second, 4))
    assert books(tmp_path) == ["send 1", "send 2", "send 3"]


def test_it_gives_way_to_serve_and_takes_over_again(tmp_path):
    with hosted(tmp_path) as host:
        host.say(request(1, "send", amount=500))
        until(bt.Store(tmp_path / "db").approvals)
        with serve_process(TILL, tmp_path) as api:
            [asked] = api.read("/approvals", "fiona")["items"]
            assert api.post(f"/approvals/{asked['id']}/approve", "fiona").status == 200
            assert '"structuredContent":{"amount":500}' in host.process.stdout.readline()
        assert not send(host, 5)["isError"]
    assert (books(tmp_path), starts(tmp_path)) == (["send 500", "send 5"], 3)


def test_an_old_copy_does_not_bring_back_the_old_rules(tmp_path):
    with hosted(tmp_path) as old:
        with serve_process(TILL, tmp_path, CALLS="1"):
            assert not send(old, 5)["isError"]
        assert old.process.wait(PATIENCE) == 1
    assert "deployed anew" in (tmp_path / "errors").read_text()
    assert starts(tmp_path) == 2


def test_another_units_store_is_refused_though_its_executive_is_up(tmp_path):
    with bt.Executive(new_unit("other"), tmp_path / "db"):
        code, out, errors = finished(tmp_path, command())
    assert (code, out, "belongs to the unit 'other'" in errors) == (1, "", True)


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (command("--gateway", "nope"), "name one of the unit's gateways: gateway"),
        (command("--state", "[1]"), "not a JSON object"),
        (command("--wait", "31"), "--wait"),
        (command("--as", ""), "Give 1 to"),
        (command(app="trees.refund_desk"), "the unit has no gateway"),
    ],
)
def test_a_wrong_call_says_why_and_makes_no_store(tmp_path, words, problem):
    code, out, errors = finished(tmp_path, words)
    assert (code, out, problem in errors, [*tmp_path.glob("db*")]) == (2, "", True, [])


def test_a_guarded_servers_schemas_and_results_pass_through(tmp_path):
    (tmp_path / "guard.py").write_text(GUARD)

    async def main():
        async with over_stdio(tmp_path, "--wait", "1", app="guard.py") as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert tools["stock"].description == "How many of an item there are."
            assert tools["stock"].input_schema["required"] == ["item"]
            assert tools["ship"].output_schema["required"] == ["result"]
            assert not tools["ship"].annotations.read_only_hint
            stock = await client.call_tool("stock", {"item": "cup"})
            assert stock.structured_content == {"count": 7}
            assert "the shelf" in text(await client.call_tool("photo"))
            assert "no such item" in text(await client.call_tool("stock", {"item": "unicorn"}))
            assert status(await client.call_tool("ship", {"query": "cup"})) == "pending"
            store = bt.Store(tmp_path / "db")
            store.approve(store.approvals()[0].id, by="cleo")
            while status(shipped := await client.call_tool("ship", {"query": "cup"})) == "pending":
                pass
            assert shipped.structured_content["result"] == "shipped"

    asyncio.run(main())
    assert [line for line in books(tmp_path) if "ship" in line] == ['["ship", "cup"]']
