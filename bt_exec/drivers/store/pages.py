"""A store's runs and ledger a page at a time. No page's cost grows with the store."""

import sqlite3
from collections.abc import Iterable
from typing import Any

from bt_exec.drivers.store.schema import IS_RUN, RUN_STATUS
from bt_exec.drivers.store.store import StoreRecords
from bt_exec.drivers.store.tables import StateTable, entry_of
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import RunRecord, RunStatus, decode
from bt_exec.query.pages import MOST_SEARCHED, Order, Page, Paged, RunFilter
from bt_exec.query.records import row_of
from bt_exec.query.rows import Entry, Run

PAGE_CHARACTERS = 4_000_000


class PagedRecords(StoreRecords, Paged):
    def runs_page(self, wanted: RunFilter, after: int | None, limit: int) -> Page[Run]:
        conditions, values = [IS_RUN], list[str]()
        if after is not None:
            # First, because SQLite seeks by the first bound that it meets.
            conditions.insert(0, "key < ?")
            values.append(keys.RUNS + keys.number(after))
        if wanted.status:
            conditions.append(f"{RUN_STATUS} = ?")
            values.append(wanted.status)
        query = f"SELECT key, value FROM state WHERE {' AND '.join(conditions)} ORDER BY key DESC"
        runs: list[Run] = []
        with self._transaction() as db:
            for searched, (key, text) in enumerate(db.execute(query, values), 1):
                if wanted.admits(run := decode(RunRecord, text)):
                    runs.append(row_of(StateTable(db), run))
                if len(runs) == limit or searched == MOST_SEARCHED:
                    return Page(runs, int(key.removeprefix(keys.RUNS)))
        return Page(runs, None)

    def run_counts(self) -> dict[RunStatus, int]:
        """It reads an index entry for each run."""
        query = f"SELECT {RUN_STATUS}, count(*) FROM state INDEXED BY runs_by_status"
        with self._transaction() as db:
            return dict(db.execute(f"{query} WHERE {IS_RUN} GROUP BY 1"))

    def ledger_page(
        self,
        after: int | None,
        limit: int,
        *,
        run: str | None = None,
        kind: str | None = None,
        order: Order = "oldest",
    ) -> Page[Entry]:
        beyond, direction = (">", "ASC") if order == "oldest" else ("<", "DESC")
        # The plus keeps SQLite on the index of runs, which is by far the narrower.
        by_kind = "+kind = ?" if run else "kind = ?"
        given = {"run = ?": run, by_kind: kind, f"seq {beyond} ?": after}
        terms = {term: value for term, value in given.items() if value is not None}
        query = f"SELECT * FROM ledger WHERE {' AND '.join(terms) or 1} ORDER BY seq {direction}"
        with self._transaction() as db:
            return _entries_page(db.execute(query, [*terms.values()]), limit)

    def position(self) -> int:
        db: sqlite3.Connection
        with self._transaction() as db:
            return int(db.execute("SELECT coalesce(max(seq), 0) FROM ledger").fetchone()[0])


def _entries_page(rows: Iterable[tuple[Any, ...]], limit: int) -> Page[Entry]:
    entries: list[Entry] = []
    size = 0
    for row in rows:
        entries.append(Entry._of(entry_of(row)))
        size += len(row[-1])
        if len(entries) == limit or size >= PAGE_CHARACTERS:
            return Page(entries, entries[-1].seq)
    return Page(entries, None)
