"""A partition's workflow. It keeps the posts that wait, and does what each round's record says.

Every history that was ever recorded must replay on this file, so it decides as little as it can:
thresholds and the kernel are on the other side of the local activity.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine
from datetime import timedelta
from itertools import islice
from typing import TypeVar

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, CancelledError, TimeoutError, TimeoutType

from bt_exec.drivers.logs import log
from bt_exec.drivers.temporalio import names, wire
from bt_exec.drivers.temporalio.blobs import inline
from bt_exec.drivers.temporalio.limits import INLINE_RECORD, MOST_POSTS_A_ROUND
from bt_exec.drivers.temporalio.wire import Blob, Delivery, Flight, Post, Record, Round
from bt_exec.ledger.events import AttemptEnded, Ending
from bt_exec.model.clock import SECOND, to_instant
from bt_exec.model.errors import StoreError

T = TypeVar("T")

ONCE = RetryPolicy(maximum_attempts=1)
PERSISTENTLY = RetryPolicy(maximum_interval=timedelta(seconds=5))
START_WITHIN = timedelta(seconds=10)
"""The gate's verdict is only so old when a call starts. After that it is judged again."""
SILENCE = timedelta(seconds=6)
"""A worker that has not been heard for this long is lost."""
LONG = timedelta(minutes=10)
LONGEST_SLEEP = 365 * 24 * 3600 * SECOND
DELIVERY_SECONDS = 1
LONGEST_DELIVERY_PAUSE = 60


@workflow.defn(name=names.PARTITION_WORKFLOW, sandboxed=False)
class Partition:
    def __init__(self) -> None:
        self._is_welcomed = False
        self._has_news = True
        self._signals: dict[str, Post] = {}
        self._others: dict[str, Post] = {}
        self._flying: dict[str, tuple[Flight, workflow.ActivityHandle[bytes]]] = {}
        self._alarm: tuple[int, asyncio.Task[None]] | None = None
        self._is_committing = False
        self._is_delivering = self._awaits_hand_over = False
        self._signal_count, self._is_out_of_signals = 0, False
        self._tasks: set[asyncio.Task[None]] = set()

    @workflow.signal(name=names.POST)
    def post(self, data: bytes) -> None:
        self._signal_count += 1
        if post := _read(wire.post_in, data):
            self._take(post)

    @workflow.update(name=names.OVERFLOW)
    def overflow(self, data: bytes) -> None:
        """Temporal takes no more signals for this run. A worker's post may come with the news."""
        self._is_out_of_signals = self._has_news = True
        if post := _read(wire.post_in, data):
            self._take(post)

    @workflow.run
    async def run(self, data: bytes) -> None:
        start = _read(wire.start_in, data)
        self._unit, self._partition, self._tip = start.unit, start.partition, start.tip
        # A new partition does nothing before it has heard what all partitions must know.
        self._is_welcomed |= bool(start.tip) or start.partition == names.DEFAULT
        self._relays = [*start.relays]
        self._undelivered = [start.undelivered] if start.undelivered else []
        self._delivered, self._has_sink = start.delivered, start.has_sink
        self._spawn(self._deliver_the_ledger())
        for relay in self._relays:
            self._spawn(self._relay(relay))
        while True:
            await workflow.wait_condition(lambda: self._has_news and self._is_welcomed)
            self._has_news = False
            record = await self._round()
            self._carry_out(record)
            if record.next and not (self._signals or self._others):
                record.next.relays, record.next.delivered = self._relays, self._delivered
                workflow.continue_as_new(wire.encode(record.next))

    def _take(self, post: Post) -> None:
        (self._signals if post.kind == "signals" else self._others)[post.id] = post
        self._is_welcomed |= post.kind == "welcome"
        self._has_news = True

    async def _round(self) -> Record:
        info, waiting = workflow.info(), (self._signals, self._others)
        request = Round(
            self._partition,
            self._tip,
            to_instant(workflow.now()),
            [post for posts in waiting for post in islice(posts.values(), MOST_POSTS_A_ROUND)],
            any(len(posts) > MOST_POSTS_A_ROUND for posts in waiting),
            Counter(flight.lane for flight, _ in self._flying.values()),
            info.get_current_history_length(),
            info.get_current_history_size(),
            self._is_delivering,
            self._delivered,
            self._signal_count,
            self._is_out_of_signals,
        )
        try:
            data = await workflow.execute_local_activity(
                names.ROUND, wire.encode(request), start_to_close_timeout=LONG, retry_policy=ONCE
            )
        except Exception as error:
            # Temporal's own errors would end the workflow. This one only has the task tried again.
            raise RuntimeError(f"the round failed: {error.__cause__ or error}") from None
        return _read(wire.record_in, data)

    def _carry_out(self, record: Record) -> None:
        self._tip, self._has_sink = record.tip, record.has_sink
        self._awaits_hand_over = record.awaits_hand_over
        for post_id in record.taken:
            self._signals.pop(post_id, None)
            self._others.pop(post_id, None)
        if record.leaf:
            self._undelivered.append(record.leaf)
        for flight, attempt in self._flying.values():
            if flight.key in record.stops:
                attempt.cancel()
        for flight in record.flights:
            self._launch(flight)
        if record.relays:
            self._relays.append(record.relays)
            self._spawn(self._relay(record.relays))
        if record.full != workflow.memo_value(names.FULL, ""):
            workflow.upsert_memo({names.FULL: record.full})
        if record.has_more and not self._is_committing:
            self._is_committing = True
            self._spawn(self._commit())
        elif record.due is not None and not (self._alarm and self._alarm[0] <= record.due):
            if self._alarm:
                self._alarm[1].cancel()
            self._alarm = record.due, self._spawn(self._wake_at(record.due))

    def _launch(self, flight: Flight) -> None:
        attempt = workflow.start_activity(
            names.ATTEMPT,
            args=[self._partition, wire.encode(flight)],
            task_queue=names.queue(self._unit, flight.lane),
            schedule_to_start_timeout=START_WITHIN,
            start_to_close_timeout=timedelta(seconds=flight.timeout) + SILENCE,
            heartbeat_timeout=SILENCE,
            # Whether to send a call again is for the kernel to say (law 10).
            retry_policy=ONCE,
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
            summary=flight.tool[:100],
        )
        post_id = f"{flight.key}.{flight.send}"
        self._flying[post_id] = flight, attempt
        self._spawn(self._report(post_id))

    async def _report(self, post_id: str) -> None:
        flight, attempt = self._flying[post_id]
        over = workflow.now() + START_WITHIN + timedelta(seconds=flight.timeout)
        try:
            report = wire.decode(Post, await attempt)
        except (ActivityError, wire.Damaged) as error:
            ending, reason = _meaning_of(error)
            if ending == "unknown" and flight.can_be_reconciled and workflow.now() < over:
                # The worker may only be cut off, and then "it did not happen" is not yet final.
                await workflow.sleep(over - workflow.now())
            event = AttemptEnded(flight.run, flight.call, flight.key, flight.send, ending)
            event.reason = reason
            event.died = ending == "unknown" and isinstance(error.__cause__, TimeoutError)
            report = Post(post_id, "report", inline([wire.written(event)]))
        del self._flying[post_id]
        self._take(report)

    async def _commit(self) -> None:
        """End the workflow task, so that the record is durable and new posts get in."""
        await workflow.execute_activity(
            names.COMMIT,
            task_queue=names.queue(self._unit, "immediate"),
            start_to_close_timeout=SILENCE,
            retry_policy=PERSISTENTLY,
        )
        self._is_committing, self._has_news = False, True

    async def _wake_at(self, due: int) -> None:
        wait = min(max(due - to_instant(workflow.now()), 1000), LONGEST_SLEEP)
        await workflow.sleep(timedelta(microseconds=wait))
        self._alarm, self._has_news = None, True

    async def _relay(self, relays: Blob) -> None:
        await workflow.execute_activity(
            names.RELAY,
            wire.encode(relays),
            task_queue=names.queue(self._unit, "reflex"),
            start_to_close_timeout=LONG,
            heartbeat_timeout=SILENCE,
            retry_policy=PERSISTENTLY,
        )
        self._relays.remove(relays)

    async def _deliver_the_ledger(self) -> None:
        pause = 0
        while True:
            await workflow.wait_condition(lambda: self._has_sink and bool(self._undelivered))
            if pause:
                await workflow.sleep(pause)
            count, size = 0, 0
            while count < len(self._undelivered) and size < INLINE_RECORD:
                size += self._undelivered[count].body.size
                count += 1
            delivery = Delivery(self._partition, self._delivered, self._undelivered[:count])
            self._is_delivering = True
            try:
                await workflow.execute_activity(
                    names.DELIVER,
                    wire.encode(delivery),
                    task_queue=names.ledger_queue(self._unit),
                    schedule_to_start_timeout=START_WITHIN,
                    start_to_close_timeout=LONG,
                    heartbeat_timeout=SILENCE,
                    retry_policy=ONCE,
                )
            except ActivityError:
                pause = min(2 * pause + DELIVERY_SECONDS, LONGEST_DELIVERY_PAUSE)
            else:
                # Unless it is behind, it lets a batch gather.
                pause = DELIVERY_SECONDS if size < INLINE_RECORD else 0
                self._delivered = delivery.leaves[-1].last
                del self._undelivered[:count]
                self._has_news |= bool(workflow.memo_value(names.FULL, ""))
            self._is_delivering = False
            # Failed deliveries lengthen the history too, and only a round can hand it over.
            is_long = workflow.info().is_continue_as_new_suggested()
            self._has_news |= self._awaits_hand_over or is_long

    def _spawn(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


@workflow.defn(name=names.UNIT_WORKFLOW, sandboxed=False)
class DefaultPartition(Partition):
    """The same under a name of its own, by which units can be listed."""

    @workflow.run
    async def run(self, data: bytes) -> None:
        await super().run(data)


def _read(reader: Callable[[bytes], T], data: bytes) -> T:
    """If it is damaged or a newer release's, the task fails, and Temporal offers it again."""
    try:
        return reader(data)
    except StoreError as error:
        name = workflow.info().workflow_id
        log.error("%s cannot go on here, and keeps its inputs: %s", name, str(error))
        raise


def _meaning_of(error: ActivityError | wire.Damaged) -> tuple[Ending, str]:
    """An attempt certainly did not happen only if Temporal gave it to no worker."""
    if isinstance(error, wire.Damaged):
        return "unknown", "its report was damaged in Temporal"
    cause = error.__cause__
    if isinstance(cause, TimeoutError) and cause.type == TimeoutType.SCHEDULE_TO_START:
        return "busy", f"no worker took it within {START_WITHIN.seconds} s"
    if isinstance(cause, CancelledError) and not error.started_event_id:
        return "stopped", "it was stopped before a worker took it"
    if isinstance(cause, TimeoutError):
        return "unknown", "its worker was lost while it was in flight"
    return "unknown", "its worker failed while it was in flight"
