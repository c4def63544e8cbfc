from types import SimpleNamespace

import pytest

import bt_exec as bt
from reflexes import circuit_breaker
from tests.reflexes.rig import Bad, Good, Job, about, at, jobs, new_unit, statuses, times, tool

DOWN = bt.Refused("down")


def build(probe=bt.Act, fail_over=bt.Act):
    unit = new_unit()
    ping = tool(unit, "ping", effect="none", tries=1)
    over, back = tool(unit, "over"), tool(unit, "back")
    query = tool(unit, "query", scope="primary")
    circuit_breaker(
        unit,
        "a",
        failures=[Bad, query.refused],
        successes=[Good, query.done],
        where=lambda signal: getattr(signal, "about", "a") == "a",
        cool_down=10,
        closes="primary",
        probe=probe(ping),
        fail_over=fail_over(over),
        fail_back=bt.Act(back),
    )
    jobs(unit, lambda: bt.Act(query))
    sim = bt.Simulator(unit)
    return SimpleNamespace(**locals())


@pytest.fixture
def rig():
    return build()


def trip(sim, **envelope):
    for _ in range(3):
        sim.send(Bad(), **envelope)


def state(sim, name="a"):
    return sim.world.circuit(name).state


def history(rig):
    return [times(rig.sim, each) for each in (rig.over, rig.ping, rig.back)]


def raising(tool):
    return bt.Act(tool, lambda: 1 / 0)


def test_only_failures_in_a_row_open_it_and_the_count_survives_a_restart(rig):
    for signal in (Bad(), Bad(), Good(), Bad(), Bad()):
        rig.sim.send(signal)
    rig.sim.restart()
    assert state(rig.sim) == "closed"
    rig.sim.send(Bad())
    assert state(rig.sim) == "open"
    assert history(rig) == [[0], [], []]


def test_outcomes_open_it_and_calls_wait_until_it_has_failed_back(rig):
    rig.sim.script(rig.query, DOWN, DOWN, DOWN)
    rig.sim.script(rig.back, bt.After(2))
    for name in "abcd":
        rig.sim.send(Job(name=name))
    rig.sim.advance(60)
    assert times(rig.sim, rig.query) == [0, 0, 0, 12]


def test_it_probes_one_at_a_time_after_each_cool_down_and_fails_back_on_success(rig):
    sim, seen = rig.sim, []
    sim.script(rig.ping, bt.After(25, DOWN), bt.After(1))
    trip(sim)
    for moment in (9, 10, 34, 35, 45, 46):
        sim.advance(at(moment))
        seen.append(state(sim))
    sim.advance(1000)
    assert seen == ["open", "half-open", "half-open", "open", "half-open", "closed"]
    assert history(rig) == [[0], [10, 45], [46]]
    assert sim.runs() == []
    assert bt.check_replay(rig.unit, sim).difference is None


def test_reports_during_an_outage_change_nothing(rig):
    trip(rig.sim)
    rig.sim.advance(5)
    trip(rig.sim)
    rig.sim.send(Good())
    rig.sim.advance(100)
    assert history(rig) == [[0], [10], [10]]


def test_late_reports_of_the_last_outage_do_not_open_it_but_new_ones_do(rig):
    trip(rig.sim)
    rig.sim.advance(20)
    trip(rig.sim, time=at(9))
    assert state(rig.sim) == "closed"
    trip(rig.sim)
    rig.sim.advance(20)
    assert history(rig) == [[0, 20], [10, 30], [10, 30]]


def test_a_slow_fail_over_is_not_overtaken_by_the_fail_back(rig):
    rig.sim.script(rig.over, bt.After(25))
    trip(rig.sim)
    rig.sim.advance(100)
    assert history(rig) == [[0], [35], [35]]


def test_a_refused_fail_over_is_shown_and_the_probes_go_on(rig):
    rig.sim.script(rig.over, DOWN)
    trip(rig.sim)
    assert statuses(rig.sim) == {"a": "failed"}
    rig.sim.advance(10)
    assert state(rig.sim) == "closed"


def test_a_refused_fail_back_is_shown_and_leaves_it_open(rig):
    rig.sim.script(rig.back, DOWN)
    trip(rig.sim)
    rig.sim.advance(15)
    assert (state(rig.sim), statuses(rig.sim)) == ("open", {"a: probe": "failed"})
    rig.sim.advance(100)
    assert history(rig) == [[0], [10, 20], [10, 20]]


def test_a_fail_over_that_raises_does_not_stop_the_probes():
    rig = build(fail_over=raising)
    trip(rig.sim)
    rig.sim.advance(10)
    assert history(rig) == [[], [10], [10]]


def test_a_probe_that_raises_is_tried_again_after_each_cool_down():
    sim = build(probe=raising).sim
    trip(sim)
    sim.advance(35)
    assert state(sim) == "open"
    assert [entry.time for entry in sim.ledger(kind="node.failed")] == [at(10), at(20), at(30)]


def test_cancelling_a_probe_does_not_leave_it_half_open(rig):
    rig.sim.script(rig.ping, bt.After(5))
    trip(rig.sim)
    rig.sim.advance(11)
    rig.sim.cancel(rig.sim.runs(responses=True)[-1].id, by="olga")
    rig.sim.advance(100)
    assert history(rig) == [[0], [10, 25], [25]]


def test_the_cool_down_survives_a_restart(rig):
    trip(rig.sim)
    rig.sim.restart(after=7)
    rig.sim.advance(100)
    assert history(rig) == [[0], [10], [10]]


@pytest.mark.parametrize("crash_at", range(32))
def test_a_crash_at_any_moment_fails_over_once_and_back_once(rig, crash_at):
    for each in (rig.over, rig.back, rig.unit.tools["a: circuit"]):
        rig.sim.script(each, then=bt.After(1))
    rig.sim.script(rig.ping, bt.After(1, DOWN), then=bt.After(1))
    trip(rig.sim)
    rig.sim.advance(crash_at)
    rig.sim.restart()
    rig.sim.advance(1000)
    assert [len(rig.sim.landed(each)) for each in (rig.over, rig.back)] == [1, 1]
    assert (state(rig.sim), rig.sim.runs()) == ("closed", [])


def test_a_second_breaker_with_the_same_probe_keeps_its_own_state(rig):
    circuit_breaker(
        rig.unit,
        "b",
        failures=[Bad],
        successes=[Good],
        where=about("b"),
        threshold=1,
        cool_down=50,
        probe=bt.Act(rig.ping),
    )
    sim = bt.Simulator(rig.unit)
    sim.send(Bad(about="b"))
    assert (state(sim, "a"), state(sim, "b")) == ("closed", "open")
    trip(sim)
    sim.advance(49)
    assert (state(sim, "a"), state(sim, "b")) == ("closed", "open")
    sim.advance(1)
    assert state(sim, "b") == "closed"
