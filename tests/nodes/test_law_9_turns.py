"""Law 9: in a loop that is undone and retried, finished nodes stay finished, as without it."""

from dataclasses import dataclass

import pytest
from py_trees import decorators
from py_trees.common import OneShotPolicy

import bt_exec as bt
from tests.nodes.rig import NO, RUNNING, SUCCESS, Ended, Leaf, Rig, alarm, bump, ready


class Turns(bt.Loop):
    def __init__(self, turns, child):
        super().__init__("turns", child)
        self.turns = turns

    def has_turn(self, turn):
        return turn < self.turns


class ByHand(bt.Node):
    starts_over = True

    @dataclass
    class Memory:
        turn: int = 0

    def __init__(self, turns, child):
        super().__init__("by hand", [child])
        self.turns = turns

    def activation(self):
        return self.memory.turn

    def update(self):
        [child] = self.children
        while (status := self.run(child)) is SUCCESS and self.memory.turn + 1 < self.turns:
            with self.context.subtrees.new_turn(child):
                self.memory.turn += 1
        return status

    def rewind(self):
        super().rewind()
        self.memory.turn = 0


class Bump(bt.Node):
    def update(self):
        self.context.store("count", self.context.state.count + 1)
        return SUCCESS


LOOPS = {
    "no loop": (1, lambda child: child),
    "repeat": (2, lambda child: bt.Repeat(2, child)),
    "for each": (2, lambda child: bt.ForEach(lambda: ["a", "b"], child)),
    "a user's Loop": (2, lambda child: Turns(2, child)),
    "a user's Node": (2, lambda child: ByHand(2, child)),
    "nested": (4, lambda child: bt.Repeat(2, bt.ForEach(lambda: [1, 2], child))),
}
each_loop = pytest.mark.parametrize(("turns", "loop"), LOOPS.values(), ids=LOOPS)


def retried(t, work, tries=2):
    """`pay` follows the work, and the tests have it refused."""
    return bt.Retry(tries, bt.Saga(bt.Steps(work, bt.Act(t.pay), name="work")))


def turn(t, *first):
    return bt.Steps(*first, bt.Act(t.reserve, {}), name="turn")


def twice_over(turns):
    return ["reserve"] * turns + ["pay"] + ["release"] * turns + ["reserve"] * turns + ["pay"]


@each_loop
def test_law_9_a_signal_that_was_taken_is_not_waited_for_again(rig, turns, loop):
    r = rig(lambda t: retried(t, loop(turn(t, bt.WaitForSignal(Ended))))).script("pay", NO).go()
    for _ in range(turns):
        r.send(Ended(job="j"))
    assert (r.advance(1).status, r.calls) == ("succeeded", twice_over(turns))


@each_loop
def test_law_9_a_wait_is_not_waited_again(rig, turns, loop):
    r = rig(lambda t: retried(t, loop(turn(t, bt.Wait(10))))).script("pay", NO).go().advance(100)
    assert r.calls == twice_over(turns)
    assert r.times[-1] == pytest.approx(10 * turns, abs=0.01)


@each_loop
def test_law_9_a_condition_that_was_waited_for_need_not_hold_again(rig, turns, loop):
    r = rig(lambda t: retried(t, loop(turn(t, bt.WaitUntil(ready))))).set(ready=True)
    r.script("pay", bt.After(5, NO)).go().set(ready=False).advance(10)
    assert r.calls == twice_over(turns)


@each_loop
def test_law_9_a_person_is_not_asked_again(turns, loop):
    r = Rig(lambda t: retried(t, loop(turn(t, bt.AskPerson("ops", "?", answer=int, into="count")))))
    r.script("pay", NO).go()
    for number in range(turns):
        r.sim.answer(r.sim.questions()[0].id, number, by="olga")
    assert (r.advance(1).status, len(r.entries("request.opened"))) == ("succeeded", turns)


@each_loop
@pytest.mark.parametrize("change", [lambda: bt.Update(bump), lambda: Bump("bump")])
def test_law_9_the_state_is_changed_once_a_turn(rig, turns, loop, change):
    r = rig(lambda t: retried(t, loop(turn(t, change())), 3)).script("pay", NO, NO).go().advance(1)
    assert (r.status, r.state.count, r.calls.count("reserve")) == ("succeeded", turns, 3 * turns)


@each_loop
def test_law_9_a_job_that_has_ended_is_not_waited_for_again(rig, turns, loop):
    def job(t):
        return bt.WaitForJob(t.a, {}, ended=Ended, match={"job": lambda result: result})

    r = rig(lambda t: retried(t, loop(turn(t, job(t))))).script("pay", NO).go()
    for _ in range(turns):
        r.send(Ended(job="a result"))
    assert (r.advance(1).status, r.calls.count("a")) == ("succeeded", turns)


@each_loop
def test_law_9_a_turn_keeps_its_mode(rig, turns, loop):
    def modes(t):
        calm = bt.Mode(when=lambda world: not world.alarm, do=turn(t))
        return bt.Modes(deterministic=calm, human=bt.Mode(do=bt.Act(t.b, {})))

    r = rig(lambda t: retried(t, loop(modes(t)))).script("pay", bt.After(5, NO))
    assert r.go().set(alarm=True).advance(10).calls == twice_over(turns)


@each_loop
def test_law_9_a_race_that_a_wait_has_won_is_not_run_again(rig, turns, loop):
    def race(t):
        return bt.Parallel(bt.Wait(1), bt.Steps(bt.WaitUntil(alarm), bt.Act(t.b, {})), until="any")

    r = rig(lambda t: retried(t, loop(turn(t, race(t))))).script("pay", bt.After(5, NO))
    assert r.go().advance(turns).set(alarm=True).advance(20).calls == twice_over(turns)


@each_loop
def test_law_9_a_plan_is_not_made_again(rig, turns, loop):
    def plan(t):
        tasks = [bt.Task(id="one", tool="a"), bt.Task(id="two", tool="reserve", after=["one"])]
        return bt.Plan(lambda: bt.TaskGraph(tasks=tasks), tools=[t.a, t.reserve], permission="act")

    r = rig(lambda t: retried(t, loop(plan(t)))).script("pay", NO).go().advance(1)
    assert [call for call in r.calls if call != "a"] == twice_over(turns)
    assert (r.calls.count("a"), len(r.entries("plan.accepted"))) == (turns, turns)


@each_loop
def test_law_9_a_plain_leaf_is_remembered_only_as_it_would_be_outside(rig, turns, loop):
    ticked = []

    def leaves():
        def note(leaf):
            ticked.append(leaf.name)
            return SUCCESS

        once = decorators.OneShot("shot", Leaf("once", note), OneShotPolicy.ON_COMPLETION)
        return once, Leaf("always", note)

    rig(lambda t: retried(t, loop(turn(t, *leaves())))).script("pay", NO).go().advance(1)
    assert (ticked.count("once"), ticked.count("always")) == (1, 2 * turns)


def test_law_9_a_loop_that_its_guard_ended_still_makes_its_undone_calls_again(rig):
    def loop(t):
        return bt.Repeat(None, turn(t, bt.Update(bump)), until=lambda state: state.count == 3)

    r = rig(lambda t: retried(t, loop(t))).script("pay", NO).go().advance(1)
    assert (r.status, r.calls) == ("succeeded", twice_over(3))


def test_law_9_a_turn_in_which_nothing_was_undone_is_left_as_it_is(rig):
    def tree(t):
        work = bt.Finally(bt.Act(t.reserve), bt.Act(t.off))
        first = bt.Fallback(bt.Condition(lambda item: item["item"] != "x"), bt.Act(t.pay))
        items = bt.ForEach(lambda: [{"item": "x"}, {"item": "y"}], bt.Steps(work, first))
        return bt.Retry(2, bt.Saga(bt.Steps(items, bt.Act(t.a))))

    r = rig(tree).script("a", NO).go().advance(1)
    after_the_refusal = [*zip(r.calls, r.items, strict=True)][6:]
    assert after_the_refusal == [("release", "y"), ("reserve", "y"), ("off", "y"), ("a", "")]


def test_law_9_a_turn_that_the_second_try_never_reached_is_made_again_by_the_third(rig):
    r = rig(lambda t: retried(t, bt.Repeat(3, turn(t, bt.Update(bump))), 3)).script("pay", NO)
    r.script("reserve", "", "", "", "", NO).go().advance(1)
    landed = [attempt.tool for attempt in r.sim.attempts if attempt.landed]
    assert (r.status, r.state.count) == ("succeeded", 3)
    assert landed.count("reserve") - landed.count("release") == 3


def test_law_9_an_endless_loop_inside_a_retried_one_goes_on_with_its_next_turn(rig):
    def tree(t):
        beats = bt.Every(4, bt.Steps(bt.Update(bump), bt.Act(t.a)))
        return retried(t, bt.Repeat(2, bt.Parallel(beats, turn(t, bt.Wait(5)), until="any")))

    r = rig(tree).script("pay", NO).go().advance(20)
    keys = [attempt.key for attempt in r.sim.attempts]
    assert (r.status, len(set(keys))) == ("succeeded", len(keys))
    assert r.state.count == r.calls.count("a")


def test_law_9_a_person_can_retry_a_loop_whose_clean_up_failed_in_a_later_turn():
    def tree(t):
        first = bt.Fallback(bt.Condition(lambda item: item == 2), bt.Act(t.pay, {}))
        work = bt.Steps(bt.Finally(bt.Act(t.reserve, {}), bt.Act(t.off, {})), first)
        return bt.Saga(bt.ForEach(lambda: [1, 2], work))

    r = Rig(tree).script("off", "", NO).go()
    assert (r.status, r.sim.retry("a", by="olga").accepted) == ("failed", True)
    assert (r.status, r.calls[5:]) == ("succeeded", ["release", "reserve", "off"])


def test_law_9_kept_turns_follow_a_renaming():
    def declare(name):
        def build(t):
            if name == "new":
                t.unit.migration("m", tree="job", renames={"job/saga/work/repeat/old": "new"})
            body = bt.Steps(bt.Update(bump), bt.Act(t.reserve), name=name)
            return retried(t, bt.Repeat(2, body))

        return Rig(build)

    r = declare("old").script("pay", bt.After(5, NO), NO).go()
    r.sim.advance(4)
    r.sim.suspend("a", by="olga")
    r.sim.advance(2)
    r.sim.restart(declare("new").unit)
    assert r.sim.migrate("a", by="olga").accepted
    r.sim.resume("a", by="olga")
    r.sim.advance(1)
    assert (r.state.count, r.calls[:8]) == (2, twice_over(2))


@pytest.mark.parametrize(
    "tree",
    [
        lambda t: bt.Repeat(3, turn(t, bt.Update(bump))),
        lambda t: bt.Saga(bt.Repeat(3, bt.Steps(bt.Update(bump), bt.Act(t.a)))),
        lambda t: bt.Repeat(3, bt.Saga(turn(t, bt.Update(bump)))),
    ],
    ids=["in no saga", "with no undo", "above its saga"],
)
def test_law_20_a_loop_that_can_never_go_back_keeps_no_turn(tree):
    r = Rig(lambda t: bt.Steps(tree(t), Leaf("stay", lambda _: RUNNING))).go()
    assert r.state.count == 3
    assert [key for key, _ in r.sim._state.scan("stash/") if "%turn" in key] == []
