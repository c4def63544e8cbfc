"""A unit's state and ledger held in memory, where they can be forked."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from operator import attrgetter

from bt_exec.kernel.state.live import State
from bt_exec.kernel.state.view import Overlay, View
from bt_exec.ledger.events import Entry
from bt_exec.query.records import UnitRecords


class MemoryRecords(UnitRecords):
    def __init__(self) -> None:
        self._state = Overlay()
        self._ledger: list[Entry] = []

    def _commit(self, state: State, entries: list[Entry]) -> None:
        self._state.apply(state.flush())
        self._ledger += entries

    def _snapshot(self) -> AbstractContextManager[View]:
        return nullcontext(self._state)

    def _entries(self, run: str | None = None, kind: str | None = None) -> Iterator[Entry]:
        return (e for e in self._ledger if run in (None, e.run) and kind in (None, e.kind))

    def _entry(self, seq: int) -> Entry:
        # A ledger that was loaded from a pruned store has gaps.
        return self._ledger[bisect_left(self._ledger, seq, key=attrgetter("seq"))]
