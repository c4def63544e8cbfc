"""Runs attempts: sync tools on threads, async tools on an event loop, each under its timeout."""

import asyncio
import threading
import time
from collections.abc import Callable
from contextvars import Context, copy_context
from queue import SimpleQueue

from bt_exec.drivers.attempt import Attempt
from bt_exec.drivers.loops import Performance
from bt_exec.kernel.build.program import Program
from bt_exec.ledger.events import AttemptEnded, Command, Send


class _Job(Performance):
    __slots__ = ("_report", "deadline", "has_ended")

    def __init__(
        self,
        attempt: Attempt,
        home: asyncio.AbstractEventLoop,
        context: Context,
        report: Callable[[AttemptEnded], None],
    ) -> None:
        super().__init__(attempt, home, context)
        self._report = report
        self.deadline = time.monotonic() + attempt.tool.timeout_span / 1e6
        self.has_ended = False

    def end(self, report: AttemptEnded) -> None:
        self._report(report)
        self.has_ended = True

    def time_out(self) -> AttemptEnded:
        self.interrupt()
        return self.attempt.timed_out()


class Workers:
    """Only the engine's thread calls it. `report` is called from any thread.

    A thread cannot be killed, so an attempt may report after its timeout. Calls see the context
    variables as they were where this was made.
    """

    def __init__(
        self,
        program: Program,
        loop: asyncio.AbstractEventLoop,
        report: Callable[[AttemptEnded], None],
    ) -> None:
        self._program = program
        self._loop = loop
        self._context = copy_context()
        self._report = report
        self._flying: dict[tuple[str, int], _Job] = {}
        self._threads = _Threads()

    @property
    def in_flight(self) -> int:
        return len(self._flying)

    def next_deadline(self) -> float | None:
        return min((job.deadline for job in self._flying.values()), default=None)

    def carry_out(self, commands: list[Command]) -> None:
        for_the_loop = []
        for command in commands:
            if not isinstance(command, Send):
                for job in self._flying.values():
                    if job.attempt.send.key == command.key:
                        job.attempt.call.stop.set()
                continue
            attempt = Attempt(self._program, command)
            job = _Job(attempt, self._loop, self._context, self._report)
            self._flying[command.key, command.send] = job
            if command.lane == "ordinary" and attempt.is_async:
                for_the_loop.append(job)
            else:
                self._threads.run(job.run_on_this_thread)
        if for_the_loop:
            self._loop.call_soon_threadsafe(_start_all, for_the_loop)

    def release(self, report: AttemptEnded) -> None:
        self._flying.pop((report.key, report.send), None)

    def timed_out(self) -> list[AttemptEnded]:
        now = time.monotonic()
        late = [job for job in self._flying.values() if job.deadline <= now and not job.has_ended]
        return [job.time_out() for job in late]

    def close(self) -> None:
        for job in self._flying.values():
            job.time_out()
        self._threads.close()


def _start_all(jobs: list[_Job]) -> None:
    for job in jobs:
        job.start_here()


class _Threads:
    """Grows on demand. Unlike ThreadPoolExecutor's, its threads do not hold up an exit."""

    def __init__(self) -> None:
        self._work: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._started = 0

    def run(self, function: Callable[[], None]) -> None:
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._serve, name="bt-exec tool", daemon=True).start()
            self._started += 1
        self._work.put(function)

    def close(self) -> None:
        for _ in range(self._started):
            self._work.put(None)

    def _serve(self) -> None:
        while work := self._work.get():
            work()
            self._idle.release()
