"""A wrong definition fails when the unit is built, and says what is wrong."""

import pytest
from pydantic import BaseModel

import bt_exec as bt
from bt_exec.temporal import called
from tests.assurance.rig import Case, Rig, alarm, is_low, low


def simplex(r, *monitors, **options):
    return r.tree(r.simplex(bt.Wait(1), *monitors, **options))


def look_ahead(r, tool=None, **options):
    usual = {"state": alarm, "measured": alarm, "plant": max, "safe": bool, "period": 1}
    return simplex(r, bt.LookAhead("fence", tool or r.drive, **usual | options))


def two_unit_wide(r, first, second):
    simplex(r, scope="unit", back=first)
    r.tree(r.simplex(bt.Wait(1), scope="unit", back=second), "other")


def below(limit):
    return bt.Dwell(lambda world: world.level < limit, 5)


def ask(r):
    return bt.Act(r.think)


class Needy(BaseModel):
    x: int


WRONG = {
    "reasoner in a reflex": (lambda r: r.unit.reflex("x", when=alarm, do=ask(r)), "reasoner"),
    "reasoner in a fallback": (lambda r: simplex(r, fallback=bt.Steps(ask(r))), "reasoner"),
    "reasoner deep in a fallback": (
        lambda r: simplex(r, fallback=r.simplex(ask(r), name="inner")),
        "reasoner",
    ),
    "reasoner as a monitor": (lambda r: simplex(r, bt.Invariant("m", r.think)), "reasoner|tool"),
    "reasoner as a reflex": (lambda r: r.unit.reflex("x", when=r.think), "reasoner|tool"),
    "reflex closes nothing known": (lambda r: r.unit.reflex("x", when=alarm, closes="y"), "'y'"),
    "reflex priority": (lambda r: r.unit.reflex("x", when=alarm, priority=-1), "0 to 999"),
    "reflex aborts": (lambda r: r.unit.reflex("x", when=alarm, aborts="no"), "aborts"),
    "reflex does a tool": (lambda r: r.unit.reflex("x", when=alarm, do=r.brake), "bt.Act"),
    "reflex onset": (lambda r: r.unit.reflex("x", when=alarm, onset="incident"), "reflex x"),
    "subsume of nothing": (lambda r: bt.Subsume(planner=bt.Wait(1)), "one or more reflexes"),
    "subsume of a stranger": (
        lambda r: r.tree(bt.Subsume(Rig().unit.reflex("x", when=alarm), planner=bt.Wait(1))),
        "another unit",
    ),
    "scope": (lambda r: simplex(r, scope="tree"), "job: scope is 'tree'"),
    "back": (lambda r: simplex(r, back=bt.Rearm), "job: back is"),
    "role": (lambda r: simplex(r, back=bt.Rearm("pilot")), "no role 'pilot'"),
    "dwell time": (lambda r: simplex(r, back=bt.Dwell(is_low, 0)), "dwell is zero"),
    "dwell swapped": (lambda r: simplex(r, back=bt.Dwell(5, is_low)), "job"),
    "two rules": (lambda r: two_unit_wide(r, None, bt.Rearm()), "another back="),
    "two thresholds": (lambda r: two_unit_wide(r, below(5), below(1)), "another back="),
    "bare function": (lambda r: simplex(r, is_low), "bt.Invariant"),
    "bare formula": (lambda r: simplex(r, ~called(r.pay)), "bt.Holds"),
    "bare monitor": (
        lambda r: r.tree(bt.Simplex(advanced=bt.Wait(1), fallback=bt.Wait(1), monitors=low())),
        "monitors",
    ),
    "side is a tool": (lambda r: bt.Simplex(advanced=r.pay, fallback=bt.Wait(1)), "bt.Act"),
    "one name twice": (lambda r: simplex(r, low(), low()), "two monitors are named 'low'"),
    "no name": (lambda r: bt.Invariant(is_low, "low"), "name first"),
    "no function": (lambda r: simplex(r, bt.Invariant("m", True)), "job"),
    "fresh": (lambda r: bt.Fresh("m", alarm, within=0), "m: within is zero"),
    "timely": (lambda r: bt.Timely("m", within=float("nan")), "m: within is nan"),
    "stranger's tool": (lambda r: look_ahead(r, Rig().drive), "another unit"),
    "half a roll-out": (lambda r: look_ahead(r, fallback=abs), "at_rest="),
    "delay": (lambda r: look_ahead(r, delay=-1), "fence: delay"),
    "plant": (lambda r: look_ahead(r, plant=None), "plant"),
    "fallback is a command": (lambda r: look_ahead(r, fallback=-1, at_rest=bool), "fallback"),
    "most steps": (
        lambda r: look_ahead(r, fallback=abs, at_rest=bool, max_steps=0),
        "max_steps",
    ),
    "period": (lambda r: bt.Every(0, bt.Wait(1)), "period is zero"),
    "beat is no signal": (lambda r: r.standing(bt.Every(Case, bt.Wait(1))), "Signal"),
    "every swapped": (lambda r: bt.Every(bt.Wait(1), 5), "goes first"),
    "sample of a period": (
        lambda r: r.standing(bt.Every(1, bt.Act(r.pay, lambda sample, world: sample))),
        "sample",
    ),
    "standing state": (lambda r: r.standing(bt.Wait(1), state=Needy), "defaults"),
    "standing without brackets": (lambda r: r.unit.standing(lambda: bt.Wait(1)), "standing"),
    "standing has no signal": (
        lambda r: r.standing(bt.Act(r.pay, lambda signal, world: signal)),
        "signal",
    ),
}


@pytest.mark.parametrize(("define", "message"), WRONG.values(), ids=WRONG)
def test_a_wrong_definition_is_refused_with_a_reason(r, define, message):
    with pytest.raises(bt.DefinitionError, match=message):
        define(r)
        bt.check(r.unit)


def test_a_reasoner_may_be_on_the_advanced_side(r):
    assert r.tree(r.simplex(ask(r))).go().statuses == ["succeeded"]


def test_unit_wide_switches_may_share_a_rule_that_is_built_twice(r):
    two_unit_wide(r, below(5), below(5))
    bt.check(r.unit)


def test_a_unit_wide_switch_may_have_the_name_of_a_tree_whose_root_is_a_simplex(r):
    simplex(r).tree(r.simplex(bt.Wait(1), scope="unit", name="job"), "other")
    bt.check(r.unit)
