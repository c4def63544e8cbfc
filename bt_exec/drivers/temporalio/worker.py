"""A worker: it takes partitions' rounds and makes their calls, for the length of a `with` block."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from datetime import timedelta
from typing import Any, Self

from temporalio import worker as sdk
from temporalio.service import RPCError

from bt_exec.drivers.logs import log
from bt_exec.drivers.loops import LoopThread
from bt_exec.drivers.temporalio import names
from bt_exec.drivers.temporalio.attempts import BEAT_SECONDS, Attempts
from bt_exec.drivers.temporalio.blobs import Blobs, Shelf
from bt_exec.drivers.temporalio.connection import Connection
from bt_exec.drivers.temporalio.housekeeping import Housekeeping, Sink
from bt_exec.drivers.temporalio.limits import LIMITS, MOST_SLOTS, Limits
from bt_exec.drivers.temporalio.overflow import post_anyway
from bt_exec.drivers.temporalio.posting import OutOfSignals, new_post, post_to
from bt_exec.drivers.temporalio.rounds import Rounds
from bt_exec.drivers.temporalio.wire import Post
from bt_exec.drivers.temporalio.workflow import DefaultPartition, Partition
from bt_exec.kernel.build.program import program_of
from bt_exec.kernel.flow.slots import DEFAULT_SLOTS, slots_by_lane
from bt_exec.model.clock import Duration
from bt_exec.model.errors import Error, StoreError, describe
from bt_exec.model.retention import Retention, terms_of
from bt_exec.model.unit import Unit

WORKFLOWS = [DefaultPartition, Partition, Shelf]
GRACE = 30
LONGEST_SHUTDOWN = 15
"""Seconds, after the grace."""
CALLS_A_QUEUE = 1000
STICKY_SECONDS = 2
"""How long a partition waits for the worker that has its state, before another takes it."""

# The driver says in a line what failed. The SDK would add a traceback at each try.
for _name in ("temporalio.activity", "temporalio.worker"):
    logging.getLogger(_name).setLevel(logging.ERROR)


class Worker:
    """At most `slots` ordinary calls of one partition are in flight.

    A `retention` prunes each partition's state. Its ledger is Temporal's to keep or drop.
    """

    def __init__(
        self,
        unit: Unit,
        connection: Connection,
        *,
        slots: int = DEFAULT_SLOTS,
        sink: Sink | None = None,
        limits: Limits = LIMITS,
        grace: float = GRACE,
        retention: Retention | Duration | None = None,
    ) -> None:
        if slots > MOST_SLOTS:
            raise Error(f"slots is {slots:,}. On Temporal, give at most {MOST_SLOTS:,}.")
        program = program_of(unit)
        self._connection, self._has_sink, self._grace = connection, sink is not None, grace
        self._blobs = Blobs(connection.client, unit.name, limits)
        lanes, terms = slots_by_lane(slots), terms_of(retention)
        self._rounds = Rounds(program, self._blobs, lanes, self._has_sink, terms)
        self._program, self._sink = program, sink
        self._stop: Future[None] = Future()
        self._has_started_the_unit = False
        self._owed: Post | None = None
        self.stopped: Future[None] = Future()
        """If a fault stopped it, the result raises that."""

    def __enter__(self) -> Self:
        self.start_the_unit()
        self._home = LoopThread("bt-exec async tools")
        self._connection.start(self._work()).add_done_callback(self._end)
        return self

    def __exit__(self, *exception: object) -> None:
        """Take no more work, and give the calls in flight their grace."""
        self._stop.set_result(None)
        try:
            self.stopped.result()
        finally:
            self._rounds.close()
            self._home.close()

    def blocked_by(self) -> str | None:
        return self._rounds.watchdog.blocked_by

    def start_the_unit(self) -> None:
        """Make the default partition if it is new, and have it look at the code that runs it."""
        if not self._has_started_the_unit:
            post = self._connection.run(new_post(self._blobs, names.DEFAULT, "start"))
            try:
                self._connection.run(post_to(self._blobs, names.DEFAULT, post))
            except OutOfSignals:
                # Only a worker can make room, so this one must start first.
                self._owed = post
            self._has_started_the_unit = True

    async def _post_what_is_owed(self) -> None:
        while self._owed:
            try:
                await post_anyway(self._blobs, names.DEFAULT, self._owed)
                self._owed = None
            except (RPCError, StoreError):
                await asyncio.sleep(BEAT_SECONDS)

    def _end(self, work: Future[None]) -> None:
        if failure := work.exception():
            self.stopped.set_exception(failure)
        else:
            self.stopped.set_result(None)

    async def _work(self) -> None:
        unit, home = self._blobs.unit, self._home.loop
        attempt = Attempts(self._program, self._blobs, home).attempt
        housekeeping = Housekeeping(self._blobs, self._sink, home)
        workers = [
            self._on(
                names.queue(unit), [self._rounds.round, attempt, housekeeping.is_needed], WORKFLOWS
            ),
            self._on(names.queue(unit, "reflex"), [attempt, housekeeping.relay]),
            self._on(names.queue(unit, "immediate"), [attempt, housekeeping.commit]),
        ]
        if self._has_sink:
            workers.append(self._on(names.ledger_queue(unit), [housekeeping.deliver]))
        running = [asyncio.ensure_future(each.run()) for each in workers]
        ends = [asyncio.shield(asyncio.wrap_future(self._stop)), *running]
        posting = asyncio.ensure_future(self._post_what_is_owed())
        while not any(end.done() for end in ends):
            self._rounds.witness.beat()
            await asyncio.wait(ends, timeout=BEAT_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        posting.cancel()
        stopping = (
            each.shutdown() for each, run in zip(workers, running, strict=True) if not run.done()
        )
        stopped = asyncio.gather(*stopping)
        # The SDK can wait for ever on a task that came as it began to stop. To leave is safe.
        if not (await asyncio.wait([stopped], timeout=self._grace + LONGEST_SHUTDOWN))[0]:
            stopped.cancel()
            log.warning("Temporal's SDK has not finished stopping. Another worker takes its tasks.")
            return
        for failure in await asyncio.gather(*running, return_exceptions=True):
            if failure:
                raise StoreError(
                    f"the worker has stopped: {describe(failure.__cause__ or failure)}"
                )

    def _on(
        self, queue: str, activities: list[Callable[..., Any]], workflows: Sequence[type] = ()
    ) -> sdk.Worker:
        return sdk.Worker(
            self._connection.client,
            task_queue=queue,
            workflows=workflows,
            activities=activities,
            max_concurrent_activities=CALLS_A_QUEUE,
            sticky_queue_schedule_to_start_timeout=timedelta(seconds=STICKY_SECONDS),
            max_heartbeat_throttle_interval=timedelta(seconds=BEAT_SECONDS),
            graceful_shutdown_timeout=timedelta(seconds=self._grace),
        )
