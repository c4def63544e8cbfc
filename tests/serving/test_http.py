"""Gateways over streamable HTTP: who may call, which session they get, and how a wait ends."""

import asyncio
import json
import re
import subprocess
import sys
import threading
from contextlib import ExitStack

import pytest
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

import bt_exec as bt
from bt_exec.adapters.mcp.serving import calls
from bt_exec.server import service
from bt_exec.server.identity import Identities, WrongSetting
from bt_exec.server.local import ServedExecutive
from tests.cli.commands import environment
from tests.executive.parts import PATIENCE, until
from tests.gateway.bank import Customer, bank
from tests.refund_desk.signals import event
from tests.server.rig import TOKENS, answer_on, bearer, serve_process, serving
from tests.serving.rig import (
    AGENTS,
    HELLO,
    MODES,
    TILL,
    call,
    cancel,
    left,
    listed,
    over_http,
    request,
    serving_bank,
    soon,
    status,
    text,
)

MCP = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
AT_ONCE = "/mcp?wait=0"


class Job(bt.Signal, type="job"):
    name: str


@pytest.fixture
def it(tmp_path):
    it = bank()
    with serving_bank(it, tmp_path, BT_EXEC_ADMINS="root", BT_EXEC_READERS="sam") as it.api:
        yield it


def post(api, message, path="/mcp", name="bot", **headers):
    return api.post(path, name, message, **MCP | headers)


def begin(stack, api, message, path="/mcp", **headers):
    """The request is sent, and its answer is not waited for."""
    connection = stack.enter_context(api.connect())
    connection.request("POST", path, json.dumps(message), MCP | bearer("bot") | headers)
    return connection


def shaken(api, version="2025-06-18"):
    hello = HELLO | {"params": HELLO["params"] | {"protocolVersion": version}}
    id = post(api, hello).headers["mcp-session-id"]
    return {"mcp-session-id": id, "mcp-protocol-version": version}


def test_only_a_token_that_is_named_as_an_agent_may_call(it):
    asked = request(1, "pay", amount=5)
    names = [None, "shop", "sam", "fiona", "root"]
    assert [post(it.api, asked, name=name).status for name in names] == [401, 403, 403, 403, 403]
    assert it.api.executive.runs() == []


def test_an_agent_cannot_approve_even_with_the_role_nor_read_nor_lift_a_reflex(it):
    call(it.api, "pay", {"amount": 500}, AT_ONCE)
    it.api.executive.assign("finance", "bot", by="root")
    [asked] = it.api.executive.approvals()
    assert it.api.post(f"/approvals/{asked.id}/approve", "bot").status == 403
    assert it.api.get("/ledger", "bot").status == 403
    assert it.api.send(event("alarm", "eve", {"on": False})).status == 403


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"BT_EXEC_AGENTS": "bot", "BT_EXEC_OPERATORS": "bot"}, "bot is in both"),
        ({"BT_EXEC_AGENTS": "nobody"}, "has no token"),
        ({"BT_EXEC_AGENTS": "bot="}, "neither NAME nor NAME=GATEWAY"),
    ],
)
def test_a_wrong_list_of_agents_is_refused(settings, problem):
    with pytest.raises(WrongSetting, match=problem):
        Identities.of({"BT_EXEC_TOKENS": TOKENS, **settings})


def test_a_token_can_be_kept_to_one_gateway(tmp_path):
    it = bank()
    it.unit.gateway(tools=[it.balance], name="reads")
    with serving_bank(it, tmp_path, BT_EXEC_AGENTS="bot=reads") as api:
        assert [*listed(api, "/mcp/reads")] == ["balance"]
        assert post(api, HELLO, "/mcp/gateway").status == 403
        assert post(api, HELLO).body["detail"].endswith("Use /mcp/reads.")


@pytest.mark.parametrize(
    ("path", "headers", "expected"),
    [
        ("/mcp", {"origin": "http://elsewhere.example"}, 403),
        ("/mcp", {"content-length": str(2**20 + 1)}, 413),
        ("/mcp/nope", {}, 404),
        ("/mcp?run=r1", {}, 404),
        ("/mcp?sesion=a", {}, 422),
        ("/mcp?session=a&session=b", {}, 422),
        ("/mcp?session=a", {"bt-session": "b"}, 422),
        ("/mcp", {"bt-sesion": "b"}, 422),
        ("/mcp?state=nope", {}, 422),
        ("/mcp?wait=60", {}, 422),
        ("/mcp?wait=nan", {}, 422),
    ],
)
def test_a_wrong_request_does_nothing(it, path, headers, expected):
    assert post(it.api, request(1, "pay", amount=5), path, **headers).status == expected
    assert it.api.executive.runs() == []


def test_tools_say_what_they_do_and_listing_them_opens_no_session(it):
    hints = {name: tool.annotations for name, tool in listed(it.api).items()}
    found = {n: (h.read_only_hint, h.destructive_hint, h.idempotent_hint) for n, h in hints.items()}
    assert found == {
        "balance": (True, False, True),
        "reserve": (False, False, False),
        "pay": (False, True, False),
    }
    assert it.api.executive.runs() == []


def test_a_session_spans_connections_and_only_its_own_callers_repeats_join(it):
    first, again = (call(it.api, "pay", {"amount": 5}, mode=mode) for mode in MODES)
    call(it.api, "pay", {"amount": 5}, name="eve")
    assert (text(first), first.structured_content) == ('{"amount":5}', {"amount": 5})
    assert "not made again" in text(again) and "not made again" in str(again.structured_content)
    assert it.effects == ["pay 5 A"] * 2
    assert [run.key for run in it.api.executive.runs()] == ["bot", "eve"]
    assert text(call(it.api, "wipe")) == "Refused: wipe is not on the allowlist."


def test_the_host_gives_the_sessions_name_and_state(tmp_path):
    it = bank(state=Customer, bind={"account": lambda state: state.account})
    with serving_bank(it, tmp_path) as api:
        assert [*listed(api)["pay"].input_schema["properties"]] == ["amount"]
        call(api, "balance", {}, '/mcp?session=1&state={"account":"B"}')
        call(api, "balance", **{"bt-session": "2", "bt-state": '{"account":"Ç"}'.encode()})
        other = call(api, "balance", **{"bt-session": "2", "bt-state": '{"account":"D"}'})
        assert "open with another state" in text(other)
        assert [run.key for run in api.executive.runs()] == ["bot/1", "bot/2"]
    assert it.effects == ["balance B", "balance Ç"]


class Halves(bt.Monitor):
    def judge(self, duty, proposal):
        if (amount := proposal.arguments.amount) > 50:
            return bt.Breach("too much", instead={"amount": amount // 2})
        return None


def test_the_result_says_if_a_monitor_has_replaced_the_arguments(tmp_path):
    def monitored(it, node):
        return bt.Simplex(advanced=node, fallback=bt.Act(it.wipe), monitors=[Halves("half")])

    with serving_bank(bank(around=monitored), tmp_path) as api:
        result = call(api, "pay", {"amount": 80})
    assert result.meta["bt-exec/call"]["arguments"] == {"amount": 40, "account": "A"}
    assert "made with these instead" in text(result)
    assert "made with these instead" in result.structured_content["gateway_note"]


def test_a_call_that_the_executive_is_slow_to_take_is_pending_and_then_joined(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(calls, "ASKING_SECONDS", 0.05)
    it, is_free = bank(), threading.Event()
    it.unit.rule(it.reserve, name="slow")(lambda arguments: is_free.wait(PATIENCE))
    with serving_bank(it, tmp_path) as api:
        try:
            slow = call(api, "reserve", {"item": "x"}, AT_ONCE)
        finally:
            is_free.set()
        assert (status(slow), "cannot be reached" in text(slow)) == ("pending", True)
        assert text(call(api, "reserve", {"item": "x"})).startswith("held x This is the outcome")
    assert it.effects == ["reserve x"]


def test_a_runs_own_gateway_serves_only_its_caller(tmp_path):
    it = bank(has_a_gateway=False)
    gateway = bt.Gateway(caller="bot", tools=[it.pay], permission="act")
    it.unit.tree(on=Job, key=lambda job: job.name, name="job")(lambda: gateway)
    with serving_bank(it, tmp_path) as api:
        api.executive.send(Job(name="a"))
        assert "not the caller" in text(call(api, "pay", {"amount": 1}, "/mcp?run=r1", "eve"))
        assert status(call(api, "pay", {"amount": 2}, "/mcp?run=r1")) == "done"
        assert post(api, HELLO, "/mcp?run=a").body == post(api, HELLO, "/mcp?run=b").body
    assert it.effects == ["pay 2 A"]


def test_where_its_work_could_be_undone_the_agent_ends_the_session(tmp_path):
    it = bank(around=lambda it, node: bt.Saga(node))
    with serving_bank(it, tmp_path) as api:
        assert "end_session" in listed(api)
        assert "no session is open" in text(call(api, "end_session", {"finished": True}))
        for name, finished in (("bot", True), ("eve", False)):
            call(api, "reserve", {"item": name}, name=name)
            assert call(api, "end_session", {"finished": "no"}, name=name).is_error
            assert not call(api, "end_session", {"finished": finished}, name=name).is_error
        until(lambda: [run.status for run in api.executive.runs()] == ["succeeded", "failed"])
        assert not call(api, "end_session", {"finished": True}).is_error
        assert "gave it up" in text(call(api, "end_session", {"finished": True}, name="eve"))
        assert len(api.executive.runs()) == 2
    assert it.effects == ["reserve bot", "reserve eve", "release eve"]


@pytest.mark.parametrize("version", HANDSHAKE_PROTOCOL_VERSIONS)
def test_with_a_handshake_a_disconnect_withdraws_nothing_and_a_cancel_does(it, version):
    executive, mine, other = it.api.executive, shaken(it.api, version), shaken(it.api, version)
    with ExitStack() as stack:
        begin(stack, it.api, request(1, "pay", amount=500), **mine)
        until(executive.approvals)
    until(lambda: left(executive) == [False])
    post(it.api, cancel(1), **other)
    post(it.api, cancel(1), name="eve", **mine)
    assert status(call(it.api, "balance")) == "done"
    assert (left(executive), len(executive.approvals())) == ([False], 1)
    post(it.api, cancel(1), **mine)
    until(lambda: not executive.approvals())


def test_a_cancel_that_overtakes_its_request_still_counts(it):
    mine = shaken(it.api)
    post(it.api, cancel(1), **mine)
    assert "has withdrawn it" in post(it.api, request(1, "pay", amount=5), **mine).body
    assert it.effects == []


@pytest.mark.parametrize("mode", MODES)
def test_a_shutdown_answers_that_the_call_is_pending_and_withdraws_nothing(tmp_path, mode):
    async def main(executive):
        with ExitStack() as server:
            api = server.enter_context(serving(executive, **AGENTS))
            async with over_http(api, "/mcp", mode=mode, terminate=False) as client:
                waiting = asyncio.ensure_future(client.call_tool("pay", {"amount": 500}))
                await soon(executive.approvals)
                await asyncio.to_thread(server.close)
                return await waiting

    with ServedExecutive(bank().unit, tmp_path / "db") as executive:
        assert status(asyncio.run(main(executive))) == "pending"
        assert (left(executive), len(executive.approvals())) == ([False], 1)


def test_waiting_calls_hold_no_threads_and_one_name_has_only_so_many(it, monkeypatch):
    monkeypatch.setattr(service, "WAITS_OF_A_NAME", 80)
    executive, mine = it.api.executive, shaken(it.api)
    with ExitStack() as stack:
        asked = [request(n, "pay", amount=500) for n in range(80)]
        waiting = [begin(stack, it.api, each, **mine) for each in asked]
        until(lambda: len([*executive.ledger(kind="session.call_asked")]) == 80)
        assert post(it.api, request(80, "balance")).status == 429
        assert post(it.api, cancel(99), **mine).status == 202
        assert status(call(it.api, "balance", name="eve")) == "done"
        [approval] = it.api.read("/approvals", "fiona")["items"]
        assert it.api.post(f"/approvals/{approval['id']}/approve", "fiona").status == 200
        assert all('"status":"done"' in answer_on(each).body for each in waiting)
    assert it.effects == ["balance A", "pay 500 A"]


def test_an_agents_calls_are_not_among_what_people_did(it):
    call(it.api, "pay", {"amount": 500}, AT_ONCE)
    it.api.post(f"/approvals/{it.api.executive.approvals()[0].id}/approve", "fiona")
    assert [each["by"] for each in it.api.read("/console/data/activity", "sam")["items"]] == [
        "fiona"
    ]


def test_with_no_tokens_set_the_agent_gets_one_of_its_own(tmp_path):
    with serve_process(TILL, tmp_path, BT_EXEC_TOKENS="") as api:
        tokens = dict(re.findall(r"token of '(\w+)' is (\S+)", api.output()))
        headers = {name: {"authorization": f"Bearer {token}"} for name, token in tokens.items()}
        found = {name: post(api, HELLO, **given).status for name, given in headers.items()}
        assert found == {"admin": 403, "agent": 200}
        assert f"{api.url}/mcp/gateway" in api.output()


def test_the_server_needs_the_library_only_where_an_agent_may_call():
    script = """
import sys
sys.modules["mcp"] = None
import bt_exec.cli.serve, bt_exec.cli.mcp
from bt_exec.server.app import create_app
from bt_exec.server.identity import Identities
from bt_exec.server.local import ServedExecutive
from bt_exec.server.service import Service
from tests.gateway.bank import bank
for has_a_gateway in (False, True):
    executive = ServedExecutive(bank(has_a_gateway=has_a_gateway).unit, ":memory:")
    create_app(Service(executive, Identities.with_new_tokens(["bot"])[0]))
    print("served")
"""
    ended = subprocess.run(
        [sys.executable, "-c", script], env=environment(), capture_output=True, timeout=PATIENCE
    )
    assert (ended.stdout, b"'agents' extra" in ended.stderr) == (b"served\n", True)
