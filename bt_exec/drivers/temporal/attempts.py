"""The activity that makes one attempt: a sync tool on a thread, an async one on the loop."""

import asyncio
import hashlib
import inspect
import json
import threading
import time
from collections import Counter
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from temporalio import activity
from temporalio.service import RPCError

from bt_exec.drivers.attempt import Attempt
from bt_exec.drivers.logs import log
from bt_exec.drivers.sqlite.workers import MOST_HUNG
from bt_exec.drivers.temporal import names, wire
from bt_exec.drivers.temporal.history import is_missing
from bt_exec.drivers.temporal.limits import INLINE_CALL
from bt_exec.drivers.temporal.parcels import Parcels
from bt_exec.drivers.temporal.posting import post_to
from bt_exec.drivers.temporal.wire import Flight, Post
from bt_exec.kernel.contracts import Contract
from bt_exec.kernel.events import AttemptEnded, Lane, Send
from bt_exec.kernel.program import Program
from bt_exec.model.errors import StoreError, describe

BEAT_SECONDS = 1
TELLING_SECONDS = 600


def contract_digest(contract: Contract) -> str:
    tool = contract.tool
    terms = [tool.version, tool.effect, tool.resend, bool(tool.reconcile), tool.arguments.shape]
    return hashlib.sha256(json.dumps(terms).encode()).hexdigest()[:8]


class Attempts:
    def __init__(self, program: Program, parcels: Parcels) -> None:
        self._program, self._parcels = program, parcels
        self._contracts = {name: contract_digest(c) for name, c in program.contracts.items()}
        self._hung: Counter[Lane] = Counter()
        self._tasks: set[asyncio.Task[None]] = set()

    @activity.defn(name=names.ATTEMPT)
    async def attempt(self, partition: str, data: bytes) -> bytes:
        flight = wire.decode(Flight, data)
        send = await self._parcels.open(Send, flight.command)
        if obstacle := self._obstacle(flight):
            return wire.encode(await self._report(partition, send.ended("busy", reason=obstacle)))
        attempt = Attempt(self._program, send)
        work = asyncio.create_task(_outcome_of(attempt))
        await _watch(attempt, work, flight.timeout)
        if not work.done():
            overdue = flight.can_be_reconciled
            self._spawn(self._await_the_end(partition, send, work, overdue))
            timed_out = attempt.timed_out()
            if activity.is_worker_shutdown():
                timed_out.reason = "its worker stopped while it was in flight"
            work.cancel()
            return wire.encode(await self._report(partition, timed_out, overdue=overdue))
        if (report := work.result()).ending == "done":
            token = activity.info().task_token
            await asyncio.shield(self._spawn(self._tell(partition, report, token)))
            activity.raise_complete_async()
        return wire.encode(await self._report(partition, report))

    def _obstacle(self, flight: Flight) -> str | None:
        if self._contracts.get(flight.tool) != flight.contract:
            return "the worker that took it has another version of the tool"
        if self._hung[flight.lane] >= MOST_HUNG:
            return f"{MOST_HUNG} earlier attempts have not returned"
        return None

    async def _report(self, partition: str, report: AttemptEnded, *, overdue: bool = False) -> Post:
        events = await self._parcels.wrap([wire.written(report)], partition, INLINE_CALL)
        return Post(f"{report.key}.{report.send}", "report", events, overdue=overdue)

    async def _await_the_end(
        self, partition: str, send: Send, work: asyncio.Task[AttemptEnded], overdue: bool
    ) -> None:
        self._hung[send.lane] += 1
        report = await work
        self._hung[send.lane] -= 1
        if report.ending == "done":
            await self._tell(partition, report, overdue=overdue)
        elif overdue:
            unknown = send.ended("unknown", reason="it ended after its timeout")
            await self._tell(partition, unknown, overdue=True)

    async def _tell(
        self, partition: str, report: AttemptEnded, token: bytes = b"", *, overdue: bool = False
    ) -> None:
        """As the activity's result or, if Temporal has given that up, as a post.

        The SDK would drop such a result, but a *done* is news to the kernel however late it is.
        """
        give_up = time.monotonic() + TELLING_SECONDS
        while True:
            try:
                post = await self._report(partition, report, overdue=overdue)
                if not (token and await self._completes(token, post)):
                    post.id += ".late"
                    await post_to(self._parcels, partition, post)
                return
            except (RPCError, StoreError) as error:
                if time.monotonic() >= give_up:
                    log.error("the end of the call %s is lost: %s", report.key, describe(error))
                    return
                await asyncio.sleep(BEAT_SECONDS)

    async def _completes(self, token: bytes, post: Post) -> bool:
        try:
            waiting = self._parcels.client.get_async_activity_handle(task_token=token)
            await waiting.complete(wire.encode(post))
        except RPCError as error:
            if is_missing(error):
                return False
            raise
        return True

    def _spawn(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task


async def _watch(attempt: Attempt, work: asyncio.Task[AttemptEnded], timeout: float) -> None:
    """Wait for the work, its timeout or the worker's end, and let Temporal know that it lives."""
    end = time.monotonic() + timeout
    while not work.done() and (left := end - time.monotonic()) > 0:
        try:
            await asyncio.wait([work], timeout=min(left, BEAT_SECONDS))
        except asyncio.CancelledError:
            why = activity.cancellation_details()
            if why is None or why.worker_shutdown:
                return
            # If Temporal has merely lost touch, the call is still wanted.
            if why.cancel_requested:
                attempt.call.stop.set()
        if not work.done():
            activity.heartbeat()


async def _outcome_of(attempt: Attempt) -> AttemptEnded:
    """Cancelling it interrupts an async tool. A thread cannot be, so it is waited for."""
    function = attempt.tool.function if attempt.send.errand == "call" else attempt.tool.reconcile
    try:
        if inspect.iscoroutinefunction(function):
            value = attempt.perform()
        else:
            thread = on_a_thread(attempt.perform)
            with suppress(asyncio.CancelledError):
                await asyncio.wait([thread])
            value = await thread
        return attempt.returned(await value if inspect.isawaitable(value) else value)
    except BaseException as error:
        return attempt.raised(error)


def on_a_thread(function: Callable[[], Any]) -> asyncio.Future[Any]:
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

    threading.Thread(target=run, name="bt-exec tool", daemon=True).start()
    return asyncio.wrap_future(result)
