"""A reply may say in many places that it is not whole, and any one of them counts."""

import asyncio

import pytest
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.providers.openai import OpenAIProvider

import bt_exec as bt
from bt_exec.adapters import ModelReasoner
from bt_exec.model.cut_short import CutShort
from tests.adapters.rig import Question, Verdict, chat_server, ending, model_on, says
from tests.refund_desk.servers import Answer

pytestmark = pytest.mark.filterwarnings("ignore:Model .* is deprecated")

PROMPT = bt.Prompt("count", "Count them.", Question(query="sheep"), Verdict)
NINE = '{"count": 9}'
CALL = {"type": "function_call", "id": "f", "call_id": "c", "name": "look", "arguments": NINE}


def provider(server):
    return OpenAIProvider(base_url=server.url, api_key="k")


def wrapped_chat(server):
    return ModelReasoner(WrapperModel(OpenAIChatModel("gpt-4o", provider=provider(server))))


@pytest.fixture(params=[model_on, wrapped_chat])
def read(request):
    def value_of(reply):
        with chat_server(reply) as server:
            return asyncio.run(request.param(server)(PROMPT)).value

    return value_of


def read_items(*output, status="completed"):
    body = {"id": "r", "object": "response", "created_at": 1, "model": "gpt-5", "output": output}
    reply = Answer(200, body | {"status": status}, {"Content-Type": "application/json"})
    with chat_server(reply) as server:
        model = OpenAIResponsesModel("gpt-5", provider=provider(server))
        return asyncio.run(ModelReasoner(model)(PROMPT)).value


def message(text, **fields):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "id": "m", "role": "assistant", "content": content, **fields}


@pytest.mark.parametrize("item", [CALL, message(NINE)])
@pytest.mark.parametrize(
    ("whole", "own"), [("completed", "incomplete"), (None, "incomplete"), (None, "in_progress")]
)
def test_nothing_is_taken_from_a_reply_with_an_unfinished_item(item, whole, own):
    assert read_items(item | {"status": own}, status=whole).cause == f"it ended with '{own}'"


def test_commentary_is_no_part_of_the_answer():
    aside = message('{"count": 1}', phase="commentary")
    assert read_items(aside, message(NINE, phase="final_answer", status="completed")) == NINE
    assert read_items(aside) == ""


@pytest.mark.parametrize(
    ("fields", "is_taken"),
    [
        ({"native_finish_reason": "MAX_TOKENS"}, False),
        ({"provider_specific_fields": {"native_finish_reason": "MALFORMED_FUNCTION_CALL"}}, False),
        ({"native_finish_reason": "STOP"}, True),
        ({"native_finish_reason": "completed"}, True),
    ],
)
def test_the_ending_behind_a_gateways_stop_counts(read, fields, is_taken):
    reply = says(None, ("look", NINE))
    reply.body["choices"][0] |= fields
    assert isinstance(read(reply), list if is_taken else CutShort)


@pytest.mark.parametrize(
    "given",
    [
        [f"<think>{NINE}"],
        [f"\n<think>\n```json\n{NINE}\n```"],
        [f"<think>Hm.</think><think>{NINE}"],
        [[{"type": "text", "text": f"<think>{NINE}"}]],
        ["<think>I might", ("look", NINE)],
    ],
)
def test_nothing_is_taken_from_unfinished_thinking(read, given):
    assert read(says(*given)).cause == "its thinking was not finished"


def test_a_lone_tag_within_an_answer_stays(read):
    assert read(says(answer := '{"query": "a <think> b"}')) == answer


def test_an_empty_ending_is_no_ending(read):
    assert read(ending("", says(NINE))) == NINE
    assert "did not say how it ended" in read(ending("", says(None, ("look", "")))).cause
