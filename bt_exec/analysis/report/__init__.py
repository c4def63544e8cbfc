"""How a unit has done, in figures worked out from its ledger: see docs/lookup/telemetry.md."""

import sqlite3
from contextlib import closing
from datetime import datetime
from itertools import takewhile

from bt_exec.analysis.report.figures import Report, Tallies
from bt_exec.analysis.report.runs import RunStory
from bt_exec.analysis.report.scratch import Scratch
from bt_exec.analysis.report.unit import UnitStory
from bt_exec.model.clock import to_instant
from bt_exec.model.errors import Error
from bt_exec.query.records import Records
from bt_exec.query.runs import details_if_kept
from bt_exec.query.unit import header_of, one_moment

__all__ = ["Report", "report_on"]


def report_on(records: Records, since: datetime | None = None) -> Report:
    """One pass over the ledger, and one over its runs' facts, which wait on disk in between."""
    try:
        with closing(Scratch()) as scratch:
            return _report(records, since, Tallies(scratch))
    except sqlite3.Error as error:
        raise Error(f"the report needs room for a temporary file: {error}") from None


def _report(records: Records, since: datetime | None, tallies: Tallies) -> Report:
    header = header_of(records)
    # What a prune leaves of older entries is only what led to something that stays.
    limits = [to_instant(limit) for limit in (since, header.pruned_before) if limit]
    unit = UnitStory(tallies, max(limits, default=None))
    for entry in takewhile(lambda entry: entry.seq <= header.position, records._entries()):
        unit.take(entry)
    unit.end()
    with one_moment(records):
        for run, facts in tallies.scratch.runs():
            if header.pruned_before is None or details_if_kept(records, run):
                RunStory(tallies).tell(facts, to_instant(since) if since else None)
    return tallies.report(header.unit, unit.first, unit.last, header.pruned_before)
