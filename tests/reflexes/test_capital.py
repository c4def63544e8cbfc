from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bt_exec as bt
from reflexes import capital_limit
from tests.reflexes.rig import Job, jobs, new_unit, statuses, times, tool


class Marked(bt.Signal, type="marked"):
    exposure: int


def build():
    unit = new_unit()

    def commits(world, arguments):
        world.exposure += arguments.amount

    @unit.tool(effect="reversible", changes=commits)
    def trade(amount: int) -> None:
        pass

    @unit.reducer
    def mark(world, signal: Marked):
        world.exposure = signal.exposure

    tell = tool(unit, "tell")
    capital_limit(
        unit, "cap", limit=100, committed=lambda w: w.exposure, tools=[trade], do=bt.Act(tell)
    )
    jobs(unit, lambda: bt.Act(trade))
    return SimpleNamespace(unit=unit, trade=trade, tell=tell, sim=bt.Simulator(unit))


@pytest.fixture
def rig():
    return build()


def trades(rig, **amounts):
    for name, amount in amounts.items():
        rig.sim.send(Job(name=name, amount=amount))
    return [statuses(rig.sim)[name] for name in amounts]


def test_the_limit_may_be_reached_but_not_passed(rig):
    assert trades(rig, a=60, b=41, c=40) == ["succeeded", "failed", "succeeded"]
    assert rig.sim.run("b").reason.endswith("101 would be committed, and the limit is 100")


def test_calls_in_flight_count_and_it_fires_only_when_they_are_done(rig):
    rig.sim.script(rig.trade, then=bt.After(5))
    trades(rig, **{f"j{n}": 10 for n in range(30)})
    rig.sim.advance(60)
    assert len(rig.sim.landed(rig.trade)) == 10
    assert times(rig.sim, rig.tell) == [5]


def test_a_call_left_in_doubt_by_a_crash_still_counts(rig):
    rig.sim.script(rig.trade, bt.After(5))
    trades(rig, a=60)
    rig.sim.restart()
    assert trades(rig, b=41, c=40) == ["failed", "succeeded"]


def test_capital_is_freed_only_when_the_sale_is_done(rig):
    trades(rig, a=100)
    rig.sim.script(rig.trade, bt.After(5))
    assert trades(rig, sale=-50, early=50) == ["running", "failed"]
    rig.sim.advance(5)
    assert trades(rig, late=50) == ["succeeded"]


def test_above_the_limit_a_partial_repair_is_allowed_and_nothing_else(rig):
    rig.sim.send(Marked(exposure=150))
    assert trades(rig, more=1, less=-20) == ["failed", "succeeded"]


def test_it_fires_once_each_time_that_the_world_reaches_the_limit(rig):
    for exposure in (99, 100, 120, 50, 130):
        rig.sim.send(Marked(exposure=exposure))
        rig.sim.restart(after=1)
    assert times(rig.sim, rig.tell) == [1, 4]


def test_a_second_lower_limit_closes_its_own_scope(rig):
    advertise = tool(rig.unit, "advertise", scope="growth")
    rig.unit.standing(name="ads")(lambda: bt.Steps(bt.Wait(1), bt.Act(advertise)))
    capital_limit(
        rig.unit,
        "low",
        limit=50,
        committed=lambda w: w.exposure,
        tools=[rig.trade],
        closes="growth",
    )
    rig.sim.restart(rig.unit)
    assert trades(rig, a=50, b=1) == ["succeeded", "failed"]
    rig.sim.advance(10)
    trades(rig, sale=-1)
    assert (times(rig.sim, advertise), times(rig.sim, rig.tell)) == ([10], [])


OUTCOMES = [..., bt.After(3), bt.After(3, bt.Refused("no")), bt.Unknown(landed=True), bt.Unknown()]


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(
            st.integers(-40, 70), st.sampled_from(OUTCOMES), st.integers(0, 2), st.booleans()
        ),
        min_size=5,
        max_size=20,
    )
)
def test_what_really_lands_never_passes_the_limit(day):
    rig = build()
    for n, (amount, outcome, pause, crashes) in enumerate(day):
        rig.sim.script(rig.trade, then=outcome)
        rig.sim.send(Job(name=str(n), amount=amount))
        rig.sim.advance(pause)
        if crashes:
            rig.sim.restart()
        assert sum(trade.amount for trade in rig.sim.landed(rig.trade)) <= 100
