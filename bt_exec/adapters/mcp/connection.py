"""The line to one server, kept on a thread of its own so that any thread or loop can use it.

MCP does not say whether a call that failed has happened. So all that can be found out is found
out before a call is sent, when a failure still means that it certainly did not.
"""

import asyncio
import json
import logging
import re
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from functools import lru_cache
from typing import Any, TypeVar

from jsonschema import SchemaError
from jsonschema.exceptions import best_match
from mcp import types
from mcp.shared.exceptions import ConnectionClosedError
from referencing.exceptions import Unresolvable

from bt_exec.adapters.mcp.exchange import Exchange, failure
from bt_exec.adapters.mcp.patterns import validators_for
from bt_exec.adapters.mcp.result import McpResult
from bt_exec.adapters.mcp.session import Process, Remote, Session
from bt_exec.model.call import Busy, Refused
from bt_exec.model.errors import Error, brief, describe

T = TypeVar("T")
Offered = dict[str, types.Tool]

MOST_PAGES = 1_000
_LONGEST_CLOSING = 10

logging.getLogger("mcp").addHandler(logging.NullHandler())


class Connection:
    def __init__(self, target: Process | Remote, label: str) -> None:
        self._target = target
        self._server = f"the MCP server {label}"
        self._session: Session | None = None
        self._sessions: set[Session] = set()
        self._closing = asyncio.Event()
        started: Future[asyncio.AbstractEventLoop] = Future()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._host(started)), name="bt-exec mcp", daemon=True
        )
        self._thread.start()
        self._loop = started.result()

    def listing(self, within: float) -> Offered:
        return self._submit(self._listing(within)).result()

    async def call(self, tool: types.Tool, arguments: dict[str, Any], timeout: float) -> McpResult:
        """The caller enforces `timeout`. Cancelling tells the server to stop."""
        return await asyncio.wrap_future(self._submit(self._call(tool, arguments, timeout)))

    def close(self) -> None:
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(_LONGEST_CLOSING)

    def _submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        if self._closing.is_set():
            work.close()
            raise Refused(f"{self._server} has been closed")
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    async def _host(self, started: Future[asyncio.AbstractEventLoop]) -> None:
        started.set_result(asyncio.get_running_loop())
        await self._closing.wait()
        for session in self._sessions:
            session.end()
        await asyncio.gather(*(each.task for each in self._sessions), return_exceptions=True)

    async def _listing(self, within: float) -> Offered:
        with ExitStack() as held:
            return (await self._ready(within, held))[1]

    async def _call(self, tool: types.Tool, arguments: dict[str, Any], timeout: float) -> McpResult:
        with ExitStack() as held:
            # Half, so that a server that will not start is known not to have got the call.
            session, offered = await self._ready(timeout / 2, held)
            if tool.name not in offered or offered[tool.name].input_schema != tool.input_schema:
                raise Refused(
                    f"{self._server} has changed or withdrawn {tool.name} since it was imported. "
                    "Check its contract, and restart"
                )
            exchange = Exchange(timeout)
            try:
                with exchange.watching():
                    # Not the client's own call_tool, which may send a request a second time.
                    reply = await (await session.client()).session.call_tool(tool.name, arguments)
            except Exception as error:
                raise exchange.meaning(error, self._server) from None
        text = "\n".join(map(_text_of, reply.content))
        if reply.is_error:
            raise failure(text or "it failed, and gave no reason", self._server)
        if misfit := _misfit(offered[tool.name], reply.structured_content):
            raise Error(f"the result of {tool.name} does not fit its schema: {brief(misfit)}")
        return McpResult(text=text, data=reply.structured_content)

    async def _ready(self, within: float, held: ExitStack) -> tuple[Session, Offered]:
        """A server that has died or lost our session since the last call is started again."""
        exchange = Exchange(within)
        try:
            async with asyncio.timeout(within):
                if self._session is not None:
                    try:
                        return await self._list(exchange, held)
                    except Exception:
                        if exchange.busy(self._server):
                            raise
                return await self._list(exchange, held)
        except TimeoutError:
            cause = f"no answer within {within:g} s"
        except Exception as error:
            cause = _cause(error)
        raise exchange.busy(self._server) or Busy(f"{self._server} is not ready: {cause}")

    async def _list(self, exchange: Exchange, held: ExitStack) -> tuple[Session, Offered]:
        """The session stays in use until `held` closes, whichever other request fails on it."""
        with exchange.watching(), ExitStack() as using:
            if self._session is None or self._session.is_retired or self._session.task.done():
                self._session = Session(self._target)
                self._sessions = {self._session, *(s for s in self._sessions if not s.task.done())}
            session, cursor = self._session, None
            using.enter_context(session.in_use())
            tools: Offered = {}
            try:
                client = await session.client()
                for _ in range(MOST_PAGES):
                    page = await client.list_tools(cursor=cursor, cache_mode="bypass")
                    tools |= {tool.name: tool for tool in page.tools}
                    if not (cursor := page.next_cursor):
                        held.push(using.pop_all())
                        return session, tools
            except Exception:
                if not exchange.busy(self._server):
                    session.retire()
                raise
        raise Error(f"its list of tools has over {MOST_PAGES:,} pages")


def _misfit(tool: types.Tool, data: Any) -> str | None:
    """A schema that cannot be used says nothing against a call that is done."""
    if tool.output_schema is not None:
        with suppress(SchemaError, Unresolvable, re.error):
            if problem := best_match(_validator(json.dumps(tool.output_schema)).iter_errors(data)):
                return str(problem.message)
    return None


@lru_cache(maxsize=256)
def _validator(text: str) -> Any:
    schema = json.loads(text)
    return validators_for(schema)(schema)


def _text_of(block: types.ContentBlock) -> str:
    content = block.resource if isinstance(block, types.EmbeddedResource) else block
    if isinstance(content, types.TextContent | types.TextResourceContents):
        return content.text
    return f"[{block.type}: {getattr(content, 'uri', None) or content.mime_type}]"


def _cause(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _cause(error.exceptions[0])
    if isinstance(error, ConnectionClosedError) and error.__cause__:
        return describe(error.__cause__)
    return "it exited or hung up" if isinstance(error, ConnectionClosedError) else describe(error)
