import sys
from decimal import Decimal
from random import Random

import pandas as pd
import pytest

import bt_exec as bt
from bt_exec.analysis import monte_carlo
from tests.calls.rig import Go, Rig
from tests.simulation.desk import desk, request
from trees.refund_desk import unit


def capped(cap):
    rig = Rig(cap=cap)
    return rig.define(bt.Act(rig.pay))


def rush(random):
    scenario = bt.Scenario().tool("pay", refused=0.3)
    for _ in range(4):
        scenario.send(Go(amount=random.randint(1, 100)))
    return scenario


def paid(sim):
    return sum(payment.amount for payment in sim.landed("pay"))


def test_each_value_is_tried_on_the_same_luck():
    rows = bt.monte_carlo(capped, rush, trials=10, vary={"cap": [100, 400, 500]}, measure=paid)
    totals = pd.DataFrame(rows).pivot(index="seed", columns="cap", values="value")
    assert (totals[400] == totals[500]).all()
    assert totals[100].max() <= 100 < totals[400].max()
    assert totals[400].nunique() > 5


def test_a_rows_seed_plays_its_trial_again_and_the_seed_of_all_fixes_the_rows():
    unit = capped(400)
    rows = bt.monte_carlo(unit, rush, trials=4, measure=paid)
    assert [paid(rush(Random(row["seed"])).run(unit, seed=row["seed"])) for row in rows] == [
        row["value"] for row in rows
    ]
    assert bt.monte_carlo(unit, rush, trials=2, measure=paid) == rows[:2]
    assert bt.monte_carlo(unit, rush, trials=2, measure=paid, seed=1) != rows[:2]


def test_trials_from_a_simulator_each_start_where_it_is():
    sim = desk(request(amount=900))
    rows = bt.monte_carlo(sim, bt.Scenario().person("fiona", rejects=0.5), trials=8)
    assert {(row["runs"], row["succeeded"], row["failed"]) for row in rows} == {
        (1, 1, 0),
        (1, 0, 1),
    }
    assert sim.run("A").status == "waiting"


def test_progress_is_told_to_a_function_and_shown_on_a_terminal(monkeypatch, capsys):
    told = []
    bt.monte_carlo(unit, bt.Scenario(), trials=2, progress=lambda *counts: told.append(counts))
    assert told == [(1, 2), (2, 2)]
    monkeypatch.setattr(monte_carlo, "QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    bt.monte_carlo(unit, bt.Scenario(), trials=2, progress=False)
    assert capsys.readouterr().err == ""
    bt.monte_carlo(unit, bt.Scenario(), trials=2)
    shown = capsys.readouterr().err
    assert shown.index("1/2") < shown.index("2/2")


def test_a_trial_that_fails_gives_its_seed():
    with pytest.raises(bt.Error, match=r"in trial 1, seed \d+"):
        bt.monte_carlo(unit, bt.Scenario().approve(by="fiona"))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"trials": 0}, "trials is 0"),
        ({"vary": {"cap": [1]}}, "nothing takes 'cap'"),
        ({"vary": {"cap": 1}}, "Give a list"),
        ({"vary": {"seed": [1]}}, "is taken"),
        ({"measure": lambda sim: {"seed": 1}}, "a column already"),
    ],
)
def test_wrong_calls(options, complaint):
    with pytest.raises(bt.DefinitionError, match=complaint):
        bt.monte_carlo(unit, bt.Scenario(), **options)


def test_pandas_takes_every_kind_of_result_as_it_is():
    sim = desk(request("A", "19.90"), request("B", 900))
    runs, attempts = pd.DataFrame(sim.run_rows()), pd.DataFrame(sim.attempt_rows())
    assert (list(runs.seconds.isna()), list(runs.attempts)) == ([False, True], [3, 2])
    assert runs.started.dt.year.max() == 2026
    assert attempts.query("tool == 'pay' and landed").amount.sum() == Decimal("19.90")
    assert list(pd.DataFrame(sim.runs()).status) == ["succeeded", "waiting"]
    assert list(pd.DataFrame(sim.approvals()).key) == ["B"]
    assert pd.DataFrame(sim.attempts).landed.all()
    assert pd.DataFrame(sim.ledger()).kind.value_counts()["run.started"] == 2
