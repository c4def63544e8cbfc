"""Lets many tasks wait for something in a store, with no thread held while they wait."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

THREADS = 2
SHORTEST_PAUSE = 0.002
USUAL_PAUSE = 0.1
LOOKS_A_SECOND = 200
"""By all those together that have waited long. Past that, each looks less often."""


class Poller:
    """Only one event loop's thread uses it."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(THREADS, "bt-exec poll")
        self._waiting = 0
        self._stopped = asyncio.Event()

    @property
    def is_stopped(self) -> bool:
        return self._stopped.is_set()

    def stop(self) -> None:
        """Every wait ends now, after a last look."""
        self._stopped.set()

    async def looks(self, look: Callable[[], T], seconds: float) -> AsyncGenerator[T]:
        """What `look` gives: at once, then less and less often, and last after `seconds`."""
        loop, began = asyncio.get_running_loop(), time.monotonic()
        self._waiting += 1
        try:
            while True:
                yield await loop.run_in_executor(self._threads, look)
                waited = time.monotonic() - began
                if waited >= seconds or self.is_stopped:
                    return
                longest = max(USUAL_PAUSE, self._waiting / LOOKS_A_SECOND)
                await self._pause(min(max(waited / 4, SHORTEST_PAUSE), longest, seconds - waited))
        finally:
            self._waiting -= 1

    async def _pause(self, seconds: float) -> None:
        stopped = asyncio.ensure_future(self._stopped.wait())
        try:
            await asyncio.wait([stopped], timeout=seconds)
        finally:
            stopped.cancel()
