"""The local activity that takes a partition's round, on this worker's replica of its state.

A round changes nothing outside the worker, so it does not matter that Temporal may lose one. The
workflow names the state that it means, and a replica with another name is read again.
"""

import asyncio
import uuid
from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from temporalio import activity

from bt_exec.drivers.logs import log
from bt_exec.drivers.protective import informative_signals, protective_signals
from bt_exec.drivers.store.clock import last_instant
from bt_exec.drivers.temporalio import names, wire
from bt_exec.drivers.temporalio.arrivals import Arrivals
from bt_exec.drivers.temporalio.attempts import contract_digest
from bt_exec.drivers.temporalio.blobs import Blobs, first_input
from bt_exec.drivers.temporalio.history import Began, History
from bt_exec.drivers.temporalio.limits import (
    INLINE_CALL,
    INLINE_RECORD,
    INLINE_WHEN_LONG,
    MB,
    Length,
)
from bt_exec.drivers.temporalio.replica import Replica
from bt_exec.drivers.temporalio.router import Router
from bt_exec.drivers.temporalio.stepping import Opened, Stepping
from bt_exec.drivers.temporalio.wire import Body, Flight, LedgerChunk, Post, Record, Round, Written
from bt_exec.drivers.temporalio.witness import Witness
from bt_exec.drivers.watchdog import Watchdog
from bt_exec.kernel.build.program import Program
from bt_exec.ledger.events import Lane, Send
from bt_exec.model.clock import SECOND
from bt_exec.model.errors import StoreError, describe
from bt_exec.model.exposure import cleared

MOST_REPLICAS = 1000
REPLICAS_SIZE = 500 * MB
OPENED_A_ROUND = 4 * MB


class Rounds:
    def __init__(
        self,
        program: Program,
        blobs: Blobs,
        slots: dict[Lane, int],
        has_sink: bool,
        retention: dict[str, int] | None = None,
    ) -> None:
        self._retention = retention
        self._program, self._blobs, self._slots = program, blobs, slots
        self._has_sink, self._limits = has_sink, blobs.limits
        self._router = Router(program)
        self._contracts = {name: contract_digest(c) for name, c in program.contracts.items()}
        self._replicas: OrderedDict[str, tuple[Arrivals, Replica]] = OrderedDict()
        self._sieves = protective_signals(program), informative_signals(program)
        self.witness = Witness()
        self.watchdog = Watchdog(program.unit)
        # Partitions share the unit's trees, so only one of them may be stepped at a time.
        self._kernel = ThreadPoolExecutor(1, "bt-exec kernel", self.watchdog.watch_this_thread)

    def close(self) -> None:
        self._kernel.shutdown(wait=False)
        self.watchdog.close()

    @activity.defn(name=names.ROUND)
    async def round(self, data: bytes) -> bytes:
        request, run_id = wire.decode(Round, data), activity.info().workflow_run_id
        assert run_id is not None
        ticks = self.witness.beat()
        try:
            # Out of the cache, so that a round which fails or is overtaken leaves nothing there.
            arrivals, kept = self._replicas.pop(request.partition, (None, None))
            is_same_run = arrivals is not None and arrivals.run_id == run_id
            replica = await self._replica_for(request, run_id, kept, is_same_run=is_same_run)
            if arrivals is None or not is_same_run or replica is not kept:
                arrivals = Arrivals(self._blobs, request.partition, run_id, *self._sieves)
            record = await self._round(request, replica, arrivals, ticks)
        except Exception as error:
            partition = names.in_words(self._blobs.unit, request.partition)
            # A deploy that is refused gives the lines to add to the code.
            why = cleared(str(error), error) if isinstance(error, StoreError) else describe(error)
            log.error("%s cannot go on here, and keeps its inputs: %s", partition, why)
            raise
        self._keep(request.partition, arrivals, replica)
        return wire.encode(record)

    async def _round(
        self, request: Round, replica: Replica, arrivals: Arrivals, ticks: int
    ) -> Record:
        await arrivals.catch_up(request)
        posts, state = await self._open(request.posts, arrivals), replica.state
        interval = self.witness.since(request.partition, last_instant(state), request.now, ticks)
        stepping = Stepping(
            self._program,
            self._router,
            replica,
            arrivals.holdback,
            arrivals.run_id,
            request.now,
            self._retention,
        )

        def step() -> tuple[Record, bool]:
            stepping.take(posts, interval)
            arrivals.forget(stepping.taken)
            return self._advance(request, stepping, arrivals)

        record, hands_over = await asyncio.get_running_loop().run_in_executor(self._kernel, step)
        record.instant = last_instant(replica.state)
        self.witness.note(request.partition, record.instant, request.now, ticks)
        record.has_sink = replica.has_sink or self._has_sink
        # A backlog must be worked off before the hand-over, in what room the history has left.
        is_large = request.history_bytes >= self._limits.abandon.size
        await self._wrap_up(
            record, stepping, replica, INLINE_WHEN_LONG if is_large else INLINE_RECORD
        )
        replica.note(record)
        record.full = self._why_full(replica, request.delivered)
        if hands_over:
            record.next = await replica.hand_over(request.delivered)
            record.next.instant = record.instant
        return record

    def _advance(
        self, request: Round, stepping: Stepping, arrivals: Arrivals
    ) -> tuple[Record, bool]:
        limits, length = self._limits, Length(request.history_events, request.history_bytes)
        is_behind = request.has_more_posts or len(stepping.taken) < len(request.posts)
        must_end = self._must_end(request)
        is_long = must_end or length.reaches(limits.hand_over)
        is_quiet = not (request.flying or request.is_delivering)
        free = {lane: max(n - request.flying.get(lane, 0), 0) for lane, n in self._slots.items()}
        if (is_long and is_quiet and not is_behind) or must_end or length.reaches(limits.drain):
            free["ordinary"] = 0
        if must_end and not is_behind:
            free = dict.fromkeys(free, 0)
            if request.flying:
                stepping.give_up_calls_in_flight()
        due, has_more = stepping.advance(free, arrivals.unread() if is_behind else {})
        hands_over = is_long and (is_quiet or must_end) and not (is_behind or stepping.sends)
        record = Record(uuid.uuid4().hex[:16], stepping.taken, stops=stepping.stops)
        record.format = wire.FORMAT
        record.due, record.has_more = due, has_more or is_behind
        record.awaits_hand_over = is_long
        return record, hands_over

    def _must_end(self, request: Round) -> bool:
        return (
            Length(request.history_events, request.history_bytes).reaches(self._limits.abandon)
            or request.history_signals >= self._limits.abandon_signals
            or request.is_out_of_signals
        )

    async def _open(self, posts: list[Post], arrivals: Arrivals) -> list[Opened]:
        opened, size = [], 0
        for post in posts:
            if post.kind == "signals":
                if size > OPENED_A_ROUND:
                    continue
                size += post.events.size if post.events else 0
            events = await self._blobs.open(list[Written], post.events) if post.events else []
            dates: Sequence[int] = post.dates
            if post.kind == "signals" and not dates:
                dates = range(first := arrivals.dates[post.id], first + len(events))
            opened.append(Opened(post, events, dates[: len(events)]))
        return opened

    async def _wrap_up(
        self, record: Record, stepping: Stepping, replica: Replica, inline: int
    ) -> None:
        wrap, partition = self._blobs.wrap, replica.start.partition
        if writes := stepping.writes:
            body = Body(writes, wire.entries_as_json(stepping.entries))
            last = stepping.entries[-1].seq if stepping.entries else replica.seq
            record.leaf = LedgerChunk(last, await wrap(body, partition, inline))
        if stepping.replies:
            record.replies = await wrap(stepping.replies, partition, inline)
        if stepping.roster.relays:
            record.relays = await wrap(stepping.roster.relays, partition, INLINE_CALL)
        record.flights = [await self._flight(send, partition) for send in stepping.sends]

    async def _flight(self, send: Send, partition: str) -> Flight:
        tool = self._program.contracts[send.tool].tool
        return Flight(
            send.run, send.call, send.key, send.send, send.tool, send.lane,
            tool.timeout_span / SECOND, self._contracts[send.tool], bool(tool.reconcile),
            await self._blobs.wrap(send, partition, INLINE_CALL),
        )  # fmt: skip

    def _why_full(self, replica: Replica, delivered: int) -> str:
        if replica.size >= self._limits.state:
            return (
                f"its state has reached {self._limits.state / MB:g} MB. "
                "Prune it, or divide the unit into more partitions"
            )
        behind = sum(leaf.body.size for leaf in replica.undelivered(delivered))
        if behind >= self._limits.undelivered:
            return (
                f"{self._limits.undelivered / MB:g} MB of its ledger wait for the sink. "
                "Mend the sink, or start a worker that has one"
            )
        return ""

    async def _replica_for(
        self, request: Round, run_id: str, replica: Replica | None, *, is_same_run: bool
    ) -> Replica:
        client = self._blobs.client
        workflow_id = names.workflow_id(self._blobs.unit, request.partition)
        if replica and replica.tip == request.tip:
            if not is_same_run:
                await replica.begin(wire.start_in(await first_input(client, workflow_id, run_id)))
            return replica
        replica, history = (
            Replica(self._blobs, request.partition),
            History(client, workflow_id, run_id),
        )
        while history.run_id == run_id:
            for happening in await history.more():
                if isinstance(happening, Began):
                    await replica.begin(happening.start)
                elif isinstance(happening, Record):
                    await replica.follow(happening)
                if replica.tip == request.tip:
                    return replica
        raise LookupError("another worker has taken the partition further")

    def _keep(self, partition: str, arrivals: Arrivals, replica: Replica) -> None:
        replicas = self._replicas
        replicas[partition] = arrivals, replica
        size = sum(kept.size for _, kept in replicas.values())
        while len(replicas) > MOST_REPLICAS or (size > REPLICAS_SIZE and len(replicas) > 1):
            size -= replicas.popitem(last=False)[1][1].size
