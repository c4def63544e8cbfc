"""Which event loop an async tool runs on (law 16).

Ordinary calls share one, the *home* loop, which any of them can block. So a response or an
immediate call gets a new loop to itself. The exception is a tool that shares an async object, such
as a client: that works only on the loop which first used it, so it runs at home unless home is
blocked.
"""

import asyncio
import decimal
import inspect
import threading
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import Context, ContextVar
from typing import Any, TypeVar

from bt_exec.drivers.attempt import Attempt
from bt_exec.drivers.logs import log
from bt_exec.drivers.sharing import shares_an_async_object
from bt_exec.ledger.events import AttemptEnded

T = TypeVar("T")

LONGEST_WAIT_FOR_HOME_SECONDS = 1
MOST_URGENT_THREADS = 512

_is_urgent = ContextVar("bt_exec urgent", default=False)


class _Pools(ThreadPoolExecutor):
    """For `to_thread` and name look-ups. Ordinary calls cannot fill the pool of urgent ones."""

    def __init__(self) -> None:
        super().__init__()
        self._urgent = ThreadPoolExecutor(MOST_URGENT_THREADS)

    def submit(self, work: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        if _is_urgent.get():
            return self._urgent.submit(work, *args, **kwargs)
        return super().submit(work, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._urgent.shutdown(wait, cancel_futures=cancel_futures)
        super().shutdown(wait, cancel_futures=cancel_futures)


class LoopThread:
    """An event loop that runs on a thread of its own until it is closed."""

    def __init__(self, name: str) -> None:
        started: Future[asyncio.AbstractEventLoop] = Future()
        self._closed: Future[None] = Future()

        async def host() -> None:
            asyncio.get_running_loop().set_default_executor(_Pools())
            started.set_result(asyncio.get_running_loop())
            await asyncio.wrap_future(self._closed)

        self.thread = threading.Thread(target=lambda: asyncio.run(host()), name=name, daemon=True)
        self.thread.start()
        self.loop = started.result()

    def close(self) -> None:
        if not self._closed.done():
            self._closed.set_result(None)


def fresh_copy(context: Context) -> Context:
    """For one call, so that what it sets reaches neither the program nor a later call."""
    fresh = context.copy()
    # Decimal's settings are changed in place, so a copy of the variable would still share them.
    fresh.run(decimal.setcontext, fresh.run(decimal.getcontext).copy())
    return fresh


class Performance(ABC):
    """Makes one attempt, sync or async, in a fresh copy of `context`."""

    __slots__ = ("_context", "_home", "_is_interrupted", "_task", "attempt")

    def __init__(self, attempt: Attempt, home: asyncio.AbstractEventLoop, context: Context) -> None:
        self.attempt, self._home, self._context = attempt, home, fresh_copy(context)
        if attempt.send.lane != "ordinary":
            self._context.run(_is_urgent.set, True)
        self._task: asyncio.Task[None] | None = None
        self._is_interrupted = False

    @abstractmethod
    def end(self, report: AttemptEnded) -> None:
        """Takes what came of it, on any thread."""

    def start_here(self, started: Awaitable[Any] | None = None) -> asyncio.Task[None]:
        """On the loop that is running."""
        loop = asyncio.get_running_loop()
        self._task = loop.create_task(self._finish(started), context=self._context)
        return self._task

    def run_on_this_thread(self) -> None:
        """Blocks for as long as a sync tool takes, or an async one that has a loop to itself."""
        attempt = self.attempt
        try:
            value = None if attempt.is_async else self._context.run(attempt.perform)
            if not (attempt.is_async or inspect.isawaitable(value)):
                self.end(attempt.returned(value))
            elif attempt.send.lane == "ordinary" or asyncio.isfuture(value) or self._stays_home():
                self._home.call_soon_threadsafe(self.start_here, value)
            else:
                asyncio.run(self._alone(value))
        except BaseException as error:
            self.end(attempt.raised(error))

    def interrupt(self) -> None:
        """Cancels an async tool. A thread cannot be interrupted."""
        self._is_interrupted = True
        if self._task:
            with suppress(RuntimeError):  # Its loop has closed.
                self._task.get_loop().call_soon_threadsafe(self._task.cancel)

    def _stays_home(self) -> bool:
        tool, answered = self.attempt.tool, threading.Event()
        if not shares_an_async_object(self.attempt.function):
            return False
        self._home.call_soon_threadsafe(answered.set)
        if answered.wait(min(LONGEST_WAIT_FOR_HOME_SECONDS, tool.timeout_span / 2e6)):
            return True
        log.warning(
            "the event loop is blocked, so %s runs on another, where a client that it shares may "
            "fail. Declare tools that block with def, not async def.",
            tool.name,
        )
        return False

    async def _alone(self, started: Awaitable[Any] | None) -> None:
        await asyncio.wait([self.start_here(started)])

    async def _finish(self, started: Awaitable[Any] | None) -> None:
        attempt = self.attempt
        try:
            if self._is_interrupted and not started:
                raise TimeoutError("the event loop was blocked until after the timeout")
            self.end(attempt.returned(await (started or attempt.perform())))
        except BaseException as error:
            self.end(attempt.raised(error))
