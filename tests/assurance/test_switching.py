"""Law 17: what a switch stops, what it records, and whom it holds for."""

import pytest

import bt_exec as bt
from bt_exec.temporal import called
from tests.assurance.rig import NO, alarm, low, ready, then_wait

WHY = "low: it does not hold"


def never(tool):
    return bt.Holds(f"no {tool.name}", ~called(tool))


def job(r):
    return bt.Steps(bt.Act(r.reserve), bt.WaitUntil(ready), bt.Act(r.pay))


def test_law_17_a_proposal_is_judged_before_it_takes_effect(r):
    r.tree(r.simplex(job(r), never(r.pay))).set(ready=True).go()
    assert r.calls == ["reserve", "release", "tell"]


def test_a_switch_records_the_property_the_evidence_and_the_refused_proposal(r):
    r.tree(r.simplex(bt.Act(r.spend), bt.Invariant("none", lambda w: w.spent == 0), name="s")).go()
    assert r.entries("simplex.switched") == [
        {
            "switch": "s",
            "scope": "run",
            "node": "job",
            "property": "none",
            "by_monitor": True,
            "reason": "none: it would no longer hold",
            "evidence": {"spent": 1},
            "proposal": {
                "key": r.entries("call.proposed")[0]["key"],
                "tool": "spend",
                "arguments": {"item": "a"},
            },
        }
    ]


def test_a_switch_is_listed_with_its_time_rule_and_reason(r):
    r.tree(r.simplex(job(r), low(), back=bt.Rearm())).go().advance(3).set(level=10)
    assert r.sim.switches() == [bt.Switch("simplex", "r1", r.sim.now, "rearm", WHY)]


@pytest.mark.parametrize("scope", ["run", "unit"])
def test_law_17_a_refusal_selects_the_fallback_and_the_call_is_recorded(r, scope):
    r.tree(r.simplex(job(r), scope=scope)).script(r.pay, NO).set(ready=True).go()
    [switched] = r.entries("simplex.switched")
    assert (switched["property"], switched["proposal"]["tool"]) == ("advanced side", "pay")
    assert r.calls == ["reserve", "pay", "release", "tell"]


def test_a_monitor_wins_when_one_signal_also_lets_the_advanced_side_go_on(r):
    r.tree(r.simplex(job(r), low())).go().set(level=10, ready=True)
    assert r.calls == ["reserve", "release", "tell"]


@pytest.mark.parametrize(
    "evade",
    [
        lambda r: bt.Fallback(bt.Act(r.pay), bt.Act(r.drive)),
        lambda r: bt.Retry(None, bt.Act(r.pay)),
        lambda r: bt.Parallel(bt.Act(r.pay), bt.Act(r.drive)),
        lambda r: bt.Simplex(advanced=bt.Act(r.pay), fallback=bt.Act(r.drive), name="inner"),
    ],
    ids=["fallback", "retry", "parallel", "simplex"],
)
def test_law_17_the_advanced_side_cannot_work_around_a_monitor(r, evade):
    r.tree(r.simplex(evade(r), never(r.pay))).go().advance(60)
    assert r.calls == ["tell"]


def test_law_17_a_call_that_waits_for_approval_is_withdrawn_by_a_switch(r):
    r.tree(r.simplex(bt.Act(r.pay, approval=bt.Approval("operator")), low())).go()
    [request] = r.sim.approvals()
    assert not r.set(level=10).sim.approve(request.id, by="olga").accepted
    assert r.calls == ["tell"]


def test_nobody_is_asked_to_approve_what_a_monitor_refuses(r):
    r.tree(r.simplex(bt.Act(r.pay, approval=bt.Approval("operator")), never(r.pay))).go()
    assert (r.sim.approvals(), r.calls) == ([], ["tell"])


def test_law_17_a_call_in_its_backoff_is_not_sent_after_a_switch(r):
    r.tree(r.simplex(bt.Act(r.drive), low())).script(r.drive, bt.Busy("later")).go()
    assert r.set(level=10).advance(60).calls == ["drive", "tell"]


def test_law_11_the_fallback_waits_for_calls_in_flight_and_their_undoing(r):
    r.tree(r.simplex(job(r), low())).script(r.reserve, bt.After(5)).script(r.release, bt.After(2))
    r.go().set(level=10, ready=True).advance(60)
    assert r.timeline == [(0, "reserve"), (5, "release"), (7, "tell")]


def test_law_11_a_switch_stops_further_calls_even_past_the_point_of_no_return(r):
    r.tree(r.simplex(bt.Steps(job(r), bt.Act(r.drive)), low())).script(r.pay, bt.After(5))
    r.set(ready=True).go().set(level=10).advance(60)
    assert r.timeline == [(0, "reserve"), (0, "pay"), (5, "tell")]


def test_an_immediate_fallback_needs_no_ordinary_slot_and_waits_for_no_call(r):
    r.tree(r.simplex(job(r), low(), immediate=True)).start(slots=1).script(r.reserve, bt.After(5))
    assert r.go().set(level=10).advance(9).timeline == [(0, "reserve"), (0, "tell"), (5, "release")]


def test_law_17_a_resend_does_not_overrule_an_immediate_fallback(r):
    r.tree(r.simplex(bt.Act(r.pay), low(), immediate=True)).script(r.pay, bt.Unknown())
    r.go().set(level=10).advance(60)
    assert (r.calls, r.statuses) == (["pay", "tell"], ["in_doubt"])


def test_law_10_a_call_in_doubt_is_settled_before_a_patient_fallback_starts(r):
    r.tree(r.simplex(bt.Act(r.pay), low())).script(r.pay, bt.Unknown(landed=True))
    r.go().set(level=10).advance(60)
    assert (r.timeline, r.items(r.pay)) == ([(0, "pay"), (1, "pay"), (1, "tell")], ["a"])


def test_a_clean_up_of_the_advanced_side_runs_before_the_fallback(r):
    r.tree(r.simplex(bt.Finally(bt.Wait(5), bt.Act(r.thaw)), low())).go().set(level=10)
    assert r.calls == ["thaw", "tell"]


@pytest.mark.parametrize("immediate", [False, True])
def test_law_17_a_clean_up_cannot_send_what_a_monitor_forbids(r, immediate):
    advanced = bt.Finally(bt.Act(r.drive), bt.Act(r.drive, name="again"))
    r.tree(r.simplex(advanced, never(r.drive), immediate=immediate)).go().advance(60)
    assert r.calls == ["tell"]


@pytest.mark.parametrize(("recovers", "status"), [(False, "failed"), (True, "succeeded")])
def test_a_finished_fallback_fails_the_node_unless_it_recovers(r, recovers, status):
    r.tree(r.simplex(job(r), low(), fallback=bt.Act(r.tell), recovers=recovers))
    r.set(level=10).go()
    assert (r.calls, r.statuses, r.engaged) == (["tell"], [status], [])


def test_a_fallback_that_fails_does_not_recover(r):
    r.tree(r.simplex(job(r), low(), fallback=bt.Act(r.tell), recovers=True)).script(r.tell, NO)
    assert (r.set(level=10).go().statuses, len(r.entries("run.escalated"))) == (["failed"], 1)


def test_monitors_do_not_judge_the_fallback(r):
    r.tree(r.simplex(bt.Act(r.drive), never(r.drive), fallback=bt.Act(r.drive, {"item": "safe"})))
    assert r.go().items(r.drive) == ["safe"]


def test_a_switch_of_one_run_leaves_the_others_alone(r):
    r.tree(r.simplex(job(r))).script(r.reserve, NO).go("a", "b").set(ready=True)
    assert (r.engaged, r.items(r.pay)) == ([("simplex", "r1")], ["b"])


def test_a_unit_wide_switch_holds_in_other_trees_and_for_later_runs(r):
    r.tree(r.simplex(job(r), scope="unit")).tree(r.simplex(bt.Act(r.drive), scope="unit"), "rogue")
    r.script(r.drive, NO).go("a").go("b", tree="rogue").restart().set(ready=True).go("c")
    assert (r.items(r.reserve), r.items(r.release), r.items(r.pay)) == (["a"], ["a"], [])
    assert r.items(r.tell) == ["drive was refused (receiver): no"] * 3
    assert (len(r.entries("simplex.switched")), len(r.entries("simplex.followed"))) == (1, 2)


def test_unit_wide_switches_of_other_names_are_apart(r):
    r.tree(r.simplex(job(r), scope="unit"))
    r.tree(r.simplex(job(r), low(), scope="unit", name="other"), "rogue")
    r.set(level=10, ready=True).go("b", tree="rogue").go("a")
    assert (r.engaged, r.items(r.pay)) == ([("other", None)], ["a"])


@pytest.mark.parametrize("rogue", [bt.Act, lambda _: bt.Condition(ready)], ids=["gate", "tick"])
def test_law_17_no_call_of_a_backlog_goes_out_after_a_unit_wide_switch(r, rogue):
    r.tree(r.simplex(bt.Act(r.pay), scope="unit"))
    r.tree(r.simplex(rogue(r.drive), never(r.drive), scope="unit"), "rogue")
    with r.burst():
        if rogue is bt.Act:
            r.go("x", tree="rogue").go(*range(100))
        else:
            r.go(*range(100)).go("x", tree="rogue")
    assert r.calls == ["tell"] * 101


@pytest.mark.parametrize("monitors", [(), (low(),)], ids=["bare", "monitored"])
def test_law_17_a_unit_wide_switch_reaches_an_earlier_simplex_of_the_same_run(r, monitors):
    first = bt.Steps(r.simplex(bt.Act(r.pay), *monitors, scope="unit"), name="first")
    second = bt.Steps(r.simplex(bt.Condition(ready), scope="unit"), name="second")
    assert r.tree(bt.Parallel(first, second)).go().calls == ["tell", "tell"]


def test_a_node_that_waits_for_a_switch_sees_one_made_later_in_the_same_tick(r):
    watcher = bt.Steps(bt.WaitUntil(lambda switches: "simplex" in switches), bt.Act(r.brake))
    rogue = r.simplex(bt.Condition(ready), scope="unit", fallback=bt.Wait(60))
    assert r.tree(bt.Parallel(watcher, rogue)).go().calls == ["brake"]


def test_a_unit_wide_switch_does_not_wait_for_the_rogue_s_saga_to_unwind(r):
    r.tree(r.simplex(bt.Saga(bt.Steps(bt.Act(r.reserve), bt.Act(r.drive))), scope="unit"))
    r.script(r.drive, NO).script(r.release, bt.After(5)).go()
    assert r.engaged == [("simplex", None)]


def test_a_run_that_was_suspended_during_a_unit_wide_switch_sends_nothing_on_resuming(r):
    pause = r.unit.reflex("pause", when=alarm)
    r.tree(bt.Subsume(pause, planner=r.simplex(bt.Act(r.pay), scope="unit")))
    r.tree(r.simplex(bt.Condition(ready), scope="unit"), "rogue")
    with r.burst():
        r.go().set(alarm=True)
    assert r.go("b", tree="rogue").set(alarm=False).calls == ["tell", "tell"]


def test_monitors_keep_watch_over_a_planner_that_is_suspended_beneath_them(r):
    pause = r.unit.reflex("pause", when=alarm)
    r.tree(r.simplex(bt.Subsume(pause, planner=job(r)), low())).go().set(alarm=True).set(level=10)
    assert (r.calls, r.statuses) == (["reserve", "release", "tell"], ["waiting"])


def test_an_inner_switch_leaves_the_outer_simplex_alone(r):
    inner = r.simplex(job(r), low(), fallback=bt.Act(r.brake), recovers=True, name="inner")
    r.tree(r.simplex(inner)).go().set(level=10)
    assert (r.calls, r.statuses) == (["reserve", "release", "brake"], ["succeeded"])


def test_an_outer_monitor_judges_the_inner_fallback(r):
    inner = r.simplex(job(r), low(), fallback=bt.Act(r.brake), name="inner")
    r.tree(r.simplex(inner, never(r.brake))).set(level=10).go()
    assert (r.calls, r.engaged) == (["tell"], [("simplex", "r1"), ("inner", "r1")])


def test_a_simplex_in_a_fallback_gives_a_third_level_with_its_own_cause(r):
    r.tree(r.simplex(job(r), low(), fallback=r.simplex(bt.Act(r.brake), name="last")))
    r.script(r.brake, NO).set(level=10).go()
    assert r.items(r.tell) == ["brake was refused (receiver): no"]


def test_a_crash_during_a_switch_neither_repeats_nor_forgets_it(r):
    r.tree(r.simplex(bt.Steps(bt.Act(r.pay), then_wait(bt.Act(r.drive))), low()))
    r.script(r.pay, bt.After(5)).go().set(level=10).set(level=0).restart().advance(60).restart()
    assert (r.calls, r.items(r.pay)) == (["pay", "pay", "tell"], ["a"])
    assert len(r.entries("simplex.switched")) == 1
