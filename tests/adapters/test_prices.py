"""A reply's cost is known, or it is unknown. It is never guessed from a name, or taken for 0."""

from decimal import Decimal
from functools import partial

import pytest
from genai_prices import Usage, calc_price
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.usage import RequestUsage

import bt_exec as bt
from bt_exec.adapters import ModelReasoner, Recorder
from bt_exec.adapters.models.prices import Tariff
from tests.adapters.apis import ask, claude_events, sse
from tests.adapters.rig import agent, chat_server, execute, model_on, says
from tests.adapters.test_turns import claude_on

pytestmark = pytest.mark.filterwarnings("ignore:Model .* is deprecated")
PRICES = {"input": 2, "output": 10, "cache_read": 0.2, "cache_write": 2.5}
NOWHERE = "http://127.0.0.1:1"


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)


def using(**usage):
    reply = says("So.")
    reply.body["usage"] = usage or None
    return reply


@pytest.mark.parametrize(("prices", "cached"), [(PRICES, 120), ({"input": 2, "output": 10}, 1200)])
def test_cached_tokens_have_their_own_price_or_else_that_of_input(prices, cached):
    reply = using(prompt_tokens=1000, completion_tokens=100)
    reply.body["usage"]["prompt_tokens_details"] = {"cached_tokens": 600}
    answer, _ = ask(reply, partial(model_on, prices=prices))
    assert (answer.input_tokens, answer.cached_tokens) == (1000, 600)
    assert answer.cost == Decimal(400 * 2 + cached + 100 * 10) / 10**6


@pytest.mark.parametrize("stream", [None, [].append])
def test_claudes_reads_and_writes_of_its_cache_have_their_own_prices(stream):
    events = claude_events("So.", cache_read_input_tokens=1000, cache_creation_input_tokens=200)
    answer, _ = ask(sse(events), partial(claude_on, prices=PRICES), stream=stream)
    assert (answer.input_tokens, answer.cached_tokens) == (1230, 1000)
    assert answer.cost == Decimal(30 * 2 + 200 + 500 + 7 * 10) / 10**6


def test_a_proxy_can_be_billed_as_a_vendors_model():
    answer, _ = ask(says("So."), partial(model_on, prices="openai:gpt-4o"))
    listed = calc_price(Usage(input_tokens=30, output_tokens=7), "gpt-4o", provider_id="openai")
    assert answer.cost == listed.total_price > 0


@pytest.mark.parametrize(
    ("name", "options", "known"),
    [
        ("openai:gpt-4o", {}, (True, 128_000)),
        ("openai:gpt-4o", {"context_window": 9_000}, (True, 9_000)),
        ("gpt-4o", {"base_url": "https://api.openai.com/v1"}, (True, 128_000)),
        ("gpt-4o", {"base_url": NOWHERE}, (False, None)),
        ("gpt-4o", {"base_url": NOWHERE, "prices": 0}, (True, None)),
        ("small", {"base_url": NOWHERE, "prices": "openai:gpt-4o"}, (True, 128_000)),
        ("openai:not-a-model", {"output": "tool"}, (False, None)),
    ],
)
def test_a_model_is_known_by_its_server_and_not_by_its_name(monkeypatch, name, options, known):
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    model = ModelReasoner(name, **options)
    assert (model.is_priced, model.context_window) == known


@pytest.mark.parametrize(("named", "billed"), [("gpt-4o-mini", "gpt-4o-mini"), ("odd", "gpt-4o")])
def test_a_vendors_reply_is_billed_as_the_model_that_answered(named, billed):
    tariff = Tariff(OpenAIChatModel("gpt-4o", provider=OpenAIProvider(api_key="k")), None)
    usage = RequestUsage(input_tokens=1000, cache_read_tokens=600, output_tokens=7)
    cost = tariff.cost(ModelResponse([], usage=usage, model_name=named))
    assert cost == calc_price(usage, billed, provider_id="openai").total_price > 0


def test_a_provider_that_is_pointed_elsewhere_has_no_price(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", NOWHERE)
    assert not ModelReasoner("openai-chat:gpt-4o").is_priced


@pytest.mark.parametrize(
    "usage",
    [
        {},
        {"prompt_tokens": 30},
        {"completion_tokens": 7},
        {"prompt_tokens": 3, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 9}},
    ],
)
def test_a_reply_that_was_not_counted_is_free_only_if_the_model_is(usage):
    costs = [ask(using(**usage), partial(model_on, prices=each))[0].cost for each in (PRICES, 0)]
    assert costs == [None, 0]


def test_replies_use_up_an_allowance_of_money(tmp_path):
    with chat_server(says(None, ("look", {"shelf": 1}))) as server:
        unit, _ = agent(model_on(server, prices=PRICES), allowance=bt.Allowance(cost=0.0003))
        [run] = execute(unit, tmp_path).runs()
    assert (len(server.posts), "used up its cost" in run.reason) == (3, True)


@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_limit_in_money_needs_prices(tmp_path, is_recorded):
    model = ModelReasoner("gpt-4o", base_url=NOWHERE)
    reasoner = Recorder(model, tmp_path / "tape") if is_recorded else model
    with pytest.raises(bt.DefinitionError, match=r"gpt-4o.* has no known price"):
        execute(agent(reasoner, allowance=bt.Allowance(cost=1))[0], tmp_path)


@pytest.mark.parametrize(
    "prices",
    [
        3,
        False,
        "gpt-4o",
        "openai:nothing",
        {"input": 1},
        PRICES | {"in": 1},
        PRICES | {"input": -1},
    ],
)
def test_wrong_prices_say_what_to_give(prices):
    with pytest.raises(bt.DefinitionError, match="Give 0, the 'provider:name'"):
        ModelReasoner("small", base_url=NOWHERE, prices=prices)
