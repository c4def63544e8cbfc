"""A listener gets an answer's text as it comes, and a stream is judged as strictly as any reply."""

import asyncio
from dataclasses import replace

import pytest
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

import bt_exec as bt
from bt_exec.adapters import ModelReasoner
from bt_exec.model.cut_short import CutShort
from tests.adapters.apis import (
    STREAMS,
    TALK,
    USAGE,
    ask,
    chunks,
    gpt_on,
    responses_events,
    responses_on,
    sse,
)
from tests.adapters.rig import chat_server, execute, model_on
from tests.chats.desk import Wrote, desk

pytestmark = pytest.mark.filterwarnings("ignore:Model .* is deprecated")
on_each_api = pytest.mark.parametrize(("model", "events"), STREAMS.values(), ids=STREAMS)
on_chat_completions = pytest.mark.parametrize("model", [model_on, gpt_on])


def listen(events, model=model_on):
    heard = []
    answer, body = ask(sse(events), model, stream=heard.append)
    assert body["stream"]
    return answer, heard


def call(index=0, **function):
    return {"tool_calls": [{"index": index, "function": function}]}


@on_each_api
def test_the_text_comes_in_pieces_and_the_thinking_does_not(model, events):
    answer, heard = listen(events("\nIt is ", "on its", " way.\n"), model)
    assert (heard, answer.value) == (["It is", " on its", " way."], "It is on its way.")
    assert (type(answer.value), answer.input_tokens, answer.output_tokens) == (str, 30, 7)


@on_each_api
def test_a_streamed_turn_goes_back_with_its_thinking(model, events):
    with chat_server(sse(events("It is ", "here."))) as server:
        reasoner, prompt = model(server), replace(TALK, stream=[].append)
        first = asyncio.run(reasoner(prompt))
        history = [*TALK.history, bt.Message("agent", first.value), bt.Message("user", "Thanks")]
        replies = [bt.PastReply(1, first.message)]
        asyncio.run(reasoner(replace(prompt, history=history, replies=replies)))
    sent = str(server.posts[1].body)
    assert (sent.count("It is here."), sent.count("Hm.")) == (1, 1)


@on_each_api
def test_a_stream_that_is_cut_off_before_its_ending_is_never_an_answer(model, events):
    whole = events("It is ", "here.")
    before_the_ending = len(whole) - (1 if events is responses_events else 2)
    with chat_server(*(sse(whole[:end]) for end in range(before_the_ending + 1))) as server:
        reasoner = model(server)

        async def every_cut():
            prompts = [replace(TALK, stream=[].append)] * (before_the_ending + 1)
            return await asyncio.gather(*map(reasoner, prompts), return_exceptions=True)

        outcomes = asyncio.run(every_cut())
    kinds = {type(getattr(each, "value", each)) for each in outcomes}
    assert kinds <= {bt.Error, CutShort}


@on_each_api
def test_a_stream_that_ends_at_the_token_limit_is_rejected_and_counted(model, events):
    answer, _ = listen(events("It is", is_long=True), model)
    assert (answer.value.cause, answer.message) == ("it was cut off at the token limit", "")
    assert answer.output_tokens == 7


def test_an_unfinished_item_spoils_a_stream():
    answer, _ = listen(responses_events("It is", status="incomplete"), responses_on)
    assert answer.value.cause == "it ended with 'incomplete'"


@on_chat_completions
@pytest.mark.parametrize(
    "events",
    [
        chunks("So", native_finish_reason="MAX_TOKENS"),
        chunks("So", stop="abort"),
        chunks("So", stop=None),
        chunks(call(name="look", arguments="{}"), stop=None),
        chunks("<think>", "So"),
        chunks({"refusal": "No."}),
    ],
)
def test_every_bad_ending_counts_in_a_stream(model, events):
    assert isinstance(listen(events, model)[0].value, CutShort)


@pytest.mark.parametrize("is_in_a_choice", [False, True])
def test_an_error_in_the_midst_of_a_stream_is_a_failure(is_in_a_choice):
    error = {"error": {"code": 502, "message": "upstream died"}}
    events = chunks("So", **error) if is_in_a_choice else [chunks("So")[0], error]
    with pytest.raises((bt.Busy, bt.Error), match="upstream died"):
        listen(events)


@on_chat_completions
@pytest.mark.parametrize(
    ("pieces", "text"),
    [
        (["<th", "ink>Secret.</th", "ink>\n\nIt is", " here."], "It is here."),
        (["So <think>Secret.", "</think>it is."], "So it is."),
        (["Write `<think>", "` and `</think>`", " so."], "Write `<think>` and `</think>` so."),
        (["So <t", "hink>Secret.<", "/think>it is."], "So it is."),
        (["a <think>", " b"], "a <think> b"),
        (["1 <", " 2 <"], "1 < 2 <"),
    ],
)
def test_the_pieces_add_up_to_the_answer_whatever_its_tags(model, pieces, text):
    answer, heard = listen(chunks(*pieces), model)
    assert ("".join(heard), answer.value) == (text, text)


def test_thinking_that_a_template_began_is_known_too_late_but_is_no_part_of_the_answer():
    answer, heard = listen(chunks("Hm.", "</think>", "It is."))
    assert (heard, answer.value) == (["Hm.", "\n\nIt is."], "It is.")


@pytest.mark.parametrize("index", [0, None])
def test_calls_are_put_together_from_their_pieces(index):
    pieces = [call(index, name="look", arguments='{"shelf"'), call(index, arguments=":1}")]
    second = call(None if index is None else 1, name="look", arguments={"shelf": 2})
    answer, heard = listen(chunks(*pieces, second, stop="tool_calls"))
    assert answer.value == [bt.Use("look", '{"shelf":1}'), bt.Use("look", '{"shelf": 2}')]
    assert heard == []


def test_a_gateways_own_fields_are_put_together_and_go_back(tmp_path):
    def thought(**fields):
        return {"reasoning_details": [{"type": "reasoning.text", "index": 0, **fields}]}

    cancel = call(name="cancel", arguments='{"order":"a"}')
    cancel["tool_calls"][0] |= {"id": "x", "provider_specific_fields": {"signature": "eA"}}
    first = chunks(thought(text="So "), thought(text="then."), thought(signature="c2ln"), cancel)
    heard = []
    with chat_server(sse(first), sse(chunks("It is", " done."))) as server:
        it = desk(model_on(server), prompt={"listener": heard.append})
        execute(it.unit, tmp_path, Wrote(text="Cancel a"))
    back = server.posts[1].body["messages"][2]
    assert thought(text="So then.", signature="c2ln").items() <= back.items()
    assert back["tool_calls"][0]["provider_specific_fields"] == {"signature": "eA"}
    assert ([chunk.text for chunk in heard], it.said) == (["It is", " done."], ["It is done."])


def test_a_total_that_comes_in_every_chunk_is_counted_once():
    answer, _ = listen([each | {"usage": USAGE} for each in chunks("It", " is.")])
    assert (answer.input_tokens, answer.output_tokens) == (30, 7)


def test_a_model_that_cannot_stream_is_heard_in_one_piece():
    heard, model = [], FunctionModel(lambda *_: ModelResponse([TextPart("It is here.")]))
    asyncio.run(ModelReasoner(model)(replace(TALK, stream=heard.append)))
    assert heard == ["It is here."]
