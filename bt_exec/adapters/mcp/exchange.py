"""What HTTP said about one request, and what that means for a call (law 10).

The library turns a gateway's status into an error like the server's own, so the status is noted
on its way in. The library sends each request in the context of the task that made it.
"""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

import httpx2
import mcp
from mcp import types
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from bt_exec.adapters.mcp.replies import CROSSED, guard, is_anothers
from bt_exec.model.call import Busy, Refused
from bt_exec.model.errors import Error

LONGEST_PAUSE = 3600
LEAST_SILENCE = 300
# The library sends nothing else while a notification waits for its answer.
NOTIFICATION_SECONDS = 10

_TURNED_AWAY = (401, 403, 405, 413, 415, 431)
_LOST_BY_A_GATEWAY = (408, 502, 503, 504)
_NEVER_CONNECTED = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout)
# Envoy also answers 503 when the server hangs up on a request that it has been given.
_CUT_OFF = re.compile(
    rb"reset before headers(?!\. reset reason: (\w+ )?(connection failure|overflow))"
)
# Varnish and others answer 503 when they tire of waiting. A page's script says nothing of that.
_TIMED_OUT = re.compile(r"(?<!set)(?<!clear)time[ds]?[ _-]?out|deadline[ _]?exceeded", re.I)
# The library, or a proxy that is built on one like it, makes these up when it has no answer.
_STAND_IN_CODES = (types.CONNECTION_CLOSED, types.REQUEST_TIMEOUT, types.PARSE_ERROR)
_STAND_IN_WORDS = re.compile(r"timed? ?out|connection closed|SSE stream|failed to parse", re.I)
# A proxy passes such an error on as the text of one of its own.
_RELAYED = re.compile(rf"error -3200[01]\b.*({_STAND_IN_WORDS.pattern})", re.I)

_current: ContextVar["Exchange | None"] = ContextVar("exchange", default=None)


class ToolFailed(Error):
    """The server says that the call went wrong. Its message is the server's own."""


def failure(text: str, server: str, code: int | None = None) -> Error:
    """For a JSON-RPC error with that `code`, or for a result that is marked as an error."""
    if (
        _RELAYED.search(text)
        or (code in _STAND_IN_CODES and _STAND_IN_WORDS.search(text))
        or (code == types.INTERNAL_ERROR and "request timed out" in text.lower())
    ):
        return Error(f"{server} gave no answer to the call: {text}")
    return ToolFailed(text)


@dataclass
class Exchange:
    """`response` stays None over stdio. The request may be silent for `seconds`."""

    seconds: float
    response: httpx2.Response | None = None

    @contextmanager
    def watching(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def busy(self, server: str) -> Busy | None:
        response = self.response
        if response is None or response.status_code not in (429, 503):
            return None
        if _CUT_OFF.search(response.content):
            return None
        said = f"{response.reason_phrase} {response.text}"
        if response.status_code == 503 and _TIMED_OUT.search(said):
            return None
        pause = _seconds(response.headers.get("retry-after", ""))
        return Busy(f"{server} is busy: {_status(response)}", pause)

    def meaning(self, error: Exception, server: str) -> Exception:
        """Only `ToolFailed` is the server's word. An `Error` leaves the outcome unknown."""
        response = self.response
        if busy := self.busy(server):
            return busy
        if response is None and isinstance(error.__cause__, _NEVER_CONNECTED):
            return Busy(f"{server} cannot be reached: {error}")
        if isinstance(error, SessionNotFoundError):
            return Busy(f"{server} has lost the session")
        if response is not None and not _is_the_servers(response):
            if response.status_code == 404:
                return Busy(f"{server} is not there: {_status(response)}")
            if response.status_code in _TURNED_AWAY:
                return Refused(f"{server} turned the request away: {_status(response)}")
            return Error(f"{server} gave no answer to the call: {_status(response)}")
        if str(error.__cause__) == CROSSED:
            return Error(f"{server} gave no answer to the call: {CROSSED}")
        if isinstance(error, ConnectionClosedError):
            return Error(f"{server} went away during the call")
        if not isinstance(error, mcp.MCPError):
            return error
        return failure(str(error), server, error.code)


def http_client(auth: httpx2.Auth | None) -> httpx2.AsyncClient:
    """The executive's slots bound the connections, and a tool's `timeout` the wait."""
    return httpx2.AsyncClient(
        auth=auth,
        timeout=httpx2.Timeout(30, read=NOTIFICATION_SECONDS),
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20),
        event_hooks={"request": [_allow_silence], "response": [_note]},
    )


async def _allow_silence(request: httpx2.Request) -> None:
    if request.method == "GET" or await _awaits_a_result(request):
        exchange = _current.get()
        seconds = max(exchange.seconds if exchange else 0, LEAST_SILENCE)
        request.extensions["timeout"] = {**request.extensions["timeout"], "read": seconds}


async def _note(response: httpx2.Response) -> None:
    exchange, request = _current.get(), response.request
    if exchange and await _awaits_a_result(request):
        if response.is_error:
            await response.aread()
        exchange.response = response
    elif exchange and exchange.response and "last-event-id" in request.headers:
        request = exchange.response.request  # Its stream is being resumed.
    else:
        return
    if response.is_success:
        await guard(response, request)


async def _awaits_a_result(request: httpx2.Request) -> bool:
    """The fate of a notification, or of our answer to a ping, says nothing of a call."""
    return request.method == "POST" and {"id", "method"} <= json.loads(await request.aread()).keys()


def _is_the_servers(response: httpx2.Response) -> bool:
    kind, status = response.headers.get("content-type", "").lower(), response.status_code
    if not response.is_error:
        return status == 200 and kind.startswith(("application/json", "text/event-stream"))
    if status in _LOST_BY_A_GATEWAY or status > 504 or not kind.startswith("application/json"):
        return False
    if is_anothers(response.content, response.request):
        return False
    with suppress(ValueError):
        return bool(types.JSONRPCError.model_validate_json(response.content))
    return False


def _status(response: httpx2.Response) -> str:
    return f"HTTP {response.status_code} {response.reason_phrase}".strip()


def _seconds(retry_after: str) -> float:
    """Retry-After is a number of seconds or a date."""
    seconds = 0.0
    with suppress(ValueError, OverflowError):
        seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
    with suppress(ValueError):
        seconds = float(retry_after)
    return min(seconds, LONGEST_PAUSE) if seconds > 0 else 0
