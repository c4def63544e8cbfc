"""The runs that a person has suspended, which only a person can resume."""

from dataclasses import dataclass
from datetime import datetime

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import RunRecord
from bt_exec.kernel.state.view import View
from bt_exec.query import following
from bt_exec.query.pages import Paged, RunFilter
from bt_exec.query.rows import Entry, RunStatus


@dataclass(frozen=True, slots=True)
class Suspension:
    run: str
    run_key: str | None
    tree: str
    by: str


class Suspensions(following.Index[Suspension]):
    """The store's index has them under one status with the thousands that a reflex may hold."""

    KINDS = ("run.suspended", "run.resumed", "run.ended")

    def _forget(self) -> None:
        self._found: dict[str, Suspension] = {}
        # Being in doubt or parked hides a suspension, which may outlast it.
        self._older: dict[RunStatus, int | None] = dict.fromkeys(
            ("suspended", "in_doubt", "parked")
        )

    def _hear(self, records: Paged, view: View, entry: Entry) -> None:
        if entry.run and ("person" in entry.data or entry.run in self._found):
            self._judge(view, entry.run)

    def _read_on(self, records: Paged, view: View) -> tuple[list[Suspension], bool]:
        for status, after in [*self._older.items()]:
            page = records.runs_page(RunFilter(status), after, following.MOST_READ)
            for run in page.items:
                self._judge(view, run.id)
            self._older[status] = page.next
            if page.next is None:
                del self._older[status]
        return [*self._found.values()], not self._older

    def _judge(self, view: View, run_id: str) -> None:
        run = read(view, RunRecord, keys.run(run_id))
        if run is None or run.ended or run.suspended_by is None:
            self._found.pop(run_id, None)
        else:
            self._found[run_id] = Suspension(run.id, run.key, run.tree, run.suspended_by)


def suspended_since(records: Paged, run_id: str) -> datetime | None:
    page = records.ledger_page(None, 50, run=run_id, kind="run.suspended", order="newest")
    return next((entry.time for entry in page.items if "person" in entry.data), None)
