"""What a fallback may do, and how long it keeps control."""

import pytest

import bt_exec as bt
from bt_exec.commands.rearm import RearmAsked
from tests.assurance.rig import Sample, alarm, is_very_low, low, then_wait


@pytest.mark.parametrize(
    ("outcome", "paid", "status"),
    [(..., ["first"], "failed"), (bt.Refused, ["again"], "succeeded")],
)
def test_law_17_a_recovering_fallback_pays_only_if_the_advanced_side_has_not(
    r, outcome, paid, status
):
    first, again = (bt.Act(r.pay, {"item": item}) for item in ("first", "again"))
    r.tree(r.simplex(first, low(), fallback=again, recovers=True))
    r.script(r.pay, bt.After(2, outcome)).go().set(level=10).advance(60)
    assert (r.items(r.pay), r.statuses) == (paid, [status])
    assert len(r.entries("run.escalated")) == (status == "failed")


def test_law_17_a_reflex_may_not_close_the_scope_of_an_immediate_fallback(r):
    r.unit.reflex("stop", when=alarm, closes="money")
    r.tree(r.simplex(bt.Wait(1), fallback=bt.Act(r.reserve), immediate=True))
    with pytest.raises(bt.DefinitionError, match="job/fallback/reserve: it must act at once"):
        bt.check(r.unit)


def test_law_17_a_rearm_does_not_release_a_switch_made_after_it_was_asked(r):
    r.tree(r.simplex(then_wait(), low(), scope="unit", back=bt.Rearm())).go()
    asked_at = r.sim._instant()
    r.advance(1).set(level=10).set(level=0)
    assert r.sim._submit(RearmAsked("simplex", "", "olga", asked_at)).reason == "stale"
    assert r.engaged == [("simplex", None)]


@pytest.mark.parametrize(
    ("back", "calls"),
    [(None, ["drive", "brake"]), (bt.Dwell(is_very_low, 5), ["drive", "brake", "drive"])],
)
def test_law_17_a_standing_fallback_that_has_finished_keeps_control_across_a_restart(
    r, back, calls
):
    loop = bt.Every(Sample, bt.Act(r.drive))
    r.standing(r.simplex(loop, low(), fallback=bt.Act(r.brake), immediate=True, back=back))
    r.sample().set(level=10).set(level=0).restart(after=10).advance(5).sample()
    assert (r.calls, r.statuses) == (calls, ["waiting"])
