"""A model gets its turns back as it sent them, on each API, against servers on loopback."""

import asyncio
import json
from typing import Any

import pytest
from pydantic import BaseModel
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.openai import OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.openai import OpenAIProvider

import bt_exec as bt
from bt_exec.adapters import ModelReasoner, Playback, Recorder
from tests.adapters.rig import (
    Asked,
    Question,
    agent,
    chat_server,
    ending,
    error,
    execute,
    model_on,
    prompt_on,
    results,
    says,
    with_tree,
)
from tests.executive.parts import PATIENCE, entries
from tests.refund_desk.servers import Answer

# Providers retire models, and pydantic-ai knows the dates.
pytestmark = pytest.mark.filterwarnings("ignore:Model .* is deprecated")

THREE = says({"count": 3})
LOOK = ("look", '{"shelf":1}')
THOUGHT = {"type": "thinking", "thinking": "Shelf one first.", "signature": "c2lnbmVk"}
JSON = {"Content-Type": "application/json"}


def signed(parts=None, **fields):
    reply = says(parts or "Let me see.", LOOK, **fields)
    message_of(reply)["tool_calls"][0] |= {
        "extra_content": {"google": {"thought_signature": "c2lnbmVk"}},
        "provider_specific_fields": {"thought_signature": "c2lnbmVk"},
    }
    return reply


def message_of(reply):
    return reply.body["choices"][0]["message"]


def claude_on(server, **options):
    provider = AnthropicProvider(api_key="k", base_url=server.url)
    return ModelReasoner(AnthropicModel("claude-sonnet-5-5", provider=provider), **options)


def claude_says(*blocks, stop="end_turn"):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "c", "usage": usage}
    events = [{"type": "message_start", "message": message | {"content": []}}]
    for index, block in enumerate(blocks):
        start = block | {"input": {}} if "input" in block else block
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        if "input" in block:
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    if stop:
        events.append({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage})
        events.append({"type": "message_stop"})
    stream = "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events)
    return Answer(200, stream.encode(), {"Content-Type": "text/event-stream"})


def text(value):
    return {"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}


def use(shelf=1):
    return {"type": "tool_use", "id": f"toolu_{shelf}", "name": "look", "input": {"shelf": shelf}}


@pytest.mark.parametrize(
    "fields",
    [
        {"reasoning_content": "Shelf one first. " * 1000},
        {"reasoning_content": ""},
        {"reasoning": "Hm.", "reasoning_details": [{"type": "reasoning.encrypted", "data": "eA"}]},
        {"thinking_blocks": [THOUGHT]},
        {"parts": [{"type": "thinking", "thinking": [text("Hm.")]}, text("Let me see.")]},
    ],
)
def test_a_turn_goes_back_whole_after_a_restart(tmp_path, fields):
    def start():
        unit = bt.Unit("test", roles={"ops": "olga"})

        @unit.tool(approval=bt.Approval("ops"))
        def look(shelf: int) -> None: ...

        node = bt.Agent(prompt_on(unit, model_on(server)), tools=[look], permission="act")
        return bt.Executive(with_tree(unit, node), tmp_path / "test.db")

    with chat_server(reply := signed(**fields), THREE) as server:
        with start() as executive:
            executive.send(Asked())
            executive.wait_until_idle(timeout=PATIENCE)
        with start() as executive:
            executive.approve(executive.approvals()[0].id, by="olga")
            executive.wait_until_idle(timeout=PATIENCE)
    assert server.posts[1].body["messages"][2] == message_of(reply)
    assert executive.run("r1").status == "succeeded"


def test_half_a_surrogate_pair_costs_a_turn_only_that_character(tmp_path):
    def reply(odd):
        return signed(f"So {odd}", reasoning_content=f"Hm {odd}", reasoning_details=[{"a": odd}])

    with chat_server(reply("\ud83d"), THREE) as server:
        execute(agent(model_on(server))[0], tmp_path)
    assert server.posts[1].body["messages"][2] == message_of(reply("\ufffd"))


def test_claude_gets_its_thinking_back_and_each_request_extends_the_last(tmp_path):
    hidden = {"type": "redacted_thinking", "data": "eA"}
    turns = [[THOUGHT, text("Three?")], [THOUGHT, text("So."), use(1)], [hidden, use(2)]]
    script = [*(claude_says(*turn) for turn in turns), claude_says(text({"count": 3}))]
    with chat_server(*script) as server:
        unit, looked = agent(claude_on(server))
        [run] = execute(unit, tmp_path).runs()
    *earlier, last = [post.body["messages"] for post in server.posts]
    assert (run.status, looked) == ("succeeded", [1, 2])
    assert [message["content"] for message in last[1::2]] == turns
    assert earlier == [last[:1], last[:3], last[:5]]


@pytest.mark.parametrize("stop", [None, "pause_turn", "max_tokens", "refusal"])
def test_claudes_call_is_not_made_if_its_reply_breaks_off(tmp_path, stop):
    with chat_server(claude_says(use(), stop=stop), claude_says(text({"count": 3}))) as server:
        unit, looked = agent(claude_on(server))
        [run] = execute(unit, tmp_path).runs()
    assert (run.status, looked) == ("succeeded", [])


def test_openais_encrypted_reasoning_goes_back(tmp_path):
    def responds(*output):
        body = {"id": "r", "object": "response", "created_at": 1, "model": "gpt-5"}
        return Answer(200, body | {"status": "completed", "output": output}, JSON)

    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "eA"}
    call = {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "look"}
    words = [{"type": "output_text", "text": '{"count": 3}', "annotations": []}]
    answer = {"type": "message", "id": "m", "role": "assistant", "content": words}
    with chat_server(responds(thought, call | {"arguments": LOOK[1]}), responds(answer)) as server:
        provider = OpenAIProvider(base_url=server.url, api_key="k")
        unit, looked = agent(ModelReasoner(OpenAIResponsesModel("gpt-5", provider=provider)))
        [run] = execute(unit, tmp_path).runs()
    assert (run.reason, looked) == ("", [1])
    assert server.posts[1].body["input"][-3:-1] == [thought, call | {"arguments": LOOK[1]}]


def falling_back(first, second, folder):
    unit = bt.Unit("test")

    @unit.tool(effect="none")
    def look(shelf: int) -> int:
        return shelf

    unit.tier("best", first, fallback=second)
    node = bt.Agent(prompt_on(unit, tier="best"), tools=[look], into="verdict")
    [run] = execute(with_tree(unit, node), folder).runs()
    assert run.status == "succeeded"


def test_a_fallback_gets_the_text_and_calls_but_not_the_thinking_of_another(tmp_path):
    own, other = signed(reasoning_content="Mine."), signed(reasoning_content="Theirs.")
    with chat_server(own, error(503), THREE) as first, chat_server(other) as second:
        falling_back(model_on(first), model_on(second), tmp_path)
    given, back = second.posts[0].body["messages"], first.posts[2].body["messages"]
    assert (given[2]["content"], len(given[2]["tool_calls"])) == ("Let me see.", 1)
    assert not any(word in str([given, back[4]]) for word in ("Mine", "Theirs", "c2lnbmVk"))
    assert back[2] == message_of(own)


@pytest.mark.parametrize(
    ("name", "mark"),
    [("gemini-3-pro", "skip_thought_signature_validator"), ("deepseek-v4", "reasoning_content")],
)
def test_a_fallback_that_insists_on_thinking_is_told_that_there_is_none(tmp_path, name, mark):
    with chat_server(claude_says(THOUGHT, use()), error(401)) as first, chat_server(THREE) as other:
        falling_back(claude_on(first), ModelReasoner(name, base_url=other.url), tmp_path)
    assert mark in str(other.posts[0].body["messages"][2])


@pytest.mark.parametrize("message", ["", "another reasoner's"])
def test_a_turn_with_no_readable_message_is_told_from_its_calls(tmp_path, message):
    first = bt.Scripted(bt.Answer(bt.Use(*LOOK), message=message), bt.Busy())
    with chat_server(THREE) as server:
        falling_back(first, model_on(server), tmp_path)
    proposed, told = server.posts[0].body["messages"][2:]
    assert [call["id"] for call in proposed["tool_calls"]] == [told["tool_call_id"]]


def test_an_answer_given_as_a_tool_has_a_result_when_it_goes_back(tmp_path):
    early = says(None, ("give_the_answer", {"count": 1}), LOOK)
    wrong, right = (says(None, ("give_the_answer", {"count": n})) for n in ("many", 3))
    with chat_server(early, wrong, right) as server:
        execute(agent(model_on(server, output="tool"))[0], tmp_path)
    told = [m["content"] for m in server.posts[2].body["messages"] if m["role"] == "tool"]
    assert ["results of your" in told[0], "has one" in told[1], "integer" in told[2]] == [True] * 3


def test_a_recording_keeps_each_turn_and_how_it_ended(tmp_path):
    tape, folders = tmp_path / "tape.jsonl", [tmp_path / "live", tmp_path / "again"]
    script = [signed(reasoning_content="Hm."), ending("error", says({"count": 9})), THREE]
    with chat_server(*script) as server:
        live = execute(agent(Recorder(model_on(server), tape))[0], folders[0])
    again = execute(agent(Playback(tape))[0], folders[1])
    told = [
        [(data["result"], data.get("message")) for data in entries(records, "attempt.ended")]
        for records in (live, again)
    ]
    assert told[0] == told[1]
    assert "c2lnbmVk" in told[1][0][1]
    assert results(again, "count")[-1] == {"count": 3}


def test_a_plan_carries_arguments_past_a_provider_that_closes_every_object(tmp_path):
    unit = bt.Unit("test")

    @unit.tool(effect="none")
    def look(shelf: int) -> int:
        return shelf

    plan = {"tasks": [{"id": "a", "tool": "look", "arguments": {"shelf": 5}}]}
    with chat_server(claude_says(text(plan))) as server:
        planner = prompt_on(unit, claude_on(server), answers=bt.TaskGraph)
        records = execute(with_tree(unit, bt.Plan(planner, tools=[look])), tmp_path)
    assert "format" not in server.posts[0].body.get("output_config", {})
    assert '"arguments"' in str(server.posts[0].body["system"])
    assert results(records, "look") == [5]


@pytest.mark.parametrize(
    ("kind", "is_native"), [(int, True), (dict[str, int], False), (list[Any] | None, False)]
)
def test_a_strict_schema_is_sent_only_if_it_can_hold_the_answer(kind, is_native):
    class Tally(BaseModel):
        found: kind

    prompt = bt.Prompt("count", "Count them.", Question(query="sheep"), Tally)
    with chat_server(claude_says(text({}))) as server:
        asyncio.run(claude_on(server)(prompt))
    assert ("format" in server.posts[0].body.get("output_config", {})) == is_native


def test_a_tools_dict_stays_open_to_claude():
    prompt = bt.Prompt("plan", "Plan.", Question(query="sheep"), bt.TaskGraph)
    with chat_server(claude_says(text({}))) as server:
        asyncio.run(claude_on(server, output="tool")(prompt))
    [tool] = server.posts[0].body["tools"]
    arguments = tool["input_schema"]["$defs"]["Task"]["properties"]["arguments"]
    assert (arguments["additionalProperties"], tool.get("strict")) == (True, None)
