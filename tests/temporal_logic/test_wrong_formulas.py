"""A wrong formula fails when the unit is built, and says what to write."""

import pytest

import bt_exec as bt
from bt_exec.temporal import called, count, once, previously, refused, signal, since, world
from tests.assurance.rig import Case, Rig, Sample, alarm


def rule(r, formula, **options):
    r.unit.require("p", formula, **{"on": r.pay} | options)


def keyless(r):
    r.standing(r.simplex(bt.Wait(1), bt.Holds("p", refused(), per=lambda call: call.item)))


def two_of_one_name(r):
    rule(r, refused())
    r.tree(r.simplex(bt.Wait(1), bt.Holds("p", called(r.pay))))


WRONG = {
    "and": (lambda r: refused() and refused(), "combine formulas"),
    "function": (lambda r: once(alarm), r"world\(check\)"),
    "tool": (lambda r: previously(r.pay), r"called\(tool\)"),
    "bare count": (lambda r: rule(r, count(refused())), "<= n"),
    "equal count": (lambda r: rule(r, count(refused()) == 3), "<= n"),
    "chained count": (lambda r: 1 <= count(refused()) <= 3, "combine formulas"),
    "huge count": (lambda r: count(refused()) <= 10**6, "budget"),
    "fraction": (lambda r: count(refused()) < 2.5, "whole number"),
    "text": (lambda r: count(refused()) < "3", "whole number"),
    "negative window": (lambda r: once(refused(), within=-1), "within is -1"),
    "empty window": (lambda r: since(refused(), refused(), after=5, within=4), "empty"),
    "narrow window": (lambda r: once(refused(), after=5, within=5), "too narrow"),
    "not a signal": (lambda r: signal(Case), "Signal"),
    "name of a tool": (lambda r: rule(r, called("pay")), "not a tool"),
    "stranger's tool": (lambda r: rule(r, called(Rig().pay)), "another unit"),
    "judges nothing": (lambda r: rule(r, refused(), on=()), "on="),
    "per": (lambda r: rule(r, refused(), per="key"), "per is 'key'"),
    "per takes two": (lambda r: rule(r, refused(), per=lambda a, b: a), "one parameter"),
    "signal per run": (lambda r: rule(r, signal(Sample), per="run"), "no run"),
    "world's past per run": (lambda r: rule(r, once(world(alarm)), per="run"), "per unit"),
    "world of a value": (lambda r: rule(r, world(True)), "property p"),
    "per key without a key": (keyless, "key="),
    "monitor of a function": (
        lambda r: r.tree(r.simplex(bt.Wait(1), bt.Holds("p", alarm))),
        "not a formula",
    ),
    "one name twice": (two_of_one_name, "two properties are named 'p'"),
}


@pytest.mark.parametrize(("define", "message"), WRONG.values(), ids=WRONG)
def test_a_wrong_formula_is_refused_with_a_reason(r, define, message):
    with pytest.raises(bt.DefinitionError, match=message):
        define(r)
        bt.check(r.unit)
