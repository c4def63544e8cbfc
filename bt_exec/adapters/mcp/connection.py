"""The line to one server, kept on a thread of its own so that any thread or loop can use it.

MCP does not say whether a call that failed has happened. So all that can be found out is found
out before a call is sent, when a failure still means that it certainly did not.
"""

import asyncio
import logging
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

import mcp
from mcp import types
from mcp.shared.exceptions import ConnectionClosedError

from bt_exec.adapters.mcp.result import McpResult
from bt_exec.adapters.mcp.session import Process, Remote, Session
from bt_exec.model.call import Busy, Refused
from bt_exec.model.errors import Error, describe

T = TypeVar("T")

MOST_PAGES = 1_000
_LONGEST_CLOSING = 10

logging.getLogger("mcp").addHandler(logging.NullHandler())


class ToolFailed(Error):
    """The server says that the call went wrong. Its message is the server's own."""


class Connection:
    def __init__(self, target: Process | Remote, label: str) -> None:
        self._target = target
        self._label = label
        self._session: Session | None = None
        self._sessions: set[Session] = set()
        self._closing = asyncio.Event()
        started: Future[asyncio.AbstractEventLoop] = Future()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._host(started)), name="bt-exec mcp", daemon=True
        )
        self._thread.start()
        self._loop = started.result()

    def listing(self, within: float) -> dict[str, types.Tool]:
        return self._submit(self._ready(within)).result()[1]

    async def call(self, tool: types.Tool, arguments: dict[str, Any], within: float) -> McpResult:
        """`within` bounds the checks before the call. Cancelling tells the server to stop."""
        return await asyncio.wrap_future(self._submit(self._call(tool, arguments, within)))

    def close(self) -> None:
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(_LONGEST_CLOSING)

    def _submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        if self._closing.is_set():
            work.close()
            raise Refused(f"the MCP server {self._label} has been closed")
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    async def _host(self, started: Future[asyncio.AbstractEventLoop]) -> None:
        started.set_result(asyncio.get_running_loop())
        await self._closing.wait()
        for session in self._sessions:
            session.end()
        await asyncio.gather(*(each.task for each in self._sessions), return_exceptions=True)

    async def _call(self, tool: types.Tool, arguments: dict[str, Any], within: float) -> McpResult:
        session, offered = await self._ready(within)
        if tool.name not in offered or offered[tool.name].input_schema != tool.input_schema:
            raise Refused(
                f"the MCP server {self._label} has changed or withdrawn {tool.name} since it was "
                "imported. Check its contract, and restart"
            )
        try:
            with session.in_use():
                # Not the client's own call_tool, which may send a request a second time.
                reply = await (await session.client()).session.call_tool(tool.name, arguments)
        except ConnectionClosedError:
            raise Error(f"the MCP server {self._label} went away during the call") from None
        except mcp.MCPError as error:
            raise ToolFailed(str(error)) from None
        text = "\n".join(map(_text_of, reply.content))
        if reply.is_error:
            raise ToolFailed(text or "it failed, and gave no reason")
        return McpResult(text=text, data=reply.structured_content)

    async def _ready(self, within: float) -> tuple[Session, dict[str, types.Tool]]:
        """A server that has died or lost our session since the last call is started again."""
        try:
            async with asyncio.timeout(within):
                if self._session is not None:
                    with suppress(Exception):
                        return await self._list()
                return await self._list()
        except TimeoutError:
            cause = f"no answer within {within:g} s"
        except Exception as error:
            cause = _cause(error)
        raise Busy(f"the MCP server {self._label} is not ready: {cause}")

    async def _list(self) -> tuple[Session, dict[str, types.Tool]]:
        if self._session is None or self._session.is_retired:
            self._session = Session(self._target)
            self._sessions = {self._session, *(s for s in self._sessions if not s.task.done())}
        session, cursor = self._session, None
        tools: dict[str, types.Tool] = {}
        try:
            client = await session.client()
            for _ in range(MOST_PAGES):
                page = await client.list_tools(cursor=cursor, cache_mode="bypass")
                tools |= {tool.name: tool for tool in page.tools}
                if not (cursor := page.next_cursor):
                    return session, tools
        except Exception:
            session.retire()
            raise
        raise Error(f"its list of tools has over {MOST_PAGES:,} pages")


def _text_of(block: types.ContentBlock) -> str:
    content = block.resource if isinstance(block, types.EmbeddedResource) else block
    if isinstance(content, types.TextContent | types.TextResourceContents):
        return content.text
    return f"[{block.type}: {getattr(content, 'uri', None) or content.mime_type}]"


def _cause(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _cause(error.exceptions[0])
    return "it exited or hung up" if isinstance(error, ConnectionClosedError) else describe(error)
