from types import SimpleNamespace

import pytest

import bt_exec as bt
from reflexes import watchdog
from tests.reflexes.rig import Good, Job, about, at, jobs, new_unit, times, tool


@pytest.fixture
def rig():
    unit = new_unit()
    drive, park, tell = tool(unit, "drive", scope="motion"), tool(unit, "park"), tool(unit, "tell")
    watchdog(
        unit, "a", heartbeat=Good, where=about("a"), within=10, closes="motion", do=bt.Act(park)
    )
    watchdog(unit, "b", heartbeat=Good, where=about("b"), within=25, do=bt.Act(tell))
    jobs(unit, lambda: bt.Act(drive))
    sim = bt.Simulator(unit)
    sim.advance(0)
    return SimpleNamespace(**locals())


def test_it_fires_once_if_no_heartbeat_ever_comes(rig):
    rig.sim.advance(1000)
    assert (times(rig.sim, rig.park), times(rig.sim, rig.tell)) == ([10], [25])
    assert rig.sim.runs() == []


def test_each_watchdog_counts_from_its_own_last_heartbeat(rig):
    for _ in range(5):
        rig.sim.advance(9)
        rig.sim.send(Good(about="a"))
    rig.sim.advance(100)
    assert (times(rig.sim, rig.park), times(rig.sim, rig.tell)) == ([55], [25])
    assert bt.check_replay(rig.unit, rig.sim).difference is None


def test_it_does_not_poll(rig):
    rig.sim.advance(1000)
    assert {entry.time for entry in rig.sim.ledger()} == {at(0), at(10), at(25)}


def test_a_heartbeat_reopens_the_scope_and_the_next_silence_fires_again(rig):
    rig.sim.advance(12)
    rig.sim.send(Job(name="j"))
    rig.sim.advance(3)
    rig.sim.send(Good())
    rig.sim.advance(100)
    assert (times(rig.sim, rig.drive), times(rig.sim, rig.park)) == ([15], [10, 25])


def test_a_delayed_heartbeat_neither_ends_a_silence_nor_hides_a_newer_one(rig):
    sim = rig.sim
    sim.advance(15)
    sim.send(Job(name="j"))
    sim.send(Good(), time=at(4))
    sim.advance(1)
    sim.send(Good())
    sim.send(Good(), time=at(5))
    sim.advance(100)
    assert (times(sim, rig.drive), times(sim, rig.park)) == ([16], [10, 26])


def test_a_heartbeat_from_the_future_buys_no_time(rig):
    rig.sim.send(Good(), time=at(500))
    rig.sim.advance(20)
    assert times(rig.sim, rig.park) == [10]


@pytest.mark.parametrize(("down_for", "fires_at"), [(3, 10), (60, 64)])
def test_a_restart_buys_no_time(rig, down_for, fires_at):
    rig.sim.advance(4)
    rig.sim.restart(after=down_for)
    rig.sim.advance(100)
    rig.sim.restart()
    assert times(rig.sim, rig.park) == [fires_at]


def test_a_crash_as_the_watch_begins_does_not_leave_it_unarmed(rig):
    sim = bt.Simulator(rig.unit)
    sim.script(rig.unit.tools["a: start"], *[bt.After(1)] * 5)
    for _ in range(5):
        sim.advance(0)
        sim.restart()
    sim.advance(20)
    assert times(sim, rig.park) == [10]
