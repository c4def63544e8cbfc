"""The executive, for sync code and for asyncio. Both are handles on one `Engine`."""

import asyncio
import time
import uuid
from collections.abc import Awaitable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any, Self

from pydantic import BaseModel

from bt_exec.drivers.controls import Controls
from bt_exec.drivers.counts import Counts
from bt_exec.drivers.inputs import Sendable, received
from bt_exec.drivers.loops import LoopThread
from bt_exec.drivers.sessions import USUAL_WAIT, AsyncSession, Line, pauses, sleep
from bt_exec.drivers.sqlite.engine import Engine
from bt_exec.drivers.store.files import means_no_file
from bt_exec.drivers.store.in_memory import MemoryStore
from bt_exec.drivers.store.store import StorePath, StoreRecords
from bt_exec.drivers.store.tables import Tables
from bt_exec.drivers.waiting import Waiting
from bt_exec.kernel.build.program import program_of
from bt_exec.kernel.flow.slots import DEFAULT_SLOTS, slots_by_lane
from bt_exec.ledger.events import Event, Reply
from bt_exec.model.clock import Duration, span
from bt_exec.model.errors import Error
from bt_exec.model.retention import Retention, terms_of
from bt_exec.model.unit import Unit
from bt_exec.query.records import UnitRecords
from bt_exec.query.results import UNFINISHED, result_of, run_of

HORIZON = 60
GRACE = 30


class _Handle(StoreRecords, UnitRecords):
    _counts: Counts | None = None
    """Kept only where something serves them."""

    def __init__(
        self,
        unit: Unit,
        path: StorePath,
        *,
        slots: int = DEFAULT_SLOTS,
        held: bool = False,
        retention: Retention | Duration | None = None,
    ) -> None:
        super().__init__(MemoryStore() if means_no_file(path) else path)
        self._retention = terms_of(retention)
        self._program = program_of(unit)
        self._slots = slots_by_lane(slots)
        self._is_held = held
        self._running: Engine | None = None

    @property
    def _engine(self) -> Engine:
        if self._running is None:
            raise Error("the executive has not started. Use it in a `with` block.")
        return self._running

    @property
    def stopped(self) -> Future[None]:
        """Done once it has stopped. If a store fault stopped it, the result raises that."""
        return self._engine.stopped

    def release(self) -> None:
        """Let an executive that was made with `held=True` start ordinary calls."""
        self._engine.release()

    def _start(self, loop: asyncio.AbstractEventLoop) -> None:
        store = self._memory or self._path
        self._running = Engine(
            self._program, store, self._slots, loop, self._is_held, self._counts, self._retention
        )

    @contextmanager
    def _tables(self) -> Iterator[Tables]:
        if self._running:
            self._running.catch_up()
        with super()._tables() as tables:
            yield tables

    def _stop(self, grace: Duration) -> Future[None]:
        self._engine.stop(span(grace, "grace") / 1e6)
        return self._engine.stopped

    def _idle(self, horizon: Duration) -> Future[None]:
        return self._engine.idle(span(horizon, "horizon"))

    def _require_running(self) -> None:
        """Nothing that is waited for will happen once it has stopped."""
        if self.stopped.done():
            self.stopped.result()
            raise Error("the executive is closed")

    def _instant(self) -> int:
        return self._engine.clock.now()

    def _new_id(self) -> str:
        return str(uuid.uuid4())


class Executive(_Handle, Waiting):
    """Runs a unit on the store at `path`, in the background, for the length of a `with` block.

    Entering recovers the store, or makes it. At most `slots` ordinary calls are in flight.
    With `held`, none starts until `release`, so that news can come before recovered work.
    With a `retention` it prunes itself. The path ":memory:" means no file, and nothing durable.
    Its methods may be called from any thread.
    """

    def __enter__(self) -> Self:
        home = LoopThread("bt-exec async tools")
        try:
            self._start(home.loop)
        except BaseException:
            home.close()
            raise
        self._engine.stopped.add_done_callback(lambda _: home.close())
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def submit(self, signal: Sendable) -> Future[Reply]:
        """`send` without waiting, so that many signals can share one commit."""
        return self._engine.submit(received(signal, self._new_id))

    def wait_until_idle(
        self, horizon: Duration = HORIZON, *, timeout: Duration | None = None
    ) -> None:
        """Wait until nothing is in flight, or due within `horizon`."""
        seconds = None if timeout is None else span(timeout, "timeout") / 1e6
        self._idle(horizon).result(seconds)

    def close(self, grace: Duration = GRACE) -> None:
        """Start no more calls, and wait up to `grace` for those in flight. Ctrl-C ends the wait."""
        try:
            self._stop(grace).result()
        except KeyboardInterrupt:
            with suppress(Exception):
                self._stop(0).result()
            raise

    def _submit(self, event: Event) -> Reply:
        return self._engine.submit(event).result()

    def _pause(self, seconds: float, most: float) -> float:
        self._require_running()
        return sleep(seconds)


class AsyncExecutive(_Handle, Controls[Awaitable[Reply]]):
    """The same in an `async with` block. Ordinary async calls run on the caller's loop."""

    async def __aenter__(self) -> Self:
        starting = asyncio.ensure_future(asyncio.to_thread(self._start, asyncio.get_running_loop()))
        try:
            await asyncio.shield(starting)
        except asyncio.CancelledError:
            await starting
            await self.close(0)
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def wait_until_idle(self, horizon: Duration = HORIZON) -> None:
        await asyncio.wrap_future(self._idle(horizon))

    def session(
        self,
        *,
        by: str,
        gateway: str | None = None,
        name: str = "",
        state: BaseModel | Mapping[str, Any] | None = None,
        run: str | None = None,
        wait: Duration = USUAL_WAIT,
    ) -> AsyncSession:
        """As `Executive.session`. It is opened by `async with`, or by its first call."""

        def submit(event: Event) -> Reply:
            return self._engine.submit(event).result()

        line = Line(self, submit, by=by, gateway=gateway, run=run, name=name, state=state)
        return AsyncSession(line, wait)

    async def result(self, run: str | Reply, /, *, timeout: Duration | None = None) -> Any:
        """As `Executive.result`."""
        run_id = await asyncio.to_thread(run_of, self, run)
        end = None if timeout is None else time.monotonic() + span(timeout, "timeout") / 1e6
        for pause in pauses():
            if (result := await asyncio.to_thread(result_of, self, run_id)) is not UNFINISHED:
                break
            if end is not None and time.monotonic() >= end:
                raise TimeoutError(f"{run_id} has not ended: it is {self.run(run_id).status}")
            self._require_running()
            await asyncio.sleep(pause)
        return result

    async def close(self, grace: Duration = GRACE) -> None:
        try:
            await asyncio.wrap_future(self._stop(grace))
        except asyncio.CancelledError:
            self._stop(0)
            raise

    def _submit(self, event: Event) -> Awaitable[Reply]:
        return asyncio.wrap_future(self._engine.submit(event))
