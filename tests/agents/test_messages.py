"""A reply's `message` is stored unread, and comes back in the later prompts of its conversation."""

import pytest
from pydantic import SecretStr

import bt_exec as bt
from tests.agents.shop import DONE, graph, task

LOOK = bt.Use("look_up", {"order": "A"})
LONG = "thinking " * 1000


def agent(t):
    return bt.Agent(t.solve, tools=[t.look_up, t.pay], permission="act")


def saying(message, value):
    return bt.Answer(value, message=message)


def test_an_agent_gets_each_message_back_in_its_place(anywhere):
    script = [saying("a", [LOOK, LOOK]), saying(LONG, "eh"), saying("c", LOOK), LOOK, DONE]
    rig = anywhere(agent, solve=script).go()
    repair, last = rig.prompts()[2], rig.prompts()[-1]
    assert [rejection.message for rejection in repair.rejected] == [LONG]
    assert [(reply.after, reply.message) for reply in last.replies] == [(0, "a"), (2, "c")]
    assert (last.replies[1].rejected, len(last.history)) == (repair.rejected, 4)


def test_a_question_that_is_asked_again_has_the_rejected_message(simulated):
    script = [saying("a", "eh"), "eh", saying("c", "eh")]
    rig = simulated(lambda t: bt.Ask(t.solve, into="verdict"), solve=script).go()
    assert [rejection.message for rejection in rig.prompts()[-1].rejected] == ["a", ""]


def test_a_planner_gets_its_last_plan_back(steady):
    plans = [saying("first", graph(task("a", "reserve", item="bad"))), graph(task("b", "echo"))]
    tools = {"permission": "act", "replans": 1}
    rig = steady(lambda t: bt.Plan(t.planner, tools=[t.reserve, t.echo], **tools), planner=plans)
    [reply] = rig.go().prompts("planner")[-1].replies
    assert (reply.after, reply.message, rig.status) == (1, "first", "succeeded")


def test_law_9_no_key_rests_on_a_message(steady):
    def keys(message):
        script = [saying(message, LOOK), saying(message, bt.Use("pay")), DONE]
        return [data["key"] for data in steady(agent, solve=script).go().entries("call.sent")]

    assert keys("") == keys("a") == keys(LONG)


def test_law_8_a_long_message_stays_out_of_the_ledger(steady):
    rig = steady(agent, solve=[saying(LONG, LOOK), DONE]).go()
    assert rig.driver.artifact(rig.entries("attempt.ended")[0]["message"]) == LONG
    assert "thinking" not in repr([*rig.driver.ledger()])


@pytest.mark.parametrize("message", ["hunter2", "hunter2" + LONG])
def test_a_message_that_may_quote_a_secret_is_masked_and_still_goes_back(anywhere, message):
    def build(t):
        def unlock(token: SecretStr) -> None: ...

        return bt.Agent(t.solve, tools=[t.unit.tool(unlock, effect="none", backoff=0)])

    script = [saying(message, bt.Use("unlock", {"token": "hunter2"})), DONE]
    rig = anywhere(build, solve=script).go()
    assert rig.prompts()[-1].replies[0].message == message
    assert rig.entries("attempt.ended")[0]["message"] == '"**********"'
    assert "hunter2" not in repr([*rig.driver.ledger()])


@pytest.mark.parametrize(
    ("message", "said"), [({}, "not text"), ("x" * 2**21, "it is over")], ids=["dict", "huge"]
)
def test_a_message_that_cannot_be_stored_rejects_its_reply(steady, message, said):
    rig = steady(agent, solve=[saying(message, bt.Use("pay")), DONE]).go()
    assert said in rig.entries("reasoner.rejected")[0]["reason"]
    assert (rig.status, rig.effects) == ("succeeded", [])
