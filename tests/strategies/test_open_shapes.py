"""Strategies whose steps a planner, or the host, decides as the run goes."""

import pytest

import bt_exec as bt
from bt_exec import strategies
from bt_exec.kernel.build.program import program_of
from tests.agents.shop import DONE, FINANCE, Verdict, graph, task, twice, unless_closed

PAY, X = task("pay", "pay", amount=40), task("x", "reserve", item="x")


def about_results(state):
    return {"order": state.order, "notes": state.results}


def reflective(t, **terms):
    return strategies.plan_execute_reflect(
        t.planner,
        tools=[t.pay, t.reserve],
        permission="act",
        into="results",
        reflect=bt.Ask(t.judge, about_results, into="verdict"),
        accept=lambda state: state.verdict == DONE or state.verdict.text,
        **terms,
    )


def wants_x(prompt):
    return DONE if "x" in prompt.case.notes else Verdict(text="nothing is reserved")


def test_reflection_sends_the_planner_back_and_finished_work_stands(anywhere):
    rig = anywhere(reflective, planner=[graph(PAY), graph(PAY, X)], judge=[wants_x]).go()
    assert (rig.effects, rig.status) == (["pay 40", "reserve x"], "succeeded")
    assert rig.prompts("planner")[1].history[-1].data["problem"] == "nothing is reserved"
    assert "A new plan is asked for, because nothing is reserved." in rig.story


def test_each_round_is_approved_and_reflected_on_afresh(simulated):
    def build(t):
        return reflective(t, approval=FINANCE)

    rig = simulated(build, planner=[graph(PAY), graph(X)], judge=[wants_x]).go().approve()
    assert rig.effects == ["pay 40"]
    assert (rig.approve().status, len(rig.prompts("judge"))) == ("succeeded", 2)


def test_law_18_reflection_is_bounded(steady):
    def more(prompt):
        return graph(task(f"pay {prompt.turn}", "pay", amount=prompt.turn + 1))

    rig = steady(reflective, planner=[more], judge=[wants_x]).go()
    assert (rig.effects, rig.reason) == (["pay 1", "pay 2", "pay 3"], "nothing is reserved")


def team(turns):
    return lambda t: strategies.orchestrator_workers(
        t.planner,
        workers=[t.research, t.look_up],
        into="results",
        combine=bt.Ask(t.judge, about_results, into="verdict"),
        allowance=bt.Allowance(turns=turns),
    )


PARTS = graph(*(task(part, "research", order=part) for part in "pqr"))


def test_workers_each_get_their_part_and_the_results_are_combined(anywhere):
    rig = anywhere(team(20), planner=[PARTS], research=[lambda p: {"text": p.case.order * 2}]).go()
    assert rig.prompts("judge")[0].case.notes == {part: {"text": part * 2} for part in "pqr"}
    assert rig.state.verdict == DONE


def test_law_18_workers_run_together_on_one_allowance(steady):
    rig = steady(team(4), planner=[PARTS], slow=["research"]).go()
    assert len(rig.driver.in_flight()) == 3
    assert rig.finish().reason.endswith("has used up its turns: 4 are allowed")


class Next(bt.Signal, type="next", source="host"):
    order: str = "A"
    task: bt.Task | None = None


def hosted(t, **terms):
    return strategies.host_driven(
        Next,
        match={"order": lambda state: state.order},
        tools=[t.pay, t.reserve],
        into="results",
        **{"permission": "act", "max_steps": 4, "within": 600} | terms,
    )


def test_the_host_sends_each_step_and_reads_what_came_of_it(anywhere):
    rig = anywhere(hosted).go().send(Next(task=X)).send(Next(order="B", task=PAY))
    assert (rig.state.results, rig.status) == ({"x": {"result": "held x"}}, "waiting")
    rig.send(Next(task=PAY)).send(Next())
    assert rig.state.results == {"x": {"result": "held x"}, "pay": {"result": "receipt"}}
    assert (rig.effects, rig.status) == (["reserve x", "pay 40"], "succeeded")


@pytest.mark.parametrize(
    ("wrong", "why"),
    [
        (task("pay", "wipe"), "wipe is not on the allowlist"),
        (task("pay", "pay", amount="lots"), "valid number"),
        (task("pay", "pay", amount=500), "no grant covers it"),
    ],
)
def test_the_host_is_told_of_a_refusal_and_may_try_again(steady, wrong, why):
    rig = steady(hosted).go().send(Next(task=wrong))
    assert why in rig.state.results["pay"]["refusal"]
    assert rig.send(Next(task=PAY)).effects == ["pay 40"]


def test_steps_sent_early_wait_their_turn_and_one_sent_twice_runs_once(simulated):
    rig = simulated(hosted, slow=["pay"]).go()
    for step in (PAY, PAY, X, None):
        rig.send(Next(task=step))
    assert (rig.finish().effects, rig.status) == (["pay 40", "reserve x"], "succeeded")
    assert "The host's step 'pay' is done already" in rig.story


@pytest.mark.parametrize(
    ("last", "reason"), [(None, ""), (X, "the host has sent more than 4 steps")]
)
def test_the_hosts_steps_are_bounded(steady, last, reason):
    rig = steady(hosted).go()
    for number in range(4):
        rig.send(Next(task=task(str(number), "pay", amount=number + 1)))
    rig.send(Next(task=last))
    assert (rig.effects, rig.reason) == (["pay 1", "pay 2", "pay 3", "pay 4"], reason)


def test_the_host_cannot_repeat_a_payment_under_another_id(steady):
    rig = steady(hosted).go().send(Next(task=PAY)).send(Next(task=task("again", "pay", amount=40)))
    assert rig.effects == ["pay 40"]
    assert "(repeat)" in rig.state.results["again"]["refusal"]


def test_a_silent_host_fails_the_run_and_its_steps_are_undone(simulated):
    rig = simulated(lambda t: unless_closed(hosted(t))).go().advance(500).send(Next(task=X))
    assert rig.advance(599).status == "waiting"
    assert rig.advance(1).effects == ["reserve x", "release x"]
    assert rig.reason == "the host's next step missed its deadline"


def test_after_an_undo_the_hosts_steps_are_run_again_but_not_those_that_stand(simulated):
    rig = simulated(lambda t: twice(hosted(t))).go()
    rig.send(Next(task=PAY)).send(Next(task=X)).send(Next()).set(alarm=True).advance(10)
    assert rig.effects == ["pay 40", "reserve x", "release x", "reserve x"]
    assert rig.status == "succeeded"


def test_a_host_is_matched_by_fields_and_not_by_a_predicate():
    with pytest.raises(bt.DefinitionError, match="Map fields to functions"):
        strategies.host_driven(Next, match=lambda signal: True, tools=[], into="results")


def test_law_21_a_stored_run_finds_the_hosts_nodes_where_and_as_it_left_them(simulated):
    outline = program_of(simulated(hosted).go().unit).outline
    kinds = {
        path.partition("/")[2]: traits["kind"]
        for tree in outline.values()
        for path, traits in tree.items()
    }
    assert kinds.items() >= {("step/report", "Report"), ("step/report/do", "Plan")}
