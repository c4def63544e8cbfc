"""Hands inputs to their partitions. Each is durable when this returns, with no worker needed."""

import asyncio
import secrets
import time
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from bt_exec.drivers.store.inbox import PROMISE
from bt_exec.drivers.temporalio import names, wire
from bt_exec.drivers.temporalio.blobs import Blobs
from bt_exec.drivers.temporalio.history import Standing, standing
from bt_exec.drivers.temporalio.history_reader import HistoryReader, NoSuchPartition
from bt_exec.drivers.temporalio.limits import MOST_SIGNALS_A_POST
from bt_exec.drivers.temporalio.overflow import post_when_there_is_room
from bt_exec.drivers.temporalio.posting import OutOfSignals, each_at_once, new_post
from bt_exec.drivers.temporalio.replies import Ticket
from bt_exec.drivers.temporalio.router import Routed
from bt_exec.drivers.temporalio.wire import Post, PostKind
from bt_exec.ledger.events import Event, SignalReceived
from bt_exec.model.clock import SECOND
from bt_exec.model.errors import Error

PATIENCE_SECONDS = 30
LOOK_SECONDS = 0.1

Outcome = Ticket | Exception


class Full(Error):
    """The partition takes no new work just now. Nothing was taken."""


class Sender:
    def __init__(self, blobs: Blobs, patience: float = PATIENCE_SECONDS) -> None:
        self._blobs, self._patience = blobs, patience
        self._default = HistoryReader(blobs, names.DEFAULT)
        self._one_broadcast = asyncio.Lock()
        self._promise = ""
        self._promised: dict[str, float] = {}
        """The partitions that have been told of it, and when they last were."""
        self._stuck: set[str] = set()
        """The partitions that were waited for in vain, and so are refused at once."""
        self._out_of_signals: set[str] = set()
        """The same, where it was Temporal that refused."""

    async def send(self, signals: Sequence[Routed]) -> list[Outcome]:
        """Each partition gets its signals in this order. One that refuses holds up no other."""
        outcomes: list[Outcome] = []
        for is_for_all, group in groupby(signals, lambda routed: routed.partition is None):
            outcomes += await (self._to_all if is_for_all else self._to_each)([*group])
        return outcomes

    async def command(self, partition: str, event: Event) -> Ticket:
        await self._admission(partition, is_work=False)
        return await self._post(partition, "commands", [event])

    async def promise(self) -> None:
        """Each partition that is posted to holds its calls, for as long as this is repeated."""
        self._promise = self._promise or secrets.token_hex(8)
        long_ago = time.monotonic() - PROMISE / SECOND / 3

        async def renew(partition: str) -> None:
            await self._admission(partition, is_work=False)
            await self._post(partition, "signals", [])

        await each_at_once(renew, [name for name, at in self._promised.items() if at < long_ago])

    async def end_promise(self) -> None:
        promise, partitions = self._promise, self._promised
        self._promise, self._promised = "", {}

        async def tell(partition: str) -> None:
            post = await new_post(self._blobs, partition, "signals")
            post.promise, post.ends_promise = promise, True
            await self._hand_in(partition, post)

        await each_at_once(tell, partitions)

    async def _to_each(self, signals: list[Routed]) -> list[Outcome]:
        places: defaultdict[str, list[int]] = defaultdict(list)
        for place, routed in enumerate(signals):
            places[routed.partition or names.DEFAULT].append(place)
        outcomes: dict[int, Outcome] = {}

        async def to_one(partition: str) -> None:
            refusal: Exception | None = None
            for is_protective, group in groupby(
                places[partition], lambda n: signals[n].is_protective
            ):
                for batch in _batches([*group]):
                    try:
                        # Work does not overtake work that was refused, but protection does.
                        if refusal and not is_protective:
                            raise refusal
                        await self._admission(partition, is_work=not is_protective)
                        events = [signals[place].signal for place in batch]
                        ticket = await self._post(partition, "signals", events)
                    except Exception as error:
                        refusal = error
                        outcomes.update(dict.fromkeys(batch, error))
                    else:
                        outcomes.update({p: ticket._replace(place=n) for n, p in enumerate(batch)})

        await each_at_once(to_one, places)
        return [outcomes[place] for place in range(len(signals))]

    async def _to_all(self, signals: list[Routed]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        for batch in _batches(list(range(len(signals)))):
            try:
                async with self._one_broadcast:
                    ticket = await self._broadcast([signals[place].signal for place in batch])
                outcomes += [ticket._replace(place=n) for n in range(len(batch))]
            except Exception as error:
                outcomes += [error] * len(batch)
        return outcomes

    async def _broadcast(self, signals: list[SignalReceived]) -> Ticket:
        """A partition that joined before this post gets it from here, and a later one on joining.

        The default partition relays it too, in case this sender dies half way.
        """
        try:
            await self._default.catch_up()
        except NoSuchPartition:
            await self._post(names.DEFAULT, "start", [])
            await self._default.catch_up()
        await self._admission(names.DEFAULT, is_work=False)
        ticket = await self._post(names.DEFAULT, "signals", signals)
        # Partitions hear them at different moments, but must all put them in the same order.
        instant = await self._default.reach(ticket.post)
        dates = range(instant, instant + len(signals))

        async def to_one(partition: str) -> None:
            await self._admission(partition, is_work=False)
            await self._post(partition, "signals", signals, dates)

        await each_at_once(to_one, self._default.partitions())
        return ticket

    async def _admission(self, partition: str, *, is_work: bool) -> None:
        """Wait a while for a long history to be handed over, and refuse if it is not."""
        unit, limits = self._blobs.unit, self._blobs.limits
        mark = limits.refuse_work if is_work else limits.refuse_all
        give_up = time.monotonic() + (0 if partition in self._stuck else self._patience)
        while now := await self._standing(partition):
            if is_work and now.full:
                raise Full(f"{names.in_words(unit, partition)} takes no new work: {now.full}")
            if not (now.is_running and now.length.reaches(mark)):
                self._stuck -= {partition} if is_work else set()
                return
            if time.monotonic() >= give_up:
                self._stuck.add(partition)
                raise Full(
                    f"{names.in_words(unit, partition)} takes no new work: its history has "
                    f"{now.length.events:,} events and {now.length.size:,} bytes, and has not been "
                    "handed over. See that a worker is up, and send it again"
                )
            await asyncio.sleep(LOOK_SECONDS)
        if partition != names.DEFAULT:
            await self._admission(names.DEFAULT, is_work=is_work)
            join = await new_post(self._blobs, names.DEFAULT, "join")
            join.member = partition
            await self._hand_in(names.DEFAULT, join)

    async def _standing(self, partition: str) -> Standing | None:
        workflow_id = names.workflow_id(self._blobs.unit, partition)
        return await standing(self._blobs.client, workflow_id)

    async def _post(
        self, partition: str, kind: PostKind, events: Sequence[Event], dates: Sequence[int] = ()
    ) -> Ticket:
        post = await new_post(self._blobs, partition, kind, [*map(wire.written, events)])
        post.dates, post.promise = [*dates], self._promise
        if self._promise:
            self._promised[partition] = time.monotonic()
        return Ticket(partition, await self._hand_in(partition, post), post.id)

    async def _hand_in(self, partition: str, post: Post) -> str:
        patience = 0 if partition in self._out_of_signals else self._patience
        try:
            run_id = await post_when_there_is_room(self._blobs, partition, post, patience)
        except OutOfSignals:
            self._out_of_signals.add(partition)
            raise Full(
                f"{names.in_words(self._blobs.unit, partition)} takes no new work: its history "
                "is at Temporal's limit of signals, and has not been handed over. See that a "
                "worker is up, and send it again"
            ) from None
        self._out_of_signals.discard(partition)
        return run_id


def _batches(places: list[int]) -> list[list[int]]:
    starts = range(0, len(places), MOST_SIGNALS_A_POST)
    return [places[at : at + MOST_SIGNALS_A_POST] for at in starts]
