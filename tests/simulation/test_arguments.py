"""What people give the simulator in a notebook, and what it says when that will not do."""

from datetime import datetime, timedelta

import pandas as pd
import pytest

import bt_exec as bt
from bt_exec import testing
from tests.simulation.desk import desk, everything, request, truth
from trees.refund_desk import unit
from trees.refund_desk.tools import pay


def test_lengths_are_written_as_in_scenarios():
    sim = desk()
    began = sim.now
    sim.advance("1h30m")
    sim.restart(after="5m")
    sim.script(pay, bt.After("8s"))
    sim.send(request())
    sim.run_until(lambda sim: sim.landed("notify"), within="9s")
    assert sim.now - began == timedelta(minutes=95, seconds=8)
    assert repr(sim) == "<simulator of refund-desk at 2026-01-01T01:35:08Z>"


def test_a_tools_name_will_do():
    sim = desk(request(), manual=["pay"], ignores_key=["pay"])
    sim.end(*sim.in_flight(), bt.Unknown(landed=True))
    sim.advance(5)
    sim.end(*sim.in_flight())
    assert truth(sim) == "reserve pay pay notify"


def test_a_seed_out_of_a_data_frame_plays_the_same_trial():
    day = bt.Scenario().tool("*", latency=(1, 9)).send(request()).advance(60)
    rows = bt.monte_carlo(unit, day, trials=1, measure=lambda sim: sim.run_rows()[0]["seconds"])
    frame = pd.DataFrame(rows)
    for seed in (frame.seed[0], frame.iloc[0].seed):
        again = day.run(unit, seed=seed)
        assert again.run_rows()[0]["seconds"] == rows[0]["value"]
        assert everything(again) == everything(day.run(unit, seed=rows[0]["seed"]))


def test_a_measure_may_give_a_series():
    [row] = bt.monte_carlo(unit, bt.Scenario(), trials=1, measure=lambda _: pd.Series({"paid": 3}))
    assert row["paid"] == 3


def test_a_word_of_scenarios_is_still_a_result_for_a_tool_that_returns_text():
    texts = bt.Unit("texts")

    @texts.tool(effect="none")
    def poll() -> str: ...

    texts.standing(name="ask")(lambda: bt.Act(poll))
    sim = bt.Simulator(texts)
    sim.script(poll, "busy")
    sim.advance(0)
    assert sim.run("r1").status == "succeeded" and truth(sim) == "poll"


def trials(subject=unit, scenario=None, **options):
    return bt.monte_carlo(subject, scenario or bt.Scenario(), **{"trials": 1} | options)


@pytest.mark.parametrize(
    ("mistake", "told"),
    [
        (lambda: desk().advance("an hour"), "time is 'an hour'. Give .*'1h30m'"),
        (lambda: desk(start="2026-01-02"), "start is '2026-01-02'. Give a datetime"),
        (lambda: desk(start=datetime(2026, 1, 2)), "with a time zone"),
        (lambda: desk(real=pay), "real is .* Give a list of tools"),
        (lambda: desk(manual="pay"), "manual is 'pay'. Give a list of tools"),
        (lambda: desk(manual=["pya"]), "no tool 'pya'. Its tools are: assess"),
        (lambda: desk().landed(print), "a tool is .* Give one, or its name"),
        (lambda: desk(seed=0.5), "seed is 0.5"),
        (lambda: desk().fork(seed=float("nan")), "seed is nan"),
        (lambda: desk().run_until(True), "Give a function of the simulator"),
        (lambda: desk().script(pay, "refused"), r"Give bt.Refused\(\)"),
        (lambda: desk().script("assess", then="busy"), r"Give bt.Busy\(\)"),
        (lambda: trials(bt.Scenario(), unit), "unit is Scenario"),
        (lambda: trials(scenario=lambda rng: 0), "scenario cannot .* 'rng'. On offer: random="),
        (lambda: trials(lambda limit: unit), "unit cannot .* 'limit'. On offer: nothing"),
        (lambda: trials(measure=lambda: 1), "measure cannot .* On offer: the simulator"),
        (lambda: trials(measure="runs"), "measure is 'runs'"),
        (lambda: trials(vary=[1, 2]), "Give a dict of lists"),
        (lambda: trials(trials=True), "trials is True"),
        (lambda: testing.assert_calls(desk(request()), "A", ["pay"]), "an argument of its own"),
        (lambda: bt.explain(desk(request()), last=0), "last is 0"),
    ],
)
def test_a_mistake_is_told_with_what_to_do(mistake, told):
    with pytest.raises(bt.Error, match=told):
        mistake()


def test_assertions_take_a_run_and_a_count_by_name():
    sim = desk(request())
    testing.assert_mode(sim, sim.run("A"), "deterministic")
    testing.assert_landed(sim, "release", times=0)
    with pytest.raises(AssertionError, match="pay landed 1 time, not 2"):
        testing.assert_landed(sim, pay, times=2)
    with pytest.raises(AssertionError, match="A did not switch"):
        testing.assert_switched(sim, sim.run("A"))


def test_an_assertion_about_what_cannot_be_does_not_pass():
    sim = desk(request())
    with pytest.raises(AssertionError, match="No call can have that amount"):
        testing.assert_landed(sim, pay, 0, amount="ten")
    with pytest.raises(AssertionError, match="There is no run"):
        testing.assert_not_switched(sim, "")
