"""Only the id of a sample is ever forgotten, and its repeat still changes nothing."""

import cProfile
import pstats
from datetime import timedelta

import pytest

import bt_exec as bt
from bt_exec.temporal import called, once, signal
from tests.retention.plant import DAY, Plant, Sample, feed, looping, prune_a_year_later, ranges


def pruned_after(unit, **attributes):
    sim = bt.Simulator(unit)
    attributes = {name: sim.now if name == "time" else value for name, value in attributes.items()}
    sim.send(Sample(level=5), **attributes)
    prune_a_year_later(sim)
    return sim, attributes


def test_law_1_a_repeat_of_a_forgotten_sample_is_stale():
    sim, sent = pruned_after(looping(), id="s1", time=...)
    assert sim.send(Sample(level=6), **sent).reason == "stale"
    assert (ranges(sim)["seen"], sim.world.level, len(sim.attempts)) == (0, 5, 1)


def test_law_1_it_stays_stale_under_code_that_gives_it_a_trigger():
    sim, sent = pruned_after(looping(), id="s1", time=...)
    plant = Plant()
    plant.unit.tree(on=Sample, name="log")(lambda: bt.Act(plant.drain))
    sim.restart(plant.standing(plant.loop()))
    assert (sim.send(Sample(), **sent).reason, len(sim.runs())) == ("stale", 1)


def test_an_id_that_the_driver_made_up_is_forgotten():
    assert ranges(pruned_after(looping())[0])["seen"] == 0


def test_law_1_the_id_of_an_undated_sample_is_kept_if_it_is_the_senders():
    sim, sent = pruned_after(looping(), id="s1")
    assert sim.send(Sample(), **sent).reason == "duplicate"


def test_law_1_a_loop_that_pays_is_not_fooled_by_a_repeat_that_is_dated_anew():
    plant = Plant()
    pay = plant.tool("pay", effect="irreversible", grant=True)
    sim, _ = pruned_after(plant.standing(bt.Every(Sample, bt.Act(pay))), id="s1", time=...)
    assert sim.send(Sample(), id="s1", time=sim.now).reason == "duplicate"


def with_a_trigger():
    plant = Plant()
    plant.unit.tree(on=Sample, name="log")(lambda: bt.Act(plant.drain))
    return plant.standing(plant.loop())


def with_a_wait():
    return Plant().on_go(bt.WaitForSignal(Sample))


def with_a_property():
    plant = Plant()
    plant.unit.require("seen", called(plant.pump).implies(once(signal(Sample))))
    return plant.unit


@pytest.mark.parametrize(
    "unit",
    [
        with_a_trigger,
        with_a_wait,
        with_a_property,
        lambda: Plant(order=None).unit,
        lambda: Plant(protective=True).unit,
    ],
)
def test_law_1_a_signal_that_feeds_anything_else_keeps_its_id(unit):
    sim, sent = pruned_after(unit(), id="s1", time=...)
    assert sim.send(Sample(), **sent).reason == "duplicate"


def test_an_id_is_kept_if_its_type_has_got_a_trigger_since():
    sim = bt.Simulator(looping())
    sim.send(Sample(), id="s1", time=(sent := sim.now))
    sim.restart(with_a_trigger())
    prune_a_year_later(sim)
    assert sim.send(Sample(), id="s1", time=sent).reason == "duplicate"


@pytest.mark.parametrize("error", [-DAY, 30])
def test_a_sender_whose_clock_is_wrong_is_heard_and_never_twice(error):
    sim, times = bt.Simulator(looping(), retention=5), []
    for n in range(100):
        sim.advance(1)
        times.append(sim.now + timedelta(seconds=error))
        assert sim.send(Sample(level=n), id=f"s{n}", time=times[n]).accepted
    repeats = {sim.send(Sample(), id=f"s{n}", time=time).reason for n, time in enumerate(times)}
    assert (repeats, len(sim.attempts)) == ({"stale", "duplicate"}, 100)


def test_law_20_a_turn_costs_no_more_for_the_ids_that_wait_to_be_forgotten():
    sim = bt.Simulator(looping())

    def calls_after(samples):
        feed(sim, range(samples))
        with cProfile.Profile() as profile:
            feed(sim, [-1])
        return pstats.Stats(profile).total_calls

    assert calls_after(10) + 50 > calls_after(300)
