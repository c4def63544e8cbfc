"""What operators do to a run in the middle of a conversation."""

import pytest

import bt_exec as bt
from tests.agents.rigs import Steady
from tests.agents.shop import DONE, FINANCE, declare, graph, task

SCRIPTS = {
    "solve": [*(bt.Use("reserve", {"item": item}) for item in "xyz"), DONE],
    "planner": [graph(task("x", "reserve", item="x"), task("y", "reserve", ["x"], item="y"))],
}


def named(kind, name):
    terms = {"permission": "ask", "asks": FINANCE, "allowance": bt.Allowance(calls=2), "name": name}
    prompt = "solve" if kind is bt.Agent else "planner"
    return lambda t: bt.Steps(kind(t.unit.tools[prompt], tools=[t.reserve], **terms))


@pytest.mark.parametrize("kind", [bt.Agent, bt.Plan])
def test_law_18_a_renamed_node_keeps_its_conversation_calls_and_allowance(kind):
    rig = Steady(named(kind, "old"), **SCRIPTS).go().approve()
    unit = declare(named(kind, "new"), SCRIPTS, rig.outside)
    unit.migration("rename", tree="job", renames={"job/old": "new"})
    rig.driver.restart(unit)
    assert rig.status == "parked"
    rig.driver.migrate("r1", by="olga")
    assert (rig.approve().effects, rig.status) == (["reserve x", "reserve y"], "succeeded")
    assert len(rig.sent("solve") + rig.sent("planner")) == (4 if kind is bt.Agent else 1)


def test_retrying_a_failed_run_asks_for_the_plans_approval_again_but_not_for_a_plan(steady):
    def build(t):
        return bt.Plan(t.planner, tools=[t.reserve], permission="act", approval=FINANCE)

    rig = steady(build, **SCRIPTS).go().reject()
    rig.driver.retry("r1", by="olga")
    assert (rig.approve().effects, len(rig.sent("planner"))) == (["reserve x", "reserve y"], 1)


def test_law_18_a_delegate_that_is_renamed_at_work_still_reports():
    def named(name):
        def build(t):
            terms = {"tools": [t.reserve], "permission": "ask", "asks": FINANCE}
            return bt.Agent(t.solve, delegates=[bt.Agent(t.research, name=name, **terms)], **terms)

        return build

    scripts = {
        "solve": [bt.Use("old", {"order": "A"}), DONE],
        "research": [bt.Use("reserve", {"item": "x"}), DONE],
    }
    rig = Steady(named("old"), **scripts).go()
    unit = declare(named("new"), scripts, rig.outside)
    unit.migration("rename", tree="job", renames={"job/old": "new"})
    rig.driver.restart(unit)
    rig.driver.migrate("r1", by="olga")
    assert (rig.approve().effects, rig.status) == (["reserve x"], "succeeded")
