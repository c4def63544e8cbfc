"""While an irreversible call stands or may yet happen, a reasoner cannot have it made again."""

from datetime import datetime
from decimal import Decimal
from typing import Any

import pytest
from pydantic import SecretStr

import bt_exec as bt
from tests.agents.rigs import Steady
from tests.agents.shop import DONE, FINANCE, declare, graph, task, unless_alarm
from tests.agents.test_agent import PAY, agent, delegate, team

MADE = "pay was refused (repeat): the same call has been made already"


def payer(t, prompt="solve", **options):
    return bt.Agent(t.unit.tools[prompt], tools=[t.pay], **{"permission": "act"} | options)


def act(t, **options):
    return bt.Act(t.pay, {"amount": 40}, **options)


def refusers(rig):
    return [refusal["by"] for refusal in rig.entries("call.refused")]


def test_law_18_a_repeat_in_one_reply_or_a_later_one_is_refused_back(anywhere):
    other = bt.Use("pay", {"amount": 41})
    rig = anywhere(agent("pay"), solve=[[PAY, PAY], other, PAY, DONE]).go()
    assert (rig.effects, rig.status) == (["pay 40", "pay 41"], "succeeded")
    assert [told.startswith(MADE) for told in rig.told()] == [False, True, False, True]


def test_a_tool_may_say_that_repeats_are_meant(steady):
    tip = bt.Use("tip", {"amount": 2})
    assert steady(agent("tip"), solve=[[tip, tip], DONE]).go().effects == ["tip 2"] * 2


SPELLINGS = [
    (Decimal, '"1.5"', '"1.50"', '"1.05"'),
    (Decimal, '"1e999999999"', '"10e999999998"', '"1e999999998"'),
    (Any, '{"a": 1, "b": [2.0]}', '{"b": [2], "a": 1.0}', '{"a": 1, "b": ["2"]}'),
    (datetime, '"2030-01-01T12:00Z"', '"2030-01-01T13:00+01:00"', '"2030-01-01T13:00Z"'),
    (set[int], "[1, 9]", "[9, 1]", "[1]"),
    (list[int], "[1, 9]", '["1", 9]', "[9, 1]"),
    (SecretStr, '"one"', '"one"', '"two"'),
]


@pytest.mark.parametrize(("kind", "first", "equal", "other"), SPELLINGS)
def test_arguments_are_compared_by_value(steady, kind, first, equal, other):
    def build(t):
        def put(value: kind) -> None: ...

        return bt.Agent(t.solve, tools=[t.unit.tool(put, grant=True)], permission="act")

    uses = [bt.Use("put", f'{{"value": {text}}}') for text in (first, equal, other)]
    rig = steady(build, solve=[uses, DONE]).go()
    assert ["(repeat)" in (told or "") for told in rig.told()] == [False, True, False]


TWO_PAYERS = {
    "two agents": lambda t: bt.Steps(payer(t), payer(t, "research")),
    "side by side": lambda t: bt.Parallel(payer(t), payer(t, "research")),
    "a delegate": lambda t: team(t, tools=[t.pay], permission="act"),
    "after an act": lambda t: bt.Steps(act(t), payer(t)),
    "after an act in a loop": lambda t: bt.Steps(bt.Repeat(1, act(t)), payer(t)),
    "before an act": lambda t: bt.Steps(payer(t), act(t)),
    "a loop": lambda t: bt.Repeat(2, payer(t)),
    "a loop in a saga": lambda t: bt.Saga(bt.Repeat(2, payer(t))),
    "a plan": lambda t: bt.Steps(payer(t), bt.Plan(same, tools=[t.pay], permission="act")),
}


def same():
    return graph(task("one", "pay", amount=40))


@pytest.mark.parametrize("shape", TWO_PAYERS)
def test_law_18_no_other_part_of_the_run_pays_it_again(simulated, shape):
    first = [delegate("X"), PAY] if shape == "a delegate" else PAY
    rig = simulated(TWO_PAYERS[shape], solve=[first, DONE], research=[PAY, DONE]).go()
    assert (rig.effects, refusers(rig)) == (["pay 40"], ["repeat"])


def test_law_18_a_plan_that_lists_a_payment_twice_is_sent_back(steady):
    twice = graph(task("one", "pay", amount=40), task("two", "pay", amount=40))
    rig = steady(
        lambda t: bt.Plan(t.planner, tools=[t.pay], permission="act"), planner=[twice, same()]
    ).go()
    assert (rig.effects, rig.status) == (["pay 40"], "succeeded")
    assert "(repeat)" in rig.entries("plan.reopened")[0]["reason"]


def test_a_trees_own_calls_may_repeat_each_other(steady):
    def build(t):
        return bt.Steps(act(t), act(t, name="again"), payer(t, "judge"))

    assert steady(build).go().effects == ["pay 40"] * 2


def test_an_immediate_call_is_never_refused_as_a_repeat(steady):
    def build(t):
        brake = t.unit.tool(lambda: None, name="brake", grant=True)
        driver = bt.Agent(t.solve, tools=[brake], permission="act")
        return bt.Steps(driver, bt.Act(brake, immediate=True))

    assert len(steady(build, solve=[bt.Use("brake"), DONE]).go().sent("brake")) == 2


def test_a_call_whose_approval_expired_may_be_asked_again(steady):
    asking = agent("pay", permission="ask", asks=FINANCE)
    assert steady(asking, solve=[PAY, PAY, DONE]).go().advance(24 * 3600).approve().effects == [
        "pay 40"
    ]


def test_law_18_a_call_that_awaits_approval_bars_its_twin(steady):
    def build(t):
        return bt.Parallel(payer(t, permission="ask", asks=FINANCE), payer(t, "research"))

    rig = steady(build, solve=[PAY, DONE], research=[PAY, DONE]).go().approve()
    assert rig.effects == ["pay 40"]
    assert "the same call is under way" in rig.told("research")[0]


@pytest.mark.parametrize(
    "first",
    [lambda t: payer(t, permission="ask", asks=FINANCE), lambda t: act(t, approval=FINANCE)],
)
def test_law_18_a_withdrawn_call_does_not_come_back_once_another_has_taken_its_place(steady, first):
    def build(t):
        later = bt.Steps(bt.Wait(5), payer(t, "research"))
        return bt.Parallel(unless_alarm(first(t)), later)

    rig = steady(build, solve=[PAY, DONE], research=[PAY, DONE]).go()
    rig.set(alarm=True).advance(5).restart().set(alarm=False)
    assert (rig.effects, refusers(rig), rig.driver.approvals()) == (["pay 40"], ["repeat"], [])


def test_law_18_a_retry_does_not_let_a_repeat_through(steady):
    rig = steady(lambda t: bt.Retry(2, bt.Steps(payer(t), act(t))), solve=[PAY, DONE])
    rig.go().advance(1).driver.retry("r1", by="olga")
    assert (rig.advance(1).effects, refusers(rig)) == (["pay 40"], ["repeat"] * 4)


def test_each_turn_of_an_every_is_a_job_of_its_own_and_leaves_nothing_behind(steady):
    rig = steady(lambda t: bt.Every(10, payer(t)), solve=[[PAY, PAY], DONE]).go().advance(10)
    assert (rig.effects, refusers(rig)) == (["pay 40"] * 2, ["repeat"] * 2)
    rows = len(stashed(rig))
    assert len(stashed(rig.advance(10).advance(10))) == rows


def test_law_20_an_endless_loop_remembers_each_payment_once(steady):
    rig = steady(lambda t: bt.Repeat(None, payer(t), every=10), solve=[PAY, DONE]).go().advance(10)
    rows = len(stashed(rig))
    assert len(stashed(rig.advance(10).advance(10))) == rows
    assert (rig.effects, refusers(rig)) == (["pay 40"], ["repeat"] * 3)


def stashed(rig):
    return [*rig.driver._state.scan("stash/")]


def test_law_18_a_payment_is_remembered_through_a_renaming():
    def named(name):
        return lambda t: bt.Steps(bt.Repeat(2, payer(t), every=10, name=name))

    scripts = {"solve": [PAY, DONE]}
    rig = Steady(named("old"), **scripts).go()
    unit = declare(named("new"), scripts, rig.outside)
    unit.migration("rename", tree="job", renames={"job/old": "new"})
    rig.driver.restart(unit)
    rig.driver.migrate("r1", by="olga")
    assert (rig.advance(10).effects, rig.status) == (["pay 40"], "succeeded")


def test_law_18_an_agent_that_a_deploy_adds_cannot_repeat_what_the_run_did_before():
    scripts = {"solve": [PAY, DONE]}
    rig = Steady(lambda t: bt.Steps(act(t), bt.Wait(5)), **scripts).go()
    rig.driver.restart(
        declare(lambda t: bt.Steps(act(t), bt.Wait(5), payer(t)), scripts, rig.outside)
    )
    assert (rig.advance(5).effects, refusers(rig)) == (["pay 40"], ["repeat"])
