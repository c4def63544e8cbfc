"""Faults that random days found, each cut down to its cause."""

import time

import pytest
from py_trees import common, composites

import bt_exec as bt
from tests.agents import test_cost
from tests.calls.rig import Go, Rig, Set, Sim, acts, failure, steps, unless_closed
from tests.chats import desk
from tests.gateway import bank


def test_law_12_the_gate_passes_over_a_queued_call_that_a_loop_has_since_dropped():
    rig = Rig()
    rig.unit.rule(rig.work)(lambda world: world.allowed)
    turn = bt.Fallback(bt.Parallel(*acts(rig.work, rig.book)), bt.Wait(0))
    sim = rig.simulate(bt.Every(5, turn))
    sim.set(allowed=False)
    sim.go()
    assert (sim.sent, sim.entries("call.withdrawn", "tool")) == ([], ["book"])
    sim.set(allowed=True)
    sim.advance(5)
    assert sim.effects == ["work", "book"]


@pytest.mark.parametrize("first", [bt.Refused, bt.Unknown])
def test_law_11_a_failed_undo_can_be_retried_after_its_turn_is_over(first):
    rig = Rig()
    turn = bt.Fallback(bt.Saga(steps(rig.book, failure())), bt.Wait(0))
    sim = rig.simulate(bt.Repeat(2, turn))
    sim.script(rig.unbook, first, *[bt.Refused] * (first is bt.Unknown))
    sim.go()
    sim.advance(5)
    if first is bt.Unknown:
        sim.say_it(happened=False)
    assert (sim.status, sim.effects) == ("failed", ["book", "book", "unbook"])
    assert sim.retry("r1", by="olga").accepted
    assert sim.effects == ["book", "book", "unbook", "unbook"]


def test_law_4_a_branch_that_was_once_preempted_and_then_tried_again_can_still_fail():
    rig = Rig()
    sim = rig.simulate(bt.Retry(2, bt.Deadline(3, unless_closed(bt.Act(rig.book))), pause=10))
    sim.script(rig.book, bt.After(5), bt.Refused("no room"))
    sim.go()
    sim.set(closed=True)
    sim.advance(6)
    sim.set(closed=False)
    sim.advance(10)
    assert sim.sent == ["book", "unbook", "book"]
    assert sim.status == "failed"


def test_law_9_a_loop_that_is_rewound_does_not_run_a_race_that_it_had_finished():
    rig = Rig()
    busy = bt.Parallel(bt.Every(5, bt.Act(rig.work)), bt.Wait(1), until="any")
    job = steps(bt.Repeat(1, steps(rig.book, busy)), rig.pay)
    sim = rig.simulate(bt.Retry(2, bt.Saga(job)))
    sim.script(rig.pay, bt.Refused)
    sim.go()
    sim.advance(10)
    assert sim.effects == ["book", "work", "unbook", "book", "pay"]


def test_law_16_a_tool_that_kills_the_process_is_set_aside_though_its_reconcile_answers():
    rig = Rig(reconcile=lambda: None, tries=3)
    sim = rig.simulate(bt.Every(1, bt.Fallback(bt.Act(rig.pay), bt.Wait(0))), manual=[rig.pay])
    sim.go()
    for _ in range(60):
        for flight in sim.in_flight():
            sim.end(flight, bt.Refused("not made")) if flight.is_reconcile else sim.restart()
        sim.advance(1)
    assert [switch.name for switch in sim.switches()] == ["pay"]
    assert len(sim.entries("call.sent", "tool")) == 5


def test_law_17_a_failed_runs_switch_follows_its_renamed_tree():
    def release(name):
        rig, calm = Rig(), bt.Invariant("calm", lambda world: not world.alarm)
        root = bt.Simplex(
            advanced=bt.Act(rig.pay), fallback=failure(), monitors=[calm], back=bt.Rearm("finance")
        )
        return rig.define(root, name=name, key=lambda signal: signal.amount)

    sim, renamed = Sim(release("job")), release("task")
    renamed.migration("task", renames={"tree job": "task"})
    sim.set(alarm=True)
    sim.go()
    sim.set(alarm=False)
    sim.restart(renamed)
    sim.retry("r1", by="olga")
    assert sim.effects == []
    sim.retry("r1", by="fiona")
    assert sim.effects == ["pay"]


@pytest.mark.parametrize("comes_back_in", ["the next standing run", "the next turn"])
def test_law_17_no_retry_overrules_a_monitor_whose_switch_was_inherited(comes_back_in):
    rig, calm = Rig(), bt.Invariant("calm", lambda world: not world.alarm)
    simplex = bt.Simplex(advanced=steps(bt.Wait(5), rig.pay), fallback=bt.Wait(5), monitors=[calm])
    if comes_back_in == "the next turn":
        sim = rig.simulate(
            bt.Repeat(2, bt.Fallback(simplex, bt.Condition(lambda world: world.alarm)))
        )
        sim.go()
        sim.set(alarm=True)
        sim.advance(6)
    else:
        rig.unit.standing(name="job")(lambda: simplex)
        sim = Sim(rig.unit)
        sim.set(alarm=True)
        sim.cancel("job", by="olga")
        sim.restart()
    sim.set(alarm=False)
    sim.advance(10)
    assert not sim.retry(sim.runs()[-1].id, by="olga").accepted
    sim.advance(10)
    assert sim.effects == []


def test_law_21_a_deploy_is_not_refused_for_two_reflexes_that_close_one_scope():
    def release(version):
        rig = Rig()
        rig.unit.reflex("halt", when=lambda world: world.alarm, closes="payments", strict=True)
        return rig.define(bt.Wait(version))

    sim = Sim(release(1))
    sim.set(alarm=True, leaked=True)
    sim.restart(release(2))
    assert len(sim.entries("definition.adopted", "previous")) == 2


def test_law_21_a_backup_is_not_dated_by_a_clock_that_has_jumped(tmp_path, monkeypatch):
    true_time = time.time_ns
    with bt.Executive(Rig().define(bt.Wait(1)), tmp_path / "live.db") as executive:
        monkeypatch.setattr(time, "time_ns", lambda: true_time() + 86_400 * 10**9)
        for _ in range(2):
            executive.send(Go())
        bt.Store(tmp_path / "live.db").backup(tmp_path / "backup.db")
    assert bt.Store(tmp_path / "backup.db").restored().taken.timestamp() < true_time() / 1e9 + 1


def test_law_17_a_standing_switch_outlives_a_parked_run_whose_tree_is_renamed():
    def release(name, wait):
        rig, calm = Rig(), bt.Invariant("calm", lambda world: not world.alarm)
        job = steps(bt.Wait(5, name=wait), rig.pay)
        root = bt.Simplex(
            advanced=job, fallback=bt.Wait(99), monitors=[calm], back=bt.Rearm("finance")
        )
        rig.unit.standing(name=name)(lambda: bt.Steps(root))
        return rig.unit

    sim, renamed = Sim(release("job", "pause")), release("task", "rest")
    renamed.migration("task", renames={"tree job": "task"})
    sim.set(alarm=True)
    sim.set(alarm=False)
    sim.restart(renamed)
    assert sim.status == "parked"
    sim.cancel("r1", by="olga")
    sim.restart()
    sim.advance(10)
    assert ([switch.name for switch in sim.switches()], sim.effects) == (["simplex"], [])


def test_law_9_a_stock_parallel_that_has_finished_stops_its_running_children():
    rig = Rig()
    racers = [bt.Act(rig.work), bt.Wait(0)]
    race = composites.Parallel("race", common.ParallelPolicy.SuccessOnOne(), racers)
    sim = rig.simulate(steps(race, bt.Wait(5)))
    sim.go()
    assert (sim.sent, sim.entries("call.withdrawn", "tool")) == ([], ["work"])


def _commands(rig):
    return [rig.tool(name, resend="idempotent", tries=1) for name in ("drive", "mark")]


@pytest.mark.parametrize("pays_after", [0, 2])
def test_law_10_a_turn_that_pays_is_not_lost_with_a_command_that_came_before(pays_after):
    rig = Rig()
    drive, mark = _commands(rig)
    job = steps(rig.work, rig.pay, bt.Wait(3), mark)
    sim = rig.simulate(bt.Every(60, bt.Parallel(bt.Act(drive), job)))
    sim.script(drive, bt.After(1, bt.Unknown()))
    sim.script(rig.work, bt.After(pays_after))
    sim.go()
    sim.advance(30)
    assert [tool for tool in sim.effects if tool != "drive"] == ["work", "pay", "mark"]


def test_law_10_a_turn_that_has_paid_is_not_merely_lost_to_a_restart_past_its_deadline():
    rig = Rig()
    _, mark = _commands(rig)
    sim = rig.simulate(bt.Every(60, bt.Deadline(5, steps(rig.pay, bt.Wait(1), mark))))
    sim.go()
    sim.restart(after=10)
    sim.advance(60)
    assert (sim.effects, sim.status) == (["pay"], "failed")


def test_law_17_doubt_from_a_key_that_has_expired_selects_an_immediate_fallback():
    rig = Rig(key_lifetime=20)
    root = bt.Simplex(advanced=bt.Act(rig.pay), fallback=bt.Act(rig.work), immediate=True)
    sim = rig.simulate(root)
    sim.script(rig.pay, bt.Unknown())
    sim.go()
    sim.restart(after=30)
    assert sim.effects == ["work"]


@pytest.mark.parametrize("is_lost_after", [0, 8])
def test_law_10_a_late_landing_is_escalated_if_the_last_turn_is_lost(is_lost_after):
    rig = Rig()
    drive, _ = _commands(rig)
    sim = rig.simulate(bt.Every(Set, bt.Act(drive)))
    sim.script(drive, bt.After(15), bt.After(is_lost_after, bt.Unknown()))
    sim.go()
    sim.set(used=1)
    sim.set(used=2)
    sim.advance(60)
    assert sim.entries("call.landed_late", "is_overtaken") == [True]
    assert (len(sim.sent), len(sim.entries("run.escalated", "reason"))) == (2, 1)


def test_law_10_a_command_that_is_stopped_on_its_last_try_is_not_resumed_for_another():
    rig = Rig()
    drive, _ = _commands(rig)
    sim = rig.simulate(bt.Every(60, bt.Retry(2, bt.Deadline(3, bt.Act(drive)))))
    sim.script(drive, bt.After(5, bt.Unknown()))
    sim.go()
    sim.advance(10)
    assert sim.entries("call.sent", "attempt") == [1, 1]


def test_law_21_a_cancelled_run_that_is_parked_a_second_time_still_ends():
    def release(version):
        unit = bt.Unit("twice parked")

        @unit.tool(grant=True)
        def pay() -> None: ...

        unit.tree(on=Go, name="job")(lambda: bt.Saga(bt.Act(pay, version=version)))
        return unit

    sim = bt.Simulator(release(0), manual=True)
    sim.send(Go())
    sim.restart(release(1))
    sim.cancel("r1", by="olga")
    sim.restart(release(0))
    sim.restart(release(1))
    sim.settle("r1", sim.run("r1").in_doubt[0], happened=False, by="olga")
    assert sim.run("r1").status == "cancelled"


def test_law_18_a_read_is_outdated_by_a_write_that_was_asked_for_first_and_lands_later():
    it = bank.simulated(manual=["balance"])
    balance, _, pay = it.sim.session(by="bot", wait=0).tools
    assert [pay(500).status, balance().status] == ["pending", "pending"]
    it.sim.end(it.sim.in_flight()[0])
    it.sim.approve(it.sim.approvals()[0].id, by="fiona")
    assert (pay(500).amount, balance().status) == (500, "pending")


def test_law_18_news_of_an_undo_outlives_a_session_that_only_reads():
    it = bank.simulated(lambda it, node: bt.Saga(node), idle=60)
    balance, reserve, pay = it.sim.session(by="bot").tools
    reserve("room")
    it.sim.advance(200)
    balance()
    it.sim.advance(200)
    assert "have been undone: reserve" in pay(5).reason


def test_law_13_a_request_that_times_out_makes_no_cost_known():
    sim = test_cost.priced(lambda prompt: bt.Answer("done", cost=1), limit=1, manual=True)
    for _ in range(20):
        sim.send(test_cost.Go())
    sim.end(sim.in_flight()[0], bt.Unknown())
    assert len(sim.in_flight()) == 1


def test_law_18_a_chats_call_that_was_stopped_is_not_made_again_past_an_unread_message():
    it = desk.simulated(manual=["cancel"], around=lambda chat: bt.Retry(2, bt.Deadline(5, chat)))
    it.write("cancel 7", "wait, no")
    it.sim.advance(6)
    it.sim.end(it.sim.in_flight()[0], bt.Stopped())
    it.sim.advance(2)
    assert (it.sim.in_flight(), it.said) == ([], ["re wait, no"])


def test_law_18_news_of_an_undo_is_not_told_again_to_the_next_session():
    it = bank.simulated(lambda it, node: bt.Retry(2, bt.Saga(bt.Deadline(60, node))))
    session = it.sim.session(by="bot")
    session.call("reserve", item="room")
    it.sim.advance(61)
    with pytest.raises(bt.Refused, match="have been undone"):
        session.call("reserve", item="room")
    session.call("reserve", item="room")
    session.close()
    assert it.sim.session(by="bot").call("pay", amount=5).amount == 5


def test_law_18_news_of_an_undo_in_a_closed_session_reaches_the_one_beside_it():
    it = bank.simulated(lambda it, node: bt.Saga(bt.Deadline(60, node)))
    session = it.sim.session(by="bot", wait=0)
    _, reserve, pay = session.tools
    reserve("room")
    assert pay(500).status == "pending"
    session.close()
    it.sim.advance(30)
    balance, _, pay = it.sim.session(by="bot", wait=0).tools
    balance()
    it.sim.advance(31)
    assert "release room" in it.effects
    assert "have been undone: reserve" in pay(5).reason


def test_law_18_a_call_stays_taken_back_while_its_undo_is_asked_for_again():
    it = bank.simulated(tools=lambda it: [it.reserve, it.release], manual=["release"])
    session = it.sim.session(by="bot", wait=0)
    reserve, release = session.tools
    session._line.ask("reserve", '{"item": "room"}')
    release("room")
    it.sim.end(it.sim.in_flight()[0])
    assert (release("room"), release("room").status) == (None, "pending")
    it.sim.end(it.sim.in_flight()[0], bt.Refused("it is not held"))
    reserve("room")
    assert it.effects == ["reserve room", "release room", "reserve room"]


def test_law_18_an_undo_that_has_failed_is_no_news():
    it = bank.simulated(
        lambda it, node: bt.Retry(2, bt.Saga(bt.Deadline(60, node))), manual=["release"]
    )
    session = it.sim.session(by="bot")
    session.call("reserve", item="room")
    it.sim.advance(61)
    it.sim.end(it.sim.in_flight()[0], bt.Refused("no"))
    it.sim.advance(5)
    assert (session.call("pay", amount=5).amount, session.run) == (5, "r1")


def test_law_5_a_retry_that_has_lost_a_stock_race_does_not_spin():
    loser = bt.Retry(2, bt.Saga(bt.Wait(5)))
    policy = common.ParallelPolicy.SuccessOnOne()
    race = composites.Parallel("race", policy, [loser, bt.Wait(1)])
    sim = Rig().simulate(composites.Sequence("all", False, [race, bt.Wait(0.001)]))
    sim.go()
    sim.advance(2)
    assert (sim.status, len([*sim.ledger()]) < 50) == ("succeeded", True)
