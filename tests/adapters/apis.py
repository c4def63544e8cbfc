"""The same reply on each of the three APIs, whole or as a stream, and a model to ask for it."""

import asyncio
import json
from dataclasses import replace

from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.openai import OpenAIProvider

import bt_exec as bt
from bt_exec.adapters import ModelReasoner
from bt_exec.model.prompt import NoCase
from tests.adapters.rig import chat_server, model_on
from tests.adapters.test_turns import claude_on
from tests.refund_desk.servers import Answer

TALK = bt.Prompt("talk", "Help.", NoCase(), str, history=[bt.Message("user", "Hello")])
USAGE = {"prompt_tokens": 30, "completion_tokens": 7, "total_tokens": 37}


def ask(reply, model=model_on, **changes):
    """The answer, and the body of the request."""
    with chat_server(reply) as server:
        answer = asyncio.run(model(server)(replace(TALK, **changes)))
    return answer, server.posts[0].body


def gpt_on(server, **options):
    provider = OpenAIProvider(base_url=server.url, api_key="k")
    return ModelReasoner(OpenAIChatModel("gpt-4o", provider=provider), **options)


def responses_on(server, **options):
    provider = OpenAIProvider(base_url=server.url, api_key="k")
    return ModelReasoner(OpenAIResponsesModel("gpt-5", provider=provider), **options)


def sse(events):
    heads = (f"event: {each['type']}\n" if "type" in each else "" for each in events)
    text = "".join(f"{a}data: {json.dumps(b)}\n\n" for a, b in zip(heads, events, strict=True))
    return Answer(200, text.encode(), {"Content-Type": "text/event-stream"})


def chunks(*deltas, stop="stop", **last):
    """A delta is text, or its fields."""
    head = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "small-2"}
    fields = [{"content": each} if isinstance(each, str) else each for each in deltas]
    choices = [{"delta": each} for each in fields] + [{"delta": {}, "finish_reason": stop, **last}]
    events = [head | {"choices": [{"index": 0, **each}]} for each in choices]
    return [*events, head | {"choices": [], "usage": USAGE}]


def chat_events(*pieces, is_long=False):
    return chunks({"reasoning_content": "Hm."}, *pieces, stop="length" if is_long else "stop")


def responses_events(*pieces, is_long=False, status="completed"):
    head = {"id": "r", "object": "response", "created_at": 1, "model": "gpt-5", "output": []}
    events = [{"type": "response.created", "response": head | {"status": "in_progress"}}]
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "Hm."}
    output = [thought]
    events += [_item(step, 0, thought) for step in ("added", "done")]
    for index, (phase, texts) in enumerate(
        [("commentary", ["Aside."]), ("final_answer", pieces)], 1
    ):
        item = {"type": "message", "id": f"m{index}", "role": "assistant", "phase": phase}
        place = {"item_id": item["id"], "output_index": index, "content_index": 0}
        words = [{"type": "output_text", "text": "".join(texts), "annotations": []}]
        output.append(item | {"content": words, "status": status})
        events.append(_item("added", index, item | {"content": [], "status": "in_progress"}))
        events += [{"type": "response.output_text.delta", "delta": t, **place} for t in texts]
        events.append(_item("done", index, output[-1]))
    usage = {"input_tokens": 30, "output_tokens": 7, "total_tokens": 37}
    end = head | {"output": output, "usage": usage, "status": "completed"}
    if is_long:
        end |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    events.append({"type": f"response.{end['status']}", "response": end})
    return [each | {"sequence_number": number} for number, each in enumerate(events)]


def _item(step, index, item):
    return {"type": f"response.output_item.{step}", "output_index": index, "item": item}


def claude_events(*pieces, is_long=False, **counts):
    usage = {"input_tokens": 30, "output_tokens": 1, **counts}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "c", "usage": usage}
    thought = {"type": "thinking", "thinking": "Hm.", "signature": "c2lnbmVk"}
    deltas = [{"type": "text_delta", "text": piece} for piece in pieces]
    stop = {"stop_reason": "max_tokens" if is_long else "end_turn"}
    return [
        {"type": "message_start", "message": message | {"content": []}},
        {"type": "content_block_start", "index": 0, "content_block": thought},
        {"type": "content_block_stop", "index": 0},
        {"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 1, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 1},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 7}},
        {"type": "message_stop"},
    ]


STREAMS = {
    "compatible": (model_on, chat_events),
    "chat": (gpt_on, chat_events),
    "responses": (responses_on, responses_events),
    "claude": (claude_on, claude_events),
}
