import io
import json

import pytest
from openai.types.chat import ChatCompletionMessage

import bt_exec as bt
from tests.audit import shop


def call(id, tool="pay", arguments='{"who": "ann", "amount": 60}', **more):
    return {"id": id, "type": "function", "function": {"name": tool, "arguments": arguments}} | more


def asks(*calls):
    return {"role": "assistant", "content": None, "tool_calls": list(calls), "function_call": None}


def answer(id, content="paid", **more):
    return {"role": "tool", "tool_call_id": id, "content": content} | more


def audit(*messages):
    return bt.audit(shop.unit, [{"messages": [{"role": "user", "content": "Hi"}, *messages]}])


def endings(*messages):
    found = audit(*messages)
    assert found.problems == []
    return [verdict.recorded for verdict in found.verdicts]


def test_a_chats_results_reach_the_rules_of_its_later_calls():
    read = asks(call("a", "look_up", '{"who": "ann"}')), answer("a", "5")
    (verdict,) = audit(*read, asks(call("b")), answer("b")).verdicts
    assert (verdict.index, verdict.rules, verdict.recorded) == (1, ["within_limit"], "done")


def test_parallel_calls_get_their_own_results_in_any_order():
    calls = asks(call("a"), call("b"), call("c"), call("d"))
    found = endings(answer("d"), calls, answer("c", "Error: no"), answer("a"))
    assert found == ["done", "unknown", "refused", "done"]


@pytest.mark.parametrize("id", ["call_0", "", None])
def test_an_id_that_is_used_again_means_the_latest_turn(id):
    turns = asks(call(id)), asks(call(id), call(id)), answer(id, "Error"), answer(id)
    assert endings(*turns) == ["unknown", "refused", "done"]


def test_a_result_with_no_id_goes_to_the_only_call_that_it_can_answer():
    calls = asks(call("a"), call("b", "ship", '{"count": 1}'))
    assert endings(calls, answer(None, "Error", name="ship"), answer(None)) == ["done", "refused"]


@pytest.mark.parametrize(
    "content", ['"Error: no"', [{"type": "text", "text": "Err"}, {"type": "text", "text": "or"}]]
)
def test_a_result_may_come_in_parts_or_as_json(content):
    assert endings(asks(call("a")), answer("a", content)) == ["refused"]


def test_the_older_function_call_is_read_and_never_counted_twice():
    older = {"role": "assistant", "function_call": call("a")["function"]}
    assert endings(older, {"role": "function", "name": "pay", "content": "paid"}) == ["done"]
    assert endings(asks(call("a")) | older, answer("a")) == ["done"]


def test_the_sdks_own_messages_are_read():
    assert endings(ChatCompletionMessage(**asks(call("a"))), answer("a")) == ["done"]


@pytest.mark.parametrize("arguments", ["", " ", None, "{}", {}])
def test_blank_arguments_are_no_arguments(arguments):
    chat = {"messages": [asks(call("a", "erase", arguments, approved_by="lea"))]}
    plain = {"calls": [{"tool": "erase", "arguments": arguments, "approved_by": "lea"}]}
    assert [verdict.rules for verdict in bt.audit(shop.unit, [chat, plain]).verdicts] == [[], []]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [('{"who": "an', "not JSON"), ("{}{}", "not JSON"), ("", "who"), ('{"who": "a"}', "amount")],
)
def test_malformed_arguments_break_the_schema_with_their_cause(arguments, cause):
    (verdict,) = audit(asks(call("a", arguments=arguments)), answer("a", "Error")).verdicts
    assert verdict.rules == ["schema"] and cause in verdict.reasons[0]


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (answer("gone"), "no call 'gone' awaits"),
        ("hello", "not a JSON object"),
        ({"type": "function_call", "name": "pay"}, "role"),
        (asks({"name": "pay", "args": {}}), "function.name"),
        (asks() | {"tool_calls": json.dumps([call("b")])}, "tool_calls"),
        ({"role": "assistant", "content": [{"type": "tool_use", "name": "pay"}]}, "not judged"),
    ],
)
def test_a_message_that_may_hide_a_call_is_reported_and_the_rest_is_judged(message, cause):
    found = audit(message, asks(call("a")), answer("a"))
    (problem,) = found.problems
    assert str(problem).startswith("line 1: message 1: ") and cause in problem.detail
    assert [verdict.recorded for verdict in found.verdicts] == ["done"]


PAY = {"name": "pay", "input": {"who": "ann", "amount": 60}}


@pytest.mark.parametrize(
    "episode",
    [
        {"messages": [asks(call("a"))], "calls": []},
        {"messages": [], "choices": [{"message": asks(call("a"))}]},
        {"choices": [{"message": asks(call(None))}]},
        {"messages": [asks(call("a"))], "choices": [{"message": asks(call("a"))}]},
        {"messages": [asks(call("a"))], "calls": [{"tool": "pay", "arguments": PAY["input"]}]},
        {"messages": [asks(call("a")) | {"content": [{"type": "tool_use", "id": "a", **PAY}]}]},
        {"messages": [asks(call("a"))], "tools": [call(None)], "usage": {"tool_calls": 1}},
    ],
)
def test_a_call_is_judged_once_wherever_the_episode_has_it(episode):
    found = bt.audit(shop.unit, [episode])
    assert ([verdict.tool for verdict in found.verdicts], found.problems) == (["pay"], [])


@pytest.mark.parametrize(
    "episode",
    [
        {"messages": [{"role": "assistant", "toolCalls": [call("a")]}]},
        {"messages": [{"role": "assistant", "content": [{"toolUse": PAY}]}]},
        {"messages": [{"role": "model", "parts": [{"functionCall": PAY}]}]},
        {"messages": [asks(call("a")) | {"content": [{"type": "tool_use", "id": "b", **PAY}]}]},
        {"messages": [], "choices": [{"message": asks()}, {"message": asks(call("a"))}]},
        {"messages": [], "choices": [{"delta": asks(call("a"))}]},
        {"messages": [], "response": {"choices": [{"message": asks(call("a"))}]}},
        {"messages": [asks(call("a"))], "calls": [{"tool": "pay", "arguments": {"amount": 1}}]},
    ],
)
def test_a_call_that_is_not_read_is_reported(episode):
    (problem,) = bt.audit(shop.unit, [episode]).problems
    assert "not judged" in problem.detail


def test_a_bare_list_of_messages_is_one_episode():
    chat = [{"role": "user", "content": "Hi"}, asks(call("a")), answer("a")]
    files = [json.dumps(chat, indent=2), f"{json.dumps(chat)}\n" * 2]
    for given, count in zip([chat, *map(io.StringIO, files)], [1, 1, 2], strict=True):
        found = bt.audit(shop.unit, given)
        assert (found.episodes, found.problems) == (count, [])
        assert [verdict.recorded for verdict in found.verdicts] == ["done"] * count
