"""A safeguard is stored under its name, so `check --db` tells what a new name would lose."""

import re

import pytest
from pydantic import BaseModel

import bt_exec as bt
from bt_exec.analysis.checks.deploy import upgrade
from bt_exec.kernel.build.program import program_of


class Heat(bt.Signal, type="heat"):
    degrees: int


class Oven(BaseModel):
    degrees: int = 0


def oven(switch="too hot", reflex="fire/smoke", budget="gas"):
    unit = bt.Unit("oven", world=Oven)
    unit.reducer(on=Heat)(lambda world, signal: setattr(world, "degrees", signal.degrees))
    unit.reflex(reflex, when=lambda world: world.degrees > 500, closes="gas")
    spends = {unit.budget(budget, limit=10, per=3600): lambda: 1}
    burn = unit.tool(lambda: None, name="burn", effect="reversible", scope="gas", spends=spends)
    cool = bt.Invariant("cool", lambda world: world.degrees < 300)
    guarded = bt.Simplex(
        name=switch, scope="unit", monitors=[cool], advanced=bt.Act(burn), fallback=bt.Wait(0)
    )
    unit.tree(on=Heat, name="bake")(lambda: guarded)
    return unit


@pytest.mark.parametrize(
    ("heats", "renamed", "found"),
    [
        ([200, 600], {}, []),
        ([200], {"switch": "new", "reflex": "new"}, []),
        ([400], {"switch": "new"}, ["switch too hot"]),
        ([600], {"reflex": "new"}, ["reflex fire/smoke"]),
        ([200], {"budget": "new"}, ["budget gas"]),
        ([400], {"budget": "new"}, []),
    ],
)
def test_a_renamed_safeguard_is_found_if_it_is_at_work(heats, renamed, found):
    sim = bt.Simulator(oven())
    for degrees in heats:
        sim.send(Heat(degrees=degrees))
    before = [*sim.ledger()], sim.switches()
    findings = upgrade(program_of(oven(**renamed)), sim)
    errors = " ".join(finding.message for finding in findings if finding.level == "error")
    assert re.findall(r'renames={"(.*)": "new"}', errors) == found
    assert ([*sim.ledger()], sim.switches()) == before


class Tray(BaseModel):
    loaves: int = 0


class WideTray(Tray):
    width: int


@pytest.mark.parametrize(("state", "parks"), [(Tray, False), (WideTray, True)])
def test_a_run_whose_subtree_would_have_another_state_is_found(state, parks):
    def bakery(state, **inputs):
        unit = bt.Unit("bakery")
        unit.standing(name="bake")(lambda: bt.Subtree(bt.Wait(60), state=state, inputs=inputs))
        return unit

    sim = bt.Simulator(bakery(Tray))
    sim.advance(1)
    findings = upgrade(program_of(bakery(state, **{"width": 2} if parks else {})), sim)
    assert [finding.level for finding in findings] == ["error"] * parks
