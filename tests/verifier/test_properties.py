"""Each property can fail, and holds once the cause is gone."""

from datetime import UTC, datetime, timedelta

import pytest
from py_trees.behaviour import Behaviour
from pydantic import BaseModel

import bt_exec as bt
from bt_exec.analysis.verifier.replaying import replay
from bt_exec.kernel.flow import gate
from bt_exec.kernel.safety import budgets, prediction
from bt_exec.kernel.ticking import run_undo
from bt_exec.temporal import called, count, done, once, signal
from tests.verifier import units
from tests.verifier.units import Go, Halt, Job, jobs, on_job, shop, tool
from tests.verifier.unreduced import searched, space_of


def broken_by(examples):
    verdict = bt.verify(examples)
    assert not verdict.cut_short
    return verdict.counterexample and verdict.counterexample.property


def test_a_kernel_that_ignores_closed_scopes_is_caught(monkeypatch):
    assert bt.verify(units.cap_behind_a_reflex(faults=0, crashes=0))
    monkeypatch.setattr(gate, "_closed_scope", lambda *_: None)
    assert broken_by(units.cap_behind_a_reflex()) == "no call passes a closed scope"


@pytest.mark.parametrize("asks", ["the node", "the tool"])
def test_a_kernel_that_skips_an_approval_is_caught(monkeypatch, asks):
    unit, approval = shop(), bt.Approval("boss")
    pay = tool(unit, "pay", grant=lambda arguments: arguments.name == "small", approval=approval)
    on_job(unit, bt.Act(pay, approval=approval if asks == "the node" else None))
    examples = bt.Examples(unit, signals=jobs("small" if asks == "the node" else "large"))
    assert bt.verify(examples)
    monkeypatch.setattr(gate, "_authorised", lambda *given: given[-1])
    assert broken_by(examples) == "no irreversible call lacks authority"


def test_a_kernel_that_lets_a_node_replace_its_tools_approval_is_caught(monkeypatch):
    unit = shop()
    unit.roles["clerk"] = ("carl",)
    pay = tool(unit, "pay", approval=bt.Approval("boss"), grant=False)
    on_job(unit, bt.Act(pay, approval=bt.Approval("clerk")))
    examples = bt.Examples(unit, signals=jobs("large"))
    assert bt.verify(examples)
    monkeypatch.setattr(bt.Approval, "added_to", lambda self, others: others)
    assert broken_by(examples) == "no irreversible call lacks authority"


def test_a_kernel_that_forgets_an_undo_is_caught(monkeypatch):
    examples = units.saga_with_a_deadline(faults=1, crashes=0)
    assert bt.verify(examples)
    monkeypatch.setattr(run_undo.RunUndo, "newest", lambda *_: None)
    assert broken_by(examples) == "every aborted saga is undone or escalated"


def test_a_budget_is_judged_on_what_landed(monkeypatch):
    monkeypatch.setattr(budgets, "objection", lambda *_: None)
    assert broken_by(units.cap_behind_a_reflex()) == "cap"


def test_an_invariant_of_the_unit_is_judged_on_what_landed(monkeypatch):
    assert bt.verify(units.last_item(faults=1))
    monkeypatch.setattr(prediction.Prediction, "scenarios", lambda self: [])
    assert broken_by(units.last_item()) == "in stock"


def test_a_saga_may_keep_what_came_before_its_point_of_no_return():
    unit = shop()
    keep, final, last = tool(unit, "keep", effect="reversible"), tool(unit, "f"), tool(unit, "l")
    on_job(unit, bt.Saga(bt.Steps(bt.Act(keep), bt.Act(final), bt.Act(last))))
    assert bt.verify(bt.Examples(unit, signals=jobs("a"), faults=1, reliable=[final]))
    assert broken_by(bt.Examples(unit, signals=jobs("a"), faults=1)).startswith("every aborted")
    assert bt.verify(bt.Examples(unit, signals=jobs("a"), faults=1, needs_no_undo=[keep]))


def test_a_crash_does_not_strand_a_run_that_waits_for_a_stopped_reasoner():
    signals = [units.desk.request(300), units.desk.OrderClosed(order="A")]
    assert bt.verify(bt.Examples(units.desk.unit, signals=signals, faults=0))


def test_a_loop_with_no_way_out_is_stuck_and_a_wait_for_a_person_is_not():
    class Forever(Behaviour):
        def update(self):
            return bt.Status.RUNNING

    verdict = bt.verify(bt.Examples(on_job(shop(), Forever("spin")), signals=jobs("a")))
    assert verdict.counterexample.property == "no run is stuck"
    assert verdict.unchecked == ("any I/O or clock of job",)
    unit = shop()
    on_job(unit, bt.Act(tool(unit, "once", resend="never")))
    assert bt.verify(bt.Examples(unit, signals=jobs("a")))


def test_a_signal_that_may_come_too_early_is_a_finding_unless_it_is_put_in_order():
    unit = on_job(shop(), bt.WaitForSignal(Go))
    assert broken_by(bt.Examples(unit, signals=[Job(name="a"), Go()])) == "no run is stuck"
    assert bt.verify(bt.Examples(unit, signals=[[Job(name="a"), Go()]]))


def test_signals_that_state_their_times_may_come_in_any_order():
    def halt_and_go(halted_on):
        halt = {"type": "halt", "time": f"2025-06-0{halted_on}T00:00:00Z"}
        signals = [Job(name="a"), halt, {"type": "go", "time": "2025-06-02T00:00:00Z"}]
        return bt.Examples(units.cap_behind_a_reflex().unit, signals=signals, faults=0, crashes=0)

    assert bt.verify(halt_and_go(1))
    assert broken_by(halt_and_go(3)) == "no run is stuck"


def test_an_invariant_at_the_end_judges_only_the_end():
    def examples(faults):
        unit = shop()
        pay = tool(unit, "pay")
        examples = bt.Examples(on_job(unit, bt.Act(pay)), signals=jobs("a"), faults=faults)
        paid = examples.invariant(name="paid", at_the_end=True)
        paid(lambda landed, status: len(landed(pay)) == 1 and status("a") == "succeeded")
        return examples

    assert bt.verify(examples(0))
    assert broken_by(examples(1)) == "paid"


def test_an_invariant_that_raises_or_forgets_to_answer_does_not_hold():
    for check in (lambda world: 1 / 0, lambda world: None):
        examples = units.last_item()
        examples.invariant(name="odd")(check)
        assert bt.verify(examples).counterexample.detail.startswith("it raised")


@pytest.mark.parametrize(("pause", "holds"), [(10, False), (11, True)])
def test_a_window_of_time_is_exact(pause, holds):
    unit = shop()
    ping = tool(unit, "ping")
    on_job(unit, bt.Steps(bt.Act(ping), bt.Wait(pause), bt.Act(ping, name="again")))
    examples = bt.Examples(unit, signals=jobs("a"), faults=1)
    examples.require("slowly", count(done(ping), within=10) <= 1)
    assert bool(bt.verify(examples)) is holds


@pytest.mark.parametrize(("day", "holds"), [(2, True), (4, False)])
def test_a_wait_for_a_date_is_timed_by_the_calendar(day, holds):
    unit = shop()
    ping = tool(unit, "ping")
    on_job(unit, bt.Steps(bt.Wait(datetime(2026, 1, day, tzinfo=UTC)), bt.Act(ping)))
    examples = bt.Examples(unit, signals=jobs("a"), faults=0, crashes=0)
    examples.require("soon", called(ping).implies(once(signal(Job), within=timedelta(days=2))))
    assert bool(bt.verify(examples)) is holds


def test_downtime_can_outlast_a_deadline():
    def examples(**more):
        unit = shop()
        late, work = tool(unit, "late"), tool(unit, "work")
        on_job(unit, bt.Fallback(bt.Deadline(60, bt.Act(work)), bt.Act(late)))
        examples = bt.Examples(unit, signals=jobs("a"), faults=0, **more)
        examples.require("on time", ~called(late))
        return examples

    assert bt.verify(examples())
    found = bt.verify(examples(downtime=90)).counterexample
    assert found.steps[-1][0] == "the executive crashes, and is down for 1m30s"


def path_to(root, goal, unit, **bounds):
    """The steps of the shortest path to a state in which `goal` holds, if there is one."""
    examples = bt.Examples(on_job(unit, root), signals=jobs("a"), crashes=0, **bounds)
    examples.invariant(name="never")(lambda landed, status: not goal(landed, status("a")))
    found = bt.verify(examples).counterexample
    return found and [words for words, _ in found.steps][1:]


@pytest.mark.parametrize("interventions", [0, 1])
def test_an_operator_cancels(interventions):
    path = path_to(
        bt.Wait(1), lambda _, status: status == "cancelled", shop(), interventions=interventions
    )
    assert path == (["an operator cancels a"] if interventions else None)


def test_an_operator_settles_a_doubt_truthfully():
    def path(goal):
        unit = shop()
        work = tool(unit, "work", resend="never")
        return path_to(bt.Act(work), goal, unit, faults=1, interventions=1)

    assert path(lambda landed, status: status == "succeeded" and not landed("work")) is None
    assert path(lambda landed, status: status == "failed" and landed("work")) is None
    unit = shop()
    work = tool(unit, "work", resend="never")
    examples = bt.Examples(on_job(unit, bt.Act(work)), signals=jobs("a"), interventions=1)
    search = searched(space_of(examples))
    paths = (search.path_to(visit) for visit in range(search.explored))
    told = {words for path in paths for words, _ in replay(search.space, path)[1]}
    assert "an operator says that work for a did not happen" in told


def test_an_operator_rearms():
    unit = shop()
    work, brake = tool(unit, "work"), tool(unit, "brake")
    fallback = bt.Steps(bt.Act(brake), bt.Wait(5))
    root = bt.Simplex(advanced=bt.Act(work), fallback=fallback, back=bt.Rearm())
    path = path_to(root, lambda landed, _: landed(work) and landed(brake), unit, interventions=1)
    assert "an operator re-arms simplex for r1" in path


def test_an_agents_calls_are_explored_and_saved(tmp_path):
    class Done(BaseModel):
        ok: bool = True

    unit = shop()
    wipe = tool(unit, "wipe")
    think = unit.prompt("think", instructions="Go.", takes=Job, answers=Done, reasoner=print)
    on_job(unit, bt.Agent(think, tools=[wipe], permission="act"))
    results = {think: [Done(), bt.Use(wipe, {"name": "all"})]}
    examples = bt.Examples(unit, signals=jobs("a"), results=results, faults=0)
    examples.invariant(name="nothing is wiped")(lambda landed: not landed(wipe))
    bt.verify(examples).counterexample.scenario.save(tmp_path / "found.json")
    simulator = bt.Scenario.load(tmp_path / "found.json").run(unit)
    assert [wiped.name for wiped in simulator.landed(wipe)] == ["all"]


def test_what_was_never_reached_and_what_raised_are_listed():
    unit = shop()
    unit.reducer(on=Halt)(lambda world: 1 / 0)
    never = bt.Steps(bt.Wait(1), name="never")
    on_job(unit, bt.Fallback(bt.Wait(1), never))
    verdict = bt.verify(bt.Examples(unit, signals=[Job(name="a"), Halt()], may_raise=True))
    assert verdict.unreached == ("job/never",) and "no function raises" not in verdict.properties
    assert len(verdict.errors) == 1 and "ZeroDivisionError" in verdict.errors[0]


@pytest.mark.parametrize(("pause", "holds"), [(5, True), (6, False)])
def test_a_property_can_lapse_between_two_events(pause, holds):
    unit = shop()
    ping = tool(unit, "ping")
    on_job(unit, bt.Steps(bt.Act(ping), bt.Wait(pause), bt.Act(ping, name="again")))
    examples = bt.Examples(unit, signals=jobs("a"), faults=0, crashes=0)
    examples.require("often", once(called(ping)).implies(once(called(ping), within=5)))
    assert bool(bt.verify(examples)) is holds
