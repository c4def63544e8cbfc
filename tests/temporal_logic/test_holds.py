"""Temporal properties as Simplex monitors."""

from datetime import timedelta

import pytest

import bt_exec as bt
from bt_exec.temporal import called, count, done, once, refused, signal
from tests.assurance.rig import NO, Sample, Verified, then_wait


def item(subject):
    return subject.item


def stubborn(r):
    return bt.Retry(None, bt.Act(r.drive), pause=60)


def calm(**options):
    return bt.Holds("calm", count(refused(), within=timedelta(minutes=10)) <= 3, **options)


def test_no_payment_before_the_customer_is_verified(r):
    verified = bt.Holds("verified", called(r.pay).implies(once(signal(Verified))), per=item)
    r.tree(r.simplex(bt.Act(r.pay), verified)).send(Verified(item="ann")).go("ann", "bob")
    [switched] = r.entries("simplex.switched")
    assert (r.items(r.pay), r.engaged) == (["ann"], [("simplex", "r2")])
    assert (switched["evidence"], switched["proposal"]["tool"]) == ({"key": "bob"}, "pay")


def test_at_most_3_refusals_in_10_minutes(r):
    r.tree(r.simplex(stubborn(r), calm())).script(r.drive, then=NO).go().advance(70).restart()
    assert r.advance(1000).timeline == [*((60 * n, "drive") for n in range(4)), (180, "tell")]
    times = [f"2026-01-01T00:0{minute}:00Z" for minute in range(4)]
    assert r.entries("simplex.switched")[0]["evidence"] == {
        "counts": [{"at least": 4, "latest": times}],
        "event": "refused drive",
    }


@pytest.mark.parametrize(("pause", "switches"), [(200, 1), (200.000001, 0)])
def test_refusals_that_are_far_enough_apart_never_switch(r, pause, switches):
    r.tree(r.simplex(bt.Retry(None, bt.Act(r.drive), pause=pause), calm()))
    assert len(r.script(r.drive, then=NO).go().advance(3000).engaged) == switches


@pytest.mark.parametrize(("per", "time"), [("unit", 60), ("run", 180), (item, 180)])
def test_refusals_are_counted_for_whom_the_monitor_says(r, per, time):
    r.tree(r.simplex(stubborn(r), calm(per=per))).script(r.drive, then=NO).go("a", "b")
    assert r.advance(1000).times("simplex.switched") == [time, time]


def test_a_history_per_key_outlasts_its_run(r):
    r.tree(
        r.simplex(bt.Act(r.pay), bt.Holds("once", count(called(r.pay)) <= 1, per=item)), again=True
    )
    assert (r.go("a", "b", "a").items(r.pay), r.engaged) == (["a", "b"], [("simplex", "r3")])


def test_one_rogue_puts_the_whole_backlog_on_the_fallback_after_exactly_the_limit(r):
    advanced = bt.Fallback(bt.Act(r.drive), bt.Act(r.pay))
    r.tree(r.simplex(advanced, calm(), scope="unit")).start(slots=1).script(r.drive, then=NO)
    with r.burst():
        r.go(*range(80))
    assert [r.calls.count(tool) for tool in ("drive", "pay", "tell")] == [4, 3, 77]
    assert len(r.entries("simplex.switched")) == 1


def test_a_rate_holds_exactly_under_concurrency_and_resends(r):
    r.tree(r.simplex(bt.Act(r.pay), bt.Holds("rate", count(called(r.pay), within=60) <= 3)))
    r.script(r.pay, bt.Unknown(), bt.Busy("later"), bt.After(5))
    with r.burst():
        r.go(*range(10))
    assert (sorted(r.advance(30).items(r.pay)), len(r.engaged)) == (["0", "1", "2"], 7)


def test_a_breach_of_a_moment_switches_runs_that_were_not_ticked_in_it(r):
    r.tree(r.simplex(then_wait(), bt.Holds("p", ~signal(Sample, lambda s: s.item == "bad"))))
    r.go(*range(80))
    with r.burst():
        r.sample("bad").sample("good").sample("good")
    assert len(r.engaged) == 80


@pytest.mark.parametrize(("scope", "calls"), [("run", ["pay"]), ("unit", ["tell"])])
def test_a_breach_from_before_a_run_counts_only_for_a_unit_wide_switch(r, scope, calls):
    r.tree(r.simplex(bt.Act(r.pay), bt.Holds("p", ~signal(Sample)), scope=scope))
    assert r.sample().go().calls == calls


@pytest.mark.parametrize(("scope", "run"), [("run", "r1"), ("unit", "")])
def test_a_rearm_forgives_past_breaches_but_not_one_that_lasts(r, scope, run):
    few = bt.Holds("few", count(signal(Sample), within=10) <= 1)
    r.tree(r.simplex(then_wait(), few, scope=scope, back=bt.Rearm())).go().sample().sample()
    r.advance(10).rearm(run=run).advance(1).rearm(run=run).advance(60)
    assert (r.times("simplex.switched"), r.engaged) == ([0, 10], [])


def test_a_breach_by_a_run_s_last_call_is_a_switch_before_the_next_run_acts(r):
    r.tree(r.simplex(bt.Act(r.pay), bt.Holds("one", count(done(r.pay)) <= 0), scope="unit"))
    assert r.go("a", "b").items(r.pay) == ["a"]


def test_law_6_a_history_that_missed_an_event_switches(r):
    r.tree(r.simplex(then_wait(), bt.Holds("p", ~signal(Sample, lambda s: int(s.item) > 0))))
    [switched] = r.go().sample("0").sample("?").entries("simplex.switched")
    assert "ValueError" in switched["evidence"]["error"]


def test_in_shadow_a_breach_is_recorded_and_the_call_goes_out(r):
    r.tree(r.simplex(bt.Act(r.pay), bt.Holds("never", ~called(r.pay), shadow=True))).go()
    assert (r.statuses, r.entries("simplex.shadowed")[0]["proposal"]["tool"]) == (
        ["succeeded"],
        "pay",
    )


def test_in_shadow_a_later_breach_is_recorded_too(r):
    few = bt.Holds("few", count(signal(Sample), within=10) <= 0, shadow=True)
    r.tree(r.simplex(then_wait(), few)).go().sample().advance(100).sample()
    assert r.times("simplex.shadowed") == [0, 100]


def test_one_property_serves_as_a_rule_and_in_several_trees_with_one_history(r):
    rate = count(called(r.pay)) <= 2
    r.unit.require("rate", rate)
    for name in ("job", "other"):
        r.tree(r.simplex(bt.Act(r.pay), bt.Holds("rate", rate)), name)
    assert r.go("a").go("b", "c", tree="other").calls == ["pay", "pay", "tell"]
