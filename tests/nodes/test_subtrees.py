"""A Subtree has a state and a blackboard of its own (law 7)."""

import pytest
from py_trees.behaviour import Behaviour
from py_trees.blackboard import Blackboard
from py_trees.composites import Sequence
from pydantic import BaseModel

import bt_exec as bt
from tests.assurance.rig import FOR_EVER, NO, Rig, Sample, ready


class Arm(BaseModel):
    item: str
    grips: int = 0
    seen: str = ""


class Job(BaseModel):
    item: str = ""
    left: str = ""
    right: str = ""
    grips: int = 0


@pytest.fixture
def r():
    rig = Rig()

    def see(item: str) -> str: ...

    rig.see = rig.unit.tool(see, effect="none", simulate=lambda item: item.upper())
    yield rig
    rig.check_replay()


def grip(state):
    state.grips += 1


def arm(r, side, *steps, **options):
    steps = steps or (bt.Update(grip), bt.Act(r.see, into="seen"), bt.Act(r.drive))
    options = {"inputs": lambda state: {"item": state.item + side}} | options
    return bt.Subtree(bt.Steps(*steps), state=Arm, name=side, **options)


def state(r):
    return r.sim.state("r1")


def test_law_7_two_side_by_side_share_nothing_even_across_a_crash(r):
    left = arm(r, "l", outputs={"left": "seen", "grips": "grips"})
    right = arm(r, "r", outputs={"right": lambda state: state.seen * state.grips})
    r.tree(bt.Parallel(left, right), state=Job).script(r.see, bt.After(5), bt.After(5))
    r.go("a").restart().advance(9)
    assert (state(r), r.items(r.drive)) == (
        Job(item="a", left="AL", right="AR", grips=1),
        ["al", "ar"],
    )


class Count(Behaviour):
    def update(self):
        Blackboard.set("count", 1 + (Blackboard.get("count") if Blackboard.exists("count") else 0))
        return bt.Status.SUCCESS


def test_law_7_nor_a_blackboard(r):
    def counted(name):
        tell = bt.Act(r.tell, lambda: {"item": str(Blackboard.get("count"))})
        return bt.Steps(Count("count"), bt.Wait(1), tell, name=name)

    own = [bt.Subtree(counted("steps"), name=name) for name in "ab"]
    r.tree(bt.Parallel(*own, counted("shared"))).go().restart().advance(1)
    assert r.items(r.tell) == ["1", "1", "1"]


def test_one_that_fails_gives_nothing(r):
    r.tree(arm(r, "l", outputs={"left": "seen"}), state=Job).script(r.drive, NO).go()
    assert (r.statuses, state(r).left) == (["failed"], "")


def test_they_nest(r):
    inner = arm(r, "i", outputs={"seen": "seen"})
    r.tree(arm(r, "o", inner, outputs={"left": "seen", "grips": "grips"}), state=Job).go("a")
    assert (state(r).left, state(r).grips) == ("AOI", 0)


def test_each_turn_has_a_new_state_and_nothing_is_left_of_it(r):
    tell = bt.Act(r.tell, lambda state: {"item": f"{state.item}{state.grips}"})
    r.standing(bt.Every(Sample, arm(r, "l", bt.Update(grip), tell, inputs=lambda sample: sample)))
    few = len(r.sample("a").sample("b").stored())
    assert (r.sample("c").items(r.tell), len(r.stored())) == (["a1", "b1", "c1"], few)


def test_a_clean_up_sees_its_own_state_after_a_stop(r):
    body = bt.Finally(
        bt.Wait(FOR_EVER),
        bt.Steps(bt.Act(r.see, into="seen"), bt.Act(r.tell, lambda state: {"item": state.seen})),
    )
    r.tree(arm(r, "l", body), state=Job).go("a").sim.cancel("r1", by="olga")
    assert (r.items(r.tell), r.statuses) == (["AL"], ["cancelled"])


def test_a_monitor_in_it_sees_its_own_state_at_the_gate(r):
    mine = bt.Invariant("mine", lambda world, state: world.spent == 0 or state.item != "al")
    r.tree(arm(r, "l", r.simplex(bt.Act(r.spend), mine)), state=Job).go("a")
    assert r.calls == ["tell"]


def test_it_reacts_as_its_child_would_and_gives_the_same_outputs_once(r):
    either = bt.Fallback(bt.Condition(ready), bt.Act(r.steer))
    door = bt.Subtree(either, state=Arm, inputs={"item": "x"}, outputs={"grips": "grips"})
    r.tree(Sequence("keep", False, [door, bt.Update(grip), bt.Wait(FOR_EVER)]), state=Job)
    r.go().set(ready=True).set(ready=False)
    assert (r.items(r.steer), state(r).grips) == (["x", "x"], 1)


def test_law_6_an_exception_in_it_changes_nothing(r):
    def spoil(state):
        state.seen = "spoilt"
        raise ValueError("boom")

    tell = bt.Act(r.tell, lambda state: {"item": f"[{state.seen}]"})
    r.tree(arm(r, "l", r.simplex(bt.Update(spoil), fallback=tell)), state=Job).go()
    assert r.items(r.tell) == ["[]"]


def counting(r):
    reserve = bt.Act(r.reserve, lambda state: {"item": f"{state.item}{state.grips}"})
    return bt.Repeat(2, bt.Steps(bt.Update(grip), reserve))


def retried(r, *steps):
    r.tree(bt.Retry(2, bt.Saga(bt.Steps(*steps, bt.Act(r.pay)))), state=Job).script(r.pay, NO)
    return r.go("a").advance(1).items(r.reserve)


def test_law_9_a_retried_saga_above_it_makes_each_call_again_as_it_was(r):
    each = arm(r, "l", counting(r), inputs=lambda item: {"item": item})
    assert retried(r, bt.ForEach(lambda: ["x", "y"], each)) == ["x1", "x2", "y1", "y2"] * 2


def test_law_9_so_does_one_inside_it(r):
    saga = bt.Saga(bt.Steps(counting(r), bt.Act(r.pay)))
    r.tree(bt.Retry(2, arm(r, "l", saga)), state=Job).script(r.pay, NO).go("a").advance(1)
    assert r.items(r.reserve) == ["al1", "al2"] * 2


def test_law_9_its_outputs_are_given_again_in_each_turn(r):
    look = arm(
        r,
        "l",
        bt.Act(r.see, into="seen"),
        inputs=lambda item: {"item": item},
        outputs={"left": "seen"},
    )
    turn = bt.Steps(look, bt.Act(r.reserve, lambda state: {"item": state.left}))
    assert retried(r, bt.ForEach(lambda: ["x", "y"], turn)) == ["X", "Y"] * 2


def test_an_input_follows_a_call_that_was_undone_and_made_again(r):
    def hold() -> str: ...

    tool = r.unit.tool(hold, undo=r.release, undo_with=lambda result: {"item": result})
    use = arm(r, "l", bt.Act(r.reserve), inputs=lambda state: {"item": state.left})
    r.tree(bt.Retry(2, bt.Saga(bt.Steps(bt.Act(tool, into="left"), use, bt.Act(r.pay)))), state=Job)
    r.script(r.pay, NO).script(tool, "first", "second").go().advance(1)
    assert r.items(r.reserve) == ["first", "second"]


def test_inputs_that_do_not_fit_fail_the_run_with_the_cause(r):
    r.tree(arm(r, "l", inputs=lambda: {"item": "a", "grisp": 1}), state=Job).go()
    assert "Arm has no field 'grisp'" in r.sim.run("r1").reason


def test_law_21_another_state_parks_the_run(r):
    class Hand(BaseModel):
        name: str = ""

    r.tree(bt.Subtree(bt.Wait(9), state=Job)).go()
    assert r.restart(Rig().tree(bt.Subtree(bt.Wait(9), state=Hand))).statuses == ["parked"]


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"inputs": None}, "inputs do not fit its state.*item"),
        ({"inputs": {"item": 3}}, "inputs do not fit"),
        ({"inputs": 3}, "Give a model, a dict or a function"),
        ({"outputs": {"left": "sen"}}, "'sen' is no field of its own state"),
        ({"outputs": {"lft": "seen"}}, "lft.* names no field"),
        ({"outputs": {"grips": "seen"}}, "Job.grips cannot hold"),
        ({"outputs": ["seen"]}, "Map each field"),
    ],
)
def test_wrong_ports_are_definition_errors(r, options, problem):
    with pytest.raises(bt.DefinitionError, match=problem):
        r.tree(arm(r, "l", **options), state=Job).start()


def test_the_state_around_it_is_out_of_reach(r):
    with pytest.raises(bt.DefinitionError, match=r"into='left' names no field\. Add it to Arm"):
        r.tree(arm(r, "l", bt.Act(r.see, into="left")), state=Job).start()
