"""Formulas mean what reelay says, and what their definitions say over the whole trace."""

import json
from dataclasses import replace
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bt_exec.kernel.build import history
from bt_exec.temporal import count, once, since
from tests.sizes import sizes
from tests.temporal_logic.formulas import (
    ATOMS,
    TRACES,
    by_definition,
    by_evaluator,
    by_reelay,
    by_simulator,
    formulas,
    ours,
    readings,
    seeded,
)

RESTARTS = st.sets(st.integers(0, 23), max_size=6)
GAPS = st.lists(st.sampled_from([0, 0, 1, 1, 2, 3, 7]), min_size=24, max_size=24)


def agrees_with_reelay(shape, trace):
    assert by_evaluator(shape, range(len(trace)), trace) == by_reelay(shape, trace)


@pytest.mark.parametrize("examples", sizes(40, 150))
def test_the_evaluator_agrees_with_reelay(examples):
    seeded(examples)(given(formulas(), TRACES)(agrees_with_reelay))()


@seeded(40)
@given(formulas(), TRACES, RESTARTS)
def test_a_unit_agrees_with_reelay_across_restarts(shape, trace, restarts):
    assert by_simulator(shape, range(len(trace)), trace, restarts) == by_reelay(shape, trace)


@seeded(400)
@given(formulas(counts=True), TRACES, GAPS)
def test_the_evaluator_meets_the_definition_with_counts_and_irregular_times(shape, trace, gaps):
    times = [*accumulate(gaps)][: len(trace)]
    assert by_evaluator(shape, times, trace) == by_definition(shape, times, trace)


@seeded(40)
@given(formulas(counts=True), TRACES, GAPS, RESTARTS)
def test_a_unit_meets_the_definition_across_restarts(shape, trace, gaps, restarts):
    times = [*accumulate(gaps)][: len(trace)]
    assert by_simulator(shape, times, trace, restarts) == by_definition(shape, times, trace)


EXTENDED, AT_EVENT = history._extended, history.Evaluator.at_event


def opens_late(stretches, since, first, last):
    return EXTENDED(stretches, since, first + 1, last)


def closes_early(stretches, since, first, last):
    return EXTENDED(stretches, since, first, last - 1)


def keeps_only_the_last_stretch(*given):
    return EXTENDED(*given)[-1:]


def forgets_the_last_event(self, *given):
    reading = AT_EVENT(self, *given)
    now, values, kept = reading.memory
    return replace(reading, memory=[now, [False] * len(values), kept])


@pytest.mark.parametrize(
    ("owner", "name", "broken"),
    [
        (history, "_extended", opens_late),
        (history, "_extended", closes_early),
        (history, "_extended", keeps_only_the_last_stretch),
        (history.Evaluator, "at_event", forgets_the_last_event),
    ],
)
def test_the_oracle_catches_a_broken_evaluator(monkeypatch, owner, name, broken):
    monkeypatch.setattr(owner, name, broken)
    with pytest.raises(AssertionError):
        seeded(150, shrink=False)(given(formulas(), TRACES)(agrees_with_reelay))()


@pytest.mark.parametrize(
    "formula",
    [
        once(ATOMS["a"]),
        once(ATOMS["a"], after=20, within=21),
        since(ATOMS["b"], ATOMS["a"], after=5),
        count(ATOMS["a"]) <= 3,
        count(ATOMS["a"], within=10**6) <= 3,
        ours(("historically", (2, 5), ("pre", None, ("once", (1, 2), "a")))),
    ],
)
def test_the_memory_does_not_grow_with_the_trace(formula):
    times = range(1000, 2000)
    trace = [{"a": time % 3 == 0, "b": True} for time in times]
    sizes = [len(json.dumps(reading.memory)) for reading in readings(formula, times, trace)]
    # A count's tally may gain a digit.
    assert max(sizes[100:]) <= max(sizes[:100]) + 1
