"""What a retention must keep, and shapes of tree that must not outgrow it."""

import pytest
from py_trees.composites import Sequence

import bt_exec as bt
from tests.retention.plant import HIGH, Plant, Sample, feed, guarded, kinds, looping, size


def a_simplex_in_a_loop(plant):
    low = bt.Invariant("low", lambda world: world.level < HIGH)
    sides = {"advanced": bt.Act(plant.pump), "fallback": bt.Act(plant.drain)}
    return bt.Every(Sample, bt.Simplex(**sides, monitors=[low], recovers=True))


def a_tree_that_only_reacts(plant):
    ensure = bt.Fallback(bt.Condition(lambda world: world.level == 0), bt.Act(plant.pump))
    return Sequence("keep", False, [ensure, bt.WaitUntil(lambda world: world.level < 0)])


@pytest.mark.parametrize("tree", [a_simplex_in_a_loop, a_tree_that_only_reacts])
def test_the_store_stops_growing(tree):
    plant = Plant()
    sim = bt.Simulator(plant.standing(tree(plant)), retention=bt.Retention(4, incidents=0))
    feed(sim, [HIGH, 0] * 20)
    filled = size(sim)
    feed(sim, [HIGH, 0] * 60)
    assert size(sim) < 1.3 * filled
    assert len(sim.attempts) >= 80


def test_a_standing_trees_failed_run_stays_to_say_why_nothing_is_commanded():
    sim = bt.Simulator(looping(), retention=5)
    sim.script("pump", bt.Refused("motor fault"))
    feed(sim, range(30))
    assert "motor fault" in sim.run("keep").reason
    assert sim.retry("keep", by="olga").accepted


def test_incidents_from_before_there_was_a_retention_are_spared(tmp_path):
    db = tmp_path / "tank.db"
    with bt.Executive(guarded(), db) as executive:
        executive.send(Sample(level=0))
        executive.send(Sample(level=HIGH))
    with bt.Executive(guarded(), db, retention=60) as executive:
        executive.prune(keep=0, by="olga")
        executive.wait_until_idle()
        assert kinds(executive)["signal.received"] == 2
