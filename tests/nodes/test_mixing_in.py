"""Users' own nodes, and py_trees' visitors, display and idioms."""

import operator
from dataclasses import dataclass

import pytest
from py_trees import behaviours, composites, decorators, display, idioms, timers, visitors
from py_trees.blackboard import Blackboard
from py_trees.common import ComparisonExpression, OneShotPolicy

import bt_exec as bt
from tests.nodes.rig import (
    NO,
    RUNNING,
    SUCCESS,
    Leaf,
    Rig,
    alarm,
    ready,
    seq,
    unless_alarm,
)


class Debounce(bt.Node):
    """Succeeds once `guard` has held for `seconds` on end."""

    @dataclass
    class Memory:
        due: int | None = None

    def __init__(self, guard, seconds):
        super().__init__("debounce")
        self.guard, self.span = guard, seconds

    def prepare(self, site):
        self.holds = site.bind(self.guard)

    def update(self):
        if not self.holds(self.context):
            self.memory.due = None
            return RUNNING
        self.memory.due = self.memory.due or self.context.due_in(self.span)
        return SUCCESS if self.context.clock.reached(self.memory.due) else RUNNING

    def halt(self):
        self.memory.due = None
        self.context.record(self, "debounce.halted")


def test_a_users_node_reads_the_world_and_the_clock_and_remembers(rig):
    r = rig(lambda t: bt.Steps(Debounce(ready, 10), bt.Act(t.a))).go().set(ready=True).advance(6)
    assert r.set(ready=False).set(ready=True).advance(6).advance(60).times == [16]


def test_a_users_node_is_halted_once_and_only_if_unfinished(rig):
    r = rig(lambda t: unless_alarm(bt.Steps(Debounce(ready, 10), bt.Wait(60)))).set(ready=True).go()
    r.set(alarm=True).set(alarm=False).advance(10).set(alarm=True)
    assert r.entries("debounce.halted") == [{"node": "job/steps/debounce"}]


def test_a_users_node_starts_afresh_on_each_turn(rig):
    r = rig(lambda t: bt.Repeat(2, bt.Steps(Debounce(ready, 10), bt.Act(t.a)))).set(ready=True)
    assert r.go().advance(60).times == [10, 20]


def test_a_users_node_that_returns_no_status_fails_the_run_by_name():
    class Forgetful(bt.Node):
        def update(self):
            pass

    r = Rig(lambda t: bt.Steps(Forgetful("mine"))).go()
    assert r.run.reason.startswith("job/mine: update() returned None")


def test_a_users_node_with_py_trees_hooks_has_them_called_or_is_refused():
    seen = []

    class Ported(bt.Node):
        def initialise(self):
            seen.append("initialise")

        def update(self):
            return SUCCESS

        def terminate(self, new_status):
            seen.append("terminate")

    try:
        Rig(lambda t: Ported("mine")).go()
    except bt.DefinitionError as error:
        assert "initialise" in str(error)
    else:
        assert seen == ["initialise", "terminate"]


def test_a_durable_node_ticked_outside_a_run_says_how_to_run_it():
    with pytest.raises(bt.Error, match=r"wait ticks only in a run. Use bt.Simulator"):
        bt.Wait(1).tick_once()


def test_a_users_composite_keeps_its_attributes_for_each_run(rig):
    class Counting(composites.Sequence):
        def initialise(self):
            self.starts = getattr(self, "starts", 0) + 1
            starts.append(self.starts)

    starts = []
    r = rig(lambda t: unless_alarm(Counting("mine", True, [bt.Act(t.a), bt.Wait(5)])))
    r.go().go("b").set(alarm=True).set(alarm=False).advance(5)
    assert (starts, r.calls, r.status) == ([1, 1, 2, 2], ["a", "a"], "succeeded")


def test_a_snapshot_visitor_sees_our_nodes_among_the_stock_ones():
    snapshot = visitors.SnapshotVisitor()
    root = bt.Steps(behaviours.Success("yes"), bt.Saga(bt.Wait(5)), bt.Wait(1, name="later"))
    Rig(lambda t: root, visitors=[snapshot]).go()
    names = {node.id: node.name for node in root.iterate()}
    visited = [(names[id], status) for id, status in snapshot.visited.items()]
    assert visited == [("yes", SUCCESS), ("wait", RUNNING), ("saga", RUNNING), ("steps", RUNNING)]


def test_the_display_visitor_prints_each_tick(capsys):
    Rig(
        lambda t: bt.Steps(bt.Wait(5)),
        visitors=[visitors.DisplaySnapshotVisitor(display_blackboard=True)],
    ).go()
    assert "wait" in capsys.readouterr().out


def test_py_trees_draws_a_tree_of_our_nodes():
    root = bt.Simplex(advanced=bt.Retry(2, bt.Wait(1)), fallback=bt.Condition(ready))
    for drawing in (display.ascii_tree(root), display.dot_tree(root).to_string()):
        for name in ("simplex", "advanced", "retry", "wait", "fallback", "ready"):
            assert name in drawing


def test_show_draws_each_runs_own_statuses_and_changes_nothing(rig):
    r = rig(lambda t: bt.Steps(bt.Wait(5, name="first"), bt.Wait(5, name="second")))
    r.go().advance(5).go("b")
    shown = {key: r.sim.show(key) for key in ("a", "b")}
    running = {
        k: ["*" in row.partition("-->")[2] for row in v.splitlines()[1:]] for k, v in shown.items()
    }
    assert running == {"a": [False, True], "b": [True, False]}
    assert [run.status for run in r.advance(5).sim.runs()] == ["succeeded", "waiting"]


def test_the_idiom_pick_up_where_you_left_off(rig):
    def build(t):
        tasks = [bt.Act(t.a), bt.Wait(5), bt.Act(t.b)]
        return unless_alarm(idioms.pick_up_where_you_left_off("chores", tasks))

    r = rig(build).go().set(alarm=True).set(alarm=False).advance(5).go("b").advance(5)
    assert r.calls == ["a", "b", "a", "b"]


def test_the_idiom_oneshot_runs_once_for_each_run(rig):
    seen = []

    def build(t):
        greet = Leaf("greet", lambda _: seen.append(1) or SUCCESS)
        return seq(
            idioms.oneshot(greet, "once", "greeted"), behaviours.TickCounter("w", 3, SUCCESS)
        )

    r = rig(build).go().advance(1).go("b").advance(9)
    assert (r.status, seen) == ("succeeded", [1, 1])


def test_the_idiom_either_or_survives_a_restart(rig):
    def build(t):
        Blackboard.set("side", "right")
        sides = [ComparisonExpression("side", side, operator.eq) for side in ("left", "right")]
        ways = [bt.Act(t.a), bt.Steps(bt.Wait(5), bt.Act(t.b))]
        return idioms.either_or(sides, ways, name="choose")

    r = rig(build).go().advance(5)
    assert (r.status, r.calls) == ("succeeded", ["b"])


def test_a_stock_wait_for_a_blackboard_value_sees_a_later_siblings_write(rig):
    def build(t):
        write = behaviours.SetBlackboardVariable("write", "go", True, overwrite=True)
        return bt.Parallel(
            behaviours.WaitForBlackboardVariable("read", "go"), bt.Steps(bt.Wait(5), write)
        )

    assert rig(build).go().advance(7).status == "succeeded"


def test_an_eternal_guard_above_our_nodes_is_polled_and_stops_them(rig):
    door = {"open": True}
    r = rig(
        lambda t: decorators.EternalGuard(
            "door", bt.Steps(bt.Wait(5), bt.Act(t.a)), lambda: door["open"]
        )
    )
    r.go().advance(2)
    door["open"] = False
    assert (r.advance(1).status, r.advance(60).calls) == ("failed", [])


def test_a_subclass_of_the_stock_timer_runs_on_the_drivers_clock_too(rig):
    class Pause(timers.Timer):
        def __init__(self):
            super().__init__("pause", 30)

    assert rig(lambda t: Pause()).go().advance(31).status == "succeeded"


def test_a_stock_timer_starts_again_on_each_turn_of_our_loop(rig):
    r = rig(lambda t: bt.Repeat(2, bt.Steps(timers.Timer("timer", 5), bt.Act(t.a))))
    assert r.go().advance(60).times == [5, 10]


def test_failure_is_running_above_a_condition_waits_for_the_world(rig):
    r = rig(lambda t: decorators.FailureIsRunning("until", bt.Condition(alarm))).go().advance(3)
    assert r.set(alarm=True).status == "succeeded"


def test_a_stock_oneshot_does_not_hide_a_refused_call_from_retry(rig):
    policy = OneShotPolicy.ON_SUCCESSFUL_COMPLETION
    r = rig(lambda t: bt.Retry(2, decorators.OneShot("once", bt.Act(t.a), policy))).script("a", NO)
    assert (r.go().advance(1).status, r.calls) == ("succeeded", ["a", "a"])
