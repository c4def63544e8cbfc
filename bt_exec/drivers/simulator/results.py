"""A simulation's results as flat records, which a data frame takes as they are."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from bt_exec.drivers.simulator.script import Attempted
from bt_exec.model.clock import to_datetime
from bt_exec.query.records import Records

Row = dict[str, Any]


def of_runs(records: Records) -> list[Row]:
    started, ended = (
        {entry.run: to_datetime(entry.instant) for entry in records._entries(kind=kind)}
        for kind in ("run.started", "run.ended")
    )
    attempts = Counter(entry.run for entry in records._entries(kind="call.sent"))
    rows = []
    for run in records.each_run():
        first, last = started.get(run.id), ended.get(run.id)
        row: Row = {name: getattr(run, name) for name in ("id", "key", "tree", "mode", "status")}
        seconds = (last - first).total_seconds() if first and last else None
        times = {"started": first, "ended": last, "seconds": seconds}
        rows.append(row | times | {"attempts": attempts[run.id], "reason": run.reason})
    return rows


def of_attempts(records: Records, attempts: Iterable[Attempted]) -> list[Row]:
    """An argument that has the name of another column is called `arguments.NAME`."""
    keys = {run.id: run.key for run in records.each_run()}
    rows = []
    for each in attempts:
        row: Row = {"time": each.time, "run": each.run, "key": keys.get(each.run)}
        row |= {"tool": each.tool, "landed": each.landed}
        given = each.arguments.model_dump().items()
        rows.append(row | {f"arguments.{k}" if k in row else k: value for k, value in given})
    return rows
