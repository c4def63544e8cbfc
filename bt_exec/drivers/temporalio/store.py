"""A partition as a store, so that what reads or answers a file does the same on Temporal."""

import time

from pydantic_core import from_json
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest

from bt_exec.drivers.store.any_store import AnyStore
from bt_exec.drivers.store.clock import wall_clock
from bt_exec.drivers.store.inbox import Posted, masked
from bt_exec.drivers.temporalio import names, wire
from bt_exec.drivers.temporalio.blobs import Blobs
from bt_exec.drivers.temporalio.connection import Connection
from bt_exec.drivers.temporalio.limits import LIMITS
from bt_exec.drivers.temporalio.reading import PartitionRecords
from bt_exec.drivers.temporalio.replies import Replies, Ticket
from bt_exec.drivers.temporalio.sender import Sender
from bt_exec.drivers.temporalio.wire import Written
from bt_exec.ledger.events import Event, Reply, SignalReceived
from bt_exec.model.clock import SECOND, Duration, span, to_datetime
from bt_exec.model.errors import Error

LONGEST_POLL_SECONDS = 70
READ_SECONDS = 10
_NEEDS_THE_APP = "only the application knows a signal's partition. Use `bt-exec send`."


class PartitionStore(PartitionRecords, AnyStore):
    def __init__(self, connection: Connection, unit: str, partition: str = names.DEFAULT) -> None:
        super().__init__(connection, Blobs(connection.client, unit, LIMITS), partition)
        self._sender, self._replies = Sender(self._blobs), Replies(self._blobs)
        self._tickets: dict[int, Ticket] = {}

    def reply(self, posted: Posted | int, *, wait: Duration = 0) -> Reply | None:
        number = posted if isinstance(posted, int) else posted.number
        if (ticket := self._tickets.get(number)) is None:
            raise Error(f"input {number} was not given here. See the ledger for its reply.")
        if not (seconds := span(wait, "wait") / SECOND):
            with self._snapshot():
                if not self._mirror.has_taken(ticket.run_id, ticket.post):
                    return None
        return self._connection.run(self._replies.within([ticket], seconds or READ_SECONDS))[0]

    def pending(self) -> list[Posted]:
        with self._snapshot():
            waiting = [*self._mirror.waiting.values()]
        posted = [
            _posted(post.id, instant, event)
            for post, instant in waiting
            if post.events and post.kind in ("signals", "commands")
            for event in self._connection.run(self._blobs.open(list[Written], post.events))
        ]
        with self._snapshot() as view:
            return masked(view, posted)

    def has_executive(self) -> bool:
        return self._connection.run(has_worker(self._blobs))

    def _post(self, events: list[Event]) -> list[Posted]:
        posted = []
        for event in events:
            if isinstance(event, SignalReceived):
                raise Error(_NEEDS_THE_APP)
            ticket = self._connection.run(self._sender.command(self._partition, event))
            self._tickets[int(ticket.post)] = ticket
            posted.append(_posted(ticket.post, wall_clock(), wire.written(event)))
        return posted


async def has_worker(blobs: Blobs) -> bool:
    """Whether one has asked for work lately. Temporal cannot tell that it has died since."""
    request = DescribeTaskQueueRequest(
        namespace=blobs.client.namespace,
        task_queue=TaskQueue(name=names.queue(blobs.unit)),
        task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
    )
    found = await blobs.client.workflow_service.describe_task_queue(request, retry=True)
    since = time.time() - LONGEST_POLL_SECONDS
    return any(poller.last_access_time.seconds >= since for poller in found.pollers)


def _posted(post_id: str, instant: int, event: Written) -> Posted:
    return Posted(int(post_id), to_datetime(instant), event[0], from_json(event[1]))
