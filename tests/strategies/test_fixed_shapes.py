"""Strategies whose steps are all known when the unit is built."""

from enum import Enum

import networkx
import pytest

import bt_exec as bt
from bt_exec import strategies
from tests.agents.rigs import Steady
from tests.agents.shop import DONE, Verdict, twice, unless_alarm, unless_closed

NO = bt.Refused("401")


def say(text):
    return Verdict(text=text)


def reserve(t, item):
    return bt.Act(t.reserve, {"item": item}, name=f"reserve {item}")


def about_draft(state):
    return {"order": state.order, "notes": state.draft and state.draft.text}


def test_direct_is_one_agent(anywhere):
    def build(t):
        return strategies.direct(t.solve, into="verdict", tools=[t.pay], permission="act")

    rig = anywhere(build, solve=[bt.Use("pay"), DONE]).go()
    assert (rig.effects, rig.state.verdict) == (["pay 1"], DONE)


def chain(t):
    def is_short(state):
        return len(state.draft.text) < 9 or "the draft is too long"

    polish = bt.Ask(t.judge, about_draft, into="verdict")
    return strategies.chaining(bt.Ask(t.solve, into="draft"), is_short, lambda: True, polish)


def test_each_link_of_a_chain_works_on_the_last(anywhere):
    rig = anywhere(chain, solve=[say("hi")], judge=[lambda p: say(p.case.notes.upper())]).go()
    assert rig.state.verdict.text == "HI"


def test_a_check_ends_a_chain_with_its_reason(steady):
    rig = steady(chain, solve=[say("a long story")]).go()
    assert (rig.reason, rig.prompts("judge")) == ("the draft is too long", [])


@pytest.mark.parametrize(
    ("answer", "why"), [(False, "check 1 does not hold"), ("", "does not hold"), (None, "returned")]
)
def test_only_true_passes_a_check(steady, answer, why):
    rig = steady(lambda t: strategies.chaining(lambda: answer, bt.Act(t.pay))).go()
    assert (why in rig.reason, rig.effects) == (True, [])


def router(t):
    return strategies.routing(
        bt.Ask(t.solve, into="verdict"),
        by=lambda state: state.verdict.text,
        routes={"money": bt.Act(t.pay), "stock": reserve(t, "bad")},
        otherwise=reserve(t, "other"),
    )


@pytest.mark.parametrize(
    ("label", "effects", "status"),
    [
        ("money", ["pay 1"], "succeeded"),
        ("stock", [], "failed"),
        ("{nonsense}", ["reserve other"], "succeeded"),
    ],
)
def test_routing_takes_one_route_and_never_falls_through(simulated, label, effects, status):
    rig = simulated(router, solve=[say(label)]).go()
    assert (rig.effects, rig.status) == (effects, status)
    assert f"job/route picks '{label}'." in rig.story


class Kind(Enum):
    ROUTINE = "routine"
    OPEN = "open"


def test_a_policy_picks_a_strategy_for_each_run(anywhere):
    def build(t):
        options = {Kind.ROUTINE: chain(t), Kind.OPEN: strategies.direct(t.research, into="verdict")}
        return strategies.choose(lambda signal: signal.kind, options)

    rig = anywhere(build).go("A", kind="routine").go("B", kind="open").go("C", kind="odd")
    assert [prompt.case.order for prompt in rig.prompts() + rig.prompts("research")] == ["A", "B"]
    assert [run.reason for run in rig.driver.runs()] == ["", "", "choose has no option 'odd'"]


@pytest.mark.parametrize("around", [lambda node: node, lambda node: bt.Repeat(1, node)])
def test_the_choice_holds_when_the_world_changes_and_the_work_is_undone(simulated, around):
    def build(t):
        options = {"False": reserve(t, "x"), "True": bt.Act(t.pay)}
        return twice(around(strategies.choose(lambda world: world.alarm, options)))

    rig = simulated(build).go().set(alarm=True).advance(10)
    assert rig.effects == ["reserve x", "release x", "reserve x"]


def panel(at_least):
    def build(t):
        def tally(state):
            state.results["votes"] = [vote.text for vote in (state.draft, state.verdict) if vote]

        votes = bt.Ask(t.solve, into="draft"), bt.Ask(t.judge, into="verdict")
        return strategies.parallel(*votes, combine=bt.Update(tally), at_least=at_least)

    return build


def test_parallel_asks_all_at_once_and_waits_for_each_even_with_enough(steady):
    rig = steady(panel(1), solve=[say("a")], judge=[say("b")], slow=["solve"]).go()
    assert (rig.state.verdict, rig.status) == (say("b"), "running")
    assert rig.finish().state.results == {"votes": ["a", "b"]}


def test_parallel_bears_a_failure_if_enough_succeed(anywhere):
    assert anywhere(panel(1), solve=[NO]).go().state.results == {"votes": ["done"]}


def test_parallel_fails_as_soon_as_too_few_can_succeed(steady):
    rig = steady(panel(None), judge=[NO], slow=["solve"]).go()
    assert [flight.stop_asked for flight in rig.driver.in_flight()] == [True]
    assert rig.finish().reason.startswith("fewer than 2 branches can succeed: judge was refused")


def editor(t, draft=None):
    return strategies.evaluator_optimiser(
        draft or bt.Ask(t.solve, about_draft, into="draft"),
        evaluate=bt.Ask(t.judge, about_draft, into="verdict"),
        accept=lambda state: state.verdict.text == "good" or state.verdict.text,
    )


def longer(prompt):
    return say(f"{prompt.case.notes or ''}x")


@pytest.mark.parametrize(
    ("wanted", "draft", "reason"),
    [(1, "x", ""), (3, "xxx", ""), (4, "xxx", "no draft was accepted: too short")],
)
def test_drafts_improve_until_accepted_or_out_of_rounds(anywhere, wanted, draft, reason):
    def critic(prompt):
        return say("good" if len(prompt.case.notes) >= wanted else "too short")

    rig = anywhere(editor, solve=[longer], judge=[critic]).go()
    assert (rig.state.draft.text, rig.reason) == (draft, reason)


def test_a_draft_can_have_no_effect(steady):
    rig = steady(lambda t: editor(t, bt.Act(t.pay))).go()
    assert (rig.effects, "the most allowed here is 'none'" in rig.reason) == ([], True)


def diamond(t, last=None, more=()):
    graph = networkx.DiGraph([("a", "c"), ("a", "b"), ("b", "d"), ("c", "d"), *more])
    for item in "abc":
        graph.add_node(item, do=reserve(t, item))
    graph.add_node("d", do=last or t.pay)
    return strategies.workflow(graph)


def test_a_workflow_follows_its_edges(anywhere):
    effects = anywhere(diamond).go().effects
    assert (effects[0], {*effects[1:3]}, effects[3:]) == (
        "reserve a", {"reserve b", "reserve c"}, ["pay 1"],
    )  # fmt: skip


def test_a_workflow_runs_independent_steps_together_and_survives_a_stop(steady):
    rig = steady(lambda t: unless_alarm(diamond(t)), slow=["reserve"]).go()
    rig.driver.end(*rig.driver.in_flight())
    assert [flight.arguments.item for flight in rig.driver.in_flight()] == ["b", "c"]
    assert len(rig.set(alarm=True).finish().effects) == 3
    assert rig.set(alarm=False).effects[3:] == ["pay 1"]


def test_a_failed_step_is_named_and_the_workflow_is_undone(simulated):
    rig = simulated(lambda t: unless_closed(diamond(t, reserve(t, "bad")))).go()
    assert rig.reason.startswith("step 'd' failed: reserve was refused")
    assert (len(rig.effects), rig.effects[-1]) == (6, "release a")


def test_an_undone_workflow_runs_again_in_order(steady):
    rig = steady(lambda t: twice(diamond(t, reserve(t, "d")))).go().set(alarm=True).advance(10)
    assert rig.effects[8:] == [f"reserve {item}" for item in "abcd"]


def test_a_new_edge_into_a_step_that_has_begun_parks_the_run():
    rig = Steady(lambda t: diamond(t, t.wipe)).go()
    rig.driver.restart(Steady(lambda t: diamond(t, t.wipe, [("b", "c")])).unit)
    assert (rig.status, "job/c: its predecessors changed" in rig.reason) == ("parked", True)


WRONG = {
    "has a cycle: a -> b -> a": lambda t: strategies.workflow(networkx.DiGraph(["ab", "ba"])),
    "give the node 'a' a subtree": lambda t: strategies.workflow(networkx.DiGraph(["ab"])),
    "give a networkx.DiGraph": lambda t: strategies.workflow(networkx.Graph(["ab"])),
    "Map names to subtrees": lambda t: strategies.choose(lambda: "", {}),
    "is not a node": lambda t: strategies.choose(lambda: "", {"a": t.pay}),
    "would run here with no gate": lambda t: strategies.chaining(t.solve),
    "3 of 2 branches can never succeed": panel(3),
    "needed is 0": panel(0),
    "rounds is 0": lambda t: strategies.evaluator_optimiser(
        bt.Wait(1), evaluate=bt.Wait(2), accept=bool, rounds=0
    ),
    "the worker pay has an effect": lambda t: strategies.orchestrator_workers(
        t.planner, workers=[t.pay], into="results", combine=bt.Wait(1)
    ),
    "the field 'task: bt.Task": lambda t: strategies.host_driven(
        Verdict, match={}, tools=[], into="results"
    ),
}


@pytest.mark.parametrize("why", WRONG)
def test_a_wrong_definition_says_what_to_change(why):
    with pytest.raises(bt.DefinitionError, match=why):
        Steady(WRONG[why])
