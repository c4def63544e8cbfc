"""Imported tools, against a real MCP server in a process of its own."""

import asyncio
import json
import os
import socket
import sys
import threading
from decimal import Decimal
from pathlib import Path

import pytest
import uvicorn

import bt_exec as bt
from bt_exec.adapters import McpServer
from tests.adapters import shop_server
from tests.adapters.rig import Asked, execute, prompt_on, results, simulate, with_tree
from tests.executive.parts import entries, until

COMMAND = [sys.executable, Path(shop_server.__file__)]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    books = tmp_path_factory.mktemp("shop") / "books"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OUR_SECRET", "ours")
        with McpServer(COMMAND, env={"BOOKS": str(books)}) as server:
            yield server, books


@pytest.fixture
def server(shop):
    return shop[0]


@pytest.fixture
def booked(shop):
    shop[1].write_text("")
    return lambda: [json.loads(line) for line in shop[1].read_text().splitlines()]


def one_call(server, name, arguments=None, **terms):
    unit = bt.Unit("test")
    tool = server.tool(unit, name, **{"grant": True, "backoff": 0.01} | terms)
    return with_tree(unit, bt.Act(tool, arguments))


def bare(server, name):
    tool = server.tool(bt.Unit("test"), name)
    return asyncio.run(tool(tool.arguments_type(), bt.Call("key")))


def is_alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def test_a_tool_with_no_contract_is_irreversible_and_never_resent_whatever_its_hints(server):
    unit = bt.Unit("test")
    server.tool(unit, "stock", effect="none")
    rest = server.tools(unit, prefix="shop_")
    assert {tool.name for tool in rest} == {
        f"shop_{name}" for name in ("ship", "charge", "photo", "about", "upgrade")
    }
    assert {(t.effect, t.resend, t.grant) for t in rest} == {("irreversible", "never", False)}


def test_such_a_tool_waits_for_approval_and_then_goes_once(server, booked, tmp_path):
    unit = bt.Unit("test", roles={"boss": "bea"})
    server.tools(unit, approval=bt.Approval("boss"))
    records = execute(with_tree(unit, bt.Act(unit.tools["ship"])), tmp_path, Asked(query="A-1"))
    [request] = records.approvals()
    assert (request.arguments, booked()) == ({"query": "A-1"}, [])
    with bt.Executive(unit, tmp_path / "test.db") as executive:
        executive.approve(request.id, by="bea")
        executive.wait_until_idle(5)
    assert booked() == [["ship", "A-1"]]
    assert results(records, "ship") == [{"text": "shipped", "data": {"result": "shipped"}}]


@pytest.mark.parametrize(
    ("query", "timeout", "reason"),
    [("jam", 60, "jam"), ("hang", 2, "no answer within"), ("crash", 60, "went away")],
)
def test_an_unknown_outcome_is_in_doubt_and_the_next_call_is_not(
    server, booked, tmp_path, query, timeout, reason
):
    unit = one_call(server, "ship", timeout=timeout)
    execute(unit, tmp_path, Asked(query=query))
    first, second = execute(one_call(server, "ship"), tmp_path, Asked(query="next")).runs()
    assert (first.status, second.status) == ("in_doubt", "succeeded")
    assert reason in first.reason
    assert booked() == [["ship", query], ["ship", "next"]]


def test_a_server_does_not_get_our_environment(server):
    assert bare(server, "about").data["secret"] is None


def test_a_spoilt_session_is_replaced_but_finishes_its_calls(server, booked, tmp_path):
    pid = bare(server, "about").data["pid"]
    with bt.Executive(one_call(server, "ship", timeout=120), tmp_path / "test.db") as executive:
        executive.send(Asked(query="sulk"))
        until(lambda: ["sulking"] in booked())
        executive.send(Asked(query="next"))
        executive.wait_until_idle(5)
    assert [run.status for run in executive.runs()] == ["succeeded"] * 2
    until(lambda: not is_alive(pid))


def test_the_contract_says_which_errors_are_refusals(server, booked, tmp_path):
    unit = one_call(server, "ship", refuses=lambda text: "sold out" in text)
    runs = execute(unit, tmp_path, Asked(query="sold out"), Asked(query="jam")).runs()
    assert [run.status for run in runs] == ["failed", "in_doubt"]


def test_a_declared_key_lets_a_call_be_resent(server, booked, tmp_path):
    lines = {"lines": [{"item": "cup", "price": Decimal("19.90")}]}
    unit = one_call(server, "charge", lines, resend="same-key", key_argument="request_id")
    records = execute(unit, tmp_path)
    key = entries(records, "call.done")[0]["key"]
    assert booked() == [["charge", key, 19.9]] * 2
    assert [*unit.tools["charge"].spec.schema["properties"]] == ["lines"]


def test_an_agent_uses_imported_tools_through_the_gate(server, booked, tmp_path):
    unit, seen = bt.Unit("test"), []
    stock = server.tool(unit, "stock", effect="none")
    ship = server.tool(unit, "ship", grant=True)
    unit.rule(stock, name="low")(lambda arguments: arguments.shelf < 3 or "too high")
    uses = [{"item": "cup"}, {"item": "unicorn"}, {"item": 5}, {"item": "cup", "shelf": 9}]
    script = bt.Scripted(
        [*(bt.Use(stock, each) for each in uses), bt.Use(ship, {"query": "cup"})],
        lambda prompt: seen.append(prompt) or {"count": 7},
    )
    agent = bt.Agent(prompt_on(unit, script), tools=[stock], permission="act", into="verdict")
    records = execute(with_tree(unit, agent), tmp_path)
    [prompt] = seen
    assert prompt.tools[0].description == "How many of an item there are."
    assert prompt.history[0].result == {"count": 7}
    reasons = ["no such item", "item: 5 is not of type 'string'", "too high", "authority"]
    for observation, reason in zip(prompt.history[1:], reasons, strict=True):
        assert reason in observation.refusal
    assert booked() == [["stock", "cup", 1], ["stock", "unicorn", 1]]
    assert "authority" in str(entries(records, "call.refused")[-1])


def test_a_plan_takes_an_input_from_a_results_data(server, booked, tmp_path):
    unit = bt.Unit("test")
    stock = server.tool(unit, "stock", effect="none")
    first = bt.Task(id="a", tool="stock", arguments={"item": "cup"})
    second = first.model_copy(update={"id": "b", "inputs": {"shelf": "a.data.count"}})
    plan = bt.Plan(lambda: bt.TaskGraph(tasks=[first, second]), tools=[stock])
    execute(with_tree(unit, plan), tmp_path)
    assert booked() == [["stock", "cup", 1], ["stock", "cup", 7]]


def test_the_simulator_sends_nothing(server, booked):
    [run] = simulate(one_call(server, "ship")).runs()
    assert (run.status, booked()) == ("succeeded", [])


def test_a_tool_that_changed_since_its_import_is_refused_unsent(server):
    assert bare(server, "photo").text == "the shelf\n[image: image/png]"
    bare(server, "upgrade")
    with pytest.raises(bt.Refused, match="changed or withdrawn photo"):
        bare(server, "photo")


@pytest.mark.parametrize(
    ("name", "terms", "said"),
    [
        ("shop", {}, "has no 'shop'. It has: stock, ship"),
        ("charge", {"resend": "same-key"}, "key_argument="),
        ("charge", {"key_argument": "id"}, "Name one of"),
        ("ship", {"refuses": "sold out"}, "Give a function"),
        ("ship", {"efect": "none"}, "'efect' is not one of"),
    ],
)
def test_a_wrong_contract_says_what_to_change(server, name, terms, said):
    with pytest.raises(bt.DefinitionError, match=said):
        server.tool(bt.Unit("test"), name, **terms)


@pytest.mark.parametrize(
    ("target", "within", "said"),
    [
        ("python server.py", 60, "a list of words"),
        ([], 60, "a list of words"),
        (["./no-such-program"], 60, "'no-such-program' is not ready: .*No such file"),
        ([sys.executable, "-c", "pass"], 60, "it exited"),
        ([sys.executable, "-c", "import sys; sys.stdin.read()"], 0.2, "no answer within 0.2 s"),
    ],
)
def test_a_server_that_does_not_start_says_why(target, within, said):
    with pytest.raises(bt.DefinitionError, match=said):
        McpServer(target, start_within=within)


def test_closing_ends_the_process():
    with McpServer(COMMAND) as server:
        pid = bare(server, "about").data["pid"]
        assert is_alive(pid)
    assert not is_alive(pid)
    with pytest.raises(bt.Refused, match="has been closed"):
        bare(server, "about")


def test_a_server_over_http_that_is_down_got_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("BOOKS", str(tmp_path / "books"))
    shop, tokens = shop_server.server.streamable_http_app(), set()

    async def app(scope, receive, send):
        tokens.update(value for name, value in scope.get("headers", ()) if name == b"authorization")
        await shop(scope, receive, send)

    web = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        thread = threading.Thread(target=web.run, args=[[listener]], daemon=True)
        thread.start()
        until(lambda: web.started)
        with McpServer(url, token="a-test-token") as server:
            unit = one_call(server, "ship")
            execute(unit, tmp_path)
            web.should_exit = True
            thread.join()
            up, down = execute(unit, tmp_path).runs()
    assert (up.status, down.status) == ("succeeded", "failed")
    assert "is not ready" in down.reason
    assert tokens == {b"Bearer a-test-token"}
