"""One day at the shop. Each figure expected here was worked out from `day`, not from the code."""

import json
import tracemalloc
from dataclasses import asdict, astuple
from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

import bt_exec as bt
from bt_exec.analysis.report import report_on
from bt_exec.analysis.report.scratch import Spread
from bt_exec.cli.app import app
from tests.executive.parts import Alarm, Job, new_unit, on_each_job, one_call
from tests.telemetry.shop import alarm, order, unit

MINUTE = 60
NOTHING = (None, None, None)


def decide(sim, name, after, verb="approve", by="fiona"):
    sim.advance(after * MINUTE)
    [request] = [request for request in sim.approvals() if request.key == name]
    getattr(sim, verb)(request.id, by=by)
    return request


@pytest.fixture(scope="module")
def day():
    sim = bt.Simulator(unit, real=unit.tools.values())
    sim.send(order("plain", 5))
    sim.send(order("plain", 5))  # The same id.
    sim.send(order("plain", 5, id="again"))  # The same key.
    sim.send(order("forged", 5, source="stranger"))
    sim.send(order("garbled", 50))  # Two replies: 100 + 7 and 100 + 20 tokens.
    sim.send(order("no grant", 90))  # One reply. Pay is refused, and the reserve released.
    sim.send(order("stuck", 2000))  # Pay breaks the ceiling, and the release is refused.
    sim.advance(MINUTE)

    sim.send(order("yes", 500))
    decide(sim, "yes", 4, by="sam")
    sim.approve(decide(sim, "yes", 6).id, by="fiona")  # After 10 minutes, and twice.
    sim.send(order("no", 500))
    decide(sim, "no", 30, "reject")
    sim.send(order("slow", 500))
    decide(sim, "slow", 50)
    sim.send(order("ignored", 500))
    sim.advance(61 * MINUTE)
    sim.send(order("cancelled", 500))
    sim.cancel(sim.run("cancelled").id, by="olga")

    sim.advance(datetime(2026, 1, 1, 12, tzinfo=UTC))
    sim.send(order("lost", 5))
    sim.advance(20 * MINUTE)
    lost = sim.run("lost")
    sim.settle(lost.id, lost.in_doubt[0], happened=False, by="olga")
    sim.send(alarm(True))
    sim.advance(15 * MINUTE)
    sim.send(alarm(False))
    sim.send(order("waiting", 500))
    return sim


@pytest.fixture(scope="module")
def store(day, tmp_path_factory):
    day.save(path := tmp_path_factory.mktemp("day") / "db")
    return path


def rows(figures):
    return [astuple(row) for row in figures]


def command(*words):
    return CliRunner().invoke(app, ["report", *map(str, words)])


def test_runs_and_the_mode_mix(day):
    assert rows(report_on(day).runs) == [
        # tree, mode, runs, share, succeeded, failed, cancelled, open
        ("alarm", None, 1, 1, 1, 0, 0, 0),
        ("order", "deterministic", 2, 2 / 11, 1, 1, 0, 0),
        ("order", "agent", 2, 2 / 11, 1, 1, 0, 0),
        ("order", "hybrid", 7, 7 / 11, 2, 3, 1, 1),
    ]


def test_success_and_stop_correctness_of_each_stage(day):
    assert rows(report_on(day).stages) == [
        # tree, tool, calls, done, refused, withdrawn, open, success, stops, clean, escalated, share
        ("alarm", "revoke", 1, 1, 0, 0, 0, 1, 0, 0, 0, None),
        ("order", "assess", 2, 2, 0, 0, 0, 1, 0, 0, 0, None),
        ("order", "pay", 11, 4, 5, 1, 1, 4 / 9, 6, 5, 1, 5 / 6),
        ("order", "release", 6, 5, 1, 0, 0, 5 / 6, 1, 0, 1, 0),
        ("order", "reserve", 11, 11, 0, 0, 0, 1, 0, 0, 0, None),
    ]


def test_refusals_and_duplicates(day):
    report = report_on(day)
    assert (report.signals, report.escalations) == (16, 1)
    assert rows(report.gate_refusals) == [
        ("pay", "approval", 2),
        ("pay", "ceiling", 1),
        ("pay", "grant", 1),
    ]
    assert asdict(report.authority_refusals) == {"calls": 1, "signals": 1, "people": 1}
    assert asdict(report.duplicates) == {"signal_ids": 1, "run_keys": 1, "answers": 1, "calls": 0}


def test_peoples_load_and_wait(day):
    report = report_on(day)
    waits = (30 * MINUTE, 50 * MINUTE, 50 * MINUTE)
    assert rows(report.roles) == [("finance", 6, 2, 0, 1, 0, 1, 1, 1, waits)]
    assert rows(report.people) == [("fiona", 3, 0), ("olga", 0, 2)]


def test_time_to_recover(day):
    assert rows(report_on(day).recoveries) == [
        ("in doubt", 1, 0, (20 * MINUTE,) * 3),
        ("reflex alarm", 1, 0, (15 * MINUTE,) * 3),
        ("unknown outcome", 1, 0, (20 * MINUTE,) * 3),
    ]


def test_tokens(day):
    assert rows(report_on(day).tokens) == [("assess", "small-2", 3, 300, 47, 120, 1, "0.004")]


def test_percentiles_are_by_nearest_rank():
    sim = bt.Simulator(one_call(approval=bt.Approval("boss")))
    for seconds in range(40, 0, -1):
        sim.send(Job(name=str(seconds)))
        sim.advance(seconds)
        sim.approve(sim.approvals()[0].id, by="bea")
    assert report_on(sim).roles[0].wait == Spread(20, 38, 40)


def test_a_wait_ends_when_the_answer_is_given_not_when_an_executive_judges_it(tmp_path):
    jobs, path = one_call(approval=bt.Approval("boss")), tmp_path / "db"
    with bt.Executive(jobs, path) as executive:
        executive.send(Job(name="a"))
        executive.wait_until_idle()
    store = bt.Store(path)
    store.approve(store.approvals()[0].id, by="bea")
    with bt.Executive(jobs, path) as executive:
        executive.wait_until_idle()
    opened, given = (next(store.ledger(kind=kind)) for kind in ("request.opened", "answer.given"))
    wait = given.data["at"] / 1e6 - opened.time.timestamp()
    assert report_on(store).roles[0].wait.max == pytest.approx(wait, abs=1e-5)


def test_a_parked_run_and_a_units_fallback_are_open_until_they_recover():
    def build(name):
        jobs = new_unit()
        quiet = bt.Invariant("quiet", lambda site: not site.alarm)
        return on_each_job(
            jobs,
            lambda: bt.Simplex(
                advanced=bt.Wait(9000, name=name),
                fallback=bt.Wait(9000, name="safe"),
                monitors=[quiet],
                scope="unit",
                back=bt.Rearm(),
                name="guard",
            ),
        )

    sim = bt.Simulator(build("old"))
    sim.send(Job(name="a"))
    sim.restart(build("new"))
    assert rows(report_on(sim).recoveries) == [("parked", 0, 1, NOTHING)]
    sim.restart(build("old"), after=70)
    sim.send(Alarm())
    assert rows(report_on(sim).recoveries)[1] == ("switch guard", 0, 1, NOTHING)
    sim.advance(30)
    sim.send(Alarm(on=False))
    sim.rearm("guard", by="bea")
    assert rows(report_on(sim).recoveries) == [
        ("parked", 1, 0, (70,) * 3),
        ("switch guard", 1, 0, (30,) * 3),
    ]


def test_a_retried_run_counts_once_as_it_now_stands():
    sim = bt.Simulator(one_call())
    sim.script("work", bt.Refused("no"))
    sim.send(Job(name="a"))
    sim.retry("r1", by="olga")
    report = report_on(sim)
    assert rows(report.runs) == [("job", None, 1, 1, 1, 0, 0, 0)]
    assert rows(report.stages) == [("job", "work", 2, 1, 1, 0, 0, 0.5, 1, 1, 0, 1)]
    assert report.gate_refusals == []


def test_a_pruned_run_is_left_out_even_if_some_of_its_entries_stay(tmp_path):
    jobs = new_unit()
    revoke = jobs.tool(lambda: None, name="revoke")
    reflex = jobs.reflex("alarm", when=lambda site: site.alarm, do=bt.Act(revoke))
    on_each_job(jobs, lambda: bt.Subsume(reflex, planner=bt.Wait(9000)))
    with bt.Executive(jobs, tmp_path / "db") as executive:
        for signal in (Job(name="a"), Alarm(), Job(name="a")):
            executive.send(signal)
        executive.wait_until_idle()
        assert [row.tree for row in report_on(executive).runs] == ["alarm", "job"]
        executive.prune(keep=0, by="olga")
        executive.wait_until_idle()
        executive.send(Alarm(on=False))
    report = report_on(executive)
    assert [entry.run for entry in executive.ledger(kind="run.started")] == ["r1", "r2"]
    assert rows(report.runs) == [("job", None, 1, 1, 0, 0, 0, 1)]
    assert (report.signals, report.duplicates.run_keys, report.recoveries) == (1, 0, [])
    assert "is pruned, and is not counted" in command("--db", tmp_path / "db").stdout


def test_memory_does_not_grow_with_the_runs_that_wait(day):
    class Repeated:
        """The day's last run, which is open, again and again."""

        def __init__(self, times):
            self._times, self._snapshot = times, day._snapshot

        def _entries(self):
            story = [*day._entries(day.run("waiting").id)]
            return (e._replace(run=f"r{n}") for e in story for n in range(self._times))

    def peak(times):
        tracemalloc.start()
        try:
            assert report_on(Repeated(times)).roles[0].open == times
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    # Their facts alone would take three times as much.
    assert peak(1500) < 500_000


def test_json_is_one_object_with_the_same_figures(day, store):
    [line] = command("--db", store, "--json").stdout.splitlines()
    times = {"first": "2026-01-01T00:00:00.000000Z", "last": "2026-01-01T12:35:00.000000Z"}
    assert json.loads(line) == asdict(report_on(day)) | times


def test_the_text_has_each_figure(store):
    lines = [" ".join(line.split()) for line in command("--db", store).stdout.splitlines()]
    assert {
        "16 signals, 12 runs, 1 escalation.",
        "Refused for want of authority: 1 call, 1 signal, 1 act of people.",
        "Duplicates suppressed: 1 signal id, 1 run key, 1 answer, 0 calls.",
        "order hybrid 7 63.6% 2 3 1 1",
        "order pay 11 4 5 1 1 44.4% 6 83.3%",
        "pay ceiling 1",
        "finance 6 2 0 1 0 1 1 1 30 min 50 min 50 min",
        "olga 0 2",
        "reflex alarm 1 0 15 min 15 min 15 min",
        "assess small-2 3 300 120 47 0.004 1",
    } - set(lines) == set()


def test_since_keeps_the_runs_that_started_from_then_on(store):
    noon = datetime(2026, 1, 1, 12, tzinfo=UTC)
    report = json.loads(
        command("--db", store, "--json", "--since", "2026-01-01T13:00+01:00").stdout
    )
    assert (report["signals"], sum(row["runs"] for row in report["runs"])) == (4, 3)
    assert report["tokens"] == []
    later = command("--db", store, "--since", (noon + timedelta(days=1)).date())
    assert later.stdout == "The ledger has nothing in that time.\n"


def test_a_wrong_time_or_store_is_one_line(store):
    for words in (("--db", store, "--since", "noon"), ("--db", store.parent / "other")):
        ended = command(*words)
        assert (ended.exit_code, ended.stdout, ended.stderr.count("\n")) == (2, "", 1)


def test_a_persons_name_stays_text(tmp_path):
    sim = bt.Simulator(one_call())
    sim.cancel("r1", by="[red]\x1b[2J\nolga")
    sim.save(tmp_path / "db")
    assert r"[red]\x1b[2J\nolga" in command("--db", tmp_path / "db").stdout
