"""What reads or steers a unit names a wrong argument, whichever driver it is given."""

from datetime import datetime

import pytest

import bt_exec as bt
from tests.cli.commands import ROOT
from tests.simulation.desk import desk, request
from trees import airline_desk, refund_desk


@pytest.mark.parametrize(
    ("mistake", "told"),
    [
        (lambda sim: sim.run(sim.runs()[0]), "Run is not an id. Give its .id"),
        (lambda sim: sim.ledger(run=1), "int is not an id"),
        (lambda sim: sim.cancel("A", by=None), "None is not a person's name"),
        (lambda sim: sim.artifact("sha256:0"), "there is no artifact 'sha256:0'"),
        (lambda sim: sim.artifact("12"), "there is no artifact '12'"),
        (lambda sim: bt.replay(desk()), r"bt.replay\(store"),
        (lambda sim: bt.check_replay(refund_desk.unit, "desk.db"), "or a bt.Store"),
        (lambda sim: bt.audit(refund_desk.unit, [], start=datetime(2026, 1, 1)), "a time zone"),
    ],
)
def test_a_mistake_is_named(mistake, told):
    with pytest.raises((bt.Error, TypeError), match=told):
        mistake(desk(request()))


def test_episodes_may_come_from_a_file_opened_as_bytes():
    path = ROOT / "trees/airline_desk/sample_episodes.jsonl"
    with path.open("rb") as raw, path.open(encoding="utf-8") as text:
        found = bt.audit(airline_desk.unit, raw)
        assert found.episodes and found == bt.audit(airline_desk.unit, text)


def test_a_scenario_is_saved_whatever_its_text(tmp_path):
    bt.Scenario(description="\ud800").save(tmp_path / "s.json")
    assert bt.Scenario.load(tmp_path / "s.json").description == "\ud800"
