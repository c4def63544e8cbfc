"""Law 2: where reducers declare an order, an older signal never overwrites a newer one."""

from itertools import permutations

import pytest

from tests.signals.desk import Locked, Paid, Priced, Unlocked, at, declare, event, simulator


@pytest.mark.parametrize("arrival", list(permutations([1, 2, 3])))
def test_law_2_the_newest_signal_wins_in_any_order_of_arrival(arrival):
    sim = simulator()
    for price in arrival:
        sim.send(Priced(item="tea", price=price), time=at(price - 10))
        sim.restart(declare())
    assert sim.world.prices == {"tea": 3}


@pytest.mark.parametrize(("newer", "older"), [(Locked, Unlocked), (Unlocked, Locked)])
def test_law_2_reducers_that_name_one_order_share_it(newer, older):
    sim = simulator()
    sim.send(newer(), time=at(-1))
    assert sim.send(older(), time=at(-2)).reason == "stale"
    assert sim.world.locked is (newer is Locked)


def test_law_2_each_order_and_order_key_is_apart():
    sim = simulator()
    sim.send(Priced(item="tea", price=1), time=at(-1))
    sim.send(Priced(item="jam", price=2), time=at(-2))
    sim.send(Locked(), time=at(-3))
    assert (sim.world.prices, sim.world.locked) == ({"tea": 1, "jam": 2}, True)


def test_law_2_a_reducer_with_no_order_takes_old_signals():
    sim = simulator()
    sim.send(Paid(amount=1), time=at(-1))
    sim.send(Paid(amount=2), time=at(-2))
    assert sim.world.total == 3


def test_law_2_a_time_ahead_of_the_clock_counts_as_now():
    sim = simulator()
    sim.send(Priced(item="tea", price=1), time=at(10**9))
    [accepted] = sim.ledger(kind="signal.accepted")
    assert accepted.data["time"] == "2026-01-01T00:00:00Z"
    sim.advance(2)
    assert sim.send(Priced(item="tea", price=2), time=at(-1)).reason == "stale"
    sim.send(Priced(item="tea", price=3), time=at(1))
    assert sim.world.prices == {"tea": 3}


@pytest.mark.parametrize("time", [at(-5), at(0), at(3600)], ids=["past", "now", "future"])
@pytest.mark.parametrize("arrival", list(permutations([Locked, Unlocked])))
def test_law_2_a_tie_goes_to_the_protective_side(arrival, time):
    sim = simulator()
    for signal in arrival:
        sim.send(signal(), time=time)
        sim.advance(1)
    assert sim.world.locked


def test_law_2_one_instant_in_two_zones_is_a_tie():
    sim = simulator()
    sim.send(event(id="1", type="locked", time="2025-06-01T12:00:00Z"))
    sim.send(event(id="2", type="unlocked", time="2025-06-01T14:00:00.000+02:00"))
    assert sim.world.locked


def test_law_2_a_nanosecond_breaks_a_tie():
    sim = simulator()
    sim.send(event(id="1", type="locked", time="2025-06-01T12:00:00.000000001Z"))
    sim.send(event(id="2", type="unlocked", time="2025-06-01T12:00:00.000000002Z"))
    assert not sim.world.locked


def test_law_2_signals_with_no_time_count_in_order_of_arrival():
    sim = simulator()
    for signal in (Locked(), Unlocked()):
        sim.send(signal)
    assert not sim.world.locked


def test_law_2_a_future_unlock_that_is_older_than_a_future_lock_does_not_undo_it():
    sim = simulator()
    sim.send(Locked(), time=at(20))
    sim.send(Unlocked(), time=at(10))
    assert sim.world.locked
