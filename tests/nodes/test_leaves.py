"""Act, Ask, AskPerson, Condition, Update and Restrict."""

import pytest
from py_trees.behaviours import Failure
from pydantic import BaseModel

import bt_exec as bt
from tests.nodes.rig import NO, Rig, Verdict, alarm, bump, ready, seq, unless_alarm


def test_act_stores_its_result(rig):
    r = rig(lambda t: bt.Act(t.a, into="text")).go()
    assert (r.status, r.state.text) == ("succeeded", "a result")


def test_act_fails_with_the_receivers_reason(rig):
    r = rig(lambda t: bt.Act(t.a)).script("a", bt.Refused("out of stock")).go()
    assert r.status == "failed"
    assert "out of stock" in r.run.reason


class Wanted(BaseModel):
    item: str
    other: int = 0


@pytest.mark.parametrize(
    "arguments", [{"item": "a"}, Wanted(item="a"), lambda signal: {"item": signal.key}, None]
)
def test_act_takes_arguments_from_a_dict_a_model_a_function_or_the_state(arguments):
    options = {"state": Wanted, "start": lambda signal: Wanted(item=signal.key)}
    assert Rig(lambda t: bt.Act(t.a, arguments), **options).go().items == ["a"]


def test_act_with_arguments_outside_the_schema_fails_and_sends_nothing(rig):
    r = rig(lambda t: bt.Act(t.a, lambda: {"item": 7})).go()
    assert (r.status, r.calls) == ("failed", [])
    assert "item: Input should be a valid string" in r.run.reason


def test_act_stopped_in_flight_and_ticked_again_uses_the_first_outcome(rig):
    r = rig(lambda t: unless_alarm(bt.Act(t.a, into="text"))).script("a", bt.After(5)).go()
    r.set(alarm=True).advance(10).set(alarm=False)
    assert (r.status, r.calls, r.state.text) == ("succeeded", ["a"], "a result")


@pytest.mark.parametrize("alarm_lasts", [1, 10])
def test_act_whose_tool_stopped_as_asked_makes_a_new_call_when_ticked_again(rig, alarm_lasts):
    r = rig(lambda t: unless_alarm(bt.Act(t.a))).script("a", bt.After(5, bt.Stopped())).go()
    r.set(alarm=True).advance(alarm_lasts).set(alarm=False).advance(10)
    assert (r.status, r.calls) == ("succeeded", ["a", "a"])
    assert len({attempt.key for attempt in r.sim.attempts}) == 2


def test_act_withdrawn_unsent_keeps_its_first_arguments(rig):
    def build(t):
        return unless_alarm(bt.Act(t.a, lambda world: {"item": str(world.level)}))

    r = rig(build).set(leaked=True).go().set(alarm=True, level=7).set(leaked=False)
    assert r.calls == []
    assert r.set(alarm=False).items == ["0.0"]


class Judged(BaseModel):
    key: str
    verdict: Verdict | None = None


def test_ask_keeps_the_answer_and_never_asks_again(rig):
    def build(t):
        return unless_alarm(
            bt.Retry(2, bt.Steps(bt.Ask(t.judge, into="verdict"), bt.Act(t.a)), pause=5)
        )

    r = rig(build, state=Judged).script("judge", {"score": 3}).script("a", NO).go()
    r.set(alarm=True).set(alarm=False).advance(5)
    assert (r.status, r.calls, r.state.verdict) == (
        "succeeded",
        ["judge", "a", "a"],
        Verdict(score=3),
    )


def test_ask_fails_after_three_answers_outside_the_contract(rig):
    r = rig(lambda t: bt.Ask(t.judge, into="verdict"), state=Judged)
    r.script("judge", then={"score": "high"}).go().advance(60)
    assert (r.status, r.calls, r.state.verdict) == ("failed", ["judge"] * 3, None)


def question():
    def text(state):
        return f"How many for {state.key}?"

    return bt.AskPerson("ops", text, answer=int, into="count", within=60)


def test_ask_person_takes_only_a_fitting_answer_from_the_role(rig):
    r = rig(lambda t: question()).go()
    [asked] = r.sim.questions()
    assert (asked.question, asked.schema, r.status) == (
        "How many for a?",
        {"type": "integer"},
        "waiting",
    )
    assert r.sim.answer(asked.id, "many", by="olga").reason == "invalid"
    assert r.sim.answer(asked.id, 3, by="sam").reason == "unauthorised"
    assert r.sim.approve(asked.id, by="olga").reason == "invalid"
    assert r.sim.answer(asked.id, 4, by="olga").accepted
    assert r.sim.answer(asked.id, 5, by="olga").reason == "resolved"
    assert (r.status, r.state.count) == ("succeeded", 4)


def test_ask_person_fails_when_time_runs_out(rig):
    r = rig(lambda t: question()).go()
    assert r.advance(59).status == "waiting"
    assert r.advance(1).run.reason == "nobody in the role ops answered in time"


def test_ask_person_withdraws_its_question_when_stopped_and_asks_anew(rig):
    r = rig(lambda t: unless_alarm(question())).go()
    [first] = r.sim.questions()
    assert r.set(alarm=True).sim.questions() == []
    [second] = r.set(alarm=False).sim.questions()
    assert not r.sim.answer(first.id, 1, by="olga").accepted
    r.sim.answer(second.id, 2, by="olga")
    assert (r.status, r.state.count) == ("succeeded", 2)


def test_ask_person_asks_again_after_a_rejection_under_retry_and_on_each_turn(rig):
    r = rig(lambda t: bt.Repeat(2, bt.Retry(2, question()))).go()
    for count in (1, 2):
        r.sim.reject(r.sim.questions()[0].id, by="olga")
        r.sim.answer(r.advance(1).sim.questions()[0].id, count, by="olga")
    assert (r.status, r.state.count, len(r.entries("request.opened"))) == ("succeeded", 2, 4)


def test_a_condition_is_answered_afresh_and_stops_the_work_behind_it(rig):
    r = rig(lambda t: seq(bt.Condition(ready), bt.Wait(5), bt.Act(t.a))).set(ready=True).go()
    r.set(ready=False).advance(9)
    assert (r.status, r.run.reason, r.calls) == ("failed", "ready does not hold", [])


def test_steps_do_not_check_a_passed_condition_again(rig):
    r = rig(lambda t: bt.Steps(bt.Condition(ready), bt.Wait(5), bt.Act(t.a))).set(ready=True).go()
    assert r.set(ready=False).advance(5).calls == ["a"]


def test_the_reason_of_a_failed_run_is_its_last_failure_not_an_earlier_one(rig):
    def build(t):
        return bt.Steps(bt.Fallback(bt.Condition(alarm), bt.Wait(1)), Failure("broken"))

    assert rig(build).go().advance(1).run.reason == "broken failed"


def test_why_in_a_fallback_is_the_failure_that_led_there(rig):
    def build(t):
        tell = bt.Steps(bt.Wait(1), bt.Act(t.escalate, lambda why: {"item": why}))
        return bt.Fallback(bt.Condition(alarm), bt.Act(t.a), tell)

    r = rig(build).script("a", bt.Refused("out of stock")).go().advance(1)
    assert "out of stock" in r.items[-1]


def test_update_runs_once_however_often_it_is_ticked_or_stopped(rig):
    r = rig(lambda t: unless_alarm(seq(bt.Update(bump), bt.WaitUntil(ready)))).go()
    r.set(alarm=True).set(alarm=False).set(ready=True)
    assert (r.status, r.state.count) == ("succeeded", 1)


def test_restrict_refuses_what_is_outside_and_only_narrows(rig):
    def build(t):
        inner = bt.Restrict(bt.Authority(tools=[t.a, t.pay]), bt.Steps(bt.Act(t.a), bt.Act(t.pay)))
        return bt.Fallback(
            bt.Restrict(bt.Authority(up_to="reversible"), inner), bt.Act(t.pay, {"item": "outside"})
        )

    r = rig(build).go()
    assert (r.calls, r.items) == (["a", "pay"], ["", "outside"])


def test_restrict_passes_stops_and_retries_through(rig):
    def build(t):
        return unless_alarm(
            bt.Retry(2, bt.Restrict(bt.Authority(), bt.Steps(bt.Wait(5), bt.Act(t.a))))
        )

    r = rig(build).script("a", NO).go().set(alarm=True).set(alarm=False).advance(6)
    assert (r.status, r.calls) == ("succeeded", ["a", "a"])
