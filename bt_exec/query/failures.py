"""The runs that have failed or been escalated, and that nobody has dismissed."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import RunRecord, RunStatus
from bt_exec.kernel.state.view import View
from bt_exec.model.clock import to_datetime
from bt_exec.query import following
from bt_exec.query.pages import Paged, RunFilter
from bt_exec.query.records import Records, meta_of
from bt_exec.query.rows import Entry, Run

Gravity = Literal["response", "escalation", "failure"]


@dataclass(frozen=True, slots=True)
class Failure:
    """A reflex's `response` has not worked, an `escalation` has left something to clean up."""

    gravity: Gravity
    run: str
    run_key: str | None
    tree: str
    status: RunStatus
    reason: str
    ended: datetime | None


def has_gone_wrong(run: RunRecord) -> bool:
    return run.status == "failed" or bool(run.not_cleaned_up)


def is_a_plain_failure(run: Run) -> bool:
    """It has left nothing to clean up, and is not dismissed yet."""
    records = run._source()
    if run.status != "failed" or not isinstance(records, Records):
        return False
    record = records._record(run.id)
    return not record.not_cleaned_up and record.dismissed_by is None


def escalations_of(records: Paged, run_id: str, most: int) -> list[Entry]:
    """The latest of those that still stand, oldest first. The run's reason may tell of none."""
    standing = records._record(run_id).not_cleaned_up.values()
    if not standing:
        return []
    found = records.ledger_page(None, most, run=run_id, kind="run.escalated", order="newest")
    return [entry for entry in reversed(found.items) if entry.seq in standing]


class Failures(following.Index[Failure]):
    """A run of any status can be escalated, so the store's index by status does not find all."""

    KINDS = (
        "run.ended", "run.escalated", "run.retried", "run.dismissed",
        "store.pruned", "store.trimmed",
    )  # fmt: skip

    def _forget(self) -> None:
        self._found: dict[str, Failure] = {}
        self._older: dict[str, int | None] = {"escalated": None, "failed": None}
        """Where to read on in each list that has not been read to its end."""

    def _hear(self, records: Paged, view: View, entry: Entry) -> None:
        if entry.run is None:
            before = to_datetime(meta_of(view).pruned_before or 0)
            runs = [run for run, each in self._found.items() if each.ended and each.ended <= before]
        else:
            is_well = entry.kind == "run.ended" and entry.data.get("status") != "failed"
            runs = [] if is_well and entry.run not in self._found else [entry.run]
        for run in runs:
            self._judge(view, run)

    def _read_on(self, records: Paged, view: View) -> tuple[list[Failure], bool]:
        for name, after in [*self._older.items()]:
            runs, self._older[name] = _older(records, name, after)
            for run in runs - self._found.keys():
                self._judge(view, run)
            if self._older[name] is None:
                del self._older[name]
        return [*self._found.values()], not self._older

    def _judge(self, view: View, run_id: str) -> None:
        if failure := _failure(view, run_id):
            self._found[run_id] = failure
        else:
            self._found.pop(run_id, None)


def failure_of(records: Records, run_id: str) -> Failure | None:
    with records._snapshot() as view:
        return _failure(view, run_id)


def _failure(view: View, run_id: str) -> Failure | None:
    run = read(view, RunRecord, keys.run(run_id))
    if run is None or not has_gone_wrong(run) or run.dismissed_by is not None:
        return None
    gravity: Gravity = "escalation" if run.not_cleaned_up else "failure"
    ended = None if run.ended_at is None else to_datetime(run.ended_at)
    return Failure(
        "response" if run.is_response else gravity,
        run.id, run.key, run.tree, run.status, run.reason, ended,
    )  # fmt: skip


def _older(records: Paged, name: str, after: int | None) -> tuple[set[str], int | None]:
    most = following.MOST_READ
    if name == "failed":
        runs = records.runs_page(RunFilter("failed"), after, most)
        return {run.id for run in runs.items}, runs.next
    entries = records.ledger_page(after, most, kind="run.escalated", order="newest")
    return {entry.run for entry in entries.items if entry.run}, entries.next
