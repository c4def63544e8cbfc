"""Faults that random days found, each cut down to its cause."""

import bt_exec as bt
from tests.calls.rig import Rig, acts


def test_law_12_the_gate_passes_over_a_queued_call_that_a_loop_has_since_dropped():
    rig = Rig()
    rig.unit.rule(rig.work)(lambda world: world.allowed)
    turn = bt.Fallback(bt.Parallel(*acts(rig.work, rig.book)), bt.Wait(0))
    sim = rig.simulate(bt.Every(5, turn))
    sim.set(allowed=False)
    sim.go()
    assert (sim.sent, sim.entries("call.withdrawn", "tool")) == ([], ["book"])
    sim.set(allowed=True)
    sim.advance(5)
    assert sim.effects == ["work", "book"]
