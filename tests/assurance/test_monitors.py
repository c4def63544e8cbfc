"""Invariant, Fresh, Timely, users' own monitors and shadow mode (laws 6 and 17)."""

from datetime import datetime, timedelta

import pytest

import bt_exec as bt
from tests.assurance.rig import NO, Rig, Sample, alarm, boom, low, then_wait


def at_most(limit, **options):
    return bt.Invariant("cap", lambda world: world.spent <= limit, **options)


def fresh(**options):
    return bt.Fresh("fresh", lambda world: world.measured, within=2, **options)


def causes(r):
    return [(entry["reason"], entry["evidence"]) for entry in r.entries("simplex.switched")]


class Own(bt.Monitor):
    def __init__(self, check=lambda duty: None, judge=lambda duty, proposal: None, **options):
        super().__init__("own", **options)
        self.check, self.judge = check, judge


def test_an_invariant_switches_when_the_world_breaks_it_and_shows_what_it_read(r):
    assert r.tree(r.simplex(then_wait(), low())).go().set(level=9).engaged == []
    assert causes(r.set(level=10)) == [("low: it does not hold", {"level": 10})]


def test_an_invariant_on_the_clock_is_checked_at_its_moment(r):
    early = bt.Invariant("early", lambda clock: not clock.reached(r.began + timedelta(seconds=7)))
    assert r.tree(r.simplex(then_wait(), early)).go().advance(60).timeline == [(7, "tell")]


def test_law_13_an_invariant_counts_the_calls_in_flight_of_every_run(r):
    r.tree(r.simplex(bt.Act(r.spend), at_most(3))).script(r.spend, then=bt.After(5))
    r.go(*range(5)).advance(60)
    assert (r.items(r.spend), r.sim.world.spent) == (["0", "1", "2"], 3)
    assert r.engaged == [("simplex", "r4"), ("simplex", "r5")]


def test_law_13_an_invariant_counts_a_call_in_doubt(r):
    r.tree(r.simplex(bt.Act(r.spend), at_most(1))).script(r.spend, bt.Unknown()).go("a", "b")
    assert (r.calls, r.engaged) == (["spend", "tell"], [("simplex", "r2")])


def test_many_calls_in_flight_do_not_trip_an_invariant_that_they_keep(r):
    r.tree(r.simplex(bt.Act(r.spend), at_most(40))).script(r.spend, then=bt.After(1))
    assert r.go(*range(40)).advance(60).statuses == ["succeeded"] * 40


def test_law_17_input_is_stale_just_after_its_limit_with_no_signal(r):
    r.tree(r.simplex(then_wait(), fresh())).sample().go().advance(2).sample().advance(60)
    assert r.timeline == [(4.000001, "tell")]
    evidence = {"measured": "2026-01-01T00:00:02Z", "age": 2.000001, "limit": 2}
    assert causes(r) == [("fresh: the input is more than 2 s old", evidence)]


def test_law_17_no_input_at_all_is_stale(r):
    r.tree(r.simplex(bt.Act(r.drive), fresh())).go()
    assert (r.calls, causes(r)) == (["tell"], [("fresh: there is no input yet", {})])


def test_law_17_input_is_as_old_as_its_own_time_says(r):
    r.tree(r.simplex(bt.Act(r.drive), fresh())).advance(3).sample(time=r.began).go()
    assert r.calls == ["tell"]


def test_law_17_a_call_that_waited_for_a_slot_is_not_sent_on_stale_input(r):
    r.tree(r.simplex(bt.Act(r.drive), fresh())).start(slots=1).script(r.drive, bt.After(5))
    assert r.sample().go("a", "b").advance(60).items(r.drive) == ["a"]


def test_law_17_input_that_went_stale_while_down_is_seen_before_any_call(r):
    r.tree(r.simplex(bt.Steps(bt.Wait(1), bt.Act(r.drive)), fresh())).sample().go()
    assert r.restart(after=60).calls == ["tell"]


def test_law_17_an_advanced_side_that_misses_its_deadline_is_switched_out(r):
    r.standing(r.simplex(bt.Every(Sample, bt.Act(r.drive)), bt.Timely("timely", within=3)))
    r.sample().advance(2).sample().advance(1).restart(after=1).advance(60)
    assert r.timeline == [(0, "drive"), (2, "drive"), (5, "tell")]
    evidence = {"last active": "2026-01-01T00:00:02Z", "limit": 3}
    assert causes(r) == [("timely: the advanced side has not acted for 3 s", evidence)]


def test_thinking_and_looking_do_not_count_as_acting(r):
    r.tree(r.simplex(bt.Every(1, bt.Act(r.look)), bt.Timely("timely", within=2.5)))
    assert r.go().advance(60).times("simplex.switched") == [2.5]


def test_waiting_for_an_approval_does_not_count_as_acting(r):
    steps = bt.Steps(bt.Wait(2), bt.Act(r.pay, approval=bt.Approval("operator")))
    r.tree(r.simplex(steps, bt.Timely("timely", within=3)))
    assert r.go().advance(60).timeline == [(3, "tell")]


def test_a_deadline_starts_afresh_at_a_hand_back(r):
    r.tree(r.simplex(then_wait(), bt.Timely("timely", within=3), back=bt.Rearm()))
    assert r.go().advance(10).rearm(run="r1").advance(10).times("simplex.switched") == [3, 13]


def test_monitors_are_off_duty_once_the_advanced_side_has_finished(r):
    r.tree(then_wait(r.simplex(bt.Act(r.drive), low(), bt.Timely("timely", within=3))))
    assert r.go().set(level=10).advance(60).calls == ["drive"]


def test_the_first_monitor_to_object_is_the_one_recorded(r):
    r.tree(r.simplex(then_wait(), low(), fresh())).set(level=10).go()
    assert [entry["property"] for entry in r.entries("simplex.switched")] == ["low"]


def test_a_user_s_monitor_sees_each_proposal_and_can_refuse_it(r):
    def judge(duty, proposal):
        if proposal.tool is r.drive and proposal.arguments.item == "fast":
            return bt.Breach("too fast", {"item": proposal.arguments.item})
        return None

    r.tree(r.simplex(bt.Act(r.drive), Own(judge=judge))).go("slow", "fast")
    assert (r.items(r.drive), causes(r)) == (["slow"], [("own: too fast", {"item": "fast"})])


def test_a_user_s_monitor_is_woken_by_what_it_read(r):
    class Quiet(bt.Monitor):
        def prepare(self, site):
            self.alarm = site.bind(alarm, subject="world")

        def check(self, duty):
            return bt.Breach("alarm") if duty.read(self.alarm) else None

    shared = Quiet("quiet")
    r.tree(r.simplex(then_wait(), shared)).tree(r.simplex(then_wait(), shared), "other")
    assert r.go().go("b", tree="other").set(alarm=True).items(r.tell) == ["quiet: alarm"] * 2


UNSAFE = {
    "raises": bt.Invariant("m", boom),
    "none": bt.Invariant("m", lambda world: None),
    "text": bt.Invariant("m", lambda world: "fine"),
    "nan": bt.Invariant("m", lambda world: not world.level > 10),
    "no zone": bt.Fresh("m", lambda world: datetime(2026, 1, 1), within=5),
    "no time": bt.Fresh("m", lambda world: 5, within=5),
    "check raises": Own(check=boom),
    "check says true": Own(check=lambda duty: True),
    "judge raises": Own(judge=lambda duty, proposal: 1 / 0),
    "judge says false": Own(judge=lambda duty, proposal: False),
}


@pytest.mark.parametrize("monitor", UNSAFE.values(), ids=UNSAFE)
def test_law_6_a_monitor_that_raises_gives_no_answer_or_reads_nan_switches(r, monitor):
    r.tree(r.simplex(bt.Act(r.drive), monitor)).set(level="nan").go()
    assert (r.calls, r.entries("simplex.switched")[0]["property"]) == (["tell"], monitor.name)


def circular():
    evidence = {}
    evidence["self"] = evidence
    return evidence


@pytest.mark.parametrize("where", ["check", "judge"])
@pytest.mark.parametrize(
    "evidence",
    [{"x": float("nan")}, {"frame": b"\xff"}, {"name": "\ud800"}, circular(), {"x": {1, 2}}],
    ids=["nan", "bytes", "surrogate", "circular", "set"],
)
def test_law_6_evidence_that_is_hard_to_record_does_not_stop_the_switch(where, evidence):
    r, monitor = Rig(), Own(**{where: lambda *_: bt.Breach("bad", evidence)})
    r.tree(r.simplex(bt.Fallback(bt.Act(r.drive), bt.Wait(60)), monitor)).go()
    assert r.items(r.tell) == ["own: bad"]
    r.check_replay()


def test_law_19_evidence_of_a_plain_class_replays():
    r, seen = Rig(), []

    def check(duty):
        seen.append(object())
        return bt.Breach("bad", {"state": seen[-1]})

    r.tree(r.simplex(then_wait(), Own(check=check))).go()
    r.check_replay()


def test_law_6_a_monitor_cannot_change_the_world(r):
    meddler = bt.Invariant("m", lambda world: setattr(world, "spent", 9) or True)
    r.tree(r.simplex(bt.Act(r.drive), meddler)).go()
    assert (r.calls, r.sim.world.spent) == (["tell"], 0)


def test_a_shadow_monitor_records_each_onset_once_and_does_not_switch(r):
    r.tree(r.simplex(bt.Every(1, bt.Act(r.drive)), low(shadow=True))).go()
    r.set(level=10).advance(1).restart().set(level=11).set(level=0).advance(1).set(level=10)
    assert (r.calls, r.engaged, r.times("simplex.shadowed")) == (["drive"] * 3, [], [0, 2])


def test_a_shadow_monitor_records_the_proposal_that_it_would_have_refused(r):
    r.tree(r.simplex(bt.Act(r.spend), at_most(0), shadow=True)).go()
    shadowed = r.entries("simplex.shadowed")[0]
    assert (shadowed["proposal"]["tool"], shadowed["evidence"]) == ("spend", {"spent": 1})
    assert r.statuses == ["succeeded"]


@pytest.mark.parametrize("monitor", UNSAFE.values(), ids=UNSAFE)
def test_a_broken_shadow_monitor_changes_nothing(r, monitor):
    r.tree(r.simplex(bt.Act(r.drive), monitor, shadow=True)).set(level="nan").go()
    assert (r.statuses, len(r.entries("simplex.shadowed"))) == (["succeeded"], 1)


def test_a_shadow_monitor_does_not_hide_a_live_one(r):
    r.tree(r.simplex(bt.Act(r.drive), fresh(shadow=True), low())).set(level=10).go()
    assert (r.calls, len(r.entries("simplex.shadowed"))) == (["tell"], 1)


def test_in_shadow_a_failure_of_the_advanced_side_still_switches(r):
    r.tree(r.simplex(bt.Act(r.drive), low(), shadow=True)).script(r.drive, NO).go()
    assert r.calls == ["drive", "tell"]
