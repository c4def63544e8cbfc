"""Where a server is, and one session with it from its start to its end."""

import asyncio
import sys
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from typing import Any

import mcp
from mcp.client.oauth import BearerAuth
from mcp.client.streamable_http import streamable_http_client

from bt_exec.adapters.mcp.exchange import http_client
from bt_exec.model.errors import Error


@dataclass(frozen=True)
class Process:
    words: Sequence[str]
    env: Mapping[str, str] = field(repr=False)
    cwd: str

    def transport(self) -> Any:
        program, *arguments = self.words
        started = mcp.StdioServerParameters(
            command=program, args=arguments, env={**self.env}, cwd=self.cwd
        )
        # In a notebook, sys.stderr is no file that a process could write to.
        log: Any = sys.__stderr__
        return mcp.stdio_client(started, log)


@dataclass(frozen=True)
class Remote:
    url: str
    token: str | None = field(repr=False)

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[Any]:
        async with (
            http_client(BearerAuth(self.token) if self.token else None) as http,
            streamable_http_client(
                self.url, http_client=http, max_sse_event_size=None, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams


class Session:
    """One task enters and leaves the client, as the library requires."""

    def __init__(self, target: Process | Remote) -> None:
        self.is_retired = False
        self._calls = 0
        self._client: mcp.Client | None = None
        self._failure: Exception = Error("it was closed")
        self._settled, self._ended = asyncio.Event(), asyncio.Event()
        self.task = asyncio.create_task(self._hold(target))

    async def client(self) -> mcp.Client:
        await self._settled.wait()
        if self._client is None:
            raise self._failure
        return self._client

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self._calls += 1
        try:
            yield
        finally:
            self._calls -= 1
            if self.is_retired:
                self.retire()

    def retire(self) -> None:
        """It takes no more calls, but ending it now would put those in flight in doubt."""
        self.is_retired = True
        if not self._calls:
            self.end()

    def end(self) -> None:
        self._ended.set()
        if not self._settled.is_set():
            self.task.cancel()

    async def _hold(self, target: Process | Remote) -> None:
        try:
            # The library's check of a result cannot read ECMAScript's patterns.
            async with mcp.Client(target.transport(), validate_tool_results=False) as self._client:
                self._settled.set()
                await self._ended.wait()
        except Exception as error:
            self._failure = error
        finally:
            self._client = None
            self._settled.set()
