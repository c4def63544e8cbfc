"""Each planted bug is found under the right property, and is there when its scenario is played."""

import json
import sys
from importlib import import_module
from pathlib import Path

import pytest
from typer.testing import CliRunner

import bt_exec as bt
from bt_exec.cli.app import app

FOLDER = Path(__file__).parents[1] / "faulty"


def never_ends(sim, key):
    sim.advance(10**8)
    return sim.run(key).status == "waiting" and not (sim.in_flight() or sim.approvals() or sim.due)


# The property, the length of the shortest counterexample, and the bug as the simulator shows it.
PLANTED = {
    "cap_in_a_guard": (
        "the cap holds", 4,
        lambda sim: sum(payment.amount for payment in sim.landed("pay")) == 120,
    ),
    "door_that_shuts_again": (
        "it drives only through an open door", 4,
        lambda sim: sim.landed("drive") and not sim.world.is_open,
    ),
    "fallback_in_a_closed_scope": (
        "no run is stuck", 2,
        lambda sim: never_ends(sim, "T-1") and not sim.landed("open_ticket"),
    ),
    "guard_gone_stale": (
        "a reopened account is kept", 3,
        lambda sim: sim.world.reopened["ann"] and [f.tool for f in sim.in_flight()] == ["erase"],
    ),
    "missing_undo": (
        "every aborted saga is undone or escalated", 5,
        lambda sim: sim.run("Oslo").status == "failed" and sim.landed("book_hotel"),
    ),
    "mode_that_skips_approval": (
        "a small claim pays little", 3,
        lambda sim: sim.landed("pay")[0].amount == 4000 and sim.run("C-1").mode == "agent",
    ),
    "monitor_with_no_look_ahead": (
        "it never overflows", 13,
        lambda sim: sim.world.level == 12 and sim.switches(),
    ),
    "resent_but_not_idempotent": (
        "no effect lands twice", 4,
        lambda sim: len(sim.landed("send_text")) == 2,
    ),
    "rule_that_trusts_the_books": (
        "only the first winner", 3,
        lambda sim: sim.landed("pay_prize") and sim.in_flight()[0].arguments.player == "bob",
    ),
    "second_provider_after_a_deadline": (
        "one charge", 4,
        lambda sim: sim.landed("charge_at_first") and sim.landed("charge_at_second"),
    ),
    "wait_that_nothing_ends": (
        "no run is stuck", 2,
        lambda sim: never_ends(sim, "P-1"),
    ),
}  # fmt: skip


def test_every_faulty_application_is_listed():
    assert {path.stem for path in FOLDER.glob("[a-z]*.py")} == PLANTED.keys()


@pytest.mark.parametrize("name", PLANTED)
def test_the_command_finds_the_bug_and_its_scenario_replays(name, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.path", [*sys.path])
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    broken, length, shows_the_bug = PLANTED[name]
    saved = tmp_path / "found.json"
    ended = CliRunner().invoke(
        app, ["verify", f"{FOLDER / name}.py", "--json", "--save", str(saved)]
    )
    assert ended.exit_code == 1, ended.output
    found = json.loads(ended.stdout)["counterexample"]
    assert (found["property"], len(found["steps"])) == (broken, length)
    unit = import_module(f"tests.faulty.{name}").unit
    assert shows_the_bug(bt.Scenario.load(saved).run(unit))


def test_a_stuck_run_is_told_with_its_call_and_the_reflex_that_holds():
    examples = import_module("tests.faulty.fallback_in_a_closed_scope").examples
    assert bt.verify(examples).counterexample.detail == (
        "T-1 is held at the gate at transfer/fallback/open_ticket, and nothing that can "
        "still happen ends it. The reflex 'frozen' holds"
    )
