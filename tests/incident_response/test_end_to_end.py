"""The real command and executive, against the embedded infrastructure."""

import pytest

import bt_exec as bt
from tests.cli.commands import DB, ROOT, bt_exec, rows, started, statuses, wait_for
from trees.incident_response import infrastructure

APP = "trees.incident_response"
SAMPLE = ("--signals", str(ROOT / "trees/incident_response/sample_outage.jsonl"))


@pytest.fixture(autouse=True)
def own_infrastructure(tmp_path, monkeypatch):
    monkeypatch.setenv("INFRASTRUCTURE_FILE", str(tmp_path / "infrastructure.db"))
    monkeypatch.delenv("COOL_DOWN_SECONDS", raising=False)


def test_simulating_the_sample_ends_at_the_question_and_touches_nothing(tmp_path):
    ended = bt_exec(tmp_path, "simulate", APP, *SAMPLE, "--json")
    assert (ended.returncode, statuses(ended)) == (0, {"c6": "waiting"})
    assert list(tmp_path.iterdir()) == []


def test_the_documented_commands_take_the_sample_to_its_remedy(tmp_path, monkeypatch):
    monkeypatch.setenv("COOL_DOWN_SECONDS", "3600")
    assert statuses(bt_exec(tmp_path, "run", APP, *DB, *SAMPLE, "--json")) == {"c6": "waiting"}
    [question] = rows(bt_exec(tmp_path, "questions", *DB, "--json"))
    remedy = '{"remedy": "roll back"}'
    assert bt_exec(tmp_path, "answer", question["id"], remedy, "--as", "olga", *DB).returncode == 0
    assert statuses(bt_exec(tmp_path, "run", APP, *DB, "--json")) == {"c6": "succeeded"}
    assert infrastructure.actions() == ["route to standby", "roll back"]


def test_an_outage_survives_a_kill_and_ends_back_on_the_primary(tmp_path, monkeypatch):
    monkeypatch.setenv("COOL_DOWN_SECONDS", "0.1")

    def has_asked_and_probed():
        refusals = store.ledger(kind="call.refused")
        return store.questions() and any(entry.data["tool"] == "ping" for entry in refusals)

    with started(tmp_path, "run", APP, *DB, *SAMPLE):
        wait_for(lambda: infrastructure.actions() == ["route to standby"])
        store = bt.Store(tmp_path / "s.db")
        wait_for(has_asked_and_probed)
    [question] = store.questions()
    store.answer(question.id, {"remedy": "roll back"}, by="olga")
    assert statuses(bt_exec(tmp_path, "run", APP, *DB, *SAMPLE, "--json")) == {"c6": "succeeded"}
    assert infrastructure.actions() == ["route to standby", "roll back", "route to primary"]
    asked = [e for e in store.ledger(kind="call.sent") if e.data["tool"] == "investigate"]
    assert len(asked) == 1
