"""What the peers' programs share: their arguments, the ways to run many jobs, and their answer."""

import argparse
import asyncio
import gc
import json
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from uuid import uuid4

FULL = 2
PRAGMAS = "SELECT * FROM pragma_journal_mode, pragma_synchronous"


class Trial:
    """Prints the number of steps that ran and the seconds that they took, without start-up."""

    def __init__(self, *ways: str) -> None:
        parser = argparse.ArgumentParser()
        parser.add_argument("db")
        parser.add_argument("runs", type=int)
        parser.add_argument("steps", type=int)
        parser.add_argument("way", choices=ways)
        parser.add_argument("at_once", type=int)
        given = parser.parse_args()
        self.db: str = given.db
        self.steps: int = given.steps
        self.way: str = given.way
        self.at_once: int = given.at_once
        self.jobs = [uuid4().hex for _ in range(given.runs)]
        self.ran: list[None] = []

    def require_durable(self, journal_mode: str, synchronous: int) -> None:
        if (journal_mode, synchronous) != ("wal", FULL):
            raise SystemExit(f"not fully durable: {journal_mode=}, {synchronous=}")

    def begin(self) -> None:
        """Call it after a first job, which pays for lazy imports and compiled queries."""
        self.ran.clear()
        # As `bt-exec run` does for itself.
        gc.freeze()
        gc.set_threshold(20_000)
        self._began = time.perf_counter()

    def end(self) -> None:
        print(json.dumps({"steps": len(self.ran), "seconds": time.perf_counter() - self._began}))

    def on_threads(self, run: Callable[[str], Any]) -> None:
        with ThreadPoolExecutor(self.at_once) as threads:
            list(threads.map(run, self.jobs))

    async def on_tasks(self, run: Callable[[str], Awaitable[Any]]) -> None:
        jobs = iter(self.jobs)

        async def work() -> None:
            for job in jobs:
                await run(job)

        await asyncio.gather(*(work() for _ in range(self.at_once)))
