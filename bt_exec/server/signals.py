"""`POST /signals`. The answer is 202 only once every signal in the request is durable (law 1)."""

import asyncio
from dataclasses import dataclass

from fastapi import APIRouter, Request, Response
from pydantic_core import to_json
from starlette.datastructures import Headers

from bt_exec.model.errors import StoreError, brief
from bt_exec.server.access import Name
from bt_exec.server.backend import STOPPING
from bt_exec.server.identity import SOURCES
from bt_exec.server.members import body_of
from bt_exec.server.problems import Refusal, documented
from bt_exec.server.service import Served, Service
from bt_exec.server.signal_parsing import (
    BATCH,
    STRUCTURED,
    Arrival,
    as_utf_8,
    batch_in,
    event_in,
    media_type,
)
from bt_exec.server.trace_context import with_trace_context

router = APIRouter(tags=["Signals"])


@dataclass(frozen=True, slots=True)
class Receipt:
    """If the signal came to nothing, `reason` is one word, such as duplicate, and `detail` more."""

    id: str | None
    reason: str
    detail: str
    runs: list[str]


@dataclass(frozen=True, slots=True)
class BatchReceipt:
    """`reason` is "invalid" if any signal was. The others were taken all the same."""

    reason: str
    detail: str
    signals: list[Receipt]


_TEXT = {"type": "string"}
_EVENT = {
    "type": "object",
    "required": ["id", "source", "type"],
    "properties": dict.fromkeys(["specversion", "id", "source", "type", "time"], _TEXT)
    | {"data": {}},
}
_BODIES = {
    STRUCTURED: {"schema": _EVENT},
    BATCH: {"schema": {"type": "array", "items": _EVENT}},
    "application/json": {"schema": {}},
}
_REFUSALS = {
    400: "It is no CloudEvent.",
    403: "Its source is not one of the token's, or a person's that its class does not name.",
    413: "A signal is over 1 MiB, or a batch over 4 MiB or 1,000 signals.",
    415: "The data is not JSON.",
    422: "The data does not fit its type, or a signal in the batch is invalid.",
    429: "Overload. Nothing was taken: send it again after Retry-After.",
    503: "The store has failed, or the executive is stopping. Send it again.",
}


@router.post(
    "/signals",
    status_code=202,
    response_model=Receipt | BatchReceipt,
    response_description="It is durable.",
    responses=documented(_REFUSALS),
    openapi_extra={"requestBody": {"required": True, "content": _BODIES}},
)
async def send_signals(request: Request, name: Name, service: Served) -> Response:
    """Takes a CloudEvent in structured mode, one in binary mode (ce- headers, with the data as the
    body), or a batch. The same source and id count once, so sending again is always safe.
    With 'Prefer: reply', a 202 has no body.
    """
    if service.backlog.is_full and not _may_protect(service, name):
        raise service.backlog.refusal()
    body = as_utf_8(await body_of(request))
    if media_type(request.headers) == BATCH:
        arrivals = [with_trace_context(Arrival.of(raw), request.headers) for raw in batch_in(body)]
        answer = _batch_answer(await _take(service, name, arrivals))
    else:
        arrival = with_trace_context(Arrival.of(event_in(request.headers, body)), request.headers)
        [receipt] = await _take(service, name, [arrival])
        status = 202 if receipt.reason != "invalid" else 422 if arrival.source else 400
        answer = _json(receipt, status)
    is_bare = answer.status_code == 202 and _prefers_a_reply(request.headers)
    return Response(status_code=202) if is_bare else answer


@router.options(
    "/signals", response_class=Response, response_description="The sender may deliver here."
)
async def allow_a_webhook(request: Request, _: Name) -> Response:
    """The CloudEvents webhook handshake. The token decides, so any origin is allowed."""
    headers = {"Allow": "OPTIONS, POST"}
    if origin := request.headers.get("webhook-request-origin"):
        headers |= {"WebHook-Allowed-Origin": origin, "WebHook-Allowed-Rate": "*"}
    return Response(headers=headers)


def _prefers_a_reply(headers: Headers) -> bool:
    """Such a broker takes a body that is no CloudEvent for a failed delivery."""
    wishes = ",".join(headers.getlist("prefer")).lower().split(",")
    return any(wish.partition(";")[0].strip() == "reply" for wish in wishes)


def _may_protect(service: Service, name: str) -> bool:
    """If not, its request can be turned away unread, which leaves the CPU to the executive."""
    sources = service.identities.sources_of(name)
    return service.identities.is_owner(name) or any(map(service.backlog.may_protect, sources))


async def _require_may_send(service: Service, name: str, arrivals: list[Arrival]) -> None:
    sources = service.identities.sources_of(name)
    for arrival in arrivals:
        if arrival.source is not None and arrival.source not in sources:
            source = brief(arrival.source, 80)
            raise Refusal(
                403,
                f"this token is {name}'s, and cannot speak as {source}. "
                f"That takes {name}={source} in {SOURCES}.",
            )
    unnamed = _unnamed(service, name, arrivals)
    # Not on the routes' threads, which may all be waiting for the executive.
    loop, people = asyncio.get_running_loop(), filter(service.is_a_person, unnamed)
    asked = loop.run_in_executor(None, next, people, "") if unnamed else None
    async with service.doorway:
        person = await asked if asked else ""
    if person:
        raise Refusal(
            403,
            f"{person} may not send {brief(unnamed[person], 80)}. An agent, and whoever may read "
            f"or has had a role, sends only the signals whose class names them: "
            f"source={person!r}. Nothing was taken.",
        )


def _unnamed(service: Service, name: str, arrivals: list[Arrival]) -> dict[str, str]:
    """Who speaks, by token or as a source, in a class that does not name them, and its type."""
    routes, found = service.program.routes, dict[str, str]()
    for speaker in dict.fromkeys([name, *(a.source for a in arrivals if a.source)]):
        named = {kind for kind, r in routes.items() if speaker in r.signal.__signal_sources__}
        kinds = [a.type for a in arrivals if speaker in (name, a.source)]
        # What is no CloudEvent is only recorded as invalid, which any named source may cause.
        if others := [kind for kind in kinds if kind not in named and (kind or not named)]:
            found[speaker] = others[0] or "signals"
    return found


async def _take(service: Service, name: str, arrivals: list[Arrival]) -> list[Receipt]:
    if not service.identities.is_owner(name):
        await _require_may_send(service, name, arrivals)
    with service.backlog.place_for(name, arrivals) as protects:
        try:
            replies = await service.lanes.take(name, arrivals, protects=protects)
        except (StoreError, Refusal):
            raise
        except Exception as error:
            raise Refusal(503, STOPPING) from error
    return [
        Receipt(a.id, r.reason, r.detail, r.runs) for a, r in zip(arrivals, replies, strict=True)
    ]


def _batch_answer(receipts: list[Receipt]) -> Response:
    for place, receipt in enumerate(receipts, 1):
        if receipt.reason == "invalid":
            detail = f"signal {place}: {receipt.detail}. The valid signals were taken."
            return _json(BatchReceipt("invalid", detail, receipts), 422)
    return _json(BatchReceipt("", "", receipts), 202)


def _json(receipt: Receipt | BatchReceipt, status: int) -> Response:
    return Response(to_json(receipt), status, media_type="application/json")
