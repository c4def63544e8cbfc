"""A partition's state in memory, built from its records, and packed for the next run."""

import asyncio

from bt_exec.drivers.temporalio import wire
from bt_exec.drivers.temporalio.blobs import Blobs
from bt_exec.drivers.temporalio.limits import INLINE_RECORD, INLINE_STATE
from bt_exec.drivers.temporalio.wire import Blob, Body, LedgerChunk, Record, Start
from bt_exec.kernel.state.view import Overlay

Writes = dict[str, str | None]

OWN = "~/"
"""The driver's rows start with this. The kernel never sees them."""
MOST_LAYERS = 64


class Replica:
    def __init__(self, blobs: Blobs, partition: str) -> None:
        self._blobs = blobs
        self.start = Start(wire.FORMAT, blobs.unit, partition)
        self.tip = ""
        self.state, self.own = Overlay(), Overlay()
        self.size = 0
        self.leaves: list[LedgerChunk] = []
        """Those of the current run."""
        self.has_sink = False
        self._changed: dict[str, bool] = {}
        """The keys that differ from the shelved layers, and whether those have them."""
        self._shelved: list[Blob] = []
        self._shelved_rows = 0

    async def begin(self, start: Start) -> None:
        """Go on into the run that has this input. The state is read only if it is not at hand."""
        if start.tip != self.tip:
            self.state, self.own, self.size = Overlay(), Overlay(), 0
            self._changed, self._shelved, self._shelved_rows = {}, [], 0
            for layer in start.layers:
                writes = await self._blobs.open(Writes, layer)
                await asyncio.to_thread(self.write, writes)
                self._note_layer(layer, len(writes))
        self.start, self.tip, self.leaves, self.has_sink = start, start.tip, [], start.has_sink

    async def follow(self, record: Record) -> None:
        if record.leaf:
            self.write((await self._blobs.open(Body, record.leaf.body)).writes)
        self.note(record)

    def note(self, record: Record) -> None:
        """Take a record whose writes have been made."""
        self.tip, self.has_sink = record.tip, record.has_sink
        if record.leaf:
            self.leaves.append(record.leaf)

    def get(self, key: str) -> str | None:
        return self._rows(key).get(key)

    def write(self, writes: Writes) -> None:
        for key, value in writes.items():
            rows = self._rows(key)
            before = rows.get(key)
            self.size += _size(key, value) - _size(key, before)
            if not self._changed.setdefault(key, before is not None) and value is None:
                del self._changed[key]
            rows.apply({key: value})

    @property
    def seq(self) -> int:
        return self.leaves[-1].last if self.leaves else self.start.seq

    def undelivered(self, delivered: int) -> list[LedgerChunk]:
        carried = [self.start.undelivered] if self.start.undelivered else []
        return [leaf for leaf in carried + self.leaves if self.has_sink and leaf.last > delivered]

    async def hand_over(self, delivered: int) -> Start:
        unit, partition = self.start.unit, self.start.partition
        start = Start(wire.FORMAT, unit, partition, self.tip, self.seq, await self._layers())
        start.has_sink = self.has_sink
        if leaves := self.undelivered(delivered):
            bodies = [await self._blobs.open(Body, leaf.body) for leaf in leaves]
            rows = b",".join(body.entries[1:-1] for body in bodies if body.entries != b"[]")
            body = await self._blobs.wrap(Body({}, b"[%s]" % rows), partition, INLINE_RECORD)
            start.undelivered = LedgerChunk(self.seq, body)
        return start

    async def _layers(self) -> list[Blob]:
        """Only what has changed is packed, until the shelves hold more dead rows than live."""
        live = len(self.state.writes) + len(self.own.writes)
        if len(self._shelved) >= MOST_LAYERS or self._shelved_rows > 2 * live:
            self._shelved, self._shelved_rows = [], 0
            self._changed = dict.fromkeys([*self.state.writes, *self.own.writes], False)
        writes = {key: self.get(key) for key in self._changed}
        layer = await self._blobs.wrap(writes, self.start.partition, INLINE_STATE)
        layers = [*self._shelved, layer]
        self._note_layer(layer, len(writes))
        return layers

    def _note_layer(self, layer: Blob, rows: int) -> None:
        if layer.shelves:
            self._shelved.append(layer)
            self._changed, self._shelved_rows = {}, self._shelved_rows + rows

    def _rows(self, key: str) -> Overlay:
        return self.own if key.startswith(OWN) else self.state


def _size(key: str, value: str | None) -> int:
    return 0 if value is None else len(key) + len(value)
