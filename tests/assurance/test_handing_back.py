"""Law 17: control returns only by the declared rule, and nothing is done twice when it does."""

from datetime import timedelta

import pytest

import bt_exec as bt
from tests.assurance.rig import NO, Sample, alarm, boom, is_very_low, low, ready, then_wait

SCOPES = pytest.mark.parametrize(("scope", "run"), [("run", "r1"), ("unit", "")])


def job(r):
    return bt.Steps(bt.Act(r.reserve), bt.WaitUntil(ready), bt.Act(r.pay))


def rearmed(r, advanced, **options):
    return r.simplex(advanced, low(), back=bt.Rearm(), scope="unit", **options)


def blip(r):
    return r.set(level=10).set(level=0)


@SCOPES
@pytest.mark.parametrize("back", [None, bt.Dwell(boom, 1)], ids=["never", "dwell"])
def test_law_17_nobody_can_rearm_a_switch_that_declares_another_rule(r, scope, run, back):
    blip(r.tree(r.simplex(job(r), low(), scope=scope, back=back)).go())
    assert r.sim.rearm("simplex", by="olga", run=run).reason == "invalid"
    r.set(ready=True).restart(after=1000).advance(1000)
    assert r.calls == ["reserve", "release", "tell"]


@SCOPES
def test_law_17_a_rearm_hands_back_and_what_was_undone_is_done_again(r, scope, run):
    blip(r.tree(r.simplex(job(r), low(), scope=scope, back=bt.Rearm())).go()).set(ready=True)
    assert r.restart(after=1000).calls == ["reserve", "release", "tell"]
    assert r.rearm(run=run).calls[3:] == ["reserve", "pay"]
    assert (r.statuses, r.engaged) == (["succeeded"], [])
    [released] = r.entries("switch.released")
    assert released == {"switch": "simplex", "by": "olga", "by_a_person": True}


@SCOPES
def test_only_a_holder_of_the_role_can_rearm(r, scope, run):
    blip(r.tree(r.simplex(job(r), low(), scope=scope, back=bt.Rearm("operator"))).go())
    assert r.sim.rearm("simplex", by="mallory", run=run).reason == "unauthorised"
    assert len(r.engaged) == 1
    assert r.rearm(run=run).engaged == []


@pytest.mark.parametrize(
    ("name", "run"), [("other", "r1"), ("simplex", ""), ("simplex", "r9"), ("simplex", "x1")]
)
def test_a_rearm_that_names_another_switch_or_run_releases_nothing(r, name, run):
    blip(r.tree(r.simplex(job(r), low(), back=bt.Rearm())).go())
    assert r.sim.rearm(name, by="olga", run=run).reason == "unknown"
    assert r.engaged == [("simplex", "r1")]


def test_a_rearm_of_one_run_leaves_the_others_switched(r):
    blip(r.tree(r.simplex(job(r), low(), back=bt.Rearm())).go("a", "b")).set(ready=True)
    assert (r.rearm(run="r2").items(r.pay), r.engaged) == (["b"], [("simplex", "r1")])


def test_a_rearm_ahead_of_a_switch_is_not_kept_for_it(r):
    r.tree(rearmed(r, job(r))).go()
    assert r.sim.rearm("simplex", by="olga").reason == "unknown"
    assert blip(r).engaged == [("simplex", None)]


def test_a_rearm_while_the_breach_lasts_switches_again_before_any_call(r):
    r.tree(rearmed(r, job(r))).set(level=10, ready=True).go().rearm().rearm()
    assert r.calls == ["tell"] * 3
    assert len({attempt.key for attempt in r.sim.attempts}) == 3


def test_a_unit_wide_rearm_resumes_a_whole_backlog(r):
    blip(r.tree(rearmed(r, job(r))).go(*range(80))).set(ready=True).rearm()
    assert sorted(map(int, r.items(r.pay))) == list(range(80))


def test_law_17_the_fallback_settles_and_is_undone_before_the_advanced_side_acts(r):
    r.tree(rearmed(r, bt.Act(r.pay), fallback=then_wait(bt.Act(r.freeze), bt.Act(r.tell))))
    r.script(r.freeze, bt.After(5)).script(r.thaw, bt.After(2))
    r.set(level=10).go().set(level=0).rearm().advance(60)
    assert r.timeline == [(0, "freeze"), (5, "thaw"), (7, "pay")]


def test_law_17_the_fallback_keeps_control_while_the_advanced_side_cannot_take_it(r):
    fallback = bt.Every(1, bt.Act(r.brake))
    r.tree(rearmed(r, bt.Every(1, bt.Act(r.drive)), fallback=fallback, immediate=True))
    blip(r.script(r.drive, bt.Unknown()).go())
    r.sim.rearm("simplex", by="olga")
    assert r.advance(3).timeline == [(0, "drive"), *[(t, "brake") for t in range(4)]]


def test_a_second_switch_during_a_hand_back_starts_the_fallback_anew(r):
    r.tree(rearmed(r, bt.Act(r.pay), fallback=then_wait(bt.Act(r.freeze))))
    r.tree(rearmed(r, bt.Condition(ready)), "rogue").script(r.thaw, bt.After(5))
    r.set(level=10).go().set(level=0).rearm().go("b", tree="rogue").advance(60)
    assert r.timeline == [(0, "freeze"), (0, "thaw"), (0, "tell"), (5, "freeze")]


@pytest.mark.parametrize("outcome", [..., bt.After(5), bt.Unknown(landed=True)])
def test_law_9_a_payment_is_not_made_again_after_a_hand_back(r, outcome):
    steps = bt.Steps(bt.Act(r.reserve), bt.Act(r.pay), bt.WaitUntil(ready), bt.Act(r.drive))
    r.tree(rearmed(r, steps)).script(r.pay, outcome).go()
    blip(blip(r).rearm().advance(60)).restart().rearm().set(ready=True)
    assert [r.items(tool) for tool in (r.reserve, r.release, r.pay)] == [["a"], [], ["a"]]
    assert r.statuses == ["succeeded"]


def test_law_9_the_turns_of_a_loop_are_not_paid_again_after_a_hand_back(r):
    turn = bt.Steps(bt.Act(r.reserve), bt.Wait(2), bt.Act(r.pay))
    blip(r.tree(rearmed(r, bt.Repeat(3, turn))).go().advance(3)).rearm().advance(60)
    assert [len(r.items(tool)) for tool in (r.reserve, r.release, r.pay)] == [4, 1, 3]


def test_law_9_a_sample_whose_turn_has_ended_is_not_paid_again_after_a_hand_back(r):
    r.standing(rearmed(r, bt.Every(Sample, bt.Act(r.pay, lambda sample: sample))))
    assert blip(r.sample("x")).rearm().sample("y").items(r.pay) == ["x", "y"]


@pytest.mark.parametrize("scope", ["run", "unit"])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda steps: steps,
        lambda steps: bt.Steps(bt.Saga(steps)),
        lambda steps: bt.Repeat(1, bt.Saga(steps)),
        lambda steps: bt.Finally(bt.Saga(steps), bt.Wait(1)),
    ],
    ids=["bare", "saga", "loop", "finally"],
)
def test_a_refused_call_is_tried_again_after_a_rearm(r, scope, wrap):
    r.tree(r.simplex(wrap(job(r)), scope=scope, back=bt.Rearm())).script(r.pay, NO)
    r.set(ready=True).go().advance(5).rearm(run="r1" if scope == "run" else "").advance(5)
    assert r.calls == ["reserve", "pay", "release", "tell", "reserve", "pay"]


def test_an_advanced_side_that_raised_goes_on_after_a_rearm(r):
    guard = bt.Condition(lambda world: 1 / world.level > 0, name="guard")
    r.tree(rearmed(r, bt.Steps(bt.Act(r.reserve), guard, bt.Act(r.pay)))).go().set(level=1).rearm()
    assert r.calls == ["reserve", "release", "tell", "reserve", "pay"]


def test_a_planner_that_a_reflex_aborted_goes_on_after_a_rearm(r):
    stop = r.unit.reflex("stop", when=alarm, aborts=True)
    r.tree(rearmed(r, bt.Subsume(stop, planner=job(r)))).go().set(alarm=True)
    r.set(alarm=False, ready=True).rearm()
    assert r.calls == ["reserve", "release", "tell", "reserve", "pay"]


def test_an_outer_rearm_does_not_release_an_inner_switch(r):
    inner = r.simplex(bt.Act(r.drive), name="inner", fallback=then_wait(bt.Act(r.brake)))
    blip(r.tree(rearmed(r, inner)).script(r.drive, NO).go()).rearm()
    assert (r.calls, r.engaged) == (["drive", "brake", "tell"], [("inner", "r1")])


def test_an_inner_deadline_starts_afresh_when_the_outer_simplex_hands_back(r):
    inner = r.simplex(bt.Every(1, bt.Act(r.drive)), bt.Timely("t", within=3), name="inner")
    blip(r.tree(rearmed(r, inner)).go()).advance(60).rearm().advance(10)
    assert r.engaged == []


def test_retry_reaches_the_advanced_side_only_after_a_rearm(r):
    r.tree(bt.Retry(None, rearmed(r, job(r), fallback=bt.Act(r.tell)), pause=5))
    blip(r.go()).set(ready=True).advance(12).rearm().advance(60)
    assert r.timeline[2:] == [(0, "tell"), (15, "reserve"), (15, "pay")]


def test_a_run_s_switch_holds_across_the_turns_of_a_loop_until_it_is_rearmed(r):
    turn = r.simplex(
        bt.Act(r.drive), low(), fallback=bt.Act(r.brake), recovers=True, back=bt.Rearm()
    )
    r.standing(bt.Every(1, turn)).advance(0).set(level=10).advance(1).set(level=0).advance(1)
    assert r.rearm(run="r1").advance(1).calls == ["drive", "brake", "brake", "drive"]


def test_a_rearm_during_a_suspension_takes_effect_on_resuming(r):
    pause = r.unit.reflex("pause", when=alarm)
    blip(r.tree(bt.Subsume(pause, planner=rearmed(r, job(r)))).go()).set(alarm=True, ready=True)
    assert r.rearm().calls == ["reserve", "release", "tell"]
    assert r.set(alarm=False).calls[3:] == ["reserve", "pay"]


def test_a_run_cancelled_during_a_hand_back_ends_without_the_advanced_side(r):
    r.tree(rearmed(r, bt.Act(r.pay), fallback=then_wait(bt.Act(r.freeze))))
    r.script(r.thaw, bt.After(5)).set(level=10).go().set(level=0).rearm().sim.cancel("r1", by="o")
    assert (r.advance(60).calls, r.statuses) == (["freeze", "thaw"], ["cancelled"])


@pytest.fixture(params=["run", "unit"])
def dwelling(request, r):
    def build(when=is_very_low):
        return r.tree(r.simplex(then_wait(), low(), scope=request.param, back=bt.Dwell(when, 10)))

    return build


def test_law_17_a_dwell_hands_back_exactly_when_its_condition_has_held_long_enough(dwelling):
    r = dwelling().go().set(level=10).advance(3).set(level=4).advance(3).set(level=3).advance(60)
    assert r.times("switch.released") == r.times("simplex.returned") == [13]
    assert r.entries("switch.released") == [{"switch": "simplex", "by": "dwell"}]


def test_between_the_two_thresholds_control_stays_where_it_is(dwelling):
    r = dwelling().go().set(level=7).advance(60)
    assert r.engaged == []
    assert len(r.set(level=10).set(level=7).advance(60).engaged) == 1


def test_a_lapse_restarts_the_dwell_even_if_no_run_saw_it(dwelling):
    r = blip(dwelling().go(*range(40))).advance(9)
    with r.burst():
        r.set(level=5).set(level=0)
    assert r.advance(60).times("simplex.returned") == [19] * 40


def test_a_dwell_counts_only_from_the_switch(dwelling):
    r = dwelling(ready).set(ready=True).go().advance(100)
    assert blip(r).advance(60).times("switch.released") == [110]


@pytest.mark.parametrize(("down", "released"), [(0, 10), (2, 16), (3600, 3614)])
def test_law_17_a_dwell_begins_again_after_time_spent_down(dwelling, down, released):
    r = blip(dwelling().go()).advance(4).restart(after=down).advance(60)
    assert r.times("switch.released") == [released]


@pytest.mark.parametrize("values", [{"level": "unreadable"}, "no mapping"], ids=["kept", "invalid"])
def test_law_17_a_dwell_begins_again_at_a_signal_that_could_not_be_taken(dwelling, values):
    r = blip(dwelling().go()).advance(4)
    r.send({"id": "x", "source": "s", "type": "set", "data": {"values": values}})
    assert r.advance(60).times("switch.released") == [14]


def test_law_17_a_dwell_begins_again_after_a_stall(dwelling):
    r = blip(dwelling().go()).advance(4)
    r.sim._now += 3600 * 10**6
    assert r.advance(60).times("switch.released") == [3614]


def test_a_dwell_on_the_clock_lapses_with_no_signal(dwelling):
    def is_fresh(world, clock):
        return bool(world.measured) and not clock.reached(world.measured + timedelta(seconds=6))

    r = blip(dwelling(is_fresh).go()).sample().advance(7).sample().advance(5).sample().advance(60)
    assert r.times("switch.released") == [17]


@pytest.mark.parametrize("when", [boom, lambda w: "yes", lambda w: not w.level > 5])
def test_law_6_a_dwell_that_raises_gives_no_answer_or_reads_nan_never_hands_back(dwelling, when):
    r = dwelling(when).go().set(level="nan").advance(60)
    assert (r.times("switch.released"), len(r.entries("dwell.failed"))) == ([], 1)


def test_a_unit_wide_dwell_ends_with_no_run_alive(r):
    back = bt.Dwell(is_very_low, 10)
    r.tree(r.simplex(job(r), low(), fallback=bt.Act(r.tell), scope="unit", back=back))
    assert blip(r.go()).advance(60).times("switch.released") == [10]


def test_an_immediate_fallback_that_has_finished_does_not_block_a_rearm(r):
    simplex = rearmed(r, job(r), fallback=bt.Act(r.brake), immediate=True)
    blip(r.tree(bt.Retry(None, simplex, pause=5)).go()).set(ready=True).rearm().advance(60)
    assert (r.items(r.pay), r.statuses) == (["a"], ["succeeded"])


def test_an_immediate_fallback_that_always_has_a_call_in_flight_does_not_block_a_rearm(r):
    brake, tell = bt.Every(2, bt.Act(r.brake)), bt.Every(2, bt.Act(r.tell))
    fallback = bt.Parallel(brake, bt.Steps(bt.Wait(1), tell))
    r.tree(rearmed(r, job(r), fallback=fallback, immediate=True))
    r.script(r.brake, then=bt.After(1.5)).script(r.tell, then=bt.After(1.5))
    assert blip(r.go()).advance(5).set(ready=True).rearm().advance(60).items(r.pay) == ["a"]


def test_an_inner_immediate_switch_that_was_rearmed_meanwhile_hands_back_with_the_outer(r):
    quiet = bt.Invariant("quiet", lambda world: not world.alarm)
    inner = r.simplex(
        job(r), quiet, name="inner", fallback=then_wait(), immediate=True, back=bt.Rearm()
    )
    blip(r.tree(rearmed(r, inner)).go().set(alarm=True)).set(alarm=False, ready=True)
    assert r.rearm("inner", "r1").rearm().advance(60).items(r.pay) == ["a"]
