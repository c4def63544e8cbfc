"""Law 15, where it is the chat's own user who approves."""

from datetime import timedelta

import pytest

import bt_exec as bt
from tests.chats.desk import Wrote, simulated

QUESTION = 'Please confirm: cancel\norder: "7"\nReply "yes" to go ahead.'


def confirming(asks=None, **terms):
    return simulated(permission="ask", asks=asks or bt.Confirmation(), **terms)


@pytest.mark.parametrize("word", ["yes", " Yes! ", "YES, please."])
def test_law_15_a_yes_after_the_question_confirms_the_call(word):
    it = confirming()
    it.write("cancel 7")
    it.sim.restart(after=60)
    assert (it.said, it.gone) == ([QUESTION], [])
    it.write(word)
    assert (it.said, it.gone) == ([QUESTION, "cancel done"], ["7"])
    assert bt.check_replay(it.unit, it.sim).difference is None


@pytest.mark.parametrize("word", ["no", "yes, but not today", "yes?", "", "yesterday"])
def test_anything_else_refuses_it_and_the_rest_of_its_turn_and_goes_to_the_model(word):
    it = confirming()
    it.write("cancel 7 8", word)
    *_, first, second, question, reply = it.seen[-1].history
    assert ("not said yes" in first.refusal, "not made" in second.refusal) == (True, True)
    assert (question.text, reply.text, it.gone, len(it.said)) == (QUESTION, word, [], 2)


def test_law_15_a_yes_sent_while_the_model_thinks_confirms_nothing():
    it = confirming(manual=["serve"])
    it.write("cancel 7", "yes")
    it.sim.end(it.sim.in_flight()[0])
    assert (it.said, it.gone, len(it.sim.approvals())) == ([QUESTION], [], 1)


def test_law_15_a_yes_that_crosses_the_question_has_it_asked_again():
    it = confirming(manual=["say"])
    it.write("cancel 7", "yes")
    for _ in range(2):
        it.sim.end(it.sim.in_flight()[0])
    assert (it.said, it.gone) == ([QUESTION] * 2, [])
    it.write("yes")
    assert it.gone == ["7"]


def test_law_15_a_yes_that_was_written_earlier_and_delivered_late_confirms_nothing():
    it = confirming()
    it.write("cancel 7")
    it.sim.advance(5)
    it.write("yes", time=it.sim.now - timedelta(seconds=6))
    assert it.gone == []


def test_one_yes_serves_one_call():
    it = confirming(manual=["cancel"])
    it.write("cancel 7 8", "yes", "yes")
    it.sim.end(it.sim.in_flight()[0])
    assert (it.gone, it.sim.in_flight(), it.sim.approvals()[0].arguments["order"]) == (
        ["7"],
        [],
        "8",
    )


def test_neither_another_user_nor_an_operator_can_confirm():
    it = confirming()
    it.write("cancel 7")
    it.sim.send(Wrote(chat="bob", text="yes"))
    for name in ("bea", "the user"):
        assert it.sim.approve(it.sim.approvals()[0].id, by=name).reason == "unauthorised"
    assert it.gone == []


def test_nobody_is_asked_about_a_call_that_a_rule_refuses():
    it = confirming()
    it.write("cancel not-ann")
    assert it.said == ["cancel was refused (is_theirs): that order is another customer's"]


def test_it_expires():
    it = confirming(bt.Confirmation(lambda arguments, state: f"{state.chat}: {arguments.order}?"))
    it.write("cancel 7")
    it.sim.advance("1h")
    it.write("yes")
    assert (it.said[0], it.said[1][-33:], it.gone) == (
        "ann: 7?",
        "the user has not answered in time",
        [],
    )


def test_law_14_it_adds_to_the_tools_own_approval():
    it = confirming()
    it.write("cancel big", "yes")
    [request] = it.sim.approvals()
    assert (request.role, it.gone) == ("boss", [])
    it.sim.approve(request.id, by="bea")
    assert it.gone == ["big"]


def test_a_question_that_cannot_be_delivered_refuses_the_call():
    it = confirming()
    it.sim.script(it.say, bt.Refused("blocked"))
    it.write("cancel 7")
    assert ("the user could not be asked" in it.said[0], it.sim.approvals()) == (True, [])
