"""A unit with a retention prunes itself, and keeps the time around its incidents."""

import json

import pytest

import bt_exec as bt
from bt_exec.drivers.simulator.simulator import START
from bt_exec.kernel.flow import pruning
from tests.retention.plant import (
    DAY,
    FLOODED,
    HIGH,
    Go,
    Plant,
    feed,
    guarded,
    kinds,
    looping,
    size,
)


def seconds_of(sim, kind):
    return [(entry.time - START).total_seconds() for entry in sim.ledger(kind=kind)]


@pytest.mark.parametrize("scope", ["run", "unit"])
@pytest.mark.parametrize("levels", [[1, 2, 3, 4], [1, 2, HIGH, FLOODED]], ids=["calm", "switching"])
def test_the_store_stops_growing(levels, scope):
    sim = bt.Simulator(guarded(scope), retention=bt.Retention(8, around=2, incidents=3))

    def largest():
        return max(feed(sim, levels) or size(sim) for _ in range(25))

    largest()
    filled = largest()
    feed(sim, levels * 50)
    assert largest() <= filled


@pytest.mark.parametrize("level", [HIGH, FLOODED], ids=["switch", "onset"])
def test_the_samples_and_changes_around_an_incident_stay(level):
    unit = guarded() if level == HIGH else looping()
    sim = bt.Simulator(unit, retention=bt.Retention(10, around=3))
    feed(sim, [*range(1, 20), level, *range(60)])
    for kind in ("signal.received", "world.changed"):
        assert [second for second in seconds_of(sim, kind) if second < 60] == [*range(17, 24)]
    assert len(sim.runs(responses=True)) == 1 + (level == FLOODED)


def test_an_incident_goes_when_its_time_is_up_or_newer_ones_need_its_place():
    retention = bt.Retention(5, around=1, incidents=2, incidents_for=DAY)
    sim = bt.Simulator(guarded(), retention=retention)
    feed(sim, ([1] * 19 + [HIGH]) * 4 + [1] * 20)
    assert seconds_of(sim, "simplex.switched") == [60, 80]
    sim.advance(DAY)
    feed(sim, [1] * 20)
    assert seconds_of(sim, "simplex.switched") == []


def test_law_5_it_gives_an_idle_unit_nothing_to_do():
    feed(sim := bt.Simulator(looping(), retention=5), range(20))
    assert sim.due is None


def test_law_19_its_ledger_replays_until_something_is_pruned():
    feed(sim := bt.Simulator(unit := guarded(), retention=60), [1, HIGH, 1, 1, FLOODED])
    assert bt.check_replay(unit, sim).difference is None


def test_law_20_what_is_kept_for_good_is_seldom_looked_through(monkeypatch):
    plant = Plant()
    plant.on_go(bt.Wait(999 * DAY))
    sim = bt.Simulator(plant.standing(plant.loop()), retention=2)
    for _ in range(300):
        sim.send(Go())
    feed(sim, range(5))
    weighed, weigh = [], pruning._weigh
    monkeypatch.setattr(pruning, "_weigh", lambda *given: weighed.append(weigh(*given)))
    first = sim._ledger[-1].seq
    feed(sim, range(100))
    assert 100 <= len(weighed) < sim._ledger[-1].seq - first + 100


def test_a_loaded_store_keeps_its_retention_through_a_restart():
    feed(sim := bt.Simulator(unit := looping(), retention=5), range(20))
    (loaded := bt.Simulator.load(unit, sim)).restart()
    feed(loaded, range(100))
    assert kinds(loaded)["signal.received"] < 10


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: bt.Simulator(looping(), retention=0), "the retention is zero"),
        (lambda: bt.Executive(looping(), "db", retention="soon"), "the retention is 'soon'"),
        (lambda: bt.Retention(60, around=-1), "around is -1"),
        (lambda: bt.Retention(60, incidents=2.5), "incidents is 2.5"),
    ],
)
def test_wrong_terms_are_refused_by_name(make, words):
    with pytest.raises(bt.DefinitionError, match=words):
        make()


def test_law_1_it_drops_ended_runs_but_not_the_ids_that_started_them():
    plant = Plant()
    sim = bt.Simulator(plant.on_go(bt.Act(plant.pump)), retention=5)
    sim.send(Go(), id="g1", time=(sent := sim.now))
    feed(sim, range(20))
    assert (sim.runs(), sim.send(Go(), id="g1", time=sent).reason) == ([], "duplicate")


def test_a_replay_does_not_carry_a_value_of_the_world_across_a_gap():
    sim = bt.Simulator(guarded(), retention=bt.Retention(5, around=2))
    feed(sim, [1, 2, 3, HIGH, 4, 5, 6, *[7] * 40])
    [(_, track)] = json.loads(bt.replay(sim, "r1").json())["world"]
    assert [value for _, value in track][-2:] == ["5", "(pruned)"]
