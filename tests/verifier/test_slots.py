"""Calls wait for a slot just as they do on the simulator."""

from random import Random

import bt_exec as bt
from bt_exec.kernel.flow.slots import RESERVED_SLOTS
from bt_exec.temporal import done, once
from tests.verifier.units import jobs, on_job, shop, tool
from tests.verifier.unreduced import space_of, walk_in_step


def crowded(runs, calls, **bounds):
    """Immediate calls have few slots. Each run's last call is of the tool `last`."""
    unit = shop()
    first, last = tool(unit, "first", effect="none", grant=False), tool(unit, "last")
    acts = [bt.Act(first, immediate=True, name=f"first {n}") for n in range(1, calls)]
    on_job(unit, bt.Parallel(*acts, bt.Act(last, immediate=True)))
    return bt.Examples(unit, signals=[jobs(*runs)], **{"faults": 0, "crashes": 0} | bounds)


def test_a_call_with_no_slot_cannot_land_before_the_others():
    def verdict(calls):
        examples = crowded("a", calls)
        first, last = examples.unit.tools.values()
        examples.require("in order", done(last).implies(once(done(first))))
        return bt.verify(examples, max_states=2_000)

    assert verdict(RESERVED_SLOTS).counterexample.property == "in order"
    assert verdict(RESERVED_SLOTS + 1)


def test_the_slots_of_all_runs_count_and_the_counterexample_replays():
    examples = crowded("ab", RESERVED_SLOTS // 2 + 1)
    examples.invariant(name="not b")(lambda landed: all(it.name != "b" for it in landed("last")))
    found = bt.verify(examples, max_states=2_000).counterexample
    # Two signals, two calls that free a slot each, and the call itself.
    assert len(found.steps) == 5
    assert [it.name for it in found.scenario.run(examples.unit).landed("last")] == ["b"]


def test_with_full_slots_it_offers_exactly_the_simulators_next_steps():
    space = space_of(crowded("ab", RESERVED_SLOTS // 2 + 1, faults=1), slots_run_out=True)
    assert walk_in_step(space, Random(3)) > 9
