"""Deletes from the ledger what a prune has made old, a chunk with each commit.

An old entry stays if its run is still in the state, or if it led to an entry that stays. The sweep
goes from new to old, so it knows that by the time it gets there. If it is cut short, the next
prune does the rest.
"""

from bt_exec.drivers.store.format_2 import Format2
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import Meta
from bt_exec.kernel.state.view import View
from bt_exec.ledger.events import Entry


class Sweep:
    def __init__(self, before: int, below: int) -> None:
        self._before = before
        self._below = below
        self._chunk: int | None = None
        self._causes: set[int] = set()

    @classmethod
    def after(cls, pruned: Entry, view: View) -> "Sweep":
        return cls((read(view, Meta, keys.META) or Meta()).pruned_before or 0, pruned.seq)

    def go_on(self, tables: Format2) -> bool:
        """Within a write transaction. False means that it has finished."""
        if self._chunk is None:
            # The tail still has what was pruned from the state, and the latest entries.
            tables.pack(0)
            self._chunk = tables.chunks.reaching(self._below)
        assert self._chunk is not None
        rows = tables.chunks.rows(self._chunk)
        runs = {run for run in {row.run for row in rows} if run and tables.get(keys.run(run))}
        kept = []
        for row in reversed(rows):
            if row.seq >= self._below:
                kept.append(row)
            elif row.seq in self._causes or (
                row.instant >= self._before if row.run is None else row.run in runs
            ):
                kept.append(row)
                self._causes.discard(row.seq)
                if row.cause is not None:
                    self._causes.add(row.cause)
        tables.chunks.keep_only(self._chunk, kept[::-1])
        self._chunk = tables.chunks.before(self._chunk)
        return self._chunk is not None
