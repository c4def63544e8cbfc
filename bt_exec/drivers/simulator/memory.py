"""A unit's state and ledger held in memory, where they can be forked."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from operator import attrgetter

from bt_exec.drivers.sweeping.sweep import Sweep
from bt_exec.kernel.state.live import State
from bt_exec.kernel.state.view import Overlay, View
from bt_exec.ledger.events import Entry
from bt_exec.ledger.facts import StorePruned
from bt_exec.query.records import NoSuchEntry, UnitRecords

BATCH = 400


class MemoryRecords(UnitRecords):
    def __init__(self) -> None:
        self._state = Overlay()
        self._ledger: list[Entry] = []
        self._next_sweep = 0

    def _commit(self, state: State, entries: list[Entry]) -> None:
        self._state.apply(state.flush())
        self._ledger += entries

    def _sweep_after(self, pruned: Entry) -> None:
        if pruned.kind != StorePruned.KIND and pruned.seq < self._next_sweep:
            return
        sweep = Sweep[Entry](self._state, attrgetter("data"), lambda entry: entry)
        ledger, done = self._ledger, 0
        left: list[Entry] = []
        sweep.judge(batch := ledger[:BATCH])
        while batch and batch[0].instant < sweep.before:
            done += len(batch)
            if following := ledger[done : done + BATCH]:
                sweep.judge(following)
            left[-BATCH:], batch = sweep.left_of(left[-BATCH:] + batch), following
        ledger[:done], self._next_sweep = left, sweep.next_at

    def _entries_after(self, seq: int) -> list[Entry]:
        return self._ledger[bisect_left(self._ledger, seq + 1, key=attrgetter("seq")) :]

    def _snapshot(self) -> AbstractContextManager[View]:
        return nullcontext(self._state)

    def _entries(self, run: str | None = None, kind: str | None = None) -> Iterator[Entry]:
        return (e for e in self._ledger if run in (None, e.run) and kind in (None, e.kind))

    def _entry(self, seq: int) -> Entry:
        at = bisect_left(self._ledger, seq, key=attrgetter("seq"))
        if at == len(self._ledger) or self._ledger[at].seq != seq:
            raise NoSuchEntry(seq)
        return self._ledger[at]
