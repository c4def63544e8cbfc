"""Hands signals to the executive. No signal passes another that it bears on (law 2).

A protective request goes ahead of the backlog if it can. If not it waits its turn, and the
executive holds ordinary calls until then. Only the event loop's thread uses this.
"""

import asyncio
from collections import Counter
from concurrent.futures import Future

from bt_exec.ledger.events import Reply
from bt_exec.server.backend import Backend
from bt_exec.server.footprints import Footprint, footprints
from bt_exec.server.signal_parsing import Arrival


class Lanes:
    def __init__(self, executive: Backend) -> None:
        self._executive = executive
        self._footprints = footprints(executive.program)
        self._in_line: Counter[tuple[str, str]] = Counter()
        self._ahead: dict[asyncio.Future[Reply], Footprint] = {}
        self._turn = asyncio.Lock()

    async def take(self, name: str, arrivals: list[Arrival], *, protects: bool) -> list[Reply]:
        """Returns once all are durable. They are answered in order, so it waits for the last."""
        if not arrivals:
            return []
        kinds = {arrival.type or "" for arrival in arrivals}
        # A source may send both through a broker and with a token of its own.
        senders = {("sender", each) for a in arrivals for each in (name, a.source or name)}
        touched = frozenset(senders).union(*(self._footprints.get(k, ()) for k in kinds))
        goes_ahead = protects and touched.isdisjoint(self._in_line)
        futures = await (self._go_ahead if goes_ahead else self._wait_in_line)(arrivals, touched)
        return [future.result() for future in futures]

    async def _go_ahead(self, arrivals: list[Arrival], touched: Footprint) -> list[Future[Reply]]:
        futures = [self._executive.take_ahead(arrival.signal) for arrival in arrivals]
        self._ahead[last := asyncio.wrap_future(futures[-1])] = touched
        try:
            await last
        finally:
            del self._ahead[last]
        return futures

    async def _wait_in_line(
        self, arrivals: list[Arrival], touched: Footprint
    ) -> list[Future[Reply]]:
        # The executive serves both lanes at once, so the line could pass what went ahead.
        earlier = [last for last, theirs in self._ahead.items() if theirs & touched]
        self._in_line += Counter(touched)
        try:
            async with self._turn:
                if earlier:
                    await asyncio.wait(earlier)
                futures = [self._executive.take(arrival.signal) for arrival in arrivals]
            await asyncio.wrap_future(futures[-1])
        finally:
            self._in_line -= Counter(touched)
        return futures
