"""Keeping an index that the store lacks, in memory, by following the ledger."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar, Generic, TypeVar

from bt_exec.kernel.state.view import View
from bt_exec.query.pages import Paged
from bt_exec.query.rows import Entry

T = TypeVar("T")

MOST_FOLLOWED = 50_000
"""Of the ledger's entries. An index that is further behind begins anew."""
MOST_READ = 2_000
"""Of the records that an index has yet to see, at one look."""


class Index(ABC, Generic[T]):
    """No look reads more than so much, so the first few at a large store are not complete."""

    KINDS: ClassVar[tuple[str, ...]]
    """The entries that can change what it has read."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._position: int | None = None
        self.partial_looks = 0
        """How many looks in a row have left something unread."""

    def look(self, records: Paged) -> list[T]:
        """Not for use within a snapshot, which might be older than the last look."""
        with self._lock, records._snapshot() as view:
            # If this look fails half way, the next begins anew.
            seen, self._position, position = self._position, None, records.position()
            if seen is None or not 0 <= position - seen <= MOST_FOLLOWED:
                self._forget()
            elif seen < position:
                for entry in self._news(records, seen):
                    self._hear(records, view, entry)
            found, is_complete = self._read_on(records, view)
            self._position = position
            self.partial_looks = 0 if is_complete else self.partial_looks + 1
            return found

    def _news(self, records: Paged, seen: int) -> Iterator[Entry]:
        for kind in self.KINDS:
            after: int | None = seen
            while after is not None:
                page = records.ledger_page(after, MOST_READ, kind=kind)
                yield from page.items
                after = page.next

    @abstractmethod
    def _forget(self) -> None: ...

    @abstractmethod
    def _hear(self, records: Paged, view: View, entry: Entry) -> None: ...

    @abstractmethod
    def _read_on(self, records: Paged, view: View) -> tuple[list[T], bool]:
        """All that it knows, and whether that is all there is."""
