import copy

import pytest

import bt_exec as bt
from bt_exec.views.diagram import Layer
from tests.diagrams.reading import by_name, statuses
from tests.diagrams.subjects import Go, agent, bad_day, planning, replanned, started, tool, unit_of
from tests.refund_desk.signals import closed, compromised, requested, rotated
from tests.refund_desk.simulated import Desk
from trees.rover.episode import simulated
from trees.rover.spec import Spec

SETTLE = "refund/simplex/advanced/modes/hybrid/steps/decide/settle"


def waiting():
    return Desk(requested(amount="900"))


def test_the_active_path_leads_from_the_root_to_the_approval():
    shown = statuses(bt.draw(waiting().run("A")))
    parts = f"{SETTLE}/pay/%approval".split("/")
    path = {"/".join(parts[:end]) for end in range(1, len(parts) + 1)}
    assert {each for each, status in shown.items() if status == "running"} == path
    assert shown[f"{SETTLE}/reserve"] == "succeeded"


def test_a_reflex_suspends_the_planner_and_gives_it_back():
    desk = waiting()
    before = statuses(bt.draw(desk, "A"))
    desk.send(compromised())
    shown = by_name(bt.draw(desk, "A"))
    assert (shown["leaked key"], shown["pay"]) == ("running", "suspended")
    desk.advance(1)
    desk.send(rotated())
    assert statuses(bt.draw(desk, "A")) == before


def test_so_does_a_person():
    desk = waiting()
    before = statuses(bt.draw(desk, "A"))
    desk.suspend("r1", by="olga")
    shown = by_name(bt.draw(desk, "A"))
    assert shown["refund"] == shown["pay"] == "suspended"
    desk.resume("r1", by="olga")
    assert statuses(bt.draw(desk, "A")) == before


def test_a_rejection_shows_the_undo_and_the_fallback():
    desk = waiting()
    desk.reject(desk.request_for(), by="fiona")
    shown = by_name(bt.draw(desk, "A"))
    assert [shown[name] for name in ("%approval", "reserve", "escalate")] == [
        *("failed", "undone", "succeeded")
    ]
    assert "running" not in shown.values()


def test_mode_none_stops_the_branch():
    desk = waiting()
    desk.send(closed())
    shown = by_name(bt.draw(desk, "A"))
    assert (shown["%none"], shown["pay"], shown["reserve"]) == ("succeeded", "stopped", "undone")


def test_a_call_in_doubt_is_marked():
    assert by_name(bt.draw(bad_day(), "A-3"))["notify"] == "in-doubt"


def test_the_monitor_that_objected_is_marked():
    episode, sim, _ = simulated(Spec())
    while not sim.switches():
        episode.tick()
    shown = by_name(bt.draw(sim))
    assert (shown["%monitor geofence"], shown["fallback"]) == ("failed", "running")
    assert (shown["advanced"], shown["plan"], shown["drive"]) == ("stopped", "succeeded", "stopped")
    assert "%monitor fresh input" not in shown


def test_a_run_can_be_drawn_as_it_was():
    desk = waiting()
    before, seq = statuses(bt.draw(desk, "A")), [*desk.ledger()][-1].seq
    desk.approve(desk.request_for(), by="fiona")
    assert statuses(bt.draw(desk, "A", at=seq)) == before != statuses(bt.draw(desk, "A"))
    with pytest.raises(bt.Error, match="no entry that early"):
        bt.draw(desk, "A", at=1)


def test_each_plan_is_a_graft():
    diagram = bt.draw(replanned())
    grafts = [box.name for box in diagram.figures[0].root.walk() if box.layer is Layer.GRAFT]
    assert grafts == ["plan 1", "plan 2"]
    shown = by_name(diagram)
    assert [shown[task] for task in ("fetch", "build", "ship")] == [
        "succeeded",
        "failed",
        "running",
    ]
    assert "plan 1" not in str(bt.draw(unit_of(planning)))


def test_an_agents_calls_are_grafts_with_their_approvals():
    assert str(bt.draw(started(agent))).splitlines()[-3:] == [
        "├─ look  (call; grafted)  ✓ succeeded",
        "└─ ! wipe  (grafted; irreversible)  ► running",
        "   └─ admin approves  (person; within 1 h)  ► running",
    ]


def test_a_new_turn_of_a_loop_starts_blank():
    def build(unit):
        return bt.Repeat(2, bt.Steps(bt.Act(tool(unit, "one")), bt.Act(tool(unit, "two"))))

    sim = started(build, manual=True)
    for _ in range(2):
        sim.end(*sim.in_flight())
    assert by_name(bt.draw(sim)) == dict.fromkeys(["job", "steps", "one"], "running")


def test_a_preempted_branch_keeps_what_it_had_finished():
    def build(unit):
        work = bt.Steps(bt.Wait(1, name="one"), bt.Wait(9, name="two"))
        alarm = bt.Condition(lambda world: world.note == "alarm", name="alarm")
        return bt.Fallback(bt.Steps(alarm, bt.Wait(9), name="react"), work)

    sim = started(build)
    sim.advance(2)
    sim.send(Go(note="alarm"))
    shown = by_name(bt.draw(sim, "it"))
    assert (shown["one"], shown["two"], shown["react"]) == ("succeeded", "stopped", "running")


def test_a_store_draws_its_runs_without_the_code(tmp_path):
    (sim := replanned()).save(tmp_path / "s.db")
    assert bt.draw(bt.Store(tmp_path / "s.db"), "it").svg() == bt.draw(sim).svg()


def test_an_old_run_keeps_the_tree_that_it_followed():
    sim = started(lambda unit: bt.Steps(bt.Wait(9, name="old")))
    sim.restart(unit_of(lambda unit: bt.Steps(bt.Wait(9, name="new"))))
    text = str(bt.draw(sim))
    assert "parked" in text and text.endswith("old  (wait; 9 s)  ► running")


def test_which_run_must_be_clear():
    sim = started(lambda unit: bt.Wait(1))
    with pytest.raises(bt.Error, match="this is a copy of run r1"):
        bt.draw(copy.copy(sim.run("it")))
    sim.send(Go(note="another"))
    with pytest.raises(bt.DefinitionError, match="Give its id or key"):
        bt.draw(sim)
    with pytest.raises(bt.Error, match="no run with the id or key 'x'"):
        bt.draw(sim, "x")
