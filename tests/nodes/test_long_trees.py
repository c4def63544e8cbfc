"""A run whose nodes are too many for its record behaves like any other."""

import pytest

import bt_exec as bt
from tests.nodes.rig import NO, SUCCESS, Leaf, Rig, bump, unless_alarm

MANY = 80


def many(tool, name="step"):
    return [bt.Act(tool, {"item": str(n)}, name=f"{name} {n}") for n in range(MANY)]


def test_nodes_that_were_left_behind_stay_finished_through_a_stop(rig):
    def tree(t):
        updates = (bt.Update(bump, name=f"bump {n}") for n in range(MANY))
        return unless_alarm(bt.Steps(*updates, *many(t.a), bt.Wait(10)))

    r = rig(tree).go().set(alarm=True).set(alarm=False).advance(10)
    assert (r.status, r.state.count, len(r.calls)) == ("succeeded", MANY, MANY)


def test_their_calls_are_undone_and_made_again(rig):
    r = rig(lambda t: bt.Retry(2, bt.Saga(bt.Steps(*many(t.reserve), bt.Act(t.pay)))))
    r.script("pay", NO).go().advance(1)
    once = ["reserve"] * MANY + ["pay"]
    assert r.calls == once + ["release"] * MANY + once


def test_they_are_new_in_the_next_turn(rig):
    assert len(rig(lambda t: bt.Repeat(2, bt.Steps(*many(t.a)))).go().calls) == 2 * MANY


def test_another_node_sees_their_statuses():
    seen = []

    def look(leaf):
        seen.extend(node.status for node in leaf.parent.children[:-1])
        return SUCCESS

    Rig(lambda t: bt.Steps(*many(t.a), Leaf("look", look))).go()
    assert seen == [SUCCESS] * MANY


def test_new_code_that_changes_one_of_them_parks_the_run_until_it_is_migrated():
    def declare(first):
        def build(t):
            if first == "new":
                t.unit.migration("m", tree="job", renames={"job/steps/old": "new"})
            work = bt.Steps(bt.Update(bump, name=first), *many(t.a), bt.Wait(10))
            return unless_alarm(work)

        return Rig(build)

    r = declare("old").go()
    r.sim.restart(declare("other").unit)
    assert r.status == "parked"
    r.sim.restart(declare("new").unit)
    assert r.sim.migrate("a", by="olga").accepted
    r.set(alarm=True).set(alarm=False).advance(10)
    assert (r.status, r.state.count, len(r.calls)) == ("succeeded", 1, MANY)


@pytest.mark.parametrize("failing", [0, 70])
def test_a_wide_plan_has_a_bounded_number_of_tasks_at_work_and_does_each_once(rig, failing):
    def tree(t):
        tasks = [bt.Task(id=f"t{n}", tool="a", arguments={"item": str(n)}) for n in range(MANY)]
        last = bt.Task(id="last", tool="b", after=[task.id for task in tasks])
        plan = bt.TaskGraph(tasks=[*tasks, last])
        terms = {"max_tasks": 100, "allowance": bt.Allowance(calls=None), "permission": "act"}
        return bt.Retry(2, bt.Plan(lambda: plan, tools=[t.a, t.b], **terms))

    r = rig(tree).set(leaked=True).script("a", *["fine"] * failing, NO).go()
    assert len(r.entries("call.proposed")) == 64
    r.set(leaked=False).advance(1)
    landed = sorted(a.arguments.item for a in r.sim.attempts[:-1] if a.landed)
    assert (r.status, r.calls[-1], landed) == ("succeeded", "b", sorted(map(str, range(MANY))))
