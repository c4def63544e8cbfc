"""A caller's session with a gateway, on any driver.

`Line` has the steps, each of which is quick. `Session` and `AsyncSession` add the waiting.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, Literal, Self

from pydantic import BaseModel

from bt_exec.commands.declaring import LONGEST_NAME
from bt_exec.commands.sessions import CallAsked, CallLeft, CloseAsked, SessionAsked
from bt_exec.drivers.callables import callable_of
from bt_exec.kernel.build.tree import Tree
from bt_exec.ledger.events import Event, Reply
from bt_exec.model.call import Pending, Refused
from bt_exec.model.clock import Duration, span
from bt_exec.model.cloudevent import LARGEST_SIGNAL
from bt_exec.model.errors import Error, RunFailed, brief, describe
from bt_exec.model.reasoner import ToolSpec
from bt_exec.model.tool import Tool
from bt_exec.model.values.given import as_given
from bt_exec.query.records import UnitRecords
from bt_exec.query.tickets import Progress, progress_of
from bt_exec.sdk.session import Service

USUAL_WAIT = 25
"""In seconds. MCP clients commonly give up after 30 or 60."""
ASK_AGAIN = "It may still happen. Call again with the same arguments for its outcome."


class NotDone(BaseModel):
    """What a session's callable returns in place of a result, for the model to read."""

    status: Literal["refused", "pending"]
    reason: str


class Line:
    """It keeps nothing that matters: another with the same names goes on with the same session."""

    def __init__(
        self,
        records: UnitRecords,
        submit: Callable[[Event], Reply],
        *,
        by: str,
        gateway: str | None = None,
        run: str | None = None,
        name: str = "",
        state: BaseModel | Mapping[str, Any] | None = None,
    ) -> None:
        for what, text in {"by": by or None, "name": name}.items():
            if not (isinstance(text, str) and len(text) <= LONGEST_NAME and text.isprintable()):
                raise Error(
                    f"{what} is {brief(repr(text), 60)}. Give 1 to {LONGEST_NAME} characters."
                )
        if run is not None and (gateway or name or state is not None):
            raise Error("a session with a run takes no gateway, name or state.")
        self._records, self._submit, self.by = records, submit, by
        self._to_collect: set[str] = set()
        self.reopens = run is None
        self.run = None if run is None else records.run(run).id
        tree = _tree_of(records, gateway, self.run)
        assert tree.gateway and tree.gateway.service
        self.service: Service = tree.gateway.service
        self.tools = {tool.name: tool for tool in tree.gateway.tools}
        text = as_given({} if state is None else state)
        self._opening = None if self.run else SessionAsked(tree.name, name, by, _bounded(text))

    def open(self) -> None:
        """Start its run, or find the one that it has."""
        if self._opening:
            if not (reply := self._submit(self._opening)).runs:
                raise Error(f"the session cannot be opened: {reply.detail}.")
            self.run = reply.runs[0]

    def ask(self, tool: str, arguments: str) -> str | Progress:
        """A ticket, or the refusal to give one. If the session has ended, another is opened."""
        try:
            arguments, tool = _bounded(arguments), brief(tool, LONGEST_NAME)
        except Error as error:
            return Progress("refused", str(error))
        if self.run is None:
            self.open()
        # If we die before we have its outcome, the repeat of such a call must not be made anew.
        known = self.tools.get(tool)
        collects = known is not None and (known.effect == "reversible" or known.repeats)
        reply = self._submit(CallAsked(str(self.run), self.by, tool, arguments, collects))
        if reply.reason in ("resolved", "unknown") and self.reopens:
            self.open()
            reply = self._submit(CallAsked(str(self.run), self.by, tool, arguments, collects))
        if not reply.accepted:
            # A parked run cannot say whether this is a repeat of a call that it has in hand.
            return Progress("pending" if reply.reason == "stale" else "refused", reply.detail)
        if collects:
            self._to_collect.add(reply.detail)
        return reply.detail

    def look(self, ticket: str | Progress) -> Progress:
        """An outcome that it returns counts as delivered."""
        if not isinstance(ticket, str):
            return ticket
        progress = progress_of(self._records, ticket)
        if progress.status != "pending" and ticket in self._to_collect:
            self._to_collect.discard(ticket)
            self._submit(CallLeft(ticket, self.by, withdraws=False, has_the_outcome=True))
        return progress

    def leave(self, ticket: str | Progress, *, withdraw: bool) -> None:
        """Stop waiting. The next repeat is then owed the outcome."""
        if isinstance(ticket, str):
            self._to_collect.discard(ticket)
            self._submit(CallLeft(ticket, self.by, withdraw))

    def close(self, failure: str = "", *, is_its_model: bool = False) -> Reply:
        if self.run is None:
            return Reply("resolved", "the session was never opened")
        return self._submit(CloseAsked(self.run, self.by, brief(failure), is_its_model))


def pauses() -> Iterator[float]:
    """Between looks at something that is about to happen, in seconds."""
    pause = 0.001
    while True:
        yield pause
        pause = min(pause * 1.5, 0.1)


class _Session:
    def __init__(self, line: Line, wait: Duration) -> None:
        self._line, self._wait = line, span(wait, "wait") / 1e6

    @property
    def run(self) -> str | None:
        """The id of its run, once it has one."""
        return self._line.run

    @property
    def specs(self) -> list[ToolSpec]:
        """Its tools as a model is told of them."""
        return [*self._line.service.specs.values()]

    def _callables(self, attempt: Callable[[str, Mapping[str, Any]], Any]) -> list[Any]:
        line = self._line
        return [
            callable_of(tool, line.service.hidden[name], attempt, NotDone)
            for name, tool in line.tools.items()
        ]

    def _close(self, failure: str) -> Reply:
        # The next session of this name may be another customer's.
        self._line.reopens = False
        return self._line.close(failure)

    def _ask(self, tool: Tool | str, arguments: Mapping[str, Any]) -> str | Progress:
        try:
            text = as_given(dict(arguments))
        except ValueError as error:
            return Progress("refused", f"its arguments cannot be sent: {describe(error)}")
        return self._line.ask(tool if isinstance(tool, str) else tool.name, text)


class Session(_Session):
    """Made by a driver's `session`. A `with` block closes it, or on an exception gives it up."""

    def __init__(self, line: Line, wait: Duration, pause: Callable[[float, float], float]) -> None:
        super().__init__(line, wait)
        self._pause = pause
        line.open()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        _require_an_end(self.close(_failure_of(error)), error)

    @property
    def tools(self) -> list[Callable[..., Any]]:
        """Plain typed functions, for an agent. Each returns its result, or else a `bt.NotDone`."""
        return self._callables(lambda tool, given: _for_a_model(self._attempt(tool, given)))

    def call(self, tool: Tool | str, /, **arguments: Any) -> Any:
        """Its result. Raises `bt.Refused`, or `bt.Pending` if it has no outcome within `wait`."""
        return _result_of(self._attempt(tool, arguments))

    def close(self, failure: str = "") -> Reply:
        """The work is finished, once calls in hand have ended. With a `failure`, it is given up."""
        return self._close(failure)

    def _attempt(self, tool: Tool | str, arguments: Mapping[str, Any]) -> Progress:
        line, ticket, left = self._line, self._ask(tool, arguments), self._wait
        try:
            for pause in pauses():
                if (progress := line.look(ticket)).status != "pending" or left <= 0:
                    break
                left -= self._pause(min(pause, left), left)
        except KeyboardInterrupt:
            line.leave(ticket, withdraw=True)
            raise
        if progress.status == "pending":
            line.leave(ticket, withdraw=False)
        return progress


class AsyncSession(_Session):
    """The same on asyncio. To cancel a call withdraws it, if it is unsent."""

    async def __aenter__(self) -> Self:
        await asyncio.to_thread(self._line.open)
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        _require_an_end(await self.close(_failure_of(error)), error)

    @property
    def tools(self) -> list[Callable[..., Awaitable[Any]]]:
        async def attempt(tool: str, arguments: Mapping[str, Any]) -> Any:
            return _for_a_model(await self._attempt(tool, arguments))

        return self._callables(attempt)

    async def call(self, tool: Tool | str, /, **arguments: Any) -> Any:
        return _result_of(await self._attempt(tool, arguments))

    async def close(self, failure: str = "") -> Reply:
        return await asyncio.to_thread(self._close, failure)

    async def _attempt(self, tool: Tool | str, arguments: Mapping[str, Any]) -> Progress:
        line, end = self._line, time.monotonic() + self._wait
        asking = asyncio.ensure_future(asyncio.to_thread(self._ask, tool, arguments))
        try:
            ticket = await asyncio.shield(asking)
            for pause in pauses():
                progress = await asyncio.to_thread(line.look, ticket)
                if progress.status != "pending" or time.monotonic() >= end:
                    break
                await asyncio.sleep(pause)
        except asyncio.CancelledError:
            with suppress(Error):
                await asyncio.to_thread(line.leave, await asking, withdraw=True)
            raise
        if progress.status == "pending":
            await asyncio.to_thread(line.leave, ticket, withdraw=False)
        return progress


def sleep(seconds: float) -> float:
    """Returns how long it took."""
    began = time.monotonic()
    time.sleep(seconds)
    return time.monotonic() - began


def _tree_of(records: UnitRecords, gateway: str | None, run: str | None) -> Tree:
    trees = records._program.trees
    if run is not None:
        tree = trees.get(records.run(run).tree)
        if tree is None or tree.gateway is None:
            raise Error(f"the tree of {run} has no bt.Gateway.")
        return tree
    known = [name for name, tree in trees.items() if tree.is_of_sessions]
    if not known:
        raise Error("the unit has no gateway. Declare one with unit.gateway(tools=[...]).")
    if gateway not in known and (gateway or known[1:]):
        raise Error(f"name one of the unit's gateways: {', '.join(known)}.")
    return trees[gateway or known[0]]


def _bounded(text: str) -> str:
    if len(text) > LARGEST_SIGNAL or len(text.encode(errors="replace")) > LARGEST_SIGNAL:
        raise Error("it is over 1 MiB")
    return brief(text, LARGEST_SIGNAL)


def _failure_of(error: BaseException | None) -> str:
    return "" if error is None else f"its caller raised {describe(error)}"


def _require_an_end(closed: Reply, error: BaseException | None) -> None:
    """A block that ends well must not hide that its work was stopped or undone meanwhile."""
    if error is None and closed.reason == "failed":
        raise RunFailed(closed.detail)


def _result_of(progress: Progress) -> Any:
    if progress.status == "done":
        return progress.result
    raise (Refused if progress.status == "refused" else Pending)(progress.reason)


def _for_a_model(progress: Progress) -> Any:
    if progress.status == "refused":
        return NotDone(status="refused", reason=progress.reason)
    if progress.status == "pending":
        return NotDone(status="pending", reason=f"{progress.reason}. {ASK_AGAIN}")
    if progress.instead is not None:
        return {"note": progress.note, "arguments": progress.instead, "result": progress.data}
    if progress.is_superseded:
        note = "This is the outcome of your earlier, equal call. It was not made again."
        return {"note": note, "result": progress.data}
    if progress.note:
        return {"note": progress.note, "result": progress.data}
    # Frameworks show a model an object's repr, or the fields of its own class.
    return progress.result if progress.shows_its_all else progress.data
