"""Lets many tasks wait for something in a store, with no thread held while they wait."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from bt_exec.model.errors import Error
from bt_exec.query.records import Records
from bt_exec.query.unit import header_of

T = TypeVar("T")

THREADS = 2
SHORTEST_PAUSE = 0.002
USUAL_PAUSE = 0.1
PAUSES_A_SECOND = 200
"""Of all those together that have waited long. Past that, each pause is longer."""


class Poller:
    """Only one event loop's thread uses it."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self._threads = ThreadPoolExecutor(THREADS, "bt-exec poll")
        self._waiting = 0
        self._stopped = asyncio.Event()
        self._latest: tuple[float, asyncio.Future[int | None]] | None = None

    @property
    def is_stopped(self) -> bool:
        return self._stopped.is_set()

    def stop(self) -> None:
        """Every wait ends now, after a last look."""
        self._stopped.set()

    async def looks(self, look: Callable[[], T], seconds: float) -> AsyncGenerator[T]:
        """What `look` gives: at once, then less and less often, and last after `seconds`."""
        loop, began, seen = asyncio.get_running_loop(), time.monotonic(), None
        self._waiting += 1
        try:
            while True:
                waited = time.monotonic() - began
                is_last = waited >= seconds or self.is_stopped
                # In a long wait, nothing is looked at again until the ledger has grown.
                position = None if is_last or waited < USUAL_PAUSE * 4 else await self._position()
                if position is None or position != seen:
                    found, seen = await loop.run_in_executor(self._threads, look), position
                yield found
                if is_last:
                    return
                longest = max(USUAL_PAUSE, self._waiting / PAUSES_A_SECOND)
                left = began + seconds - time.monotonic()
                await self._pause(min(max(waited / 4, SHORTEST_PAUSE), longest, left))
        finally:
            self._waiting -= 1

    async def _position(self) -> int | None:
        """One reading serves all who ask at about the same time."""
        if self._latest is None or time.monotonic() - self._latest[0] >= USUAL_PAUSE / 2:
            reading = asyncio.get_running_loop().run_in_executor(self._threads, self._read_position)
            self._latest = time.monotonic(), reading
        return await asyncio.shield(self._latest[1])

    def _read_position(self) -> int | None:
        """A fault is left for each look to meet."""
        with suppress(Error):
            return header_of(self._records).position
        return None

    async def _pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._stopped.wait()
