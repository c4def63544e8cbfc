"""A small unit, run on a real executive, and a chat-completions server that follows a script."""

import json
from typing import Any

from pydantic import BaseModel

import bt_exec as bt
from bt_exec.adapters import ModelReasoner
from tests.executive.parts import PATIENCE
from tests.refund_desk.servers import Answer, Server


class Asked(bt.Signal, type="asked", source="test"):
    query: str = "where is it?"


class Question(BaseModel):
    query: str


class Verdict(BaseModel):
    count: int


class Notes(BaseModel):
    query: str
    verdict: Verdict | None = None


def prompt_on(unit, reasoner=None, **terms):
    usual = {"instructions": "Count them.", "takes": Question, "answers": Verdict, "backoff": 0.01}
    return unit.prompt("count", reasoner=reasoner, **usual | terms)


def with_tree(unit, node, state=Notes):
    unit.tree(on=Asked, state=state, name="job")(lambda: node)
    return unit


def asking(reasoner, **terms):
    unit = bt.Unit("test")
    return with_tree(unit, bt.Ask(prompt_on(unit, reasoner, **terms), into="verdict"))


def execute(unit, folder, *signals):
    """The signals go one at a time. The closed executive still reads its store."""
    with bt.Executive(unit, folder / "test.db") as executive:
        for signal in signals or [Asked()]:
            executive.send(signal)
            executive.wait_until_idle(5, timeout=PATIENCE)
    return executive


def simulate(unit, *signals):
    simulator = bt.Simulator(unit)
    for signal in signals or [Asked()]:
        simulator.send(signal)
        simulator.advance(60)
    return simulator


def results(records, tool) -> list[Any]:
    done = (entry.data for entry in records.ledger(kind="call.done"))
    return [data["result"] for data in done if data["tool"] == tool]


def says(content=None, *calls, **message):
    """`calls` are pairs of a name and its arguments."""

    def text(value):
        return json.dumps(value) if isinstance(value, dict) else value

    message |= {"role": "assistant", "content": text(content)}
    if calls:
        message["tool_calls"] = [
            {"id": "x", "type": "function", "function": {"name": name, "arguments": text(given)}}
            for name, given in calls
        ]
    body = {
        "id": "reply",
        "object": "chat.completion",
        "created": 1,
        "model": "small-2",
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 30, "completion_tokens": 7, "total_tokens": 37},
    }
    return Answer(200, body)


def chat_server(*script):
    """One answer a request, and the last for all the rest. A function is called for its answer."""

    def answer(post):
        step = script[min(len(server.posts), len(script)) - 1]
        return step() if callable(step) else step

    server = Server(answer)
    return server


def model_on(server, **options):
    return ModelReasoner("small", base_url=server.url, **options)


def error(status, message="no", code=None, **headers):
    return Answer(status, {"error": {"message": message, "code": code}}, headers)


def agent(reasoner, tool_name="look", tries=3, **options):
    unit, looked = bt.Unit("test"), []

    @unit.tool(effect="none", name=tool_name)
    def look(shelf: int) -> str:
        """Look at a shelf."""
        looked.append(shelf)
        return f"shelf {shelf} has one"

    @unit.tool(grant=True)
    def burn() -> None:
        looked.append("burnt")

    node = bt.Agent(prompt_on(unit, reasoner, tries=tries), tools=[look], into="verdict", **options)
    return with_tree(unit, node), looked


def ending(reason, answer):
    answer.body["choices"][0]["finish_reason"] = reason
    return answer
