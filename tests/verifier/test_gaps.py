"""An application that raises does not pass, and a pass names what it has not put to the test."""

from datetime import datetime

import pytest
from py_trees.behaviour import Behaviour

import bt_exec as bt
from bt_exec.temporal import called, done, once, refused
from tests.cli.commands import bt_exec
from tests.verifier.units import Halt, Job, Shop, jobs, on_job, shop, tool

HOUR = 3600
NO_FAULTS = {"faults": 0, "crashes": 0}


def slip():
    return {}["typo"]


class Slips(Behaviour):
    def update(self):
        return slip()


def acting(unit, **terms):
    return on_job(unit, bt.Act(tool(unit, "work", **terms)))


def in_a_rule(unit, rule):
    unit.rule(acting(unit).tools["work"], name="rule")(rule)


def in_an_undo(unit):
    free = tool(unit, "free", effect="reversible")
    hold = tool(unit, "hold", undo=free, undo_with=lambda: slip())
    on_job(unit, bt.Saga(bt.Steps(bt.Act(hold), bt.Condition(lambda: False))))


def in_a_monitor(unit, **options):
    monitors = [bt.Invariant("calm", lambda world: slip(), **options)]
    on_job(unit, bt.Simplex(advanced=bt.Wait(1), fallback=bt.Wait(0), monitors=monitors))


class Objects(bt.Monitor):
    def check(self, duty):
        return "no"


def in_a_dwell(unit):
    back = bt.Dwell(lambda world: slip(), 1)
    on_job(unit, bt.Simplex(advanced=bt.Wait(1), fallback=bt.Wait(0), back=back))


def in_an_invariant(unit):
    def take_one(world):
        world.stock -= 1

    acting(unit, changes=take_one).invariant(lambda world: world.stock > 0 or slip(), name="i")


def in_a_property(unit, event):
    work = acting(unit).tools["work"]
    unit.require("p", ~once(event(work, where=lambda arguments: slip())), on=work)


SLIPS = {
    "guard": lambda unit: on_job(unit, bt.Condition(lambda: slip())),
    "mode": lambda unit: on_job(
        unit, bt.Modes(deterministic=bt.Mode(when=lambda: slip(), do=bt.Wait(0)))
    ),
    "foreign": lambda unit: on_job(unit, Slips("slips")),
    "arguments": lambda unit: on_job(unit, bt.Act(tool(unit, "work"), lambda: slip())),
    "trigger": lambda unit: on_job(unit, bt.Wait(0), when=lambda job: slip()),
    "reducer": lambda unit: acting(unit).reducer(on=Job)(lambda world: slip()),
    "reflex": lambda unit: acting(unit).reflex("r", when=lambda world: slip(), aborts=True),
    "rule": lambda unit: in_a_rule(unit, lambda arguments: slip()),
    "grant": lambda unit: acting(unit, grant=lambda arguments: slip()),
    "grant before an approver": lambda unit: acting(
        unit, grant=lambda arguments: slip(), approval=bt.Approval("boss")
    ),
    "spends": lambda unit: acting(unit, spends={unit.budget("b", limit=1, per=1): lambda: slip()}),
    "changes": lambda unit: acting(unit, changes=lambda world: slip()),
    "verify": lambda unit: acting(unit, verify=lambda result: slip()),
    "stand-in": lambda unit: acting(unit, simulate=lambda: slip()),
    "undo_with": in_an_undo,
    "monitor": in_a_monitor,
    "shadow monitor": lambda unit: in_a_monitor(unit, shadow=True),
    "run's key": lambda unit: unit.tree(on=Job, key=lambda job: slip(), name="j")(
        lambda: bt.Wait(0)
    ),
    "onset": lambda unit: acting(unit).reflex(
        "r", when=lambda world: True, onset=lambda world: slip(), aborts=True
    ),
    "dwell": in_a_dwell,
    "invariant": in_an_invariant,
    "property at the gate": lambda unit: in_a_property(unit, called),
}


@pytest.mark.parametrize("place", SLIPS)
def test_an_exception_is_a_counterexample_wherever_the_kernel_contains_it(place):
    SLIPS[place](unit := shop())
    found = bt.verify(bt.Examples(unit, signals=jobs("a"), **NO_FAULTS)).counterexample
    assert found.property == "no function raises" and "KeyError: 'typo'" in found.detail


def test_so_is_one_in_a_propertys_history():
    in_a_property(unit := shop(), refused)
    unit.rule(unit.tools["work"], name="no")(lambda: False)
    examples = bt.Examples(unit, signals=jobs("a"), may_raise=True, **NO_FAULTS)
    assert bt.verify(examples).errors == ("p: KeyError: 'typo'",)


def test_a_monitor_that_gives_no_breach_is_a_counterexample():
    root = bt.Simplex(advanced=bt.Wait(1), fallback=bt.Wait(0), monitors=[Objects("calm")])
    found = bt.verify(bt.Examples(on_job(shop(), root), signals=jobs("a"))).counterexample
    assert found.property == "no function raises" and found.detail.startswith("calm: ")


def test_a_rule_that_forgets_to_answer_is_a_counterexample():
    in_a_rule(unit := shop(), lambda arguments: None)
    found = bt.verify(bt.Examples(unit, signals=jobs("a"))).counterexample
    assert found.detail == "rule: it returned None, not True or False"


def test_a_rule_that_writes_to_the_world_is_a_counterexample():
    in_a_rule(unit := shop(), lambda world: setattr(world, "stock", 3))
    found = bt.verify(bt.Examples(unit, signals=jobs("a"))).counterexample
    assert found.property == "no function raises"


def test_arguments_that_lack_a_field_are_a_counterexample():
    unit = shop()
    on_job(unit, bt.Act(tool(unit, "work"), lambda: {"nmae": "a"}))
    found = bt.verify(bt.Examples(unit, signals=jobs("a"))).counterexample
    assert found.property == "no function raises" and "name" in found.detail


def test_an_agents_unfit_arguments_are_only_refused():
    unit = shop()
    work = tool(unit, "work")
    wrong = bt.Scripted(bt.Use(work, {"nmae": "a"}), {"name": "sorry"})
    think = unit.prompt("think", instructions="Work.", takes=Job, answers=Job, reasoner=wrong)
    on_job(unit, bt.Agent(think, tools=[work], permission="act"))
    verdict = bt.verify(bt.Examples(unit, signals=jobs("a"), **NO_FAULTS))
    assert verdict and verdict.never_happened == ("work is done",)


def test_a_result_that_its_tool_cannot_return_does_not_hide_the_rest_of_the_tree():
    unit = acting(shop())
    examples = bt.Examples(unit, signals=jobs("a"), results={unit.tools["work"]: [5]})
    assert "the result given for work" in bt.verify(examples).counterexample.detail


def test_a_pass_lists_the_signals_and_tools_that_played_no_part():
    unit = acting(shop(), grant=lambda arguments: False)
    unit.reducer(on=Halt)(lambda world: None)
    verdict = bt.verify(bt.Examples(unit, signals=jobs("a")))
    assert verdict.never_happened == ("halt arrives", "work is done")
    assert "Never happened:\n  halt arrives" in str(verdict)


@pytest.mark.parametrize(("wait", "is_decided"), [(5, True), (6, False)])
def test_a_run_that_outlasts_the_horizon_is_not_said_to_be_unstuck(wait, is_decided):
    verdict = bt.verify(bt.Examples(on_job(shop(), bt.Wait(wait)), signals=jobs("a"), horizon=5))
    assert verdict and ("no run is stuck" in verdict.properties) == is_decided
    assert ("Not checked:\n  'no run is stuck'" in str(verdict)) != is_decided


def test_an_invariant_that_no_state_was_held_to_is_no_pass():
    examples = bt.Examples(on_job(shop(), bt.Wait(6)), signals=jobs("a"), horizon=5)
    examples.invariant(name="never true", at_the_end=True)(lambda: False)
    verdict = bt.verify(examples)
    assert verdict.outcome == "incomplete" and "'never true' was never judged" in str(verdict)


def test_a_guard_that_goes_stale_while_a_person_decides_needs_a_moment_to_show():
    def is_night(now: datetime):
        return now.hour < 6

    unit = shop()
    reboot = tool(unit, "reboot")
    asking = bt.Act(reboot, approval=bt.Approval("boss", within=12 * HOUR))
    on_job(unit, bt.Steps(bt.Condition(is_night), asking))

    def note_the_hour(reality, now):
        reality.stock = now.hour

    def verdict(**more):
        examples = bt.Examples(unit, signals=jobs("a"), reality=Shop(), **NO_FAULTS, **more)
        examples.effect(reboot)(note_the_hour)
        examples.invariant(name="by night")(lambda reality: reality.stock < 6)
        return bt.verify(examples)

    assert "reads the clock, between timers" in verdict().unchecked[0]
    assert verdict(moments=[5 * HOUR])
    found = verdict(moments=[7 * HOUR]).counterexample
    assert found.property == "by night" and found.scenario.run(unit).now.hour == 7


def test_a_window_is_listed_and_a_moment_can_fall_outside_it():
    unit = shop()
    check = tool(unit, "check")
    ship = tool(unit, "ship")
    on_job(unit, bt.Steps(bt.Act(check), bt.Act(ship, approval=bt.Approval("boss"))))

    def verdict(**more):
        examples = bt.Examples(unit, signals=jobs("a"), **NO_FAULTS, **more)
        examples.require("fresh", called(ship).implies(once(done(check), within=60)))
        return bt.verify(examples)

    assert "the window of 'fresh'" in verdict().unchecked[0]
    assert verdict(moments=[61]).counterexample.property == "fresh"


def test_the_command_takes_examples_in_a_list_and_ends_with_a_count(tmp_path):
    (tmp_path / "many.py").write_text(
        "from tests.verifier.units import bt, jobs, last_item\n"
        "unit = last_item().unit\n"
        "large = [bt.Examples(unit, signals=jobs('a', 'b'))]\n"
        "small = bt.Examples(unit, signals=jobs('a'), faults=0, crashes=0)\n"
    )
    ended = bt_exec(tmp_path, "verify", "many.py", "--max-states", 10)
    assert ended.returncode == 1 and "INCOMPLETE" in ended.stdout
    assert ended.stdout.splitlines()[-1] == "NOT VERIFIED: 1 of 2 sets of examples passed."


def test_a_story_of_several_runs_says_which_did_what():
    unit = acting(shop())
    examples = bt.Examples(unit, signals=jobs("a", "b"), **NO_FAULTS)
    examples.invariant(name="one")(lambda status: status("a") != "succeeded" or not status("b"))
    assert "[a] The run has succeeded." in str(bt.verify(examples))
