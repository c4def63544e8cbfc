"""Spans and the report against the ledgers of random days."""

from collections import Counter

import pytest

from bt_exec.analysis.report import report_on
from bt_exec.drivers.simulator import stored
from bt_exec.drivers.store.pages import PagedRecords
from bt_exec.views.traces.spans import Spans
from tests.soak.day import Day, retention_of, short_days


@pytest.mark.parametrize("seed", [s for s in short_days(14, "calls") if not retention_of(s)])
def test_a_random_day_is_told_whole_wherever_its_reader_restarts(seed, tmp_path):
    day = Day(seed)
    assert day.violations(replay=False) == []
    sim, records = day.driver, PagedRecords(tmp_path / "db")
    stored.write(sim._state, sim._ledger, tmp_path / "db")
    ledger, runs = [*sim.ledger()], sim.runs(responses=True)
    with records._snapshot():
        told = [*Spans(records, {}).of(ledger)]
        pages = [ledger[at : at + 5] for at in range(0, len(ledger), 5)]
        assert [each for page in pages for each in Spans(records, {}).of(page)] == told

    spans = {span.id: span for _, span in told}
    assert len(spans) == len(told)
    assert all(span.start <= span.end for span in spans.values())
    assert {span.parent for span in spans.values()} - {None} <= spans.keys()
    names = Counter(span.name.split()[0] for span in spans.values())
    assert (names["run"], names["attempt"]) == (len(runs), len([*sim.ledger(kind="call.sent")]))

    report = report_on(sim)
    statuses = Counter(run.status for run in runs)
    for status in ("succeeded", "failed", "cancelled", "open"):
        assert sum(getattr(row, status) for row in report.runs) == statuses[status]
    assert sum(stage.calls for stage in report.stages) == names["call"]
    assert sum(stage.done for stage in report.stages) == len([*sim.ledger(kind="call.done")])
    for stage in report.stages:
        assert (stage.open, stage.stops) == (0, stage.clean_stops + stage.escalated_stops)
    assert sum(role.asked for role in report.roles) == names["approval"] + names["question"]
    troubles = {
        row.trouble for row in report.recoveries if row.open and "reflex" not in row.trouble
    }
    assert troubles == {f"switch {switch.name}" for switch in sim.switches() if not switch.run}
