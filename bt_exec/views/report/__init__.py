"""How a unit has done, in figures worked out from its ledger: see docs/lookup/telemetry.md."""

from contextlib import closing
from datetime import datetime

from bt_exec.kernel.state import keys
from bt_exec.model.clock import to_datetime, to_instant
from bt_exec.query.records import Records, meta_of
from bt_exec.views.report.figures import Report, Tallies
from bt_exec.views.report.runs import RunStory
from bt_exec.views.report.scratch import Scratch
from bt_exec.views.report.unit import UnitStory

__all__ = ["Report", "report_on"]


def report_on(records: Records, since: datetime | None = None) -> Report:
    """One pass over the ledger, and one over its runs' facts, which wait on disk in between."""
    with records._snapshot() as view:
        meta = meta_of(view)
    begin = None if since is None else to_instant(since)
    # What a prune leaves of older entries is only what led to something that stays.
    limits = [limit for limit in (begin, meta.pruned_before) if limit is not None]
    with closing(Scratch()) as scratch:
        tallies = Tallies(scratch)
        unit = UnitStory(tallies, max(limits, default=None))
        for entry in records._entries():
            if entry.seq > meta.seq:
                break
            unit.take(entry)
        unit.end()
        with records._snapshot() as view:
            for run, facts in scratch.runs():
                if meta.pruned_before is None or view.get(keys.run(run)) is not None:
                    RunStory(tallies).tell(facts, begin)
        pruned = None if meta.pruned_before is None else to_datetime(meta.pruned_before)
        return tallies.report(meta.unit, unit.first, unit.last, pruned)
