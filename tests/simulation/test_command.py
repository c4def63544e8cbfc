import json
import sys

import pytest
from typer.testing import CliRunner

import bt_exec as bt
from bt_exec.cli.app import app
from tests.cli.commands import DESK, SAMPLE, bt_exec, rows, statuses
from tests.simulation.desk import request
from tests.simulation.test_files import SAMPLE as BAD_DAY


@pytest.fixture
def simulate(tmp_path, monkeypatch):
    """In this process, which is many times quicker."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(sys, "dont_write_bytecode", sys.dont_write_bytecode)
    command = ["simulate", DESK]
    return lambda *words: CliRunner().invoke(
        app, [*command, *map(str, words)], catch_exceptions=False
    )


def test_a_scenario_is_saved_as_a_store_that_explain_reads(tmp_path):
    ended = bt_exec(tmp_path, "simulate", DESK, "--scenario", BAD_DAY, "--save", "s.db", "--json")
    assert (ended.returncode, statuses(ended)["A-3"]) == (0, "in_doubt")
    story = bt_exec(tmp_path, "explain", "A-3", "--db", "s.db").stdout
    assert "the executive stopped while it was in flight" in story


def test_signals_meet_the_people_of_a_scenario(simulate):
    bt.Scenario().person("fiona", after="1h").save("s.json")
    alone = statuses(simulate("--signals", SAMPLE, "--json"))
    staffed = statuses(simulate("--signals", SAMPLE, "--scenario", "s.json", "--json"))
    assert (alone["A-5"], staffed["A-5"], staffed["A-9"]) == ("waiting", "succeeded", "waiting")


def test_what_if_nobody_had_answered(simulate):
    simulate("--scenario", BAD_DAY, "--save", "s.db")
    assert statuses(simulate("--from", "s.db", "--json"))["A-2"] == "succeeded"
    ended = simulate("--from", "s.db", "--at", "A-2", "--then", "3d", "--json")
    assert statuses(ended) == {"A-1": "succeeded", "A-2": "failed"}


def test_a_manual_scenario_stops_at_its_last_step(simulate):
    bt.Scenario(manual=True).send(request()).end("A", "busy").save("s.json")
    assert "00:00:00 to 2026-01-01 00:00:00 UTC" in simulate("--scenario", "s.json").stdout


def test_each_trials_seed_plays_it_again(simulate):
    bt.Scenario().tool("*", refused=0.3, latency=5).send(request()).save("s.json")
    trials = rows(simulate("--scenario", "s.json", "--trials", 6, "--json"))
    again = [
        statuses(simulate("--scenario", "s.json", "--seed", t["seed"], "--json")) for t in trials
    ]
    assert [trial[status["A"]] for trial, status in zip(trials, again, strict=True)] == [1] * 6
    assert len(set(map(json.dumps, again))) == 2
    assert "SEED OF THE MOST" in simulate("--scenario", "s.json", "--trials", 2).stdout


@pytest.mark.parametrize(
    ("words", "code", "complaint"),
    [
        ([], 2, "nothing to simulate"),
        (["--scenario", "absent.json"], 2, "absent.json: it cannot be read: No such"),
        (["--scenario", SAMPLE], 2, "not JSON: Extra data at line 2"),
        (["--scenario", "s.json"], 1, "s.json: step 1 (approve), at 2026"),
        (["--scenario", "s.json", "--trials", 2], 1, "(in trial 1, seed "),
        (["--scenario", BAD_DAY, "--save", "s.json"], 2, "s.json exists already"),
        (["--scenario", BAD_DAY, "--then", "soon"], 2, "--then: 'soon' is not a length"),
        (["--scenario", BAD_DAY, "--at", "1"], 2, "Name the store"),
        (["--signals", SAMPLE, "--trials", 2], 2, "--trials needs --scenario"),
        (["--from", "absent.db"], 2, "there is no store"),
    ],
)
def test_a_mistake_gets_one_line(simulate, words, code, complaint):
    bt.Scenario().approve(by="fiona").save("s.json")
    ended = simulate(*words)
    assert (ended.exit_code, ended.stdout, ended.stderr.count("\n")) == (code, "", 1)
    assert complaint in ended.stderr
