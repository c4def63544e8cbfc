import json
from collections import Counter

import pytest

from tests.cli.commands import ROOT, bt_exec, rows

SHARED = ROOT.parent / "shared" / "airline"


def audit(folder, world, episodes):
    words = ["--world", world, "--episodes", episodes, "--json"]
    return bt_exec(folder, "audit", "trees.airline_desk", *words)


@pytest.mark.skipif(
    not SHARED.is_dir(), reason="the recorded episodes are not in ../shared/airline"
)
def test_the_audit_refuses_the_recorded_writes_that_break_the_policy_and_no_others(tmp_path):
    ended = audit(tmp_path, SHARED / "world.json", SHARED / "episodes.jsonl")
    labels = map(json.loads, (SHARED / "verdicts.jsonl").read_text().splitlines())
    assert [(r["id"], r["index"], r["verdict"], len(r["rules"])) for r in rows(ended)] == [
        (v["id"], v["index"], "refused" if v["violations"] else "allowed", len(v["violations"]))
        for v in labels
    ]
    assert Counter(row["verdict"] for row in rows(ended)) == {"refused": 46, "allowed": 77}
    assert ended.returncode == 1
    assert "line " not in ended.stderr


def test_the_sample_is_audited_without_touching_the_airline(tmp_path):
    desk = ROOT / "trees/airline_desk"
    ended = audit(tmp_path, desk / "sample_world.json", desk / "sample_episodes.jsonl")
    assert [row["rules"] for row in rows(ended)] == [
        ["grounds for a certificate"], [],
        ["basic economy", "paying for a change"], [], [],
        ["bags on update"],
    ]  # fmt: skip
    assert (ended.returncode, [*tmp_path.iterdir()]) == (1, [])
    assert rows(ended)[1]["unjudged"] == ["rule own reservation", "confirmation"]
    assert ended.stderr == (
        "Not judged, as a recorded call has no run: "
        "confirmation (6), rule own reservation (5), bound user_id (2)\n"
    )
