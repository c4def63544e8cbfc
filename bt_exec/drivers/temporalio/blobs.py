"""Values of any size, in payloads of bounded size.

A value that is too large is cut up, and each piece becomes the input of a small workflow, a
shelf. Temporal keeps a running workflow for ever, so no other store is needed. A shelf ends
itself once its partition cannot need it any more, so a crash leaves nothing behind for long.
"""

import asyncio
import uuid
import zlib
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

from temporalio import workflow
from temporalio.api.common.v1 import Payloads
from temporalio.client import Client

from bt_exec.drivers.temporalio import names, wire
from bt_exec.drivers.temporalio.limits import LARGEST_SHELF, Limits
from bt_exec.drivers.temporalio.wire import Blob
from bt_exec.model.errors import StoreError

T = TypeVar("T")

QUICK_BYTES = 100_000
LONGEST_REST = timedelta(days=30)


def inline(value: object) -> Blob:
    return _compressed(wire.encode(value))


def _compressed(encoded: bytes) -> Blob:
    data = zlib.compress(encoded, 1)
    return Blob(data, size=len(data))


@dataclass(frozen=True)
class Blobs:
    client: Client
    unit: str
    limits: Limits

    async def wrap(self, value: object, partition: str, most_inline: int) -> Blob:
        encoded = wire.encode(value)
        is_quick = len(encoded) <= QUICK_BYTES
        blob = _compressed(encoded) if is_quick else await asyncio.to_thread(_compressed, encoded)
        if blob.size <= most_inline:
            return blob
        owner, shelves = names.workflow_id(self.unit, partition), []
        for at in range(0, blob.size, LARGEST_SHELF):
            shelves.append(f"bt-exec-shelf/{uuid.uuid4().hex}")
            await self.client.start_workflow(
                names.SHELF_WORKFLOW,
                args=[blob.data[at : at + LARGEST_SHELF], owner, self.limits.shelf_seconds],
                id=shelves[-1],
                task_queue=names.queue(self.unit),
            )
        return Blob(shelves=shelves, size=blob.size, shelved_checksum=zlib.crc32(blob.data))

    async def open(self, kind: type[T], blob: Blob) -> T:
        if not blob.shelves:
            return unpacked(kind, blob.data)
        data = b"".join([await first_input(self.client, shelf) for shelf in blob.shelves])
        if blob.shelved_checksum not in (None, zlib.crc32(data)):
            raise wire.Damaged(f"the shelves from {blob.shelves[0]}")
        return await asyncio.to_thread(unpacked, kind, data)


async def first_input(client: Client, workflow_id: str, run_id: str | None = None) -> bytes:
    events = client.get_workflow_handle(workflow_id, run_id=run_id).fetch_history_events(
        page_size=1
    )
    started = (await anext(events)).workflow_execution_started_event_attributes
    return await bytes_in(client, started.input)


async def bytes_in(client: Client, payloads: Payloads) -> bytes:
    """The first argument, through the client's codec."""
    payload = payloads.payloads[0]
    if codec := client.data_converter.payload_codec:
        [payload] = await codec.decode([payload])
    if (encoding := payload.metadata["encoding"]) != b"binary/plain":
        raise StoreError(
            f"a payload has the encoding {encoding.decode(errors='replace')!r}. "
            f"Name the codec that wrote it in {names.CODEC_SETTING}."
        )
    return payload.data


def unpacked(kind: type[T], data: bytes) -> T:
    try:
        return wire.decode(kind, zlib.decompress(data))
    except zlib.error:
        raise wire.Damaged("a compressed value") from None


@workflow.defn(name=names.SHELF_WORKFLOW, sandboxed=False)
class Shelf:
    @workflow.run
    async def run(self, piece: bytes, owner: str, seconds: float) -> None:
        del piece
        rest = timedelta(seconds=seconds)
        in_use_by = (workflow.now() + rest).timestamp()
        while True:
            await workflow.sleep(rest)
            if not await workflow.execute_activity(
                names.IS_NEEDED,
                args=[owner, in_use_by],
                start_to_close_timeout=timedelta(minutes=1),
            ):
                return
            rest = min(2 * rest, LONGEST_REST)
