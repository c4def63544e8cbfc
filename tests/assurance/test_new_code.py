"""Switches and monitors across a restart with changed code."""

from contextlib import suppress

import pytest

import bt_exec as bt
from bt_exec.temporal import count, signal
from tests.assurance.rig import Rig, Sample, alarm, is_very_low, low, ready, then_wait


def guarded(r, *monitors, **options):
    return r.tree(r.simplex(bt.Steps(bt.WaitUntil(ready), bt.Act(r.pay)), *monitors, **options))


def switched(r, **options):
    return guarded(r, low(), **options).go().set(level=10).set(level=0, ready=True)


@pytest.mark.parametrize("scope", ["run", "unit"])
def test_law_17_dropping_the_monitor_does_not_release_its_switch(r, scope):
    switched(r, scope=scope).restart(guarded(Rig(), scope=scope)).advance(60)
    assert (r.calls, len(r.engaged)) == (["tell"], 1)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"scope": "run"}, {"scope": "unit"}),
        ({"scope": "unit"}, {"scope": "run"}),
        ({"scope": "unit"}, {"scope": "unit", "name": "renamed"}),
    ],
    ids=["wider", "narrower", "renamed"],
)
def test_law_17_a_change_of_scope_or_name_does_not_hand_a_switched_run_back(r, old, new):
    switched(r, **old)
    with suppress(bt.StoreError):
        r.restart(guarded(Rig(), low(), **new))
    assert r.set(level=1).advance(60).items(r.pay) == []


def test_new_code_may_declare_a_rule_for_a_switch_that_had_none(r):
    switched(r, scope="unit").restart(guarded(Rig(), low(), scope="unit", back=bt.Rearm()))
    assert [switch.back for switch in r.sim.switches()] == ["rearm"]
    assert r.rearm().calls == ["tell", "pay"]


def test_a_retired_switch_holds_no_reflex(r):
    new = Rig()
    new.unit.migration("m", retires=["tree job", "switch simplex"])
    for each in (r, new):
        each.unit.reflex("restricted", when=lambda switches: "simplex" in switches, closes="money")
    switched(r, scope="unit", back=bt.Rearm()).restart(new.tree(bt.Act(new.pay), "plain"))
    assert r.go("b", tree="plain").items(r.pay) == ["b"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([], [bt.Invariant("ready", ready)]),
        ([], [bt.Timely("t", within=2)]),
        ([bt.Timely("t", within=500)], [bt.Timely("t", within=2)]),
        ([bt.Invariant("ready", ready, shadow=True)], [bt.Invariant("ready", ready)]),
        (
            [bt.Fresh("f", lambda world: world.measured, within=500)],
            [bt.Fresh("f", lambda world: world.measured, within=2)],
        ),
        (
            [bt.Holds("few", count(signal(Sample)) <= 5)],
            [bt.Holds("few", count(signal(Sample)) <= 0)],
        ),
    ],
    ids=["new invariant", "new deadline", "shorter deadline", "out of shadow", "fresher", "fewer"],
)
def test_a_stricter_monitor_applies_to_runs_that_are_waiting(r, old, new):
    guarded(r, *old).sample().go().restart(guarded(Rig(), *new), after=5)
    assert r.calls == ["tell"]


@pytest.mark.parametrize("scope", ["run", "unit"])
@pytest.mark.parametrize("time", [5, 50])
def test_a_changed_dwell_time_applies_to_a_switch_that_is_waiting(r, scope, time):
    switched(r, scope=scope, back=bt.Dwell(is_very_low, 20))
    r.restart(guarded(Rig(), low(), scope=scope, back=bt.Dwell(is_very_low, time))).advance(60)
    assert r.times("switch.released") == [time]


def test_law_17_a_new_dwell_condition_gets_no_credit_for_the_time_of_the_old_one(r):
    switched(r, scope="unit", back=bt.Dwell(is_very_low, 10)).advance(9).set(alarm=True)
    r.restart(guarded(Rig(), low(), scope="unit", back=bt.Dwell(alarm, 10))).advance(60)
    assert r.times("switch.released") == [19]


def test_law_21_a_standing_run_that_no_longer_fits_is_parked_and_not_doubled(r):
    new = Rig()
    r.standing(bt.Every(1, bt.Act(r.drive))).advance(0)
    r.restart(new.standing(bt.Every(1, bt.Act(new.brake)))).advance(5)
    assert (r.calls, r.statuses) == (["drive"], ["parked"])


def test_a_unit_wide_switch_holds_for_the_standing_run_that_follows_a_cancelled_one(r):
    r.standing(r.simplex(then_wait(bt.Act(r.drive)), low(), scope="unit")).set(level=10)
    r.set(level=0).sim.cancel("r1", by="olga")
    assert r.restart().calls == ["drive", "tell", "tell"]


def test_a_changed_period_applies_to_a_standing_run_that_is_waiting(r):
    new = Rig()
    r.standing(bt.Every(500, bt.Act(r.drive))).advance(0)
    r.restart(new.standing(bt.Every(2, bt.Act(new.drive)))).advance(4)
    assert r.timeline == [(0, "drive"), (2, "drive"), (4, "drive")]
