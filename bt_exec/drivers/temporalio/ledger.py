"""Reads a partition's ledger from its histories: the current run's, and those still retained."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from temporalio.service import RPCError

from bt_exec.drivers.temporalio import names, wire
from bt_exec.drivers.temporalio.blobs import Blobs, unpacked
from bt_exec.drivers.temporalio.connection import Connection
from bt_exec.drivers.temporalio.history import Began, History, is_missing
from bt_exec.drivers.temporalio.wire import Body, LedgerChunk, Record
from bt_exec.ledger.events import Entry

CHAPTERS_KEPT = 32
LEAVES_KEPT = 256


class Chapter(NamedTuple):
    """The entries of one workflow run, which follow the entry `after`."""

    after: int
    leaves: list[LedgerChunk]
    previous_run: str


class Ledger:
    def __init__(self, connection: Connection, blobs: Blobs, partition: str) -> None:
        self._connection, self._blobs = connection, blobs
        self._workflow_id = names.workflow_id(blobs.unit, partition)
        self._closed = lru_cache(CHAPTERS_KEPT)(lambda run: connection.run(self._read(run)))
        self._opened = lru_cache(LEAVES_KEPT)(self._open)

    def forward(self, latest: Chapter, after: int) -> Iterator[Entry]:
        runs, chapter = [], latest
        while chapter.after > after and (earlier := self._before(chapter)):
            runs.append(chapter.previous_run)
            chapter = earlier
        for run in [*reversed(runs), None]:
            found = self._closed(run) if run else latest
            leaves = found.leaves if found else []
            for leaf in leaves[bisect_right(leaves, after, key=attrgetter("last")) :]:
                yield from (entry for entry in self._entries(leaf) if entry.seq > after)

    def backward(self, latest: Chapter, before: int) -> Iterator[Entry]:
        chapter: Chapter | None = latest
        while chapter:
            end = bisect_right(chapter.leaves, before - 1, key=attrgetter("last")) + 1
            for leaf in reversed(chapter.leaves[:end]):
                yield from (entry for entry in reversed(self._entries(leaf)) if entry.seq < before)
            chapter = self._before(chapter)

    def _before(self, chapter: Chapter) -> Chapter | None:
        return self._closed(chapter.previous_run) if chapter.previous_run else None

    def _entries(self, leaf: LedgerChunk) -> list[Entry]:
        return self._opened(leaf.body.data, leaf.body.shelved_checksum, *leaf.body.shelves)

    def _open(self, data: bytes, checksum: int | None, *shelves: str) -> list[Entry]:
        if not shelves:
            return wire.entries_in(unpacked(Body, data))
        body = self._blobs.open(Body, wire.Blob(shelves=[*shelves], shelved_checksum=checksum))
        return wire.entries_in(self._connection.run(body))

    async def _read(self, run_id: str) -> Chapter | None:
        """None if Temporal no longer keeps it."""
        history, chapter = History(self._blobs.client, self._workflow_id, run_id), None
        try:
            while not history.is_closed:
                for happening in await history.more():
                    if isinstance(happening, Began):
                        chapter = Chapter(happening.start.seq, [], happening.previous)
                    elif chapter and isinstance(happening, Record) and happening.leaf:
                        chapter.leaves.append(happening.leaf)
        except RPCError as error:
            if is_missing(error):
                return None
            raise
        return chapter
