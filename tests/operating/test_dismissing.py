"""A person dismisses a failure, and the index of failures follows."""

import pytest
from pydantic import create_model

import bt_exec as bt
from bt_exec.query import following
from bt_exec.query.failures import Failures
from bt_exec.server.local import ServedExecutive
from tests.calls.rig import Rig, steps
from tests.cli.commands import DB, bt_exec
from tests.executive.parts import Job, entries, finish, new_unit, one_call, until


def refusing(name: str):
    if not name.startswith("good"):
        raise bt.Refused("not today")


def jobs(executive, *names):
    for name in names:
        executive.send(Job(name=name))
    finish(executive)


def listed(index, executive):
    return {failure.run_key: failure.gravity for failure in index.look(executive)}


def test_it_is_recorded_with_its_reason_changes_nothing_else_and_replays():
    rig = Rig()
    sim = rig.simulate(steps(rig.work))
    sim.script("work", bt.Refused("no"))
    sim.go()
    assert sim.dismiss("r1", by="olga", reason="done by hand").accepted
    assert entries(sim, "run.dismissed") == [{"by": "olga", "reason": "done by hand"}]
    assert (sim.status, sim.sent) == ("failed", ["work"])
    assert sim.retry("r1", by="olga").accepted
    assert bt.check_replay(sim._program.unit, sim).difference is None


def test_what_has_not_gone_wrong_cannot_be_dismissed():
    rig = Rig()
    sim = rig.simulate(steps(rig.work))
    sim.go()
    assert [sim.dismiss(run, by="olga").reason for run in ("r1", "r2")] == ["resolved", "unknown"]
    with pytest.raises(bt.Error, match="at most 2,000"):
        sim.dismiss("r1", by="olga", reason="x" * 2001)


def test_a_failure_leaves_when_dismissed_and_comes_back_if_a_retry_fails(tmp_path):
    with ServedExecutive(one_call(refusing), tmp_path / "db") as executive:
        jobs(executive, "a", "good")
        assert listed(index := Failures(), executive) == {"a": "failure"}
        executive.dismiss("a", by="olga")
        assert listed(index, executive) == listed(Failures(), executive) == {}
        executive.retry("a", by="olga")
        jobs(executive, "b")
        both = {"a": "failure", "b": "failure"}
        assert listed(index, executive) == listed(Failures(), executive) == both
        executive.prune(keep=0, by="olga")
        until(lambda: entries(executive, "store.pruned"))
        assert listed(index, executive) == {}


def test_a_live_runs_escalation_is_listed_and_a_later_one_outlives_a_dismissal(tmp_path):
    unit = new_unit()
    work = unit.tool(refusing, grant=True)

    def untidy(name):
        return bt.Fallback(
            bt.Finally(bt.Condition(lambda: True), bt.Act(work), name=name),
            bt.AskPerson("boss", "Go on?", answer=bool, into="goes_on"),
            name=f"try {name}",
        )

    @unit.tree(on=Job, key=lambda job: job.name, state=create_model("State", goes_on=(bool, False)))
    def job():
        return bt.Steps(untidy("first"), untidy("second"))

    with ServedExecutive(unit, tmp_path / "db") as executive:
        jobs(executive, "a")
        assert listed(index := Failures(), executive) == {"a": "escalation"}
        assert executive.run("a").status == "waiting"
        executive.dismiss("a", by="olga")
        assert listed(index, executive) == listed(Failures(), executive) == {}
        executive.answer(executive.questions()[0].id, True, by="bea")
        finish(executive)
        assert listed(index, executive) == listed(Failures(), executive) == {"a": "escalation"}
        executive.dismiss("a", by="olga")
        executive.answer(executive.questions()[0].id, True, by="bea")
        finish(executive)
        assert [failure.status for failure in index.look(executive)] == ["failed"]


def test_each_look_reads_only_so_much_and_none_is_lost_beneath_dismissed_ones(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(following, "MOST_READ", 3)
    with ServedExecutive(one_call(refusing), tmp_path / "db") as executive:
        jobs(executive, *"abcdefg")
        for name in "bcdefg":
            executive.dismiss(name, by="olga")
        index = Failures()
        looks = [(listed(index, executive), index.partial_looks) for _ in range(3)]
        assert looks == [({}, 1), ({}, 2), ({"a": "failure"}, 0)]
        monkeypatch.setattr(executive, "runs_page", None)
        jobs(executive, "h")
        assert listed(index, executive) == {"a": "failure", "h": "failure"}


def test_the_command_dismisses_all_plain_failures_once(tmp_path):
    with ServedExecutive(one_call(refusing), tmp_path / DB[1]) as executive:
        jobs(executive, "a", "b", "c", "good")
        for which in (["a", "--reason", "a test order"], ["--all"], ["--all"]):
            done = bt_exec(tmp_path, "dismiss", *which, "--as", "olga", *DB)
            assert done.returncode == 0, done.stderr
        assert "No failed run is left" in done.stdout
        assert [entry.run for entry in executive.ledger(kind="run.dismissed")] == ["r1", "r2", "r3"]
    assert "olga dismisses what went wrong: a test order." in (
        bt_exec(tmp_path, "explain", "a", *DB).stdout
    )
