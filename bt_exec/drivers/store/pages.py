"""A store's runs and ledger a page at a time. No page's cost grows with the store."""

from collections.abc import Iterable
from typing import get_args

from bt_exec.drivers.store.chunks import END, Stored, Wanted
from bt_exec.drivers.store.store import StoreRecords
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import RunRecord, RunStatus, decode
from bt_exec.query.pages import MOST_SEARCHED, Order, Page, Paged, RunFilter
from bt_exec.query.records import row_of
from bt_exec.query.rows import Entry, Run

PAGE_CHARACTERS = 4_000_000
_STATUSES: list[RunStatus] = [name for part in get_args(RunStatus) for name in get_args(part)]


class PagedRecords(StoreRecords, Paged):
    def runs_page(self, wanted: RunFilter, after: int | None, limit: int) -> Page[Run]:
        runs: list[Run] = []
        with self._snapshot() as tables:
            for searched, (key, text) in enumerate(tables.runs(wanted.status, after), 1):
                if wanted.admits(run := decode(RunRecord, text)):
                    runs.append(row_of(tables, run))
                if len(runs) == limit or searched == MOST_SEARCHED:
                    return Page(runs, int(key.removeprefix(keys.RUNS)))
        return Page(runs, None)

    def run_counts(self) -> dict[RunStatus, int]:
        """It reads an index entry for each run."""
        with self._snapshot() as tables:
            return {status: n for status in _STATUSES if (n := tables.count_runs(status))}

    def ledger_page(
        self,
        after: int | None,
        limit: int,
        *,
        run: str | None = None,
        kind: str | None = None,
        order: Order = "oldest",
    ) -> Page[Entry]:
        if order == "oldest":
            wanted = Wanted(after or 0, END, run, kind)
        else:
            wanted = Wanted(0, END if after is None else after, run, kind, newest_first=True)
        with self._snapshot() as tables:
            return _entries_page(tables.entries(wanted), limit)

    def position(self) -> int:
        with self._snapshot() as tables:
            return tables.meta().seq


def _entries_page(rows: Iterable[Stored], limit: int) -> Page[Entry]:
    entries: list[Entry] = []
    size = 0
    for row in rows:
        entries.append(Entry._of(row.entry()))
        size += len(row.data)
        if len(entries) == limit or size >= PAGE_CHARACTERS:
            return Page(entries, entries[-1].seq)
    return Page(entries, None)
