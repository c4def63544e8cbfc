"""Finds the kernel's replies to posts, in the records of their partitions."""

import asyncio
from collections import OrderedDict
from typing import NamedTuple

from bt_exec.drivers.temporalio import names
from bt_exec.drivers.temporalio.blobs import Blobs
from bt_exec.drivers.temporalio.history import History
from bt_exec.drivers.temporalio.wire import Blob, Record
from bt_exec.ledger.events import Reply

MOST_LISTENERS = 1000


class Ticket(NamedTuple):
    """An input that is durable: the event at `place` in a post."""

    partition: str
    run_id: str
    post: str
    place: int = 0


class Replies:
    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs
        self._listeners: OrderedDict[str, _Listener] = OrderedDict()

    async def within(self, tickets: list[Ticket], seconds: float) -> list[Reply | None]:
        """None for each that no worker has judged in that time."""
        posts = dict.fromkeys(ticket._replace(place=0) for ticket in tickets)
        tasks = {post: asyncio.create_task(self._to_post(post)) for post in posts}
        try:
            if tasks:
                await asyncio.wait(tasks.values(), timeout=seconds)
            failures = [task.exception() for task in tasks.values() if task.done()]
            if failure := next(filter(None, failures), None):
                raise failure
            found = [(tasks[ticket._replace(place=0)], ticket.place) for ticket in tickets]
            return [task.result()[place] if task.done() else None for task, place in found]
        finally:
            for task in tasks.values():
                task.cancel()

    async def _to_post(self, ticket: Ticket) -> list[Reply]:
        listener = self._listeners.pop(ticket.partition, None)
        if listener is None or listener.run_id != ticket.run_id:
            listener = _Listener(self._blobs, ticket.partition, ticket.run_id)
        self._listeners[ticket.partition] = listener
        if len(self._listeners) > MOST_LISTENERS:
            self._listeners.popitem(last=False)
        replies = await listener.replies_with(ticket.post)
        return (await self._blobs.open(dict[str, list[Reply]], replies))[ticket.post]


class _Listener:
    """Reads on from the start of one run. Whoever waits reads for all."""

    def __init__(self, blobs: Blobs, partition: str, run_id: str) -> None:
        self.run_id = run_id
        self._history = History(blobs.client, names.workflow_id(blobs.unit, partition), run_id)
        self._found: dict[str, Blob] = {}
        self._reading: asyncio.Task[None] | None = None

    async def replies_with(self, post_id: str) -> Blob:
        while post_id not in self._found:
            if self._reading is None or self._reading.done():
                self._reading = asyncio.create_task(self._read())
                self._reading.add_done_callback(lambda task: task.cancelled() or task.exception())
            await asyncio.shield(self._reading)
        return self._found[post_id]

    async def _read(self) -> None:
        for record in await self._history.more():
            if isinstance(record, Record) and record.replies:
                self._found |= dict.fromkeys(record.taken, record.replies)
