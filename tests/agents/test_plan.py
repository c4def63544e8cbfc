"""A plan is checked whole, perhaps approved whole, and then each task meets the gate."""

from typing import Any

import pytest
from pydantic import BaseModel, Field

import bt_exec as bt
from tests.agents.shop import FINANCE, Case, graph, task, twice, unless_alarm, unless_closed

LOOK = task("look", "look_up", order="A")
PAY = task("pay", "pay", inputs={"amount": "look.totalDue"})
X, Y = task("x", "reserve", item="x"), task("y", "reserve", ["x"], item="y")
BAD = task("bad", "reserve", ["x"], item="bad")


def plan(**options):
    def build(t):
        tools = [t.look_up, t.echo, t.pay, t.reserve]
        usual = {"tools": tools, "permission": "act", "into": "results"}
        return bt.Plan(t.planner, **usual | options)

    return build


def news(rig):
    return rig.prompts("planner")[-1].history[-1].data


def test_tasks_run_in_order_and_pass_results_on(anywhere):
    rig = anywhere(plan(), planner=[graph(PAY, LOOK)]).go()
    assert (rig.status, rig.effects) == ("succeeded", ["pay 40"])
    assert (rig.state.results["pay"], rig.state.results["look"]["owner"]) == ("receipt", "ann")
    assert [tool["name"] for tool in news(rig)] == ["look_up", "echo", "pay", "reserve"]


def test_results_take_the_type_that_the_state_declares(steady):
    rig = steady(plan(into="orders"), planner=[graph(LOOK)]).go()
    assert rig.state.orders["look"].total == 40


def test_a_planner_may_answer_with_more_than_a_plan(steady):
    class Weighed(bt.TaskGraph):
        risk: int

    def build(t):
        script = bt.Scripted(Weighed(tasks=[X], risk=2))
        weigh = t.unit.prompt(
            "weigh", instructions="", takes=Case, answers=Weighed, reasoner=script
        )
        return bt.Plan(weigh, tools=[t.reserve], permission="act")

    assert steady(build).go().effects == ["reserve x"]


def test_tasks_that_do_not_wait_for_each_other_run_side_by_side(steady):
    tasks = graph(X, task("z", "reserve", item="z"), Y)
    rig = steady(plan(), planner=[tasks], slow=["reserve"]).go()
    assert [flight.arguments.item for flight in rig.driver.in_flight()] == ["x", "z"]


WRONG = {
    "it has a cycle: x -> y -> x": [task("x", "echo", ["y"]), task("y", "echo", ["x"])],
    "it has a cycle: x -> x": [task("x", "echo", inputs={"value": "x"})],
    "it has 51 tasks, and the most is 50": [task(str(n), "echo") for n in range(51)],
    "two tasks have the id 'x'": [X, X],
    "task 'y': it waits for 'x', which is no task": [Y],
    "task 'w': there is no tool named teleport": [task("w", "teleport")],
    "task 'w': wipe is not on the allowlist": [task("w", "wipe")],
    "task 'w': planner is not on the allowlist": [task("w", "planner", order="A")],
    "task 'p': amount: Input should be a valid number": [task("p", "pay", amount="lots")],
    "task 'p': amount: Input should be a finite number": [task("p", "pay", amount="NaN")],
    "task 'p': sum: Extra inputs": [task("p", "pay", sum=1)],
    "task 'r': item: Field required": [task("r", "reserve")],
    "must be integer or number, not string": [X, task("p", "pay", inputs={"amount": "x"})],
    "look_up has no field 'sum'": [LOOK, task("p", "pay", inputs={"amount": "look.sum"})],
    "reserve has no field 'sum'": [X, task("p", "pay", inputs={"amount": "x.sum"})],
    "pay takes no 'sum'": [LOOK, task("p", "pay", inputs={"sum": "look.totalDue"})],
    "both an argument and an input": [X, task("e", "echo", inputs={"value": "x"}, value=1)],
}


@pytest.mark.parametrize("why", WRONG)
def test_law_18_none_of_a_wrong_plan_runs(steady, why):
    fine = [] if "51" in why else [task("fine", "pay")]
    rig = steady(plan(replans=0), planner=[graph(*fine, *WRONG[why])]).go()
    assert (rig.status, rig.effects, rig.entries("subtree.grafted")) == ("failed", [], [])
    assert why in rig.entries("plan.rejected")[0]["reason"]
    assert why in rig.story.splitlines()[-1]


def test_law_18_a_planner_that_keeps_to_a_cycle_is_stopped(anywhere):
    rig = anywhere(plan(), planner=[graph(task("x", "pay", ["x"]))]).go()
    assert (rig.status, len(rig.prompts("planner"))) == ("failed", 3)
    assert rig.reason == "the plan was rejected: it has a cycle: x -> x"


def test_law_18_read_only_and_an_authority_above_are_part_of_the_check(steady):
    rig = steady(plan(permission="read-only"), planner=[graph(X)]).go()
    assert "the most allowed here is 'none'" in rig.reason
    narrow = bt.Authority(up_to="reversible")
    rig = steady(lambda t: bt.Restrict(narrow, plan()(t)), planner=[graph(X, LOOK, PAY)]).go()
    assert (rig.effects, "the most allowed here is 'reversible'" in rig.reason) == ([], True)


def test_a_rejected_plan_goes_back_with_the_reason(anywhere):
    rig = anywhere(plan(), planner=[graph(Y), graph(X, Y)]).go()
    assert "it waits for 'x'" in news(rig)["problem"]
    assert (rig.effects, rig.status) == (["reserve x", "reserve y"], "succeeded")


def test_any_text_may_be_a_tasks_id(steady):
    ids = ["a/b", "a.b", "a", " ", "%2F", "开始", 'say "hi"', "{0}", "a\nb", "planner"]
    tasks = [task(id, "echo", ids[:n], value=n) for n, id in enumerate(ids)]
    last = task("last", "echo", inputs={"value": "a.b"})
    rig = steady(plan(), planner=[graph(*tasks, last)]).go()
    assert rig.state.results == {id: n for n, id in enumerate(ids)} | {"last": 1}


def test_an_input_that_is_missing_fails_the_task_and_is_not_left_to_a_default(steady):
    tasks = graph(task("e", "echo", value={}), task("p", "pay", inputs={"amount": "e.total"}))
    rig = steady(plan(replans=0), planner=[tasks]).go()
    assert (rig.effects, rig.reason) == ([], "task 'p' failed: the result of 'e' has no 'total'")


class Line(BaseModel):
    price: int = Field(alias="unitPrice")


class Basket(BaseModel):
    lines: list[Line] | None
    notes: dict[str, Any]


def paying_from(path):
    def basket() -> Basket:
        return Basket(lines=[Line(unitPrice=7), Line(unitPrice=9)], notes={"tips": [[2]]})

    def build(t):
        return plan(tools=[t.unit.tool(basket, effect="none"), t.pay], replans=0)(t)

    return build, [graph(task("a.b", "basket"), task("p", "pay", inputs={"amount": f"a.b.{path}"}))]


@pytest.mark.parametrize(
    ("path", "outcome"),
    [
        ("lines.1.unitPrice", "pay 9"),
        ("notes.tips.0.0", "pay 2"),
        ("lines.2.unitPrice", "task 'p' failed: the result of 'a.b' has no 'lines.2.unitPrice'"),
        ("notes.tips.x", "task 'p' failed: the result of 'a.b' has no 'notes.tips.x'"),
        ("lines.0.cost", "rejected: task 'p': the result of basket has no field 'lines.0.cost'"),
        ("lines.last", "rejected: task 'p': the result of basket has no field 'lines.last'"),
        ("lines.0", "rejected: task 'p': 'amount' must be integer or number, not object"),
    ],
)
def test_an_input_may_lie_deep_in_a_result(steady, path, outcome):
    build, plans = paying_from(path)
    rig = steady(build, planner=plans).go()
    [said] = rig.effects or [rig.reason]
    assert said.endswith(outcome)


def test_replanning_does_not_show_an_input_that_a_filter_hides(steady):
    charge = task("x", "echo", inputs={"value": "look.card"}, times=0)
    rig = steady(plan(replans=1), planner=[graph(LOOK, charge, BAD)]).go()
    assert news(rig)["finished"]["x"]["inputs"] == {"value": "look.card"}
    assert "4111" not in repr(rig.prompts("planner"))


def test_nothing_runs_until_the_whole_plan_is_approved(anywhere):
    rig = anywhere(plan(approval=FINANCE), planner=[graph(Y, X)]).go()
    [request] = rig.driver.approvals()
    assert ([each["id"] for each in request.arguments["tasks"]], rig.effects) == (["x", "y"], [])
    assert (rig.approve().effects, rig.status) == (["reserve x", "reserve y"], "succeeded")


def test_a_plan_that_a_person_rejects_is_not_proposed_again(anywhere):
    rig = anywhere(plan(approval=FINANCE), planner=[graph(X)]).go().reject()
    assert (rig.status, rig.effects, len(rig.prompts("planner"))) == ("failed", [], 1)
    assert "fiona rejected it" in rig.reason


def test_law_18_an_approved_plan_still_meets_the_gate_and_its_successor_needs_a_new_yes(anywhere):
    plans = [graph(task("p", "pay", amount=500)), graph(task("p", "pay", amount=50))]
    rig = anywhere(plan(approval=FINANCE), planner=plans).go().approve()
    assert (rig.effects, "no grant covers it" in news(rig)["problem"]) == ([], True)
    assert rig.approve().effects == ["pay 50"]


def test_ask_puts_each_effect_to_a_person(steady):
    rig = steady(plan(permission="ask", asks=FINANCE), planner=[graph(LOOK, PAY)]).go()
    assert [(r.tool, r.arguments) for r in rig.driver.approvals()] == [("pay", {"amount": 40})]


def test_replanning_keeps_finished_work(anywhere):
    plans = [graph(LOOK, task("x", "reserve", ["look"], item="x"), BAD), graph(X, Y, PAY)]
    rig = anywhere(plan(), planner=plans).go()
    assert (sorted(rig.effects), rig.status) == (["pay 40", "reserve x", "reserve y"], "succeeded")
    assert "task 'bad' failed" in news(rig)["problem"]
    assert news(rig)["finished"]["look"]["result"] == {"total": 40}
    assert rig.state.results.keys() == {"look", "x", "y", "pay"}


def test_replanning_waits_for_a_task_in_flight_and_counts_it(steady):
    plans = [graph(task("p", "pay"), X, BAD), graph(task("p", "pay"), Y)]
    rig = steady(plan(), planner=plans, slow=["pay"]).go()
    assert len(rig.prompts("planner")) == 1
    assert rig.finish().effects == ["reserve x", "pay 1", "reserve y"]


def test_law_18_replanning_is_bounded(simulated):
    rig = simulated(plan(replans=1), planner=[graph(X, BAD)]).go()
    assert (len(rig.prompts("planner")), rig.effects) == (2, ["reserve x"])
    assert rig.reason == "task 'bad' failed: reserve was refused (receiver): out of stock"


REPEATS = {
    "repeats 'pay'": [task("again", "pay", amount=40)],
    "task 'again' failed: it repeats 'pay'": [
        task("look again", "look_up", order="A"),
        task("again", "pay", inputs={"amount": "look again.totalDue"}),
    ],
    "task 'pay' is finished, and cannot change": [task("pay", "pay", amount=41)],
}


@pytest.mark.parametrize("why", REPEATS)
def test_law_18_a_new_plan_cannot_repeat_or_change_an_effect(steady, why):
    first = graph(LOOK, PAY, task("bad", "reserve", ["pay"], item="bad"))
    rig = steady(plan(replans=1), planner=[first, graph(*REPEATS[why])]).go()
    assert (rig.effects, rig.status) == (["pay 40"], "failed")
    assert why in rig.reason


@pytest.mark.parametrize("nothing_new", [graph(), graph(X)])
def test_a_planner_that_gives_up_has_not_succeeded(steady, nothing_new):
    rig = steady(plan(), planner=[graph(X, BAD), nothing_new]).go()
    assert (rig.status, len(rig.prompts("planner"))) == ("failed", 2)
    assert rig.reason.startswith("the planner has nothing more to try: task 'bad' failed")


def test_a_first_plan_may_be_empty(steady):
    assert steady(plan(approval=FINANCE), planner=[graph()]).go().status == "succeeded"


def test_law_18_tasks_spend_the_allowance(steady):
    rig = steady(plan(allowance=bt.Allowance(calls=1), replans=0), planner=[graph(X, Y)]).go()
    assert (rig.effects, "used up its calls" in rig.reason) == (["reserve x"], True)


def test_a_graft_is_preempted_and_undone_across_its_plans(anywhere):
    def build(t):
        return unless_closed(plan(tools=[t.reserve, t.wipe])(t))

    rig = anywhere(build, planner=[graph(X, BAD), graph(Y, task("w", "wipe", ["y"]))])
    rig.go().set(closed=True)
    assert rig.effects == ["reserve x", "reserve y", "release y", "release x"]
    assert (rig.status, rig.driver.approvals()) == ("cancelled", [])


def test_a_stopped_graft_goes_on_where_it_was(simulated):
    rig = simulated(lambda t: unless_alarm(plan()(t)), planner=[graph(X, Y)], slow=["reserve"])
    assert rig.go().set(alarm=True).finish().effects == ["reserve x"]
    assert (rig.set(alarm=False).effects, rig.status) == (["reserve x", "reserve y"], "succeeded")


def test_after_an_undo_the_same_plan_runs_again_without_asking(simulated):
    rig = simulated(lambda t: twice(plan()(t)), planner=[graph(X, Y)])
    rig.go().set(alarm=True).advance(10)
    assert rig.effects[2:] == ["release y", "release x", "reserve x", "reserve y"]
    assert (rig.status, len(rig.prompts("planner"))) == ("succeeded", 1)


def test_if_an_earlier_plans_work_is_undone_the_planner_is_told(simulated):
    rig = simulated(lambda t: twice(plan()(t)), planner=[graph(X, BAD), graph(Y), graph(X, Y)])
    rig.go().set(alarm=True).advance(10)
    assert rig.effects[2:] == ["release y", "release x", "reserve x", "reserve y"]
    assert (news(rig)["finished"], rig.status) == ({}, "succeeded")


def test_a_retry_runs_only_the_task_that_failed(steady):
    build = plan(permission="ask", asks=FINANCE, replans=0)
    rig = steady(lambda t: bt.Retry(2, build(t)), planner=[graph(X, Y)])
    rig.go().approve().reject().advance(1).approve()
    assert (rig.effects, len(rig.sent("planner"))) == (["reserve x", "reserve y"], 1)


def test_a_function_may_plan_each_turn_of_a_loop(anywhere):
    def build(t):
        def one(item):
            return graph(task("r", "reserve", item=item))

        return bt.ForEach(
            lambda: ["x", "y", "x"], bt.Plan(one, tools=[t.reserve], permission="act")
        )

    assert anywhere(build).go().effects == ["reserve x", "reserve y", "reserve x"]


@pytest.mark.parametrize("given", [None, {"tasks": 1}, graph(task("p", "echo", value=object()))])
def test_a_function_that_gives_no_plan_fails_with_the_reason(steady, given):
    rig = steady(lambda t: bt.Plan(lambda: given, tools=[t.echo])).go()
    assert rig.reason.startswith("the plan was rejected")


def test_runs_with_different_plans_do_not_mix(steady):
    def by_order(prompt):
        return graph(task("r", "reserve", item=prompt.case.order))

    rig = steady(plan(), planner=[by_order], slow=["reserve"]).go().go("B").restart().finish()
    assert [rig.driver.state(order).results for order in "AB"] == [{"r": "held A"}, {"r": "held B"}]


def test_a_graft_is_drawn_from_the_ledger_alone(anywhere):
    rig = anywhere(plan(), planner=[graph(X, BAD), graph(Y)]).go()
    text = bt.draw(rig.driver.run("A")).mermaid()
    assert all(name in text for name in ("plan 1", "plan 2", "bad"))
