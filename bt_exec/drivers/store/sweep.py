"""Deletes from the ledger what a prune has made old, a page with each commit.

An old entry stays if its run is still in the state, or if it led to an entry that stays. The sweep
goes from new to old, so it knows that by the time it gets there. If it is cut short, the next
prune does the rest.
"""

import sqlite3

from bt_exec.drivers.store.tables import StateTable
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import Meta
from bt_exec.kernel.state.view import View
from bt_exec.ledger.events import Entry

PAGE = 500


class Sweep:
    def __init__(self, before: int, below: int) -> None:
        self._before = before
        self._below = below
        self._causes: set[int] = set()

    @classmethod
    def after(cls, pruned: Entry, view: View) -> "Sweep":
        return cls((read(view, Meta, keys.META) or Meta()).pruned_before or 0, pruned.seq)

    def go_on(self, db: sqlite3.Connection) -> bool:
        """Within a write transaction. False means that it has finished."""
        query = "SELECT seq, time, run, cause FROM ledger WHERE seq < ? ORDER BY seq DESC LIMIT ?"
        page = db.execute(query, (self._below, PAGE)).fetchall()
        state = StateTable(db)
        kept = {run for run in {row[2] for row in page} if run and state.get(keys.run(run))}
        old = []
        for seq, time, run, cause in page:
            is_needed = seq in self._causes or (
                time >= self._before if run is None else run in kept
            )
            self._causes.discard(seq)
            self._below = seq
            if not is_needed:
                old.append((seq,))
            elif cause is not None:
                self._causes.add(cause)
        db.executemany("DELETE FROM ledger WHERE seq = ?", old)
        return len(page) == PAGE
