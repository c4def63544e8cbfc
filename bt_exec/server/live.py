"""`GET /events`: the ledger as server-sent events.

Each stream reads the store from its own position, so a slow client holds one page and no more,
and one that comes back misses nothing.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic_core import to_json

from bt_exec.model.errors import StoreError
from bt_exec.server.access import Reader
from bt_exec.server.problems import Refusal, documented
from bt_exec.server.reading import LAST_POSITION
from bt_exec.server.service import Served, Service

STREAMS_OF_A_NAME = 16
ENTRIES_AT_ONCE = 500
LOOK_SECONDS = 0.2
HEARTBEAT_SECONDS = 15

router = APIRouter(tags=["Reading"])


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


async def _counted(caller: Reader, service: Served) -> AsyncIterator[None]:
    if service.streams[caller.name] >= STREAMS_OF_A_NAME:
        raise Refusal(429, f"{caller.name} has {STREAMS_OF_A_NAME} streams open. Close one.")
    service.streams[caller.name] += 1
    try:
        yield
    finally:
        service.streams[caller.name] -= 1


@router.get(
    "/events",
    response_class=EventStream,
    dependencies=[Depends(_counted)],
    responses=documented({409: "The position is past the ledger's end.", 429: "Too many streams."}),
)
def live_updates(
    caller: Reader,
    service: Served,
    run: str | None = None,
    kind: str | None = None,
    after: Annotated[int | None, Query(ge=0, le=LAST_POSITION)] = None,
    last_event_id: Annotated[int | None, Header(ge=0, le=LAST_POSITION)] = None,
) -> EventStream:
    """Each ledger entry is an event whose id is its `seq`. The stream starts after Last-Event-ID,
    or else after `after`, or else now.
    """
    end = service.executive.position()
    start = next(each for each in (last_event_id, after, end) if each is not None)
    if start > end:
        raise Refusal(409, f"the ledger ends at {end}. The store may have been restored.")
    run_id = None if run is None else service.run(run).id
    stream = _stream(service, caller.name, start, run_id, kind)
    return EventStream(stream, headers={"X-Accel-Buffering": "no"})


async def _stream(
    service: Service, name: str, position: int, run: str | None, kind: str | None
) -> AsyncIterator[bytes]:
    def more() -> tuple[bytes, int] | None:
        if "read" not in service.caller(name).rights:
            return None
        entries = service.executive.ledger_page(position, ENTRIES_AT_ONCE, run=run, kind=kind).items
        events = b"".join(b"id: %d\ndata: %s\n\n" % (e.seq, to_json(e)) for e in entries)
        return events, entries[-1].seq if entries else position

    # With its id, a client that loses the stream before the first entry can still resume.
    yield b"id: %d\n\n" % position
    last_word = time.monotonic()
    while not (service.is_closing or service.executive.stopped.done()):
        try:
            found = await run_in_threadpool(more)
        except StoreError:
            return
        if found is None:
            return
        events, position = found
        if events or time.monotonic() - last_word >= HEARTBEAT_SECONDS:
            yield events or b":\n\n"
            last_word = time.monotonic()
        if not events:
            await asyncio.sleep(LOOK_SECONDS)
