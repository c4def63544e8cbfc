"""A reasoner only proposes."""

import pytest
from pydantic import BaseModel

import bt_exec as bt


class Asked(bt.Signal, type="asked"):
    amount: int


class Offer(BaseModel):
    amount: int


class State(Offer):
    offer: Offer | None = None


@pytest.fixture
def sim():
    unit = bt.Unit("haggler")
    contract = {"instructions": "", "takes": Offer, "answers": Offer}
    unit.prompt("haggle", **contract, reasoner=print, simulate=lambda prompt: prompt.case)

    @unit.tool(grant=lambda offer: offer.amount <= 10)
    def pay(offer: Offer) -> None: ...

    @unit.tree(on=Asked, state=State)
    def deal():
        paying = bt.Act(pay, lambda state: state.offer)
        return bt.Retry(2, bt.Steps(bt.Ask(unit.tools["haggle"], into="offer"), paying))

    sim = bt.Simulator(unit)
    sim.tools = unit.tools
    return sim


def sent(sim):
    return [(attempt.tool, attempt.arguments.amount) for attempt in sim.attempts]


def test_law_18_neither_a_restart_nor_a_retry_of_the_tool_asks_again(sim):
    sim.script(sim.tools["haggle"], Offer(amount=7), Offer(amount=9))
    sim.script(sim.tools["pay"], bt.Refused("not now"))
    sim.send(Asked(amount=5))
    sim.restart(after=60)
    assert sent(sim) == [("haggle", 5), ("pay", 7), ("pay", 7)]


def test_law_18_a_valid_answer_still_meets_the_gate(sim):
    sim.send(Asked(amount=11))
    sim.advance(60)
    assert (sent(sim), sim.run("r1").status) == ([("haggle", 11)], "failed")


def test_law_18_bad_answers_use_up_its_tries_across_restarts_but_a_crash_does_not(sim):
    sim.script(sim.tools["haggle"], {"amount": "lots"}, bt.After(30), {"sum": 1}, {})
    sim.send(Asked(amount=5))
    sim.advance(2)
    sim.restart()
    sim.advance(3)
    [refusal] = sim.ledger(kind="call.refused")
    asked = [entry for entry in sim.ledger(kind="call.sent") if entry.seq < refusal.seq]
    assert (len(asked), refusal.data["by"]) == (4, "tries")


def test_law_18_a_question_that_always_crashes_the_executive_is_given_up(sim):
    sim.script(sim.tools["haggle"], then=bt.After(30))
    sim.send(Asked(amount=5))
    for _ in range(8):
        assert not any(sim.ledger(kind="call.refused"))
        sim.advance(5)
        sim.restart()
        sim.rearm("haggle", by="olga")
    assert sent(sim) == [("haggle", 5)] * 8
    assert next(sim.ledger(kind="call.refused")).data["by"] == "tries"


def test_law_18_true_is_no_number_in_an_answer():
    class Price(BaseModel):
        price: int = 0

    unit, model = bt.Unit("u"), bt.Scripted('{"price": true}')
    ask = unit.prompt("p", instructions="", takes=Price, answers=Price, reasoner=model, tries=1)
    unit.tree(Asked, name="t")(lambda: bt.Ask(ask, {}, into=None))
    sim = bt.Simulator(unit)
    sim.send(Asked(amount=5))
    assert (sim.run("r1").status, "price" in sim.run("r1").reason) == ("failed", True)
