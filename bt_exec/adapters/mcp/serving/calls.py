"""The calls that MCP clients have asked for. A session outlives any of their connections.

The library stops a request's handler in the same way for a cancel, a disconnect and a shutdown.
So a handler that is stopped only leaves its call, and a transport that sees a cancel says so here.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Hashable, Mapping
from concurrent import futures
from contextlib import aclosing, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, TypeVar

from pydantic_core import from_json

from bt_exec.adapters.polling import Poller
from bt_exec.drivers.sessions import USUAL_WAIT, Line
from bt_exec.kernel.build.program import Program
from bt_exec.kernel.build.tree import Tree
from bt_exec.ledger.events import Event, Reply
from bt_exec.model.errors import Error, StoreError, describe
from bt_exec.model.values.codec import as_json
from bt_exec.query.origins import latest_session
from bt_exec.query.records import UnitRecords
from bt_exec.query.tickets import Progress

T = TypeVar("T")

LONGEST_WAIT = 28
"""In seconds. With `LEAVING_SECONDS`, a client has its answer within 30."""
LEAVING_SECONDS = 1
ASKING_SECONDS = 5
"""However short the wait, the executive has so long to take the call."""
CANCEL_SECONDS = 30
"""A cancel counts if it comes this long before its request, or after the answer."""
REPORT_SECONDS = 2
THREADS = 16
KEPT_LINES = 1024

_OUT_OF_REACH = Progress("pending", "the executive cannot be reached just now")
_log = logging.getLogger("bt_exec")


@dataclass(frozen=True)
class Address:
    """Whose session, and which. The host gives it, and never the model. `state` is JSON."""

    by: str
    gateway: str | None = None
    name: str = ""
    state: str | None = None
    run: str | None = None


@dataclass(frozen=True)
class Asker:
    """`connection` is where its request ids are unique. None if it can send no cancel."""

    address: Address
    wait: float = USUAL_WAIT
    connection: Hashable | None = None
    cancels_by_closing: bool = False


@dataclass
class _Call:
    line: Line
    ticket: "futures.Future[str | Progress]"
    withdrawal: "futures.Future[None] | None" = None


class Calls:
    """Only one event loop's thread uses it, but for `line`."""

    def __init__(
        self, records: UnitRecords, submit: Callable[[Event], Reply], poller: Poller
    ) -> None:
        self._records, self._submit, self._poller = records, submit, poller
        # Its work starts in order, so a piece may wait for an earlier one.
        self._threads = futures.ThreadPoolExecutor(THREADS, "bt-exec mcp")
        self._leaving: dict[futures.Future[None], Line] = {}
        self._requests: dict[Hashable, _Call | None] = {}
        """None for one whose cancel has come first."""
        self.line = lru_cache(KEPT_LINES)(self._new_line)

    def _new_line(self, address: Address) -> Line:
        return Line(
            self._records,
            self._submit,
            by=address.by,
            gateway=address.gateway,
            run=address.run,
            name=address.name,
            state=None if address.state is None else _object_in(address.state),
        )

    async def make(
        self,
        asker: Asker,
        request: Hashable,
        tool: str,
        arguments: Mapping[str, Any],
        report: Callable[[float, str], Awaitable[None]],
    ) -> Progress:
        """Its outcome, or what it still waits for. Meanwhile `report` gets the time and that."""
        key, line = _key(asker.connection, request), self.line(asker.address)
        if key in self._requests and self._requests[key] is None:
            return Progress("refused", f"{tool} was not made: its caller has withdrawn it")
        # A repeat is owed an outcome only once the kernel knows that its caller has missed it.
        earlier = [leaving for leaving, its in self._leaving.items() if its is line]
        call = _Call(line, self._threads.submit(_ask, line, tool, arguments, earlier))
        if asker.connection is not None:
            self._requests[key] = call
        try:
            progress = await self._outcome(call, asker.wait, report)
        except BaseException as error:
            is_closed = isinstance(error, asyncio.CancelledError) and not self._poller.is_stopped
            self._leave(call, withdraw=is_closed and asker.cancels_by_closing)
            raise
        finally:
            self._forget_later(key, call)
        if progress.status == "pending":
            await _within(self._leave(call, withdraw=False), LEAVING_SECONDS)
        return progress

    def cancel(self, connection: Hashable, request: Hashable) -> None:
        if call := self._requests.setdefault(key := _key(connection, request), None):
            self._leave(call, withdraw=True)
        else:
            self._forget_later(key, None)

    async def end(self, address: Address, failure: str) -> Progress:
        """Close the session. With a `failure`, give it up."""
        ending = self._threads.submit(self._end, address, failure)
        return await _within(ending, USUAL_WAIT) or _OUT_OF_REACH

    async def drain(self) -> None:
        """Let the kernel hear of the calls that have been left."""
        if self._leaving:
            await asyncio.wait(map(asyncio.wrap_future, self._leaving), timeout=ASKING_SECONDS)

    async def _outcome(
        self, call: _Call, wait: float, report: Callable[[float, str], Awaitable[None]]
    ) -> Progress:
        clock = asyncio.get_running_loop().time
        began, reported, progress = clock(), 0.0, _OUT_OF_REACH
        if (ticket := await _within(call.ticket, max(wait, ASKING_SECONDS))) is None:
            return progress
        looks = self._poller.looks(partial(_look, call.line, ticket), began + wait - clock())
        async with aclosing(looks):
            async for progress in looks:
                if progress.status != "pending":
                    break
                # Most calls are over before a first report would be of use.
                if (waited := clock() - began) >= reported + (REPORT_SECONDS if reported else 0.25):
                    await report(reported := waited, progress.reason)
        return progress

    def _leave(self, call: _Call, *, withdraw: bool) -> "futures.Future[None]":
        def leave() -> None:
            try:
                call.line.leave(call.ticket.result(), withdraw=withdraw)
            except Exception as error:
                _log.warning(
                    "a call that its caller has left stands as it was: %s", describe(error)
                )

        if call.withdrawal:
            return call.withdrawal
        self._leaving = {each: its for each, its in self._leaving.items() if not each.done()}
        self._leaving[leaving := self._threads.submit(leave)] = call.line
        call.withdrawal = leaving if withdraw else None
        return leaving

    def _forget_later(self, key: Hashable, call: _Call | None) -> None:
        def forget() -> None:
            if self._requests.get(key) is call:
                self._requests.pop(key, None)

        if key in self._requests:
            asyncio.get_running_loop().call_later(CANCEL_SECONDS, forget)

    def _end(self, address: Address, failure: str) -> Progress:
        """It opens none: a new session would finish well, where the last may have been undone."""
        try:
            gateway = address.gateway or ""
            run = address.run or latest_session(self._records, gateway, address.by, address.name)
            if run is None:
                return Progress("refused", "no session is open")
            reply = self.line(Address(address.by, run=run)).close(failure, is_its_model=True)
            if reply.reason != "resolved":
                return Progress("done" if reply.accepted else "refused", reply.detail)
            ended = self._records.run(run)
        except Exception as error:
            return _fault(error)
        if ended.status == "succeeded" and not failure:
            return Progress("done")
        how = ": ".join(filter(None, (ended.status, ended.reason)))
        return Progress("refused", f"the session was over already. Its run's status is {how}")


def gateways_of(program: Program) -> dict[str, Tree]:
    """The trees that a caller can have a session with."""
    return {n: tree for n, tree in program.trees.items() if tree.gateway and tree.gateway.service}


def _ask(
    line: Line, tool: str, arguments: Mapping[str, Any], earlier: "list[futures.Future[None]]"
) -> str | Progress:
    futures.wait(earlier)
    try:
        text = as_json(arguments)
    except ValueError as error:
        return Progress("refused", f"its arguments cannot be sent: {describe(error)}")
    try:
        return line.ask(tool, text)
    except Exception as error:
        return _fault(error)


def _look(line: Line, ticket: str | Progress) -> Progress:
    with suppress(Error):
        return line.look(ticket)
    return _OUT_OF_REACH


def _fault(error: Exception) -> Progress:
    """After a fault of the store nobody knows whether the input was taken, so it is no refusal."""
    if isinstance(error, Error) and not isinstance(error, StoreError):
        return Progress("refused", str(error))
    _log.warning("a caller of a gateway got no answer: %s", describe(error))
    return _OUT_OF_REACH


async def _within(work: "futures.Future[T]", seconds: float) -> T | None:
    """The work goes on if the time runs out, or this is cancelled."""
    await asyncio.wait([asyncio.wrap_future(work)], timeout=seconds)
    return work.result() if work.done() else None


def _key(connection: Hashable, request: Hashable) -> Hashable:
    """A client may give the id 7 as "7" when it cancels, and an id may be of any length."""
    return connection, hash(str(request))


def _object_in(state: str) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(given := from_json(state), dict):
            return given
    raise Error('the state is not a JSON object. Give one such as {"account": "A-1"}.')
