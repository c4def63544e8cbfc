"""Law 16: reflexes, and the planners that they subsume."""

from datetime import timedelta

import pytest

import bt_exec as bt
from tests.assurance.rig import NO, Rig, Set, alarm, boom, low, ready, then_wait


def test_law_16_a_scope_closes_before_any_run_sees_the_same_signal(r):
    r.unit.reflex("leak", when=alarm, closes="money")
    r.tree(bt.Steps(bt.WaitUntil(alarm), bt.Act(r.pay))).go().set(alarm=True)
    assert r.calls == []
    assert (r.set(alarm=False).calls, r.statuses) == (["pay"], ["succeeded"])


def test_law_16_a_reflex_belongs_to_the_unit_and_needs_no_run(r):
    r.unit.reflex("leak", when=alarm, do=bt.Act(r.brake))
    assert r.set(alarm=True).calls == ["brake"]


def test_law_16_the_response_runs_once_per_onset(r):
    r.unit.reflex("leak", when=alarm, do=bt.Act(r.brake))
    r.set(alarm=True).set(level=1).restart().advance(60).set(alarm=True)
    assert r.calls == ["brake"]
    r.set(alarm=False).set(alarm=True)
    assert len({attempt.key for attempt in r.sim.attempts}) == len(r.calls) == 2


def test_law_16_a_new_onset_key_is_a_new_onset(r):
    respond = bt.Act(r.tell, lambda world: {"item": world.incident})
    r.unit.reflex("leak", when=alarm, onset=lambda world: world.incident, do=respond)
    r.set(incident="quiet").set(alarm=True, incident="x").restart().set(level=1)
    r.set(incident="y").set(incident="x").set(alarm=False, incident="z")
    assert r.items(r.tell) == ["x", "y", "x"]
    assert [fired["onset"] for fired in r.entries("reflex.fired")] == [1, 2, 3]
    assert len(r.entries("reflex.cleared")) == 1


def test_law_16_a_response_goes_on_after_its_reflex_has_cleared(r):
    r.unit.reflex("leak", when=alarm, do=bt.Steps(bt.Wait(5), bt.Act(r.brake)))
    r.set(alarm=True).set(alarm=False).restart(after=2).advance(60)
    assert r.timeline == [(5, "brake")]


def test_law_16_a_response_needs_no_ordinary_slot_and_passes_the_backlog(r):
    r.unit.reflex("leak", when=alarm, closes="money", do=bt.Act(r.brake))
    r.tree(bt.Act(r.pay)).start(slots=2).script(r.pay, then=bt.After(20)).go(*range(80))
    r.set(alarm=True).restart().advance(100)
    assert r.timeline == [(0, "pay"), (0, "pay"), (0, "brake")]
    r.script(r.pay).set(alarm=False).advance(100)
    assert sorted(map(int, r.items(r.pay))) == list(range(80))


def test_law_16_a_response_goes_out_before_the_runs_that_it_woke_are_ticked(r):
    leak = r.unit.reflex("leak", when=alarm, do=bt.Act(r.brake))
    r.tree(bt.Subsume(leak, planner=bt.Wait(60))).go(*range(40)).set(alarm=True)
    kinds = [e.kind for e in r.sim.ledger() if e.kind in ("call.sent", "run.suspended")]
    assert kinds == ["call.sent"] + ["run.suspended"] * 40


def test_law_16_a_response_may_use_the_scope_that_it_closed(r):
    r.unit.reflex("leak", when=alarm, closes="money", do=bt.Act(r.pay))
    assert r.set(alarm=True).calls == ["pay"]


def test_a_scope_stays_closed_until_every_reflex_that_closes_it_has_cleared(r):
    r.unit.reflex("one", when=alarm, closes="money")
    r.unit.reflex("two", when=ready, closes="money")
    r.tree(bt.Act(r.pay)).set(alarm=True, ready=True).go()
    assert r.set(alarm=False).set(alarm=True).set(ready=False).calls == []
    assert r.set(alarm=False).calls == ["pay"]


def test_responses_to_one_signal_go_by_priority(r):
    for priority in (1, 9, 5):
        respond = bt.Act(r.tell, {"item": str(priority)})
        r.unit.reflex(f"p{priority}", when=alarm, priority=priority, do=respond)
    assert r.set(alarm=True).items(r.tell) == ["9", "5", "1"]


def test_a_later_response_of_higher_priority_passes_those_that_wait(r):
    r.unit.reflex("minor", when=lambda w: w.level > 0, onset=lambda w: w.level, do=bt.Act(r.tell))
    r.unit.reflex("major", when=alarm, priority=1, do=bt.Act(r.brake))
    with r.burst():
        r.set(level=1).set(level=2).set(alarm=True)
    assert r.calls == ["brake", "tell", "tell"]


def test_a_suspension_names_the_reflex_of_highest_priority(r):
    minor, major = (
        r.unit.reflex("minor", when=alarm),
        r.unit.reflex("major", when=alarm, priority=1),
    )
    r.tree(bt.Subsume(minor, major, planner=bt.Wait(5))).go().set(alarm=True)
    assert [entry["by"] for entry in r.entries("run.suspended")] == ["major"]


def test_law_16_a_suspended_planner_sends_nothing_that_it_had_queued(r):
    leak = r.unit.reflex("leak", when=alarm)
    r.tree(bt.Subsume(leak, planner=bt.Act(r.drive)))
    with r.burst():
        r.go(*range(80)).set(alarm=True)
    assert (r.restart().calls, set(r.statuses)) == ([], {"suspended"})
    assert r.set(alarm=False).calls == ["drive"] * 80


def aborting(r):
    stop = r.unit.reflex("stop", when=alarm, aborts=True)
    steps = bt.Steps(bt.Act(r.reserve), bt.WaitUntil(ready), bt.Act(r.pay))
    return bt.Subsume(stop, planner=bt.Saga(steps))


def test_a_reflex_that_aborts_stops_the_planner_for_good_and_its_work_is_undone(r):
    r.tree(aborting(r)).go().set(alarm=True).set(alarm=False, ready=True)
    assert (r.calls, r.statuses) == (["reserve", "release"], ["failed"])
    assert r.sim.run("a").reason == "the reflex 'stop' aborted it"


def test_an_onset_that_clears_before_the_run_is_ticked_still_aborts_it(r):
    r.tree(aborting(r)).go(*range(80))
    with r.burst():
        r.set(alarm=True).set(alarm=False, ready=True).restart()
    assert (r.items(r.pay), len(r.items(r.release)), set(r.statuses)) == ([], 80, {"failed"})


def test_an_onset_that_clears_before_a_queued_call_is_judged_still_withdraws_it(r):
    r.tree(aborting(r))
    with r.burst():
        r.go(*range(80)).set(alarm=True).set(alarm=False)
    assert (r.calls, set(r.statuses)) == ([], {"failed"})


def test_an_onset_from_before_the_planner_began_does_not_abort_it(r):
    r.tree(aborting(r)).set(alarm=True).set(alarm=False).go().set(ready=True)
    assert r.statuses == ["succeeded"]


def test_a_planner_never_begins_under_a_reflex_that_aborts(r):
    r.tree(aborting(r)).set(alarm=True).go()
    assert (r.calls, r.statuses) == ([], ["failed"])


def test_an_abort_reaches_a_planner_that_an_outer_reflex_had_suspended(r):
    pause = r.unit.reflex("pause", when=lambda world: world.level > 0)
    r.tree(bt.Subsume(pause, planner=aborting(r))).go().set(level=1)
    r.set(alarm=True).set(alarm=False).set(level=0, ready=True)
    assert (r.calls, r.statuses) == (["reserve", "release"], ["failed"])


def test_retry_gives_an_aborted_planner_a_new_try(r):
    r.tree(bt.Retry(2, aborting(r), pause=5)).go().set(alarm=True).set(alarm=False, ready=True)
    assert r.advance(9).timeline == [(0, "reserve"), (0, "release"), (5, "reserve"), (5, "pay")]


def watchdog(r):
    def is_silent(world, clock):
        return world.measured is not None and clock.reached(world.measured + timedelta(seconds=3))

    r.unit.reflex("watchdog", when=is_silent, closes="money", do=bt.Act(r.brake))
    return r


def test_a_reflex_on_the_clock_fires_at_its_moment_with_no_signal(r):
    watchdog(r).sample().advance(2).sample().advance(10).sample().advance(10)
    assert (r.timeline, r.times("reflex.cleared")) == ([(5, "brake"), (15, "brake")], [12])


def test_a_reflex_that_came_due_while_down_closes_its_scope_before_any_call(r):
    watchdog(r).tree(bt.Steps(bt.Wait(1), bt.Act(r.pay))).sample().go().restart(after=60)
    assert r.timeline == [(60, "brake")]


def test_a_reflex_wins_a_tie_with_a_run_s_timer(r):
    watchdog(r).tree(bt.Steps(bt.Wait(3), bt.Act(r.pay))).sample().go().advance(60)
    assert r.timeline == [(3, "brake")]


def test_a_reflex_that_reads_the_time_is_polled(r):
    r.unit.reflex("night", when=lambda now: now.second >= 5, poll=2, do=bt.Act(r.brake))
    assert r.advance(30).timeline == [(6, "brake")]


def test_a_reflex_can_follow_a_unit_wide_switch(r):
    r.unit.reflex(
        "restricted", when=lambda switches: "s" in switches, closes="money", do=bt.Act(r.brake)
    )
    r.tree(r.simplex(then_wait(), low(), name="s", scope="unit", back=bt.Rearm()))
    r.tree(bt.Act(r.pay), "other").go().set(level=10).go("b", tree="other").restart()
    assert r.calls == ["brake", "tell"]
    assert r.set(level=0).rearm("s").calls == ["brake", "tell", "pay"]


def test_a_switch_at_the_gate_closes_scopes_before_the_next_queued_call(r):
    r.unit.reflex("restricted", when=lambda switches: bool(switches), closes="money")
    r.tree(r.simplex(bt.Act(r.spend), bt.Invariant("none", lambda w: w.spent == 0), scope="unit"))
    r.tree(bt.Act(r.pay), "other")
    with r.burst():
        r.go().go("b", tree="other")
    assert r.calls == ["tell"]


@pytest.mark.parametrize("when", [boom, lambda w: None, lambda w: w.level > 10])
def test_law_6_a_reflex_that_raises_gives_no_answer_or_reads_nan_holds(r, when):
    r.unit.reflex("leak", when=when, closes="money", do=bt.Act(r.brake))
    r.tree(bt.Act(r.pay)).set(level="nan").go().set(ready=True)
    assert (r.calls, len(r.entries("reflex.failed"))) == (["brake"], 1)


def test_law_6_an_onset_key_that_raises_still_gives_one_response(r):
    r.unit.reflex("leak", when=alarm, onset=boom, do=bt.Act(r.brake))
    assert r.set(alarm=True).set(level=1).calls == ["brake"]


def test_law_6_a_failed_reducer_trips_the_reflex_and_aborts_its_planners(r):
    stop = r.unit.reflex("stop", when=alarm, relies_on=Set, aborts=True, do=bt.Act(r.brake))
    r.tree(bt.Subsume(stop, planner=bt.Wait(5))).go().set(level="not a number")
    assert (r.calls, r.statuses) == (["brake"], ["failed"])


def test_a_failed_response_is_listed_and_the_scope_stays_closed(r):
    r.unit.reflex("leak", when=alarm, closes="money", do=bt.Act(r.brake))
    r.tree(bt.Act(r.pay)).script(r.brake, NO).set(alarm=True).go()
    assert (r.calls, r.statuses) == (["brake"], ["failed", "waiting"])


def test_new_code_that_adds_a_reflex_applies_it_before_any_call(r):
    new = Rig()
    new.unit.reflex("leak", when=alarm, closes="money", do=bt.Act(new.brake))
    for each in (r, new):
        each.tree(bt.Steps(bt.Wait(1), bt.Act(each.pay)))
    assert r.set(alarm=True).go().restart(new, after=5).calls == ["brake"]


def test_new_code_that_retires_a_reflex_opens_its_scope(r):
    new = Rig()
    new.unit.migration("m", retires="reflex leak")
    r.unit.reflex("leak", when=alarm, closes="money")
    for each in (r, new):
        each.tree(bt.Act(each.pay))
    assert r.set(alarm=True).go().restart(new).calls == ["pay"]


@pytest.mark.parametrize("strict", [False, True])
def test_law_12_a_strict_reflex_holds_undos_too(r, strict):
    back = r.unit.tool(lambda: None, name="back", effect="reversible", scope="money")
    take = r.unit.tool(lambda: None, name="take", undo=back)
    r.unit.reflex("leak", when=alarm, closes="money", strict=strict)
    r.tree(bt.Saga(bt.Steps(bt.Act(take), bt.Wait(60)))).go().set(alarm=True)
    r.sim.cancel("r1", by="olga")
    assert ("back" in r.calls) is not strict
    assert r.set(alarm=False).calls == ["take", "back"]


def test_law_16_one_reflexs_slow_responses_stall_no_other(r):
    r.unit.reflex("page", when=ready, onset=lambda world: world.incident, do=bt.Act(r.tell))
    r.unit.reflex("stop", when=alarm, do=bt.Act(r.brake))
    r.script(r.tell, then=bt.After(4))
    for incident in range(20):
        r.set(ready=True, incident=str(incident))
    r.set(alarm=True).advance(60)
    starts = [(0, "tell")] * 8 + [(0, "brake")] + [(4, "tell")] * 8 + [(8, "tell")] * 4
    assert r.timeline == starts
