"""Law 17: a standing run's switch outlives the run, a restart and a deploy."""

import pytest
from py_trees.decorators import FailureIsSuccess

import bt_exec as bt
from tests.deploys.shop import deploy

SHAPES = {
    "fallback finishes": lambda simplex, halt: simplex(bt.Act(halt)),
    "fallback fails": lambda simplex, halt: simplex(bt.Condition(lambda: False)),
    "fallback recovers": lambda simplex, halt: simplex(bt.Act(halt), recovers=True),
    "failure is hidden": lambda simplex, halt: FailureIsSuccess("anyway", simplex(bt.Act(halt))),
    "in a loop": lambda simplex, halt: bt.Repeat(2, simplex(bt.Act(halt), recovers=True)),
    "fallback waits": lambda simplex, halt: simplex(bt.Wait("9d")),
}


def desk(shape="fallback finishes", tree="trading", name="guard"):
    unit = bt.Unit("desk", roles={"risk": "rita"})
    trade, halt = (unit.tool(lambda: None, name=each, grant=True) for each in ("trade", "halt"))

    def simplex(fallback, **keywords):
        loop = bt.Repeat(None, bt.Act(trade), every=60)
        back = bt.Rearm("risk")
        return bt.Simplex(advanced=loop, fallback=fallback, back=back, name=name, **keywords)

    unit.standing(name=tree)(lambda: bt.Steps(SHAPES[shape](simplex, halt)))
    return unit


def tripped(shape="fallback finishes"):
    sim = bt.Simulator(desk(shape))
    sim.script("trade", bt.Refused("margin call"))
    sim.advance(1)
    return sim


def trades_only_once_rearmed(sim):
    sim.restart(after=5)
    sim.advance(600)
    [switch] = sim.switches()
    assert not sim.rearm(switch.name, run=switch.run, by="olga").accepted
    assert not sim.landed("trade")
    assert sim.rearm(switch.name, run=switch.run, by="rita").accepted
    sim.restart()
    sim.advance(60)
    assert sim.landed("trade")


@pytest.mark.parametrize("shape", SHAPES)
def test_law_17_a_restart_releases_no_switch_of_a_standing_tree(shape):
    trades_only_once_rearmed(tripped(shape))


def test_law_17_nor_does_a_cancel_or_a_prune():
    sim = tripped("fallback waits")
    sim.cancel("trading", by="olga")
    sim.advance(1)
    sim.prune(keep=0, by="olga")
    trades_only_once_rearmed(sim)


def test_a_fallback_that_has_finished_is_not_run_again_and_a_rearm_starts_the_next_run():
    sim = tripped()
    sim.restart()
    sim.rearm("guard", run="trading", by="rita")
    assert [a.tool for a in sim.attempts if a.landed] == ["halt", "trade"]


@pytest.mark.parametrize("shape", ["fallback finishes", "fallback recovers", "fallback waits"])
@pytest.mark.parametrize("change", [{"tree": "dealing"}, {"name": "shield"}], ids=["tree", "node"])
def test_law_17_nor_does_a_new_name(shape, change):
    sim = tripped(shape)
    deploy(sim, desk(shape, **change), "renames")
    trades_only_once_rearmed(sim)


def test_law_17_nor_does_cancelling_the_run_that_a_renamed_node_has_parked():
    sim, unit = tripped("fallback waits"), desk("fallback waits", name="shield")
    unit.migration("m", tree="trading", renames={"trading/guard": "shield"})
    sim.restart(unit)
    sim.cancel("trading", by="olga")
    trades_only_once_rearmed(sim)


def test_retiring_the_switch_gives_control_back():
    sim, unit = tripped(), desk()
    unit.migration("m", retires="switch trading/guard")
    sim.restart(unit)
    assert (len(sim.landed("trade")), sim.switches()) == (1, [])


def test_law_17_to_retire_its_tree_does_not_give_a_switch_up_unasked():
    sim, unit = tripped(), desk(tree="dealing")
    unit.migration("m", retires="tree trading")
    deploy(sim, unit, "retires")
    assert [*unit.migrations] == ["m", "retire switch trading/guard"]
