"""Agents of three frameworks, as their manuals write them, on a scripted model on loopback."""

import asyncio
import warnings
from datetime import datetime
from uuid import UUID, uuid4

import pytest
from pydantic import BaseModel, Field, model_validator

import bt_exec as bt
from tests.adapters.rig import chat_server, says
from tests.executive.parts import until
from tests.gateway.bank import Alarm, bank
from tests.server.rig import bearer
from tests.serving.rig import serving_bank
from tests.values.test_shown_outside import CARD, USER, Card, User

# Each framework takes seconds to import.
pytestmark = pytest.mark.long

TASK, WAIT = "Settle the bills.", 1
UNTRACED = {
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "NO_PROXY": "127.0.0.1",
}


async def of_pydantic_ai(client, tools=(), url=None):
    from pydantic_ai import Agent
    from pydantic_ai.mcp import MCPToolset
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    model = OpenAIChatModel("small", provider=OpenAIProvider(openai_client=client))
    servers = [MCPToolset(url, headers=bearer("bot"), tool_error_behavior="failed")] if url else []
    return (await Agent(model, tools=tools, toolsets=servers).run(TASK)).output


async def of_langgraph(client, tools=(), url=None):
    from fastmcp import Client
    from fastmcp.client.transports import StreamableHttpTransport
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    if url:
        with warnings.catch_warnings(action="ignore"):  # It says that it is in beta.
            from langchain.mcp import MCPAdapter
        async with MCPAdapter(Client(StreamableHttpTransport(url, bearer("bot")))) as server:
            tools = await server.list_tools()
    model = ChatOpenAI(
        model="small",
        base_url=str(client.base_url),
        api_key="none",
        http_async_client=client._client,
    )
    answer = await create_agent(model, tools).ainvoke({"messages": [("user", TASK)]})
    return answer["messages"][-1].content


async def of_openai_agents(client, tools=(), url=None):
    from agents import (
        Agent,
        OpenAIChatCompletionsModel,
        Runner,
        function_tool,
        set_tracing_disabled,
    )
    from agents.mcp import MCPServerStreamableHttp

    set_tracing_disabled(True)
    model = OpenAIChatCompletionsModel("small", client)
    if not url:
        agent = Agent("clerk", model=model, tools=[*map(function_tool, tools)])
        return (await Runner.run(agent, TASK)).final_output
    place = {"url": url, "headers": bearer("bot")}
    async with MCPServerStreamableHttp(place, client_session_timeout_seconds=30) as server:
        agent = Agent("clerk", model=model, mcp_servers=[server])
        return (await Runner.run(agent, TASK)).final_output


@pytest.mark.parametrize("way", ["callables", "mcp"])
@pytest.mark.parametrize("agent", [of_pydantic_ai, of_langgraph, of_openai_agents])
def test_it_obeys_a_rule_a_budget_a_reflex_and_an_approval(agent, way, tmp_path, monkeypatch):
    from openai import AsyncOpenAI

    for name, value in UNTRACED.items():
        monkeypatch.setenv(name, value)
    it, effects_seen = bank(), []

    def pays(amount, first=lambda: None):
        def turn():
            effects_seen.append(len(it.effects))
            first()
            answer = says(None, ("pay", {"amount": amount, "account": "A"}))
            answer.body["id"] = id = f"call_{len(effects_seen)}"
            answer.body["choices"][0]["message"]["tool_calls"][0]["id"] = id
            return answer

        return turn

    def lift():
        executive.send(Alarm(on=False))
        until(lambda: it.effects)

    def approve():
        executive.approve(executive.approvals()[0].id, by="fiona")
        until(lambda: it.effects[1:])

    script = [pays(13), pays(40, lambda: executive.send(Alarm())), pays(40, lift)]
    script += [pays(900), pays(900, approve), pays(90), says("That is all.")]

    async def main():
        async with AsyncOpenAI(base_url=model.url, api_key="none") as client:
            if way == "mcp":
                return await agent(client, url=f"{api.url}/mcp?wait={WAIT}")
            return await agent(client, executive.session(by="bot", wait=WAIT).tools)

    with serving_bank(it, tmp_path) as api, chat_server(*script) as model:
        executive = api.executive
        assert asyncio.run(main()) == "That is all."
        assert bt.check_replay(it.unit, executive).difference is None
        assert [run.key for run in executive.runs()] == ["bot"]
    offered = [tool["function"]["name"] for tool in model.posts[0].body["tools"]]
    assert sorted(offered) == ["balance", "pay", "reserve"]
    told = [str(m["content"]) for m in model.posts[-1].body["messages"] if m["role"] == "tool"]
    expected = ["thirteen is unlucky", "holds it", "40", "approval of finance", "900", "cap"]
    assert [words for words, said in zip(expected, told, strict=True) if words not in said] == []
    assert (effects_seen, it.effects) == ([0, 0, 0, 1, 1, 2], ["pay 40 A", "pay 900 A"])


class Payment(BaseModel):
    amount: int
    ref: str | None = None
    at: datetime = Field(default_factory=datetime.now)

    @model_validator(mode="after")
    def fill_in(self):
        self.ref = self.ref or uuid4().hex
        return self


class Order(BaseModel):
    item: str
    ref: UUID = Field(default_factory=uuid4)
    note: str | None = None
    count: int = 1


@pytest.mark.parametrize("agent", [of_pydantic_ai, of_langgraph, of_openai_agents])
def test_values_cross_it_as_the_model_wrote_them(agent, monkeypatch):
    from openai import AsyncOpenAI

    for name, value in UNTRACED.items():
        monkeypatch.setenv(name, value)
    unit, paid, ordered = bt.Unit("shop"), [], []

    @unit.tool(grant=True)
    def pay(order: str, payment: Payment) -> User:
        paid.append(payment)
        return USER

    @unit.tool(grant=True)
    def place(order: Order) -> Card:
        ordered.append(order)
        return CARD

    unit.gateway(tools=[pay, place], permission="act")
    payments = [{"amount": 5}, {"amount": 5}, {"amount": 5, "ref": "a"}, {"amount": 5, "ref": "b"}]
    orders = [{"item": "A"}, {"item": "A"}, {"item": "B", "ref": None, "note": None, "count": 1}]
    calls = [("pay", {"order": "A", "payment": each}) for each in payments]
    script = [says(None, call) for call in [*calls, *(("place", each) for each in orders)]]
    for number, answer in enumerate(script):
        answer.body["id"] = id = f"call_{number}"
        answer.body["choices"][0]["message"]["tool_calls"][0]["id"] = id

    async def main():
        async with AsyncOpenAI(base_url=model.url, api_key="none") as client:
            return await agent(client, executive.session(by="bot").tools)

    with bt.Executive(unit, ":memory:") as executive, chat_server(*script, says("Done.")) as model:
        assert asyncio.run(main()) == "Done."
    assert [len(payment.ref) for payment in paid] == [32, 1, 1]
    assert [order.model_fields_set for order in ordered] == [{"item"}, {"item", "note", "count"}]
    assert ordered[0].ref != ordered[1].ref
    tools = {it["function"]["name"]: it["function"] for it in model.posts[0].body["tools"]}
    offered = tools["place"]["parameters"]["properties"]
    assert (offered["ref"].get("default"), offered["count"]["default"]) == (None, 1)
    assert "amount" in str(tools["pay"])
    told = str([m["content"] for m in model.posts[-1].body["messages"] if m["role"] == "tool"])
    assert [text in told for text in ("ann", "****1111", "HASH", "4111")] == [
        True,
        True,
        False,
        False,
    ]
