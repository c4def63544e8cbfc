"""One partition's runs, requests and ledger, read from Temporal with no worker needed."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice

from bt_exec.drivers.temporalio.blobs import Blobs
from bt_exec.drivers.temporalio.connection import Connection
from bt_exec.drivers.temporalio.history_reader import HistoryReader
from bt_exec.drivers.temporalio.ledger import Chapter, Ledger
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import RunRecord, RunStatus, decode
from bt_exec.kernel.state.view import View
from bt_exec.ledger.events import Entry as KernelEntry
from bt_exec.model.errors import Error
from bt_exec.query.pages import MOST_SEARCHED, Order, Page, Paged, RunFilter
from bt_exec.query.records import meta_of, row_of
from bt_exec.query.rows import Entry, Run


class NoLongerKept(Error):
    pass


class PartitionRecords(Paged):
    """Each read first catches up with the history. Reads within a snapshot see one moment."""

    def __init__(self, connection: Connection, blobs: Blobs, partition: str) -> None:
        self._connection, self._blobs, self._partition = connection, blobs, partition
        self._mirror = HistoryReader(blobs, partition)
        self._ledger = Ledger(connection, blobs, partition)
        self._lock = threading.RLock()
        self._snapshots = 0

    def partitions(self) -> list[str]:
        """Of the default partition: all the others."""
        with self._snapshot():
            return self._mirror.partitions()

    def runs_page(self, wanted: RunFilter, after: int | None, limit: int) -> Page[Run]:
        runs: list[Run] = []
        with self._snapshot() as view:
            latest = meta_of(view).runs
            numbers = range(latest if after is None else min(latest, after - 1), 0, -1)
            for searched, number in enumerate(numbers, 1):
                run = read(view, RunRecord, keys.RUNS + keys.number(number))
                if run and wanted.status in (None, run.status) and wanted.admits(run):
                    runs.append(row_of(view, run))
                if len(runs) == limit or searched == MOST_SEARCHED:
                    return Page(runs, number)
        return Page(runs, None)

    def run_counts(self) -> dict[RunStatus, int]:
        with self._snapshot() as view:
            return dict(Counter(decode(RunRecord, text).status for _, text in view.scan(keys.RUNS)))

    def ledger_page(
        self,
        after: int | None,
        limit: int,
        *,
        run: str | None = None,
        kind: str | None = None,
        order: Order = "oldest",
    ) -> Page[Entry]:
        found = self._entries(run, kind, after, order)
        entries = [Entry._of(entry) for entry in islice(found, limit)]
        return Page(entries, entries[-1].seq if len(entries) == limit else None)

    def causes(self, entry: Entry) -> Iterator[Entry]:
        """As far back as Temporal keeps the histories."""
        with suppress(NoLongerKept):
            yield from super().causes(entry)

    def position(self) -> int:
        with self._snapshot():
            return self._mirror.replica.seq

    @contextmanager
    def _snapshot(self) -> Iterator[View]:
        with self._lock:
            if not self._snapshots:
                self._connection.run(self._mirror.catch_up())
            self._snapshots += 1
            try:
                yield self._mirror.replica.state
            finally:
                self._snapshots -= 1

    def _entries(
        self,
        run: str | None = None,
        kind: str | None = None,
        after: int | None = None,
        order: Order = "oldest",
    ) -> Iterator[KernelEntry]:
        with self._snapshot() as view:
            record = read(view, RunRecord, keys.run(run)) if run else None
            latest, end = self._chapter(), self._mirror.replica.seq
        # A run has no entry before its start, so earlier histories need not be fetched.
        start = record.cause - 1 if record else 0
        if order == "oldest":
            entries = self._ledger.forward(latest, max(start, after or 0))
        else:
            entries = self._ledger.backward(latest, end + 1 if after is None else after)
        for entry in entries:
            if entry.seq <= start:
                return
            if run in (None, entry.run) and kind in (None, entry.kind):
                yield entry

    def _entry(self, seq: int) -> KernelEntry:
        with self._lock:
            latest = self._chapter() if seq <= self._mirror.replica.seq else None
        if latest is None:
            with self._snapshot():
                latest = self._chapter()
        entry = next(self._ledger.forward(latest, seq - 1), None)
        if entry is None or entry.seq != seq:
            raise NoLongerKept(f"Temporal no longer keeps the history that has entry {seq}")
        return entry

    def _chapter(self) -> Chapter:
        replica = self._mirror.replica
        return Chapter(replica.start.seq, [*replica.leaves], self._mirror.previous_run)
