"""Puts one post in a partition's history, and starts the partition if it is new."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Iterable, Sequence

from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from bt_exec.drivers.temporalio import names, wire
from bt_exec.drivers.temporalio.blobs import Blobs
from bt_exec.drivers.temporalio.history import has_ended
from bt_exec.drivers.temporalio.limits import INLINE_POST
from bt_exec.drivers.temporalio.wire import Post, PostKind, Start, Written
from bt_exec.model.errors import Error

PARTITIONS_AT_ONCE = 32


class OutOfSignals(Error):
    """Temporal takes no more signals for the partition's current run."""


async def new_post(
    blobs: Blobs, partition: str, kind: PostKind, events: Sequence[Written] = ()
) -> Post:
    wrapped = await blobs.wrap(events, partition, INLINE_POST) if events else None
    return Post(str(secrets.randbits(63)), kind, wrapped)


async def post_to(blobs: Blobs, partition: str, post: Post) -> str:
    """It is durable when this returns. Gives the id of the run that has it."""
    workflow_id = names.workflow_id(blobs.unit, partition)
    try:
        handle = await blobs.client.start_workflow(
            names.PARTITION_WORKFLOW if partition else names.UNIT_WORKFLOW,
            wire.encode(Start(wire.FORMAT, blobs.unit, partition)),
            id=workflow_id,
            task_queue=names.queue(blobs.unit),
            id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
            start_signal=names.POST,
            start_signal_args=[wire.encode(post)],
        )
    except WorkflowAlreadyStartedError:
        raise has_ended(workflow_id) from None
    except RPCError as error:
        if error.status == RPCStatusCode.INVALID_ARGUMENT and "limit for signal" in error.message:
            raise OutOfSignals(f"{workflow_id} is at Temporal's limit of signals") from None
        raise
    assert handle.result_run_id is not None
    return handle.result_run_id


async def each_at_once(work: Callable[[str], Awaitable[None]], partitions: Iterable[str]) -> None:
    """A failure at one partition is raised only once all the others have had their turn."""
    turn = asyncio.Semaphore(PARTITIONS_AT_ONCE)

    async def in_turn(partition: str) -> None:
        async with turn:
            await work(partition)

    for failure in await asyncio.gather(*map(in_turn, partitions), return_exceptions=True):
        if failure:
            raise failure
