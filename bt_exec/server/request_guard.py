"""What holds for every request, whichever route it is for, before any of its body is read."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bt_exec.model.cloudevent import LARGEST_SIGNAL
from bt_exec.server.access import identify
from bt_exec.server.identity import Identities
from bt_exec.server.problems import Refusal, response_to
from bt_exec.server.signal_parsing import BATCH, media_type

MIB = 1024 * 1024
LARGEST_BATCH = 4 * MIB
SMALL_BODY = 16 * 1024
BODIES_OF_A_NAME = 16 * MIB
BODY_SECONDS = 30

_DEFAULT_HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": "default-src 'none'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
}


class RequestGuard:
    """A request that may change something needs a token, this origin and a bounded body."""

    def __init__(self, app: ASGIApp, identities: Identities) -> None:
        self._app = app
        self._identities = identities
        self._held: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _DEFAULT_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        if scope["method"] in ("GET", "HEAD"):
            # No such route takes a body, but one is read so that it can be refused.
            unread = _bounded(receive, SMALL_BODY, _Hold(Counter(), ""))
            await self._app(scope, unread, send_with_headers)
            return
        headers = Headers(scope=scope)
        try:
            name = identify(self._identities, headers)
            _require_this_origin(headers)
            limit = LARGEST_BATCH if media_type(headers) == BATCH else LARGEST_SIGNAL
            stated = int(headers.get("content-length", 0))
            _require_within(stated, limit)
            with self._holding(name) as hold:
                await self._app(scope, _bounded(receive, limit, hold), send_with_headers)
        except Refusal as refusal:
            await response_to(refusal)(scope, receive, send_with_headers)

    @contextmanager
    def _holding(self, name: str) -> Iterator["_Hold"]:
        hold = _Hold(self._held, name)
        try:
            yield hold
        finally:
            self._held[name] -= hold.size


class _Hold:
    """The bytes of one body, counted against its sender until the answer has gone."""

    def __init__(self, held: Counter[str], name: str) -> None:
        self._held, self._name = held, name
        self.size = 0

    def add(self, size: int) -> None:
        self.size += size
        self._held[self._name] += size
        # A small body is always read, because it may be a protective signal.
        if self.size > SMALL_BODY and self._held[self._name] > BODIES_OF_A_NAME:
            raise Refusal(429, f"{self._name} has {BODIES_OF_A_NAME // MIB} MiB unanswered")


def _bounded(receive: Receive, limit: int, hold: _Hold) -> Receive:
    deadline: float | None = asyncio.get_running_loop().time() + BODY_SECONDS

    async def bounded() -> Message:
        nonlocal deadline
        try:
            async with asyncio.timeout_at(deadline):
                message = await receive()
        except TimeoutError:
            raise Refusal(408, f"the body did not arrive within {BODY_SECONDS} s") from None
        if not message.get("more_body"):
            deadline = None
        hold.add(len(message.get("body", b"")))
        _require_within(hold.size, limit)
        return message

    return bounded


def _require_within(size: int, limit: int) -> None:
    if size > limit:
        most = f"{limit // MIB} MiB" if limit >= MIB else f"{limit:,} bytes"
        raise Refusal(413, f"the body is over {most}")


def _require_this_origin(headers: Headers) -> None:
    """Browsers say where a request comes from. Other clients say nothing, and pass."""
    if site := headers.get("sec-fetch-site"):
        is_ours = site in ("same-origin", "none")
    elif origin := headers.get("origin"):
        # A webhook's sender gives its bare host name here, which no browser does.
        is_a_page = origin == "null" or "://" in origin
        is_ours = not is_a_page or origin.partition("://")[2] == headers.get("host")
    else:
        is_ours = True
    if not is_ours:
        raise Refusal(403, "a page of another site may not act here")
