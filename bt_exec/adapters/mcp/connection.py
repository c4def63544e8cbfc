"""A session with one server, kept on a thread of its own so that any thread or loop can use it.

MCP does not say whether a call that failed has happened. So all that can be found out is found
out before a call is sent, when a failure still means that it certainly did not.
"""

import asyncio
import logging
import sys
import threading
from collections.abc import Coroutine, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

import mcp
from mcp import types
from mcp.shared.exceptions import ConnectionClosedError

from bt_exec.adapters.mcp.result import McpResult
from bt_exec.model.call import Busy, Refused
from bt_exec.model.errors import Error, describe

T = TypeVar("T")

MOST_PAGES = 1_000
_LONGEST_CLOSING = 10

logging.getLogger("mcp").addHandler(logging.NullHandler())


class ToolFailed(Error):
    """The server says that the call went wrong. Its message is the server's own."""


class Connection:
    def __init__(self, target: str | mcp.StdioServerParameters, label: str) -> None:
        self._target = target
        self._label = label
        self._session: _Session | None = None
        self._sessions: set[asyncio.Task[None]] = set()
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
        self._drop(self._session)
        await asyncio.gather(*self._sessions, return_exceptions=True)

    async def _call(self, tool: types.Tool, arguments: dict[str, Any], within: float) -> McpResult:
        client, offered = await self._ready(within)
        if tool.name not in offered or offered[tool.name].input_schema != tool.input_schema:
            raise Refused(
                f"the MCP server {self._label} has changed or withdrawn {tool.name} since it was "
                "imported. Check its contract, and restart"
            )
        try:
            # The session's call, because the client's may send a request a second time.
            reply = await client.session.call_tool(tool.name, arguments)
        except ConnectionClosedError:
            raise Error(f"the MCP server {self._label} went away during the call") from None
        except mcp.MCPError as error:
            raise ToolFailed(str(error)) from None
        text = "\n".join(map(_text_of, reply.content))
        if reply.is_error:
            raise ToolFailed(text or "it failed, and gave no reason")
        return McpResult(text=text, data=reply.structured_content)

    async def _ready(self, within: float) -> tuple[mcp.Client, dict[str, types.Tool]]:
        """A server that has died since the last call is started again."""
        try:
            async with asyncio.timeout(within):
                if self._session is not None:
                    with suppress(ConnectionClosedError):
                        return await self._list()
                return await self._list()
        except TimeoutError:
            cause = f"no answer within {within:g} s"
        except Exception as error:
            cause = _cause(error)
        raise Busy(f"the MCP server {self._label} is not ready: {cause}")

    async def _list(self) -> tuple[mcp.Client, dict[str, types.Tool]]:
        if self._session is None or self._session.task.done():
            self._session = _Session(self._target)
            self._sessions.add(self._session.task)
            self._session.task.add_done_callback(self._sessions.discard)
        session, cursor = self._session, None
        tools: dict[str, types.Tool] = {}
        try:
            client = await session.client()
            for _ in range(MOST_PAGES):
                page = await client.list_tools(cursor=cursor, cache_mode="bypass")
                tools |= {tool.name: tool for tool in page.tools}
                if not (cursor := page.next_cursor):
                    return client, tools
        except ConnectionClosedError:
            self._drop(session)
            raise
        raise Error(f"its list of tools has over {MOST_PAGES:,} pages")

    def _drop(self, session: "_Session | None") -> None:
        if session is not None and session is self._session:
            self._session = None
            session.end()


class _Session:
    """One task enters and leaves the client, as the library requires."""

    def __init__(self, target: str | mcp.StdioServerParameters) -> None:
        self._client: mcp.Client | None = None
        self._failure: Exception = Error("it was closed")
        self._settled, self._ended = asyncio.Event(), asyncio.Event()
        self.task = asyncio.create_task(self._hold(target))

    async def client(self) -> mcp.Client:
        await self._settled.wait()
        if self._client is None:
            raise self._failure
        return self._client

    def end(self) -> None:
        self._ended.set()
        if not self._settled.is_set():
            self.task.cancel()

    async def _hold(self, target: str | mcp.StdioServerParameters) -> None:
        # In a notebook, sys.stderr is no file that a process could write to.
        log: Any = sys.__stderr__
        try:
            server = target if isinstance(target, str) else mcp.stdio_client(target, log)
            async with mcp.Client(server) as self._client:
                self._settled.set()
                await self._ended.wait()
        except Exception as error:
            self._failure = error
        finally:
            self._client = None
            self._settled.set()


def command(
    words: Sequence[str], env: Mapping[str, str] | None, cwd: str
) -> mcp.StdioServerParameters:
    return mcp.StdioServerParameters(
        command=words[0], args=[*words[1:]], env={**(env or {})}, cwd=cwd
    )


def _text_of(block: types.ContentBlock) -> str:
    content = block.resource if isinstance(block, types.EmbeddedResource) else block
    if isinstance(content, types.TextContent | types.TextResourceContents):
        return content.text
    return f"[{block.type}: {getattr(content, 'uri', None) or content.mime_type}]"


def _cause(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _cause(error.exceptions[0])
    return "it exited or hung up" if isinstance(error, ConnectionClosedError) else describe(error)
