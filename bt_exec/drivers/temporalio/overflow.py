"""Posting to a run that has had all the signals that Temporal allows it.

Only a hand-over makes room, and the run may need a worker's post first, such as its welcome.
An update is no signal, so it can bring both that post and the news that the run must end.
"""

import asyncio
import time
from contextlib import suppress

from temporalio.client import WorkflowUpdateFailedError, WorkflowUpdateRPCTimeoutOrCancelledError
from temporalio.service import RPCError, RPCStatusCode

from bt_exec.drivers.temporalio import names, wire
from bt_exec.drivers.temporalio.blobs import Blobs
from bt_exec.drivers.temporalio.history import is_missing, standing
from bt_exec.drivers.temporalio.posting import OutOfSignals, post_to
from bt_exec.drivers.temporalio.wire import Post

LOOK_SECONDS = 0.1
_FOR_NOW = (RPCStatusCode.RESOURCE_EXHAUSTED, RPCStatusCode.FAILED_PRECONDITION)


async def post_anyway(blobs: Blobs, partition: str, post: Post) -> None:
    """For a worker's post, which needs no date and no reply. It waits for a worker to take it."""
    run_id = None
    while True:
        with suppress(OutOfSignals):
            await post_to(blobs, partition, post)
            return
        if run_id and await _tell(blobs, partition, run_id, post):
            return
        run_id = await _current_run(blobs, partition)


async def post_when_there_is_room(blobs: Blobs, partition: str, post: Post, patience: float) -> str:
    """For a sender's. Gives the id of the run that has it, or raises `OutOfSignals`."""
    run_id, has_asked, give_up = None, False, time.monotonic() + patience
    while True:
        try:
            return await post_to(blobs, partition, post)
        except OutOfSignals:
            if has_asked and time.monotonic() >= give_up:
                raise
        if run_id:
            has_asked = True
            with suppress(TimeoutError):
                async with asyncio.timeout(max(give_up - time.monotonic(), LOOK_SECONDS)):
                    await _tell(blobs, partition, run_id, None)
            await asyncio.sleep(LOOK_SECONDS)
        run_id = await _current_run(blobs, partition)


async def _current_run(blobs: Blobs, partition: str) -> str | None:
    """Asked before a refusal, so that the news never ends a later run, which has room."""
    now = await standing(blobs.client, names.workflow_id(blobs.unit, partition))
    return now.run_id if now else None


async def _tell(blobs: Blobs, partition: str, run_id: str, post: Post | None) -> bool:
    """False if the run has ended, or cannot take it just now."""
    workflow_id = names.workflow_id(blobs.unit, partition)
    run = blobs.client.get_workflow_handle(workflow_id, run_id=run_id)
    # With one id for all who only ask for room, they count as one toward the limits on updates.
    data, update_id = (wire.encode(post), post.id) if post else (b"", names.OVERFLOW)
    try:
        await run.execute_update(names.OVERFLOW, data, id=update_id)
    except RPCError as error:
        if not (is_missing(error) or error.status in _FOR_NOW):
            raise
    except (WorkflowUpdateFailedError, WorkflowUpdateRPCTimeoutOrCancelledError):
        # The SDK says the latter for a cancelled task too.
        if (task := asyncio.current_task()) and task.cancelling():
            raise asyncio.CancelledError from None
    else:
        return True
    await asyncio.sleep(LOOK_SECONDS)
    return False
