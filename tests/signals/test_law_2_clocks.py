"""Law 2: where clocks leave the order in doubt, the protective signal wins."""

import logging
import random

import pytest

import bt_exec as bt
from bt_exec.drivers.logs import LEVELS
from bt_exec.kernel.state import keys
from tests.signals.desk import at, event, simulator

YEARS = 10**9


def send(sim, kind, source, time=None):
    dated = {} if time is None else {"time": at(time)}
    return sim.send(event(id=sim._new_id(), type=kind, source=source, data={}, **dated))


def locked_after(*signals):
    """Each is its kind, its source and its time, and they arrive a second apart."""
    sim = simulator()
    for signal in signals:
        send(sim, *signal)
        sim.advance(1)
    return sim.world.locked


@pytest.mark.parametrize(("behind", "holds"), [(5, True), (10, True), (11, False)])
def test_law_2_skew_between_senders_drops_no_protective_signal(behind, holds):
    assert locked_after(("unlocked", "vault", 0), ("locked", "scanner", -behind)) is holds


@pytest.mark.parametrize(("later", "holds"), [(5, True), (10, True), (11, False)])
def test_law_2_nor_does_it_let_an_older_one_lift_it(later, holds):
    assert locked_after(("locked", "scanner", -20), ("unlocked", "vault", later - 20)) is holds


@pytest.mark.parametrize("ahead", [3, 30, YEARS])
@pytest.mark.parametrize(("later", "holds"), [(-2, True), (2, False)])
def test_law_2_a_clock_that_runs_ahead_still_orders_its_own_signals(ahead, later, holds):
    assert locked_after(("locked", "vault", ahead), ("unlocked", "vault", ahead + later)) is holds


@pytest.mark.parametrize("source", ["vault", "scanner"])
def test_law_2_a_far_future_signal_outranks_no_protective_one(source):
    assert locked_after(("unlocked", "vault", YEARS), ("locked", source, -60))
    assert locked_after(("locked", source, 0), ("unlocked", "vault", YEARS))


def test_law_2_an_all_clear_with_no_time_is_the_way_out_of_a_far_future_alarm():
    sim = simulator()
    assert send(sim, "locked", "scanner", YEARS).accepted
    sim.advance(3600)
    assert "with a new id and no time" in send(sim, "unlocked", "vault", 3600).detail
    assert send(sim, "unlocked", "vault").accepted
    assert (sim.world.locked, send(sim, "locked", "scanner", 3600).accepted) == (False, True)


def test_law_2_a_clock_that_is_seen_to_be_ahead_may_be_further_so():
    assert locked_after(("unlocked", "vault", 7), ("locked", "scanner", -12))


def test_a_protective_signal_that_is_dropped_is_a_warning():
    sim = simulator()
    send(sim, "unlocked", "vault", 0)
    send(sim, "locked", "scanner", -60)
    assert LEVELS[[*sim.ledger()][-1].kind] == logging.WARNING


def test_law_2_a_lift_must_be_newer_than_every_alarm_that_is_in_doubt():
    assert locked_after(("locked", "a", 0), ("locked", "b", -5), ("unlocked", "b", -3))


def test_law_2_a_signal_with_no_time_is_dated_when_it_became_durable():
    sim = simulator()
    sim._schedule.add(sim._now + 10**6, lambda sim: send(sim, "unlocked", "vault"))
    sim.restart(after=3600)
    assert send(sim, "locked", "scanner", 60).accepted
    assert next(sim.ledger(kind="signal.accepted")).data["time"] == "2026-01-01T00:00:01Z"
    assert bt.check_replay(sim._program.unit, sim).difference is None


def test_an_order_keeps_a_bounded_number_of_marks():
    sim = simulator()
    for number in range(200):
        send(sim, "locked", f"sensor {number}", 0)
    [(_, marks)] = sim._state.scan(keys.ORDERS)
    assert len(marks) < 3000
    assert send(sim, "unlocked", "sensor 199", 1).reason == "stale"


@pytest.mark.parametrize("seed", range(200))
def test_law_2_whatever_the_skew_and_the_delays_the_last_alarm_holds(seed):
    luck, sim = random.Random(seed), simulator()
    offsets = {source: luck.uniform(-5, 5) for source in "abc"}
    offsets["c"] = luck.choice([offsets["c"], 3600, YEARS])
    moments = sorted(luck.uniform(0, 40) for _ in range(luck.randint(2, 6)))
    kinds = [*luck.choices(["locked", "unlocked"], k=len(moments) - 1), "locked"]
    arrivals = [(t + luck.uniform(0, 30), t, kind) for t, kind in zip(moments, kinds, strict=True)]
    for arrival, moment, kind in sorted(arrivals):
        sim.advance(at(arrival))
        source = luck.choice("abc")
        send(sim, kind, source, moment + offsets[source])
    assert sim.world.locked
