"""Law 18: what a reasoner is told of a person's decision, and what it may ask again."""

import pytest

import bt_exec as bt
from tests.agents.shop import DONE, FINANCE, graph, task
from tests.gateway.bank import simulated

PAY, LESS = bt.Use("pay", {"amount": 900}), bt.Use("pay", {"amount": 50})
EDITS = bt.Approval("finance", edits="amount")


def agent(approval=FINANCE, tool="pay"):
    return lambda t: bt.Agent(t.solve, tools=[getattr(t, tool)], permission="ask", asks=approval)


def test_law_18_it_is_told_why_and_cannot_ask_again_unchanged(anywhere):
    again = bt.Use("pay", {"amount": 900.0})
    it = anywhere(agent(), solve=[PAY, again, LESS, DONE]).go().reject(reason="Too much").approve()
    assert it.told()[:2] == [
        "pay was refused (approval): fiona rejected it: Too much",
        "pay was refused (repeat): fiona has rejected the same call: Too much. "
        "Do not ask again unchanged",
    ]
    assert (len(it.entries("request.opened")), it.effects) == (2, ["pay 50"])


def test_law_18_nor_a_reversible_call(steady):
    hold = bt.Use("reserve", {"item": "x"})
    it = steady(agent(tool="reserve"), solve=[hold, hold, DONE]).go().reject()
    assert (it.status, len(it.entries("request.opened"))) == ("succeeded", 1)


def test_law_18_nor_through_another_agent_that_needs_no_approval(steady):
    def build(t):
        other = bt.Agent(t.research, tools=[t.pay], permission="act", name="other")
        return bt.Steps(agent()(t), other)

    assert steady(build, solve=[LESS, DONE], research=[LESS, DONE]).go().reject().effects == []


def test_another_run_may_ask(steady):
    it = steady(agent(), solve=[PAY, DONE]).go().reject().go("B").approve()
    assert it.effects == ["pay 900"]


def test_it_is_told_the_reason_of_a_yes(anywhere):
    it = anywhere(agent(), solve=[PAY, DONE]).go().approve(reason="Only this once")
    assert it.told() == [{"note": "fiona approved it: Only this once.", "result": "receipt"}]


def test_law_18_it_is_told_what_was_really_done_and_can_repeat_neither(anywhere):
    it = anywhere(agent(EDITS), solve=[PAY, PAY, LESS, DONE]).go()
    it.approve(arguments={"amount": 50}, reason="Our limit")
    done, original, edited = it.told()
    assert done == {
        "note": "fiona changed its arguments: Our limit. The call was made with these instead.",
        "arguments": {"amount": 50},
        "result": "receipt",
    }
    assert "fiona has changed the same call" in original and "made already" in edited
    assert it.effects == ["pay 50"]


def test_law_18_an_edit_that_repeats_a_call_that_stands_is_refused(steady):
    it = steady(agent(EDITS), solve=[LESS, PAY, DONE]).go().approve()
    assert it.approve(arguments={"amount": 50}).effects == ["pay 50"]


def planning(t):
    return bt.Plan(t.planner, tools=[t.pay], permission="act", approval=FINANCE)


def test_a_plan_that_is_rejected_with_a_reason_is_made_anew_but_never_alike(anywhere):
    big, small = graph(task("a", "pay", amount=90)), graph(task("a", "pay", amount=5))
    renamed = graph(task("b", "pay", amount=90))
    it = anywhere(planning, planner=[big, renamed, small]).go().reject(reason="Pay less").approve()
    assert "fiona rejected it: Pay less" in repr(it.prompts("planner")[1].history)
    assert (len(it.entries("request.opened")), it.effects) == (2, ["pay 5"])


def test_a_bare_no_ends_the_plan_and_an_operator_can_have_it_asked_again(steady):
    it = steady(planning, planner=[graph(task("a", "pay", amount=90))]).go().reject()
    assert it.status == "failed"
    it.driver.retry("A", by="olga")
    assert it.finish().approve().effects == ["pay 90"]


def pending(session, tool, **arguments):
    with pytest.raises(bt.Pending):
        session.call(tool, **arguments)


def test_law_15_the_caller_of_a_gateway_cannot_approve_its_own_call():
    it = simulated()
    pending(it.sim.session(by="fiona"), "pay", amount=500)
    assert it.sim.approve(it.sim.approvals()[0].id, by="fiona").reason == "unauthorised"


def test_law_18_a_caller_is_told_of_an_edit_and_either_repeat_joins_the_call():
    it = simulated(permission="ask", asks=lambda _: EDITS, tools=lambda it: [it.pay])
    session = it.sim.session(by="bot")
    [pay] = session.tools
    assert pay(90).status == "pending"
    it.sim.approve(it.sim.approvals()[0].id, by="fiona", arguments={"amount": 50})
    for amount in (90, 50):
        told = pay(amount)
        assert (told["arguments"]["amount"], "fiona changed" in told["note"]) == (50, True)
    assert (it.effects, it.sim.approvals()) == (["pay 50 A"], [])
    assert bt.check_replay(it.unit, it.sim).difference is None


def test_law_18_a_caller_cannot_ask_again_once_the_time_for_joining_is_over():
    it = simulated(joins_for=60)
    session = it.sim.session(by="bot")
    pending(session, "pay", amount=500)
    it.sim.reject(it.sim.approvals()[0].id, by="fiona", reason="No")
    it.sim.advance(120)
    with pytest.raises(bt.Refused, match="has rejected the same call: No"):
        session.call("pay", amount=500)


def test_law_18_a_call_that_is_edited_into_a_rejected_one_is_not_told_as_refused():
    it = simulated(permission="ask", asks=lambda _: EDITS, tools=lambda it: [it.pay])
    session = it.sim.session(by="bot")
    pending(session, "pay", amount=70)
    it.sim.reject(it.sim.approvals()[0].id, by="fiona")
    pending(session, "pay", amount=90)
    it.sim.approve(it.sim.approvals()[0].id, by="fiona", arguments={"amount": 70})
    assert (session.call("pay", amount=70).amount, it.effects) == (70, ["pay 70 A"])


def test_an_edited_call_that_is_withdrawn_can_be_asked_for_again(steady):
    def build(t):
        first = bt.Deadline(10, agent(bt.Approval("finance", edits="amount", people=2))(t))
        second = bt.Agent(t.research, tools=[t.pay], permission="ask", asks=FINANCE, name="next")
        return bt.Fallback(first, second)

    it = steady(build, solve=[PAY, DONE], research=[PAY, DONE]).go()
    assert it.approve(arguments={"amount": 50}).advance(10).approve().effects == ["pay 900"]
