"""The executive's hold on a store that has no file."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack

from bt_exec.drivers.store import tail
from bt_exec.drivers.store.chunks import pieces_of
from bt_exec.drivers.store.format_2 import Format2
from bt_exec.drivers.store.in_memory import MemoryStore
from bt_exec.drivers.store.journal import OVERDUE, PACKED_DOWN_TO, AnyJournal
from bt_exec.drivers.store.locks import RETRY_SECONDS
from bt_exec.ledger.events import Entry


class MemoryJournal(AnyJournal):
    def __init__(self, store: MemoryStore) -> None:
        opened = ExitStack()
        db = opened.enter_context(store.claimed())
        self._store, self._held = store, Format2(db)
        super().__init__(db, self._held, opened)

    def in_turn(self) -> AbstractContextManager[None]:
        return self._store.taken()

    def _write(
        self, entries: list[Entry], meanwhile: Callable[[], bool] | None, chunks_to_sweep: int
    ) -> None:
        store, tables = self._store, self._held
        if not entries and store.is_being_read:
            # There is only a sweep to do, and that must wait.
            store.is_overdue = True
            time.sleep(RETRY_SECONDS)
            return
        row = tables.tail.add(self.view.flush(), pieces_of(entries))
        must_pack = tables.tail.fullness > 1
        with self.in_turn():
            has_more_to_do = must_pack or chunks_to_sweep > 0
            store.is_overdue = has_more_to_do and store.is_being_read
            if has_more_to_do and not store.is_overdue:
                self._write_more(
                    tables, row, PACKED_DOWN_TO if must_pack else OVERDUE, chunks_to_sweep
                )
                self._db.execute("COMMIT")
            else:
                self._db.execute(tail.INSERT, row)
