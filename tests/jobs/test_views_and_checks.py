"""Diagrams, `explain`, `check` and the verifier know a job's parts."""

import pytest
from typer.testing import CliRunner

import bt_exec as bt
from bt_exec.cli.app import app
from bt_exec.views.diagram.model import Status
from bt_exec.views.diagram.statuses import Statuses
from tests.jobs.robot import Moved, Robot, declare, each_with, job
from tests.nodes.rig import NO, Ended, Go, Set, alarm


def test_a_diagram_shows_the_parts(tmp_path):
    unit, tools = declare(job)
    for drawn in (unit, job(tools)):
        bt.draw(drawn).save(tmp_path / "job.mmd")
        text = (tmp_path / "job.mmd").read_text(encoding="utf-8")
        for words in ("moved, into moved", "calls steer", "calls halt", "waits up to 60 s"):
            assert words in text


def test_the_picture_of_a_run_shows_how_its_cancel_stands():
    r = Robot(lambda t: bt.Retry(3, bt.Deadline(5, job(t)), pause=9)).go()

    def cancel():
        statuses = Statuses()
        statuses.learn([{"path": (path := "trip/deadline/drive/cancel")}])
        for entry in r.sim.ledger(run="r1"):
            statuses.take(entry)
        return statuses.shown.get(path, Status.IDLE)

    assert r.advance(5) and cancel() is Status.RUNNING
    assert r.end(ok=False) and cancel() is Status.SUCCEEDED
    assert r.advance(9) and cancel() is Status.IDLE
    assert r.advance(66) and cancel() is Status.FAILED


def test_explain_tells_what_became_of_the_job():
    r = Robot(lambda t: bt.Retry(2, job(t))).script("steer", NO).go().set(goal=2)
    assert "It is waiting for the job trip/drive to end." in str(bt.explain(r.sim, "a"))
    told = " ".join(str(bt.explain(r.end(ok=False).advance(1).sim, "a")).split())
    for words in (
        "is to get a new goal.",
        "is given up, as its new goal is refused: steer was refused (receiver): no.",
        "is to be cancelled, and has 60 s to end.",
        "has ended after its cancel.",
        "starts anew.",
    ):
        assert f"The job trip/drive {words}" in told
    assert "waiting for the job" not in told


@pytest.mark.parametrize(
    ("given", "terms", "code", "words"),
    [
        ("", {}, 0, ""),
        ("", {"halt": {"effect": "irreversible"}}, 2, "halt is irreversible"),
        ("cancel_with=lambda: open('job').read()", {}, 1, "leak"),
    ],
)
def test_check_reads_the_parts(tmp_path, given, terms, code, words):
    file = tmp_path / f"robot_app_{code}.py"
    file.write_text(
        "import bt_exec as bt\nfrom tests.jobs.robot import declare, job\n"
        f"unit, _ = declare(lambda t: bt.Steps(job(t, {given})), {terms})\n"
    )
    ended = CliRunner().invoke(app, ["check", str(file)])
    assert (ended.exit_code, words in ended.output) == (code, True), ended.output


def preempted(t):
    return bt.Steps(bt.Parallel(job(t), bt.WaitUntil(alarm), until="any"), bt.Act(t.dock))


def switched(t):
    monitors = [bt.Invariant("calm", lambda world: not world.alarm)]
    return bt.Simplex(advanced=job(t), fallback=bt.Act(t.dock), monitors=monitors)


def verified(build, **bounds):
    unit, t = declare(build, each_with(resend="idempotent", tries=2))
    story = [Go(), Set(values={"goal": 2}), Moved(job="j", left=1), Set(values={"alarm": True})]
    lasting = [t.drive, t.steer, t.halt, t.dock]
    examples = bt.Examples(
        unit, signals=[story], results={t.drive: ["j"]}, needs_no_undo=lasting, **bounds
    )
    examples.effect(t.halt)(lambda: Ended(job="j", ok=False))

    @examples.invariant
    def docks_only_when_halted(landed):
        return not (landed(t.dock) and landed(t.drive)) or bool(landed(t.halt))

    return bt.verify(examples)


@pytest.mark.parametrize("build", [preempted, switched])
def test_the_verifier_proves_that_a_successor_follows_the_cancel(build):
    verdict = verified(build, faults=0, crashes=1)
    assert verdict
    assert {"steer is done", "halt is done", "dock is done"}.isdisjoint(verdict.never_happened)
    assert not verdict.unreached


def test_the_verifier_finds_that_a_job_may_outlive_a_refused_cancel():
    verdict = verified(preempted, faults=1, crashes=0)
    assert verdict.counterexample.property == "docks only when halted"
    assert "may still be running" in str(verdict)
