"""New code never reads a stored history as saying more than it does."""

from contextlib import suppress

import pytest

import bt_exec as bt
from bt_exec.temporal import called, count, done, once, signal
from tests.assurance.rig import Rig, Sample, Verified


def ruled(r, formula, name="p", **options):
    r.unit.require(name, formula(r), on=r.pay, **options)
    return r.tree(bt.Act(r.pay)).tree(bt.Act(r.reserve), "reserving")


def rate(limit):
    return lambda r: count(called(r.pay)) <= limit


def test_the_same_formula_in_new_code_keeps_its_history(r):
    ruled(r, rate(2)).go("a").restart(ruled(Rig(), rate(2)).tree(bt.Wait(1), "new"))
    assert r.go("b", "c").items(r.pay) == ["a", "b"]


@pytest.mark.parametrize(("limit", "paid"), [(1, 2), (4, 4)])
def test_a_limit_may_change(r, limit, paid):
    ruled(r, rate(2)).go(1, 2, 3).restart(ruled(Rig(), rate(limit))).go(4, 5, 6)
    assert len(r.items(r.pay)) == paid


@pytest.mark.parametrize(
    ("formula", "per"), [(lambda r: once(signal(Sample)), "unit"), (rate(2), "run")]
)
def test_another_formula_is_refused_and_the_store_is_untouched(r, formula, per):
    before = ruled(r, rate(2)).go().stored()
    with pytest.raises(bt.StoreError, match="'p' has another formula"):
        r.sim.restart(ruled(Rig(), formula, per=per).unit)
    assert r.stored() == before


def retiring(r):
    r.unit.migration("m", retires="property p")
    return r


@pytest.mark.parametrize("name", ["p", "q"])
def test_a_retired_property_starts_with_an_empty_history(r, name):
    ruled(r, rate(1)).go("a").restart(ruled(retiring(Rig()), rate(1), name))
    assert r.go("b", "c").items(r.pay) == ["a", "b"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (lambda r: once(signal(Verified)), lambda r: once(signal(Verified), within=5)),
        (lambda r: once(signal(Verified), within=500), lambda r: once(signal(Verified), within=5)),
        (
            lambda r: ~once(signal(Verified), within=5),
            lambda r: ~once(signal(Verified), within=500),
        ),
        (lambda r: once(done(r.reserve)), lambda r: once(done(r.look))),
        (lambda r: count(signal(Sample)) <= 1, lambda r: count(signal(Sample)) <= 3),
    ],
    ids=["new bound", "shorter permit", "longer ban", "another tool", "count was cut"],
)
def test_a_changed_formula_is_refused_or_holds_as_written(r, old, new):
    ruled(r, old).send(Verified(item="")).go(tree="reserving")
    for _ in range(5):
        r.sample()
    with suppress(bt.StoreError):
        r.restart(ruled(Rig(), new), after=60).go("b")
    assert r.items(r.pay) == []


def test_a_property_that_was_dropped_for_a_time_does_not_trust_its_old_history(r):
    def unflagged(r):
        return once(signal(Verified)) & ~once(signal(Sample))

    ruled(r, unflagged).send(Verified(item="")).restart(ruled(retiring(Rig()), rate(9), "q"))
    r.sample().restart(ruled(Rig(), unflagged)).go()
    assert r.items(r.pay) == []
