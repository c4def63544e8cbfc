"""A person's reason, and a declaration's own words."""

from decimal import Decimal

import pytest
from pydantic import BaseModel

import bt_exec as bt
from tests.people.rig import Alarm, Asked, Desk, asking, wrong


def test_law_15_the_reason_of_a_rejection_reaches_the_ledger_the_story_and_the_fallback():
    desk = Desk()
    fallback = bt.Act(desk.hand_over, lambda why: {"why": why})
    desk.start(bt.Simplex(advanced=desk.paying(bt.Approval("finance")), fallback=fallback))
    assert desk.sim.reject(desk.request.id, by="fiona", reason=" No receipt. ").accepted
    assert desk.entries("request.rejected")[0]["reason"] == "No receipt."
    assert "fiona rejected it: No receipt." in desk.sim.attempts[0].arguments.why
    assert "rejects request" in desk.story and ": No receipt." in desk.story
    assert desk.replays()


def test_the_reason_of_an_approval_is_in_the_story():
    desk = asking()
    desk.approve(reason="Seen the receipt")
    assert desk.entries("request.approved")[0]["reason"] == "Seen the receipt"
    assert (desk.paid, ": Seen the receipt." in desk.story) == ([900], True)


def test_it_is_told_with_a_refusal_that_follows():
    desk = asking()
    desk.sim.script(desk.pay, bt.Refused("account closed"))
    desk.approve(reason="Urgent")
    told = "account closed. Before that, fiona approved it: Urgent"
    assert desk.sim.run("r1").reason.endswith(told)


def test_a_question_is_declined_with_a_reason():
    class Form(BaseModel):
        colour: str = ""

    unit = Desk().unit
    ask = bt.AskPerson("legal", "Which?", answer=str, into="colour")
    unit.tree(on=Asked, state=Form, name="job")(lambda: ask)
    sim = bt.Simulator(unit)
    sim.send(Asked())
    sim.reject(sim.questions()[0].id, by="lena", reason="Not mine")
    assert sim.run("r1").reason == "lena rejected it: Not mine"


def test_a_reason_that_is_too_long_or_no_text_decides_nothing():
    desk = asking()
    reply = desk.approve(reason="x" * 1_000_000)
    assert (reply.reason, "2,000" in reply.detail, desk.paid) == ("invalid", True, [])
    assert len(desk.entries("answer.given")[0]["remark"]) == 2001
    with pytest.raises(TypeError, match="as text"):
        desk.approve(reason=None)


def test_an_approval_shows_its_own_words():
    desk = asking(reason="Payments over 500 need finance")
    assert desk.request.reason == "Payments over 500 need finance"
    assert "Payments over 500 need finance." in desk.story


def test_so_does_a_mode():
    desk = Desk(grant=True)
    desk.start(bt.Modes(deterministic=bt.Mode(do=desk.paying(), reason="Small ones are paid")))
    assert "Small ones are paid" in desk.story


def test_and_a_rule_a_budget_and_a_reflex():
    desk = Desk(grant=True)
    desk.start(bt.Act(desk.pay, {"amount": Decimal(1), "to": "mallory"}))
    assert desk.sim.run("r1").reason.endswith("(not_mallory): Mallory is never paid")
    desk = Desk(grant=True)
    desk.start(desk.paying(), signal=Asked(amount=2000))
    assert "A day's payments stay under 1,000 (2000 is more" in desk.sim.run("r1").reason
    desk.sim.send(Alarm())
    desk.sim.send(Asked())
    assert desk.entries("call.held")[0]["reason"].startswith("The vault is open (")


@pytest.mark.parametrize(
    "declare",
    [
        lambda desk: bt.Approval("finance", reason=5),
        lambda desk: bt.Mode(reason=5),
        lambda desk: desk.unit.budget("b", limit=1, per=1, reason=5),
        lambda desk: desk.unit.reflex("r", when=lambda: True, reason=5),
        lambda desk: desk.unit.rule(desk.pay, name="r", reason=5)(lambda: True),
    ],
)
def test_words_are_text(declare):
    with wrong("reason is 5"):
        declare(Desk())


def test_an_answer_addressed_to_a_run_or_to_nothing_lists_the_open_requests():
    desk = Desk()
    asks = [bt.Act(desk.pay, approval=bt.Approval(role), name=role) for role in ("cfo", "legal")]
    sim = desk.start(bt.Parallel(*asks)).sim
    requests = sim.approvals()
    for name in ("r1", ""):
        reply = sim.approve(name, by="carla")
        assert reply.reason == "unknown"
        assert all(f"{request.id} (approve pay)" in reply.detail for request in requests)
    assert (len(requests), sim.approvals()) == (2, requests)
