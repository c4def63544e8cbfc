"""The activity that makes one attempt: never on the loop that beats and takes rounds."""

import asyncio
import hashlib
import json
import threading
import time
from collections import Counter
from collections.abc import Coroutine
from concurrent.futures import Future
from contextvars import copy_context

from temporalio import activity
from temporalio.service import RPCError

from bt_exec.drivers.attempt import Attempt
from bt_exec.drivers.logs import log
from bt_exec.drivers.loops import Performance
from bt_exec.drivers.temporalio import names, wire
from bt_exec.drivers.temporalio.blobs import Blobs
from bt_exec.drivers.temporalio.history import is_missing
from bt_exec.drivers.temporalio.limits import INLINE_CALL
from bt_exec.drivers.temporalio.overflow import post_anyway
from bt_exec.drivers.temporalio.wire import Flight, Post
from bt_exec.kernel.build.contracts import Contract
from bt_exec.kernel.build.program import Program
from bt_exec.kernel.flow.slots import MOST_HUNG, too_many_hung
from bt_exec.ledger.events import AttemptEnded, Lane, Send
from bt_exec.model.errors import StoreError, describe

BEAT_SECONDS = 1
TELLING_SECONDS = 600


def contract_digest(contract: Contract) -> str:
    tool = contract.tool
    terms = [tool.version, tool.effect, tool.resend, bool(tool.reconcile), tool.arguments.shape]
    return hashlib.sha256(json.dumps(terms).encode()).hexdigest()[:8]


class _Job(Performance):
    def __init__(self, attempt: Attempt, home: asyncio.AbstractEventLoop) -> None:
        # An activity has the variables of whoever started the worker, and the SDK's own.
        super().__init__(attempt, home, copy_context())
        self._report: Future[AttemptEnded] = Future()
        self._report.set_running_or_notify_cancel()

    def start(self) -> asyncio.Future[AttemptEnded]:
        if self.attempt.send.lane == "ordinary" and self.attempt.is_async:
            self._home.call_soon_threadsafe(self.start_here)
        else:
            threading.Thread(
                target=self.run_on_this_thread, name="bt-exec tool", daemon=True
            ).start()
        return asyncio.wrap_future(self._report)

    def end(self, report: AttemptEnded) -> None:
        self._report.set_result(report)


class Attempts:
    def __init__(self, program: Program, blobs: Blobs, home: asyncio.AbstractEventLoop) -> None:
        self._program, self._blobs, self._home = program, blobs, home
        self._contracts = {name: contract_digest(c) for name, c in program.contracts.items()}
        self._hung: Counter[Lane] = Counter()
        self._tasks: set[asyncio.Task[None]] = set()

    @activity.defn(name=names.ATTEMPT)
    async def attempt(self, partition: str, data: bytes) -> bytes:
        flight = wire.decode(Flight, data)
        send = await self._blobs.open(Send, flight.command)
        if obstacle := self._obstacle(flight, send):
            return wire.encode(await self._report(partition, obstacle))
        attempt = Attempt(self._program, send)
        job = _Job(attempt, self._home)
        work = job.start()
        await _watch(attempt, work, flight.timeout)
        if not work.done():
            overdue = flight.can_be_reconciled
            self._spawn(self._await_the_end(partition, send, work, overdue))
            timed_out = attempt.timed_out()
            if activity.is_worker_shutdown():
                timed_out.reason = "its worker stopped while it was in flight"
            job.interrupt()
            return wire.encode(await self._report(partition, timed_out, overdue=overdue))
        if (report := work.result()).ending == "done":
            token = activity.info().task_token
            await asyncio.shield(self._spawn(self._tell(partition, report, token)))
            activity.raise_complete_async()
        return wire.encode(await self._report(partition, report))

    def _obstacle(self, flight: Flight, send: Send) -> AttemptEnded | None:
        if self._contracts.get(flight.tool) != flight.contract:
            reason = "the worker that took it has another version of the tool"
            return send.ended("busy", reason=reason)
        # These threads are this worker's, whichever partitions they run for.
        return too_many_hung(send) if self._hung[flight.lane] >= MOST_HUNG else None

    async def _report(self, partition: str, report: AttemptEnded, *, overdue: bool = False) -> Post:
        events = await self._blobs.wrap([wire.written(report)], partition, INLINE_CALL)
        return Post(f"{report.key}.{report.send}", "report", events, overdue=overdue)

    async def _await_the_end(
        self, partition: str, send: Send, work: asyncio.Future[AttemptEnded], overdue: bool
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
                    await post_anyway(self._blobs, partition, post)
                return
            except (RPCError, StoreError) as error:
                if time.monotonic() >= give_up:
                    log.error("the end of the call %s is lost: %s", report.key, describe(error))
                    return
                await asyncio.sleep(BEAT_SECONDS)

    async def _completes(self, token: bytes, post: Post) -> bool:
        try:
            waiting = self._blobs.client.get_async_activity_handle(task_token=token)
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


async def _watch(attempt: Attempt, work: asyncio.Future[AttemptEnded], timeout: float) -> None:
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
