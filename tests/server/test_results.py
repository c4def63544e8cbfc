"""Waiting for a run's result over HTTP, and how little of it a sender may see."""

from contextlib import ExitStack

import pytest
from pydantic import BaseModel, SecretStr

import bt_exec as bt
from tests.executive.parts import new_unit, until
from tests.refund_desk.signals import event
from tests.server.rig import answer_on, bearer, served


class Asked(bt.Signal, type="asked"):
    name: str


class Noted(bt.Signal, type="noted"):
    name: str


class Quote(BaseModel):
    price: int
    code: SecretStr


class State(BaseModel):
    name: str
    margin: int = 40
    quote: Quote | None = None


@pytest.fixture
def api(tmp_path):
    unit = new_unit()

    @unit.tool(
        effect="none",
        grant=lambda arguments: arguments.name != "slow",
        approval=bt.Approval("boss"),
    )
    def price(name: str) -> Quote:
        if name == "bad":
            raise bt.Refused("the supplier is bankrupt")
        return Quote(price=len(name), code="hunter2")

    for name, on, result in (("quote", Asked, "quote"), ("note", Noted, None)):
        tree = unit.tree(
            on=on, key=lambda signal: signal.name, state=State, result=result, name=name
        )
        tree(lambda: bt.Act(price, into="quote"))
    with served(unit, tmp_path, BT_EXEC_READERS="sam") as client:
        yield client


def start(api, name, kind="asked"):
    return api.send(event(kind, "shop", {"name": name})).body["runs"][0]


def result(api, run, name, wait=20):
    answer = api.get(f"/runs/{run}/result?wait={wait}", name)
    return answer.status, answer.body


def test_a_sender_gets_the_result_of_its_own_run_with_secrets_masked(api):
    quote = {"price": 3, "code": "**********"}
    expected = 200, {"run": start(api, "cup"), "status": "succeeded", "result": quote, "reason": ""}
    assert result(api, "r1", "shop") == result(api, "cup", "shop") == expected


def test_anothers_run_looks_like_no_run(api):
    before = [result(api, run, "security") for run in ("r1", "cup")]
    start(api, "cup")
    assert [result(api, run, "security") for run in ("r1", "cup")] == before
    assert before[0][0] == 404


def test_only_a_reader_gets_the_whole_state_or_why_it_failed(api):
    start(api, "cup", "noted")
    start(api, "bad")
    assert result(api, "cup", "shop")[1]["result"] is None
    whole = result(api, "cup", "sam")[1]["result"]
    assert (whole["margin"], whole["quote"]["code"]) == (40, "**********")
    failed = {"run": "r2", "status": "failed", "result": None, "reason": ""}
    assert result(api, "bad", "shop") == (200, failed)
    assert "bankrupt" in result(api, "bad", "sam")[1]["reason"]


def test_it_waits_for_the_end_but_no_longer_than_it_is_told(api):
    start(api, "slow")
    unfinished = {"run": "r1", "status": "unfinished", "result": None, "reason": ""}
    assert result(api, "slow", "shop", wait=0.05) == (202, unfinished)
    assert result(api, "slow", "shop", wait=61)[0] == 422
    with ExitStack() as stack:
        # More than the routes have threads.
        waiting = [stack.enter_context(api.connect()) for _ in range(50)]
        for connection in waiting:
            connection.request("GET", "/runs/r1/result?wait=60", headers=bearer("shop"))
        until(lambda: api.service._waits["shop"] == 50)
        [request] = api.read("/approvals", "bea")["items"]
        api.post(f"/approvals/{request['id']}/approve", "bea")
        assert {answer_on(each).body["result"]["price"] for each in waiting} == {4}
