"""Real kills of a real executive, at every request and call of a plan and an agent."""

import subprocess
import sys
from collections import Counter

import bt_exec as bt
from bt_exec.views.explanation import explain
from tests.agents.doomed import unit
from tests.cli.commands import PATIENCE, environment


def test_law_18_kills_repeat_only_what_was_in_flight_and_refill_no_allowance(tmp_path):
    command = [sys.executable, "-m", "tests.agents.doomed"]
    said = subprocess.check_output(command, cwd=tmp_path, env=environment(), timeout=PATIENCE)
    reached = Counter((tmp_path / "reached").read_text().splitlines())
    assert [(line.split(" under ")[0], times) for line, times in reached.items()] == [
        ("planner turn 0", 2),
        ("pay 5", 2),
        ("solve turn 0", 2),
        ("pay 7", 2),
        ("solve turn 1", 2),
    ]
    assert said.split() == [b"killed"] * 5
    store = bt.Store(tmp_path / "s.db")
    assert bt.check_replay(unit, store).difference is None
    story = " ".join(line.text for line in explain(store, "A"))
    assert "wipe is refused (authority): wipe is not on the allowlist." in story
    assert story.endswith("solve has used up its turns: 4 are allowed.")
