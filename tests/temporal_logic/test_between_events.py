"""Between events windows move on, and what holds of the world goes on holding."""

from hypothesis import given
from hypothesis import strategies as st

import bt_exec as bt
from bt_exec.kernel.build.history import Evaluator
from bt_exec.temporal import called, count, historically, once, signal, since, world
from tests.assurance.rig import Sample, Verified, alarm, is_low, ready, then_wait
from tests.temporal_logic.formulas import (
    ATOMS,
    SECOND,
    TRACES,
    VALUES,
    WINDOWS,
    by_definition,
    formulas,
    ours,
    readings,
    seeded,
)

WORLD = {"a": world(alarm), "b": world(ready)}
STATES = st.sampled_from(["a", "b", ("not", None, "a"), ("or", None, "a", "b")])
OF_THE_WORLD = st.one_of(
    st.tuples(st.just("since"), WINDOWS, STATES, STATES),
    st.tuples(st.sampled_from(["once", "historically"]), WINDOWS, STATES),
)


@seeded(300, shrink=False)
@given(OF_THE_WORLD, VALUES, st.lists(st.none() | st.none() | VALUES, min_size=20, max_size=20))
def test_a_formula_of_the_world_reads_as_if_the_world_were_sampled_all_the_time(
    shape, values, changes
):
    evaluator = Evaluator(ours(shape, WORLD))

    def atoms():
        return {WORLD[name]: value for name, value in values.items()}

    reading = evaluator.at_event(None, 0, atoms())
    memory, times, trace, got = reading.memory, [0], [values], [reading.holds]
    for time, change in enumerate(changes, 1):
        earlier, reading = reading, evaluator.glance(memory, time * SECOND, atoms())
        if earlier.holds != reading.holds:
            assert earlier.changes_at is not None and earlier.changes_at <= time * SECOND
        times, trace, got = [*times, time], [*trace, values], [*got, reading.holds]
        if change:
            values = change
            reading = evaluator.at_event(memory, time * SECOND, atoms())
            memory = reading.memory
            times, trace, got = [*times, time], [*trace, values], [*got, reading.holds]
    assert got == by_definition(shape, times, trace)


@seeded(200)
@given(formulas(counts=True), TRACES)
def test_a_glance_keeps_its_answer_until_its_timer(shape, trace):
    formula = ours(shape)
    *_, last = readings(formula, range(len(trace)), trace)
    evaluator, quiet = Evaluator(formula), dict.fromkeys(ATOMS.values(), False)
    start = (len(trace) - 1) * SECOND
    instants = [start + half * SECOND // 2 + extra for half in range(14) for extra in (0, 1)]
    looked = evaluator.glance(last.memory, start, quiet)
    for now in instants:
        while looked.changes_at is not None and looked.changes_at <= now:
            due, looked = looked.changes_at, evaluator.glance(last.memory, looked.changes_at, quiet)
            assert looked.changes_at is None or looked.changes_at > due
        assert evaluator.glance(last.memory, now, quiet).holds == looked.holds


def watch(r, formula):
    return r.tree(r.simplex(then_wait(), bt.Holds("p", formula)))


def test_a_missed_heartbeat_switches_with_no_event(r):
    watch(r, once(signal(Sample), within=3)).sample().go().advance(3).sample()
    assert r.restart(after=1).advance(60).times("simplex.switched") == [6.000001]


def test_a_state_of_the_world_may_last_only_so_long(r):
    watch(r, once(world(is_low), within=5)).go().advance(100).set(level=10).advance(5)
    r.set(level=0).advance(100).set(level=10).advance(2).set(level=11).advance(100)
    assert r.times("simplex.switched") == [210.000001]


def test_a_window_that_opens_later_switches_when_it_opens(r):
    watch(r, ~once(signal(Sample), after=4, within=6)).go().sample().advance(60)
    assert r.times("simplex.switched") == [4]


def test_a_count_that_falls_too_low_switches_with_no_event(r):
    watch(r, count(signal(Sample), within=10) >= 2).sample().advance(3).sample().go().advance(60)
    assert r.times("simplex.switched") == [10.000001]


def test_a_world_that_stays_as_it_is_needs_no_timer(r):
    watch(r, once(world(is_low), within=1) & historically(world(is_low), within=1)).go()
    before = len([*r.sim.ledger()])
    assert len([*r.advance(1000).sim.ledger()]) == before


def test_a_lapse_of_the_world_that_no_run_saw_still_switches(r):
    watch(r, world(is_low)).go(*range(80))
    with r.burst():
        r.set(level=10).set(level=0)
    assert len(r.engaged) == 80


def test_a_rule_can_ask_that_the_world_has_been_calm_for_a_time(r):
    r.unit.require("calm", called(r.pay).implies(historically(world(is_low), within=10)))
    r.tree(bt.Act(r.pay)).go("first").set(level=10).advance(100).go("during").set(level=0)
    r.advance(10).go("too soon").advance(0.000001).go("after")
    assert r.items(r.pay) == ["first", "after"]


def test_a_state_of_the_world_must_have_held_from_the_start_event_on(r):
    r.unit.require("p", called(r.pay).implies(since(world(is_low), signal(Verified))))
    r.tree(bt.Act(r.pay)).set(level=10).send(Verified(item="")).advance(60).set(level=0).go("a")
    assert r.send(Verified(item="")).go("b").items(r.pay) == ["b"]
