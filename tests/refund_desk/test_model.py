"""REFUND_MODEL, against a mock chat-completions server. One executive takes every case."""

import json
import signal
import threading

import pytest

import bt_exec as bt
from tests.executive.parts import PATIENCE
from tests.refund_desk.children import desk_process, run_to_the_end, write_signals
from tests.refund_desk.embedded import run_desk
from tests.refund_desk.servers import HANG_UP, Answer, Bank, Server
from tests.refund_desk.signals import requested
from tests.refund_desk.simulated import Desk, proposal


def says(content):
    text = json.dumps(content) if isinstance(content, dict) else content
    return Answer(200, {"choices": [{"message": {"role": "assistant", "content": text}}]})


PAID, FELL_BACK = ("succeeded", "reserve pay notify"), ("failed", "escalate")
CASES = {
    "pays less": ([says(proposal(60.1))], *PAID),
    "declines": ([says(proposal(0, "decline"))], "succeeded", ""),
    "pays too much": ([says(proposal(100.01))], *FELL_BACK),
    "recovers": ([Answer(500), says("Sure!"), says(proposal(100))], *PAID),
    "is busy": ([Answer(429, headers={"Retry-After": "2"}), says(proposal(100))], *PAID),
    "chats": ([says("Sure!")] * 3, *FELL_BACK),
    "says nothing": ([says(None), Answer(200, {"choices": []}), says("")], *FELL_BACK),
    "splits cents": ([says(proposal(10.005))] * 3, *FELL_BACK),
    "is negative": ([says(proposal(-5))] * 3, *FELL_BACK),
    "is nan": ([says(proposal(each)) for each in (float("nan"), "NaN", float("inf"))], *FELL_BACK),
    "is empty": ([says(""), says("{}"), says(" ")], *FELL_BACK),
    "is a web page": ([Answer(200, b"<html>"), Answer(200, []), Answer(200, {})], *FELL_BACK),
    "is not there": ([Answer(404, {"error": {"message": "no such model"}})] * 3, *FELL_BACK),
    "is down": ([Answer(503), HANG_UP, Answer(500)], *FELL_BACK),
}


def case_in(post):
    return json.loads(post.body["messages"][1]["content"])


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    scripts = {order: list(script) for order, (script, *_) in CASES.items()}
    signals = [*(requested(order, 100, "too small") for order in CASES), requested("routine")]
    with Server(lambda post: scripts[case_in(post)["order"]].pop(0)) as model, Bank() as bank:
        settings = {
            "BANK_URL": bank.url,
            "REFUND_MODEL": "small-model",
            "OPENAI_BASE_URL": f"{model.url}/v1",
            "OPENAI_API_KEY": "a-test-key",
        }
        yield model, bank, run_desk(tmp_path_factory.mktemp("day"), signals, **settings)


@pytest.mark.parametrize("order", CASES)
def test_the_model_gets_three_tries_and_only_proposes(day, order):
    model, bank, desk = day
    script, status, calls = CASES[order]
    assert sum(case_in(post)["order"] == order for post in model.posts) == len(script)
    assert (desk.run(order).status, bank.asked(order)) == (status, calls)


def test_the_proposed_amount_is_paid_exactly(day):
    _, bank, _ = day
    amounts = [post.body.get("amount") for post in bank.posts if post.order == "pays less"]
    assert amounts == ["60.10", "60.10", None]


def test_the_model_is_asked_for_native_structured_output(day):
    model, _, _ = day
    post = next(post for post in model.posts if case_in(post)["order"] == "declines")
    assert (post.path, post.body["model"]) == ("/v1/chat/completions", "small-model")
    assert case_in(post) == {"order": "declines", "amount": "100.00", "reason": "too small"}
    assert post.body["response_format"]["type"] == "json_schema"
    assert post.body["response_format"]["json_schema"]["strict"] is True
    schema = post.body["response_format"]["json_schema"]["schema"]
    kinds = {name: field["type"] for name, field in schema["properties"].items()}
    assert kinds == {"decision": "string", "amount": "number", "why": "string"}
    assert schema["properties"]["decision"]["enum"] == ["pay", "decline"]
    assert (schema["required"], schema["additionalProperties"]) == (list(kinds), False)


def test_a_routine_request_never_reaches_the_model(day):
    model, _, _ = day
    assert {case_in(post)["order"] for post in model.posts} == CASES.keys()


def test_the_api_key_goes_to_the_model_and_nowhere_else(day):
    model, bank, desk = day
    assert {post.headers["Authorization"] for post in model.posts} == {"Bearer a-test-key"}
    assert {post.headers["Authorization"] for post in bank.posts} == {None}
    assert "a-test-key" not in repr(list(desk.ledger()))


def test_a_rate_limit_is_waited_out(day):
    model, _, _ = day
    first, second = (post.time for post in model.posts if case_in(post)["order"] == "is busy")
    assert second - first >= 2


def test_why_the_model_failed_is_on_record(day):
    _, _, desk = day
    assert "small-model: HTTP 404: no such model" in desk.run("is not there").reason
    assert "it is not JSON" in desk.run("chats").reason


@pytest.mark.long
def test_a_kill_after_the_answer_does_not_ask_again(tmp_path):
    reached, killed = threading.Event(), threading.Event()
    amounts = iter([60, 90])

    def hold_the_first_call(post, land):
        reached.set()
        killed.wait(PATIENCE)
        return land()

    write_signals(tmp_path, [requested("A", 100)])
    with (
        Server(lambda post: says(proposal(next(amounts)))) as model,
        Bank(hold_the_first_call) as bank,
    ):
        settings = {"REFUND_MODEL": "small-model", "OPENAI_BASE_URL": model.url}
        with desk_process(tmp_path, bank, **settings) as child:
            assert reached.wait(PATIENCE), (tmp_path / "output").read_text()
        assert child.returncode == -signal.SIGKILL
        killed.set()
        run_to_the_end(tmp_path, bank, **settings)
    assert len(model.posts) == 1
    assert [post.body["amount"] for post in bank.books if post.name == "pay"] == ["60.00"]
    assert bt.Store(tmp_path / "desk.db").run("A").status == "succeeded"


@pytest.mark.parametrize(
    ("settings", "said"),
    [({}, "set OPENAI_BASE_URL"), ({"OPENAI_BASE_URL": "localhost:1"}, "is not a URL")],
)
def test_a_wrong_setting_uses_up_no_request(tmp_path, settings, said):
    write_signals(tmp_path, [requested("A", 100)])
    with Bank() as bank, desk_process(tmp_path, bank, REFUND_MODEL="small", **settings) as child:
        assert child.wait(PATIENCE) == 2
    assert said in (tmp_path / "output").read_text()
    assert not (tmp_path / "desk.db").exists()


def test_the_desk_needs_the_extra_only_for_a_model(tmp_path):
    (tmp_path / "absent").mkdir()
    for name in ("pydantic_ai", "openai", "mcp", "jsonschema"):
        (tmp_path / f"absent/{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})")
    bare = {"PYTHONPATH": str(tmp_path / "absent")}
    write_signals(tmp_path, [requested("A", 100)])
    with Bank() as bank:
        settings = {"REFUND_MODEL": "small", "OPENAI_BASE_URL": bank.url}
        with desk_process(tmp_path, bank, **bare, **settings) as child:
            assert child.wait(PATIENCE) == 2
        [line] = (tmp_path / "output").read_text().splitlines()
        assert "pip install '.[agents]'" in line
        run_to_the_end(tmp_path, bank, **bare)
    assert bank.booked("A") == "reserve pay notify"


def test_the_simulator_calls_neither_the_model_nor_the_bank(monkeypatch):
    with Server(lambda post: Answer(500)) as server:
        monkeypatch.setenv("REFUND_MODEL", "small-model")
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("BANK_URL", server.url)
        assert Desk(requested("A", 100)).paid() == [("A", "100.00")]
    assert server.posts == []
