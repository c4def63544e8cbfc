"""Runs attempts: sync tools on threads, async tools on an event loop, each under its timeout."""

import asyncio
import inspect
import threading
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any

from bt_exec.drivers.attempt import Attempt
from bt_exec.kernel.events import AttemptEnded, Command, Lane, Send
from bt_exec.kernel.program import Program
from bt_exec.model.call import Busy

MOST_HUNG = 256


@dataclass(eq=False, slots=True)
class _Job:
    attempt: Attempt
    deadline: float
    task: asyncio.Task[None] | None = None
    has_ended: bool = False


class Workers:
    """Only the engine's thread calls it. `report` is called from any thread.

    An attempt that outlives its timeout gives up its slot and is *hung*: a thread cannot be
    killed. Its answer is still reported if it comes.
    """

    def __init__(
        self,
        program: Program,
        slots: dict[Lane, int],
        loop: asyncio.AbstractEventLoop,
        report: Callable[[AttemptEnded], None],
    ) -> None:
        self.free = dict(slots)
        self._program = program
        self._loop = loop
        self._report = report
        self._flying: dict[tuple[str, int], _Job] = {}
        self._hung: list[_Job] = []
        self._threads = _Threads()
        self._async = {
            (name, errand)
            for name, contract in program.contracts.items()
            for errand, function in (
                ("call", contract.tool.function),
                ("reconcile", contract.tool.reconcile),
            )
            if inspect.iscoroutinefunction(function)
        }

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
            job = _Job(attempt, time.monotonic() + attempt.tool.timeout_span / 1e6)
            self._flying[command.key, command.send] = job
            self.free[command.lane] -= 1
            if self._hung and (report := self._obstacle(attempt)):
                self._end(job, report)
            elif (command.tool, command.errand) in self._async:
                for_the_loop.append(job)
            else:
                self._threads.run(self._on_a_thread, job)
        if for_the_loop:
            self._loop.call_soon_threadsafe(self._start_tasks, for_the_loop)

    def release(self, report: AttemptEnded) -> None:
        if job := self._flying.pop((report.key, report.send), None):
            self.free[job.attempt.send.lane] += 1

    def timed_out(self) -> list[AttemptEnded]:
        now = time.monotonic()
        late = [job for job in self._flying.values() if job.deadline <= now and not job.has_ended]
        self._hung += late
        return [self._interrupt(job) for job in late]

    def close(self) -> None:
        for job in self._flying.values():
            self._interrupt(job)
        self._threads.close()

    def _obstacle(self, attempt: Attempt) -> AttemptEnded | None:
        send = attempt.send
        self._hung = [job for job in self._hung if not job.has_ended]
        if send.errand == "reconcile" and any(j.attempt.send.key == send.key for j in self._hung):
            # "It did not happen" would not be final.
            return attempt.unknown("an earlier attempt is still running")
        if sum(job.attempt.send.lane == send.lane for job in self._hung) >= MOST_HUNG:
            return attempt.raised(Busy(f"{MOST_HUNG} earlier attempts have not returned"))
        return None

    def _interrupt(self, job: _Job) -> AttemptEnded:
        if job.task and not self._loop.is_closed():
            self._loop.call_soon_threadsafe(job.task.cancel)
        job.deadline = 0
        return job.attempt.timed_out()

    def _on_a_thread(self, job: _Job) -> None:
        try:
            value = job.attempt.perform()
            if inspect.isawaitable(value):
                self._loop.call_soon_threadsafe(self._start_task, job, value)
            else:
                self._end(job, job.attempt.returned(value))
        except BaseException as error:
            self._end(job, job.attempt.raised(error))

    def _start_tasks(self, jobs: list[_Job]) -> None:
        for job in jobs:
            self._start_task(job, None)

    def _start_task(self, job: _Job, started: Awaitable[Any] | None) -> None:
        job.task = self._loop.create_task(self._on_the_loop(job, started))

    async def _on_the_loop(self, job: _Job, started: Awaitable[Any] | None) -> None:
        try:
            if not (job.deadline or started):
                raise TimeoutError("the event loop was blocked until after the timeout")
            self._end(job, job.attempt.returned(await (started or job.attempt.perform())))
        except BaseException as error:
            self._end(job, job.attempt.raised(error))

    def _end(self, job: _Job, report: AttemptEnded) -> None:
        if job.deadline or report.ending == "done":
            self._report(report)
        job.has_ended = True


class _Threads:
    """Grows on demand. Unlike ThreadPoolExecutor's, its threads do not hold up an exit."""

    def __init__(self) -> None:
        self._work: SimpleQueue[tuple[Callable[[_Job], None], _Job] | None] = SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._started = 0

    def run(self, function: Callable[[_Job], None], job: _Job) -> None:
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._serve, name="bt-exec tool", daemon=True).start()
            self._started += 1
        self._work.put((function, job))

    def close(self) -> None:
        for _ in range(self._started):
            self._work.put(None)

    def _serve(self) -> None:
        while work := self._work.get():
            work[0](work[1])
            self._idle.release()
