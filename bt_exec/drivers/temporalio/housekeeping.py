"""The activities that are the driver's own. Each is safe to repeat."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextvars import copy_context
from functools import partial
from typing import Any

from temporalio import activity

from bt_exec.drivers.logs import log
from bt_exec.drivers.loops import fresh_copy
from bt_exec.drivers.temporalio import names, wire
from bt_exec.drivers.temporalio.attempts import BEAT_SECONDS
from bt_exec.drivers.temporalio.blobs import Blobs, first_input
from bt_exec.drivers.temporalio.history import standing
from bt_exec.drivers.temporalio.overflow import post_anyway
from bt_exec.drivers.temporalio.posting import each_at_once, new_post
from bt_exec.drivers.temporalio.wire import Blob, Body, Delivery, Relay
from bt_exec.model.errors import StoreError, describe
from bt_exec.query.rows import Entry

Sink = Callable[[str, list[Entry]], object]
"""Takes a partition's name, and the next entries of its ledger."""

ENTRIES_AT_ONCE = 1000


class Housekeeping:
    def __init__(self, blobs: Blobs, sink: Sink | None, home: asyncio.AbstractEventLoop) -> None:
        self._blobs, self._sink, self._home = blobs, sink, home

    @activity.defn(name=names.COMMIT)
    async def commit(self) -> None:
        """A workflow that waits for this has ended its task."""

    @activity.defn(name=names.RELAY)
    async def relay(self, data: bytes) -> None:
        relays = await self._blobs.open(list[Relay], wire.decode(Blob, data))
        for relay in relays:
            await _beating(each_at_once(partial(self._relay_to, relay), relay.members))

    @activity.defn(name=names.DELIVER)
    async def deliver(self, data: bytes) -> None:
        delivery = wire.decode(Delivery, data)
        try:
            await _beating(self._deliver(delivery))
        except Exception as error:
            partition = names.in_words(self._blobs.unit, delivery.partition)
            log.warning("the sink failed, and %s will try again: %s", partition, describe(error))
            raise

    @activity.defn(name=names.IS_NEEDED)
    async def is_needed(self, owner: str, in_use_by: float) -> bool:
        """A shelf serves the run that first used it, and the later ones whose input names it."""
        client = self._blobs.client
        if (now := await standing(client, owner)) is None:
            return False
        if now.started <= in_use_by:
            return True
        start = wire.start_in(await first_input(client, owner, now.run_id))
        named = [*start.layers, *start.relays]
        named += [start.undelivered.body] if start.undelivered else []
        return any(activity.info().workflow_id in blob.shelves for blob in named)

    async def _relay_to(self, relay: Relay, member: str) -> None:
        try:
            post = await new_post(self._blobs, member, relay.kind, relay.events)
            post.dates = relay.dates
            await post_anyway(self._blobs, member, post)
        except StoreError as error:
            log.error("%s", str(error))

    async def _deliver(self, delivery: Delivery) -> None:
        assert self._sink is not None
        bodies = [await self._blobs.open(Body, leaf.body) for leaf in delivery.leaves]
        found = (entry for body in bodies for entry in wire.entries_in(body))
        entries = [Entry._of(entry) for entry in found if entry.seq > delivery.after]
        for at in range(0, len(entries), ENTRIES_AT_ONCE):
            batch = entries[at : at + ENTRIES_AT_ONCE]
            result = await _on_a_thread(partial(self._sink, delivery.partition, batch))
            if inspect.isawaitable(result):
                # On the tools' loop, since one that blocked this loop would stop the worker.
                awaiting = asyncio.run_coroutine_threadsafe(_awaited(result), self._home)
                await asyncio.wrap_future(awaiting)


async def _awaited(result: Awaitable[object]) -> None:
    await result


async def _beating(work: Awaitable[object]) -> None:
    task = asyncio.ensure_future(work)
    try:
        while not task.done():
            activity.heartbeat()
            await asyncio.wait([task], timeout=BEAT_SECONDS)
        task.result()
    finally:
        task.cancel()


def _on_a_thread(function: Callable[[], Any]) -> asyncio.Future[Any]:
    """Unlike an executor's, the thread does not hold up an exit."""
    result: Future[Any] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(function())
        except (StopIteration, asyncio.CancelledError) as error:
            # A future of asyncio's would take these for something else.
            result.set_exception(RuntimeError(describe(error)))
        except BaseException as error:
            result.set_exception(error)

    context = fresh_copy(copy_context())
    threading.Thread(target=context.run, args=[run], name="bt-exec sink", daemon=True).start()
    return asyncio.wrap_future(result)
