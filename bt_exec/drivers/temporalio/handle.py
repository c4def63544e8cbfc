"""A unit on Temporal, for a process that has its code: it routes signals and waits for replies."""

import asyncio
import uuid
from collections import defaultdict
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import suppress

from bt_exec.drivers.store.clock import last_instant, wall_clock
from bt_exec.drivers.temporalio import names
from bt_exec.drivers.temporalio.blobs import Blobs
from bt_exec.drivers.temporalio.connection import Connection
from bt_exec.drivers.temporalio.limits import LIMITS, Limits
from bt_exec.drivers.temporalio.reading import PartitionRecords
from bt_exec.drivers.temporalio.replies import Replies, Ticket
from bt_exec.drivers.temporalio.router import Routed, Router
from bt_exec.drivers.temporalio.sender import PATIENCE_SECONDS, Outcome, Sender
from bt_exec.drivers.temporalio.store import has_worker
from bt_exec.drivers.waiting import Waiting
from bt_exec.kernel.build.program import program_of
from bt_exec.ledger.events import Event, Reply, SignalReceived
from bt_exec.model.errors import StoreError
from bt_exec.model.unit import Unit

REPLY_SECONDS = 60

Unanswered = tuple[Routed, Future[Reply]]


class Handle(PartitionRecords, Waiting):
    """Signals go to their own partitions. Reads and commands concern `partition`."""

    def __init__(
        self,
        unit: Unit,
        connection: Connection,
        partition: str = names.DEFAULT,
        *,
        limits: Limits = LIMITS,
        patience: float = PATIENCE_SECONDS,
    ) -> None:
        super().__init__(connection, Blobs(connection.client, unit.name, limits), partition)
        self._program = program_of(unit)
        self._router = Router(self._program)
        self._sender, self._replies = Sender(self._blobs, patience), Replies(self._blobs)
        self._waiting: defaultdict[bool, list[Unanswered]] = defaultdict(list)
        self._last: dict[bool, asyncio.Task[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def take(self, event: Event, *, ahead: bool = False) -> Future[Reply]:
        """Signals that come while a post is being made share the next one."""
        if not isinstance(event, SignalReceived):
            return self._connection.start(self._command(event))
        reply: Future[Reply] = Future()
        reply.set_running_or_notify_cancel()
        self._connection.call(self._queue, ahead, (self._router.route(event), reply))
        return reply

    def post(self, signals: list[SignalReceived]) -> list[Outcome]:
        """Make signals durable, without waiting for a worker to judge them."""
        outcomes = self._connection.run(self._sender.send([*map(self._router.route, signals)]))
        return [each if isinstance(each, Ticket) else self._in_words(each) for each in outcomes]

    def replies(self, tickets: list[Ticket], seconds: float) -> list[Reply | None]:
        """None for each that no worker has judged in that time."""
        return self._connection.run(self._replies.within(tickets, seconds))

    def promise(self) -> None:
        """Say that what is posted next is followed by a protective signal."""
        self._connection.run(self._sender.promise())

    def end_promise(self) -> None:
        self._connection.run(self._sender.end_promise())

    def has_worker(self) -> bool:
        return self._connection.run(has_worker(self._blobs))

    def _queue(self, ahead: bool, waiting: Unanswered) -> None:
        self._waiting[ahead].append(waiting)
        if len(self._waiting[ahead]) == 1:
            self._spawn(self._post_all(ahead))

    async def _post_all(self, ahead: bool) -> None:
        """Signals stay in the list while they are posted, which shows that this is running."""
        waiting = self._waiting[ahead]
        while batch := [*waiting]:
            outcomes = await self._sender.send([routed for routed, _ in batch])
            del waiting[: len(batch)]
            answering = self._answer([reply for _, reply in batch], outcomes, self._last.get(ahead))
            self._last[ahead] = self._spawn(answering)

    async def _answer(
        self,
        futures: list[Future[Reply]],
        outcomes: list[Outcome],
        earlier: asyncio.Task[None] | None,
    ) -> None:
        """Signals are answered in the order in which they were given."""
        tickets = [each for each in outcomes if isinstance(each, Ticket)]
        replies: dict[Ticket, Reply | None] = {}
        try:
            with suppress(Exception):
                found = await self._replies.within(tickets, REPLY_SECONDS)
                replies = dict(zip(tickets, found, strict=True))
            if earlier:
                await earlier
        finally:
            for future, outcome in zip(futures, outcomes, strict=True):
                if isinstance(outcome, Exception):
                    future.set_exception(self._in_words(outcome))
                elif reply := replies.get(outcome):
                    future.set_result(reply)
                else:
                    future.set_exception(_unjudged())

    async def _command(self, event: Event) -> Reply:
        ticket = await self._sender.command(self._partition, event)
        [reply] = await self._replies.within([ticket], REPLY_SECONDS)
        if reply is None:
            raise _unjudged()
        return reply

    def _in_words(self, error: Exception) -> Exception:
        return self._connection.in_words(error)

    def _spawn(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task

    def _submit(self, event: Event) -> Reply:
        return self.take(event).result()

    def _instant(self) -> int:
        with self._snapshot() as view:
            return max(wall_clock(), last_instant(view))

    def _new_id(self) -> str:
        return str(uuid.uuid4())


def _unjudged() -> StoreError:
    return StoreError("Temporal has the input, but no worker has judged it yet")
