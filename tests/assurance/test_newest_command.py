"""In an Every, a call that is harmless to repeat belongs to its turn (law 10)."""

import pytest
from py_trees.composites import Sequence

import bt_exec as bt
from tests.assurance.rig import NO, Sample, alarm, is_very_low, low, on_sample, ready

DOWN = OSError("bus off")


def loop(r, *steps):
    return r.standing(bt.Every(Sample, bt.Steps(*steps or [on_sample(r.steer)])))


def sent(r, tool="steer"):
    return [(r.seconds(a.time), a.arguments.item) for a in r.sim.attempts if a.tool == tool]


def samples(r, items, apart=0.1):
    for item in items:
        r.sample(item).advance(apart)
    return r


def assured(r, *monitors, advanced=None, fallback=None, **options):
    advanced = advanced or bt.Every(Sample, on_sample(r.steer))
    fallback = fallback or bt.Every(Sample, on_sample(r.halt))
    return r.standing(r.simplex(advanced, *monitors, fallback=fallback, immediate=True, **options))


@pytest.mark.parametrize("outcome", [DOWN, bt.Busy(), bt.Unknown(landed=True)])
def test_law_10_a_call_that_backs_off_gives_way_to_the_next_sample(r, outcome):
    samples(loop(r).script(r.steer, outcome), "abc").advance(600)
    assert sent(r) == [(0, "a"), (0.1, "b"), (0.2, "c")]
    assert [each["reason"] for each in r.entries("call.withdrawn")] == ["a newer sample has come"]


def test_a_call_that_backs_off_gives_way_to_the_next_period(r):
    r.standing(bt.Every(0.25, bt.Act(r.steer))).script(r.steer, DOWN, DOWN).advance(0.6)
    assert [time for time, _ in sent(r)] == [0, 0.25, 0.5]
    assert len({attempt.key for attempt in r.sim.attempts}) == 3


def test_with_nothing_newer_it_is_sent_again(r):
    loop(r).script(r.steer, DOWN).sample("a").advance(5)
    assert sent(r) == [(0, "a"), (1, "a")]


def test_law_10_it_is_never_in_doubt(r):
    loop(r).script(r.steer, DOWN, DOWN, DOWN).sample("a").advance(60)
    assert (r.statuses, r.entries("call.in_doubt")) == (["waiting"], [])
    assert r.entries("call.withdrawn")[0]["may_have_happened"]
    assert r.sample("b").items(r.steer) == ["b"]


def test_a_last_command_that_never_got_through_shows_until_another_does(r):
    loop(r).script(r.steer, DOWN, DOWN, DOWN).sample("a").advance(60)
    assert r.sim.run("r1").reason.startswith("its last steer was dropped: gave up after try 3")
    assert (len(r.entries("turns.lost")), r.sample("b").sim.run("r1").reason) == (1, "")


def test_people_hear_once_of_a_loop_that_is_losing_its_turns(r):
    samples(loop(r).script(r.steer, then=DOWN), range(20))
    assert len(r.entries("turns.lost")) == 1
    assert "steer is dropped: a newer sample has come" in str(bt.explain(r.sim, "loop"))


def test_a_closed_scope_lets_out_only_the_newest(r):
    r.unit.reflex("stop", when=alarm, closes="motion")
    samples(loop(r).set(alarm=True), "abc").set(alarm=False)
    assert r.items(r.steer) == ["c"]


def test_a_turn_that_was_suspended_while_it_planned_sends_nothing_stale(r):
    reflex = r.unit.reflex("stop", when=alarm)
    turn = bt.Steps(bt.Wait(1), on_sample(r.steer))
    r.standing(bt.Subsume(reflex, planner=bt.Every(Sample, turn)))
    r.sample("a").set(alarm=True).advance(3600).sample("b").set(alarm=False).advance(2)
    assert r.items(r.steer) == ["b"]


def test_nor_does_one_that_a_person_had_suspended(r):
    loop(r, bt.Wait(1), on_sample(r.steer)).sample("a").sim.suspend("r1", by="olga")
    r.advance(3600).sample("b").sim.resume("r1", by="olga")
    assert r.advance(2).items(r.steer) == ["b"]


def test_nor_does_one_that_was_planning_at_a_crash(r):
    loop(r, bt.Wait(5), on_sample(r.steer)).sample("a").restart(after=2).sample("b").advance(20)
    assert r.items(r.steer) == ["b"]


def test_a_call_that_was_in_flight_at_a_crash_is_not_sent_past_its_deadline(r):
    loop(r, bt.Deadline(0.02, on_sample(r.steer))).script(r.steer, bt.After(0.01))
    r.sample("a").restart(after=3600).advance(60).sample("b")
    assert (sent(r), r.statuses) == ([(0, "a"), (3660, "b")], ["waiting"])


def test_a_deadline_that_passes_in_a_backoff_loses_only_the_turn(r):
    loop(r, bt.Deadline(0.5, on_sample(r.steer))).script(r.steer, DOWN).sample("a").advance(9)
    assert sent(r.sample("b")) == [(0, "a"), (9, "b")]


def test_the_tree_can_still_answer_such_a_deadline(r):
    either = bt.Fallback(bt.Deadline(0.5, on_sample(r.steer)), on_sample(r.halt))
    loop(r, either).script(r.steer, DOWN).sample("a").advance(9)
    assert r.timeline == [(0, "steer"), (0.5, "halt")]


def test_law_17_a_planner_that_is_just_too_slow_still_misses_its_deadline(r):
    turn = bt.Deadline(0.5, bt.Steps(bt.Act(r.look), on_sample(r.steer)))
    assured(r, advanced=bt.Every(Sample, turn)).script(r.look, bt.After(2)).sample("a").advance(1)
    assert (r.engaged, r.items(r.halt)) == ([("simplex", "r1")], ["a"])


def test_a_guard_that_fails_during_a_backoff_still_ends_the_loop(r):
    guarded = Sequence("guarded", False, [bt.Condition(ready), on_sample(r.steer)])
    loop(r, guarded).script(r.steer, DOWN).set(ready=True).sample("a").set(ready=False)
    assert r.statuses == ["failed"]


def test_a_planner_slower_than_the_samples_gets_its_commands_out(r):
    loop(r, bt.Act(r.look), on_sample(r.steer)).script(r.look, then=bt.After(0.35))
    assert samples(r, range(12)).items(r.steer) == ["0", "3", "6"]


def test_the_next_turns_honour_retry_after(r):
    samples(loop(r).script(r.steer, bt.Busy(retry_after=0.45)), range(7))
    assert sent(r) == [(0, "0"), (0.45, "4"), (0.5, "5"), (0.6, "6")]


def test_a_brake_does_not_wait_for_what_the_advanced_side_was_told(r):
    assured(r, low(), fallback=bt.Every(Sample, bt.Act(r.steer, {"item": "stop"})))
    r.script(r.steer, bt.Busy(retry_after=60)).sample("a").set(level=20)
    assert sent(r) == [(0, "a"), (0, "stop")]


def test_a_command_beside_a_dropped_one_is_not_cut_off(r):
    loop(r, bt.Parallel(on_sample(r.steer), on_sample(r.tell)))
    samples(r.script(r.steer, DOWN).script(r.tell, bt.Busy()), "ab").advance(5)
    assert (r.items(r.tell), r.items(r.steer)) == (["a", "b"], ["b"])


@pytest.mark.parametrize("term", ["undo", "spends", "irreversible", "same-key"])
def test_any_other_call_is_seen_through(r, term):
    terms = {"effect": "reversible", "resend": "idempotent"} | {
        "undo": {"undo": r.release},
        "spends": {"spends": {r.unit.budget("fuel", limit=9, per=60): 1}},
        "irreversible": {"effect": "irreversible", "grant": True},
        "same-key": {"resend": "same-key"},
    }[term]
    tool = r.tool("burn", **terms)
    samples(loop(r, on_sample(tool)).script(tool, DOWN), "ab").advance(5)
    assert r.items(tool) == ["a", "b"]


def test_a_clean_up_is_seen_through(r):
    loop(r, bt.Finally(bt.Act(r.look), on_sample(r.halt))).script(r.halt, DOWN)
    assert samples(r, "ab").advance(5).items(r.halt) == ["a", "b"]


def test_an_undo_is_seen_through(r):
    hold = r.tool("hold", undo=r.halt)
    turn = bt.Fallback(bt.Saga(bt.Steps(on_sample(hold), bt.Condition(ready))), bt.Act(r.look))
    assert samples(loop(r, turn).script(r.halt, DOWN), "ab").advance(5).items(r.halt) == ["a", "b"]


@pytest.mark.parametrize("name", ["pay", "reserve"])
def test_a_turn_that_has_paid_is_seen_through(r, name):
    loop(r, on_sample(r.unit.tools[name]), on_sample(r.steer)).script(r.steer, DOWN)
    assert samples(r, "ab").advance(5).items(r.steer) == ["a", "b"]


def test_but_its_command_is_not_sent_again_past_a_deadline(r):
    loop(r, on_sample(r.pay), bt.Deadline(0.5, on_sample(r.steer))).script(r.steer, DOWN)
    assert (r.sample("a").advance(9).calls, r.statuses) == (["pay", "steer"], ["failed"])


def test_outside_a_loop_nothing_perishes(r):
    r.tree(bt.Act(r.steer)).script(r.steer, then=DOWN).go().advance(60)
    assert r.statuses == ["in_doubt"]


def overtaken(r):
    """The first attempt hangs, and is left for the test to end."""
    r.start(manual=True).sample("a")
    [old] = r.sim.in_flight()
    r.sim.time_out(old)
    return old


def end_the_rest(r, old):
    for flight in r.sim.in_flight():
        if flight != old:
            r.sim.end(flight)


def test_an_old_attempt_that_lands_after_a_newer_one_has_the_newest_sent_again(r):
    old = overtaken(loop(r))
    end_the_rest(r.sample("b"), old)
    r.sim.end(old)
    end_the_rest(r, old)
    assert r.items(r.steer) == ["b", "a", "b"]
    assert (len(r.entries("call.landed_late")), r.entries("run.escalated")) == (1, [])


def test_so_does_one_whose_resend_was_done(r):
    old = overtaken(loop(r))
    end_the_rest(r.advance(1), old)
    end_the_rest(r.sample("b"), old)
    r.sim.end(old)
    end_the_rest(r, old)
    assert [item for _, item in sent(r)] == ["a", "b", "a", "b"]


def test_one_that_lands_after_the_brake_has_the_brake_sent_again(r):
    old = overtaken(assured(r, low()))
    end_the_rest(r.set(level=20), old)
    r.sim.end(old)
    end_the_rest(r, old)
    assert r.calls == ["halt", "steer", "halt"]


def test_one_that_hangs_for_longer_than_the_retention_is_escalated(r):
    [old] = loop(r).start(manual=True, retention="5s").sample("a").sim.in_flight()
    r.sim.time_out(old)
    for item in "bcdefghijk":
        end_the_rest(r.advance(1).sample(item), old)
    r.sim.end(old)
    assert r.sim.run("loop").reason == "an old call of steer landed after it had been pruned"
    assert "An old attempt of steer has landed late" in repr(bt.explain(r.sim))


def land_after_a_prune(r):
    old = overtaken(loop(r))
    for item in "bc":
        end_the_rest(r.advance(1).sample(item), old)
        r.sim.prune(keep=0, by="olga")
    r.advance(1).sim.end(old)


def test_so_is_one_that_an_administrator_has_pruned(r):
    land_after_a_prune(r)
    assert r.sim.run("loop").reason == "an old call of steer landed after it had been pruned"


def test_it_is_escalated_if_no_loop_can_mend_it(r):
    old = overtaken(assured(r, low(), fallback=bt.Act(r.halt)))
    end_the_rest(r.set(level=20), old)
    r.sim.end(old)
    assert r.sim.run("loop").reason == "an old call of steer landed late, and is in force"


def test_a_loop_that_pays_takes_no_turn_to_mend_it(r):
    old = overtaken(loop(r, on_sample(r.steer), on_sample(r.pay)))
    for _ in range(2):
        end_the_rest(r.advance(1) if r.calls else r.sample("b"), old)
    r.sim.end(old)
    assert (r.items(r.pay), r.sim.in_flight(), len(r.entries("run.escalated"))) == (["b"], [], 1)


def test_a_slow_command_that_ends_after_the_brake_has_the_brake_sent_again(r):
    [slow] = assured(r, low()).start(manual=[r.steer]).sample("a").sim.in_flight()
    r.set(level=20).sim.end(slow)
    assert r.calls == ["halt", "steer", "halt"]


def test_one_that_ends_after_a_reflexs_brake_is_escalated(r):
    r.unit.reflex("stop", when=alarm, closes="motion", do=bt.Act(r.halt))
    [slow] = loop(r).start(manual=[r.steer]).sample("a").sim.in_flight()
    r.set(alarm=True).sim.end(slow)
    assert "landed late" in r.sim.run("loop").reason


def test_a_turn_whose_calls_always_land_out_of_order_is_taken_again_once(r):
    either = bt.Fallback(bt.Deadline(1, on_sample(r.steer)), on_sample(r.halt))
    loop(r, either).script(r.steer, then=bt.After(2)).sample("a").advance(60)
    assert (r.calls, len(r.entries("run.escalated"))) == (["steer", "halt"] * 2, 1)


def test_a_brake_that_takes_no_sample_does_not_wait_for_the_first(r):
    fallback = bt.Every(Sample, bt.Act(r.halt))
    assert assured(r, low(), fallback=fallback).set(level=20).sample().calls == ["halt", "halt"]


def test_a_late_twin_of_the_newest_call_is_no_news(r):
    old = overtaken(loop(r))
    end_the_rest(r.advance(1), old)
    r.sim.end(old)
    assert (r.entries("call.landed_late"), r.sim.in_flight()) == ([], [])


def test_law_17_doubt_on_the_advanced_side_selects_an_immediate_fallback(r):
    assured(r, advanced=bt.Every(Sample, on_sample(r.drive)))
    r.script(r.drive, bt.Unknown(landed=True)).sample("a").sample("b")
    assert (r.items(r.halt), r.sim.switches()[0].reason) == (["a", "b"], "drive is in doubt")


def test_a_fallback_that_is_not_immediate_waits_for_the_doubt_to_be_settled(r):
    r.tree(r.simplex(bt.Act(r.drive))).script(r.drive, bt.Unknown()).go()
    assert (r.engaged, r.statuses) == ([], ["in_doubt"])


@pytest.mark.parametrize("scope", ["run", "unit"])
def test_a_switch_is_listed_until_control_has_really_gone_back(r, scope):
    advanced = bt.Every(Sample, on_sample(r.drive))
    assured(r, advanced=advanced, scope=scope, back=bt.Dwell(is_very_low, 2))
    r.script(r.drive, bt.Unknown()).sample("a").advance(5).restart().sample("b")
    [switch] = r.sim.switches()
    assert (switch.run, switch.is_released, r.items(r.halt)) == ("r1", True, ["a", "b"])
    r.sim.settle("r1", r.sim.run("r1").in_doubt[0], happened=False, by="olga")
    assert (r.sample("c").engaged, r.items(r.drive)[-1]) == ([], "c")


def test_a_fallbacks_loop_outlives_a_refusal_and_says_so_once(r):
    samples(assured(r, low()).script(r.halt, NO, ..., NO).set(level=20), "abcd")
    assert (r.items(r.halt), len(r.entries("run.escalated"))) == (["b", "d"], 1)
    assert "halt was refused" in r.sim.run("loop").reason


@pytest.mark.parametrize("outcomes", [[NO, NO], [DOWN] * 6])
def test_a_brake_is_tried_again_though_the_samples_have_stopped(r, outcomes):
    assured(r, low()).script(r.halt, *outcomes).sample("a").set(level=20).advance(60)
    assert r.items(r.halt) == ["a"]


def test_a_brake_that_never_gets_through_is_not_tried_for_ever(r):
    assured(r, low()).script(r.halt, then=NO).sample("a").set(level=20).advance("30d")
    assert len(sent(r, "halt")) == 11


def test_a_fallback_that_answers_its_loops_failure_still_does(r):
    fallback = bt.Fallback(bt.Every(Sample, on_sample(r.halt)), bt.Act(r.brake))
    assured(r, low(), fallback=fallback).script(r.halt, NO).sample("a").set(level=20)
    assert r.calls == ["steer", "halt", "brake"]


def test_a_standing_run_shows_that_its_fallback_has_failed(r):
    assured(r, low(), fallback=bt.Act(r.halt)).script(r.halt, NO).set(level=20)
    assert "then the fallback failed" in r.sim.run("loop").reason


def test_fresh_brakes_resume_as_soon_as_the_bus_is_back(r):
    samples(assured(r, low()).script(r.halt, *[DOWN] * 30).set(level=20), range(32))
    assert r.items(r.halt) == ["30", "31"]


def test_law_17_commands_that_do_not_get_through_are_not_timely(r):
    assured(r, bt.Timely("keeps up", within=0.35)).script(r.steer, ..., then=DOWN)
    assert samples(r, range(9)).times("simplex.switched") == [0.45]


def test_one_lost_command_is_timely_enough(r):
    assured(r, bt.Timely("keeps up", within=0.25)).script(r.steer, ..., DOWN)
    assert samples(r, range(9)).engaged == []


def interruptible(r, how, turn):
    work = bt.Every(Sample, turn)
    if how == "Simplex":
        calm = bt.Dwell(lambda world: not world.alarm, 1)
        return assured(r, bt.Invariant("calm", lambda w: not w.alarm), advanced=work, back=calm)
    braking = Sequence("stop", False, [bt.Condition(alarm), bt.Act(r.halt), bt.Wait(3600)])
    return r.standing(bt.Fallback(braking, work))


def interrupt(r):
    return r.set(alarm=True).advance(2).restart().set(alarm=False).advance(2)


@pytest.mark.parametrize("wrap", [lambda node: node, bt.Saga])
@pytest.mark.parametrize("how", ["Simplex", "Fallback"])
def test_law_9_a_turn_that_has_paid_is_finished_when_its_loop_has_control_again(r, how, wrap):
    interruptible(r, how, wrap(bt.Steps(on_sample(r.pay), on_sample(r.steer))))
    interrupt(r.script(r.pay, bt.After(0.5)).sample("a")).sample("b")
    assert (r.items(r.pay), r.items(r.steer)) == (["a", "b"], ["a", "b"])


def test_what_the_switch_has_undone_of_it_is_done_again(r):
    steps = on_sample(r.pay), on_sample(r.reserve), bt.Wait(1), on_sample(r.steer)
    interrupt(interruptible(r, "Simplex", bt.Steps(*steps)).sample("a")).advance(2)
    made = [tool for tool in r.calls if tool != "halt"]
    assert made == ["pay", "reserve", "release", "reserve", "steer"]


@pytest.mark.parametrize("how", ["Simplex", "Fallback"])
def test_a_turn_whose_payment_did_not_happen_is_abandoned(r, how):
    interruptible(r, how, bt.Steps(on_sample(r.pay), on_sample(r.steer)))
    interrupt(r.script(r.pay, bt.Busy(retry_after=1)).sample("a")).sample("b")
    assert (r.items(r.pay), r.items(r.steer)) == (["b"], ["b"])


def test_and_so_is_one_whose_next_call_a_monitor_has_refused(r):
    class NeverA(bt.Monitor):
        def judge(self, duty, proposal):
            is_unsafe = (proposal.tool, proposal.arguments.item) == (r.steer, "a")
            return bt.Breach("unsafe") if is_unsafe else None

    work = bt.Every(Sample, bt.Steps(on_sample(r.pay), on_sample(r.steer)))
    assured(r, NeverA("never a"), advanced=work, back=bt.Dwell(lambda: True, 1))
    r.sample("a").advance(9).sample("b")
    assert (len(r.entries("simplex.switched")), r.items(r.steer)) == (1, ["b"])


def test_law_9_a_loop_that_is_begun_anew_does_not_pay_for_its_last_sample_again(r):
    shift = bt.Deadline(60, bt.Every(Sample, on_sample(r.pay)))
    r.standing(bt.Repeat(None, bt.Fallback(shift, bt.Wait(1))))
    assert r.sample("a").advance(200).sample("b").advance(200).items(r.pay) == ["a", "b"]


@pytest.mark.parametrize(("tool", "times"), [("pay", 1), ("halt", 2)])
def test_nor_does_a_fallback_though_it_brakes_on_it_each_time(r, tool, times):
    calm = bt.Invariant("calm", lambda world: not world.alarm)
    fallback = bt.Every(Sample, on_sample(r.unit.tools[tool]))
    assured(r, calm, fallback=fallback, back=bt.Dwell(lambda world: not world.alarm, 1))
    assert interrupt(interrupt(r.sample("a"))).calls.count(tool) == times


def test_a_paid_turn_is_finished_after_a_harmless_recovery(r):
    turn = bt.Steps(on_sample(r.pay), bt.Wait(3), on_sample(r.steer))
    mend = bt.Steps(bt.Act(r.halt, {}), bt.Condition(ready))
    r.standing(bt.Retry(None, bt.Fallback(bt.Deadline(4, bt.Every(Sample, turn)), mend), pause=1))
    assert (r.advance(3).sample("a").advance(20).items(r.pay), r.items(r.steer)) == (["a"], ["a"])


@pytest.mark.parametrize("how", ["Simplex", "Fallback"])
def test_and_after_a_stop_between_two_tries_of_its_second_half(r, how):
    interruptible(r, how, bt.Steps(on_sample(r.pay), bt.Retry(3, on_sample(r.steer), pause=3)))
    assert interrupt(r.script(r.steer, NO).sample("a")).advance(9).items(r.steer) == ["a"]


def test_a_run_that_a_pruned_call_has_escalated_can_be_cancelled_while_parked(r):
    land_after_a_prune(r)
    new = type(r)()
    r.sample("d").restart(loop(new, on_sample(new.steer, version=1)))
    assert r.sim.run("r1").status == "parked"
    r.sim.cancel("r1", by="olga")
    assert r.advance(60).sim.run("r1").status == "cancelled"
    assert "cancelled while parked" in r.sim.run("r1").reason
