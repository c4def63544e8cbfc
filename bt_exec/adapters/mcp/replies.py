"""Keeps a reply that bears another request's id from settling any call.

The library would give a JSON result to the request that it names, and anything else to the
request that it came back on. Nothing says which of the two is right.
"""

import json
from collections.abc import AsyncIterator
from contextlib import suppress

import httpx2

CROSSED = "the reply bears the id of another request"


def is_anothers(reply: str | bytes, request: httpx2.Request) -> bool:
    with suppress(ValueError, RecursionError):
        message = json.loads(reply)
        if isinstance(message, dict) and ("result" in message or "error" in message):
            id = str(message.get("id"))
            # Our ids are numbers. An error may name no request, as null or "server-error" does.
            names_one = "result" in message or id.isdigit()
            return names_one and id != str(json.loads(request.content)["id"])
    return False


async def guard(response: httpx2.Response, request: httpx2.Request) -> None:
    """Makes such a reply to `request` fail as a broken connection would."""
    kind = response.headers.get("content-type", "").lower()
    if kind.startswith("application/json") and is_anothers(await response.aread(), request):
        raise httpx2.RemoteProtocolError(CROSSED, request=request)
    if kind.startswith("text/event-stream"):
        response.stream = _Events(response, request)
        response.headers.pop("content-encoding", None)


class _Events(httpx2.AsyncByteStream):
    """The events of a response, decoded, as far as one that answers another request."""

    def __init__(self, response: httpx2.Response, request: httpx2.Request) -> None:
        self._request = request
        self._source = httpx2.Response(
            200, headers=response.headers.raw, stream=response.stream, request=response.request
        )

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for event in httpx2.EventSource(self._source, max_event_size=None):
            if is_anothers(event.data, self._request):
                raise httpx2.SSEError(CROSSED)
            fields = [("event", event.event), ("id", event.id or None), ("retry", event.retry)]
            fields += [("data", line) for line in event.data.split("\n")]
            lines = (f"{name}: {value}\n" for name, value in fields if value is not None)
            yield "".join([*lines, "\n"]).encode()

    async def aclose(self) -> None:
        await self._source.aclose()
