"""Streamable HTTP. The server in front of this has checked the token, the origin and the size.

Nothing is kept for a connection, so a client goes on after a restart. The versions with a handshake
cancel by a request's id, which is unique only within a connection. So each handshake is given an
`Mcp-Session-Id`, which serves for that alone. Later versions cancel by closing the request.
"""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from mcp.server.streamable_http import MCP_SESSION_ID_HEADER
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import Message, Receive, Scope, Send

from bt_exec.adapters.mcp.serving.calls import Asker, Calls
from bt_exec.adapters.mcp.serving.protocol import Context, cancelled_by, message_in, server_of
from bt_exec.kernel.build.program import Program

_ASKER = "bt_exec.asker"


class StreamableHttp:
    def __init__(self, program: Program, calls: Calls) -> None:
        self.calls = calls
        server = server_of(program, calls, _asker_of)
        self._manager = StreamableHTTPSessionManager(server, stateless=True)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._manager.run():
            yield
        await self.calls.drain()

    @staticmethod
    def is_a_request(body: bytes) -> bool:
        """Anything else is answered at once."""
        return "id" in message_in(body)

    async def answer(
        self, asker: Asker, body: bytes, scope: Scope, receive: Receive, send: Send
    ) -> None:
        """`body` has been read from `receive`."""
        message, unread = message_in(body), [{"type": "http.request", "body": body}]
        if connection := Headers(scope=scope).get(MCP_SESSION_ID_HEADER):
            asker = replace(asker, connection=(asker.address.by, hash(connection)))
            if (request := cancelled_by(message)) is not None:
                self.calls.cancel(asker.connection, request)

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        async def send_with_an_id(part: Message) -> None:
            if part["type"] == "http.response.start" and message.get("method") == "initialize":
                MutableHeaders(scope=part)[MCP_SESSION_ID_HEADER] = secrets.token_hex(16)
            await send(part)

        await self._manager.handle_request({**scope, _ASKER: asker}, receive_again, send_with_an_id)


def _asker_of(context: Context) -> Asker:
    assert context.request is not None
    asker: Asker = context.request.scope[_ASKER]
    return replace(asker, cancels_by_closing=context.protocol_version in MODERN_PROTOCOL_VERSIONS)
