"""`POST /signals`. The answer is 202 only once every signal in the request is durable (law 1)."""

import asyncio
from dataclasses import dataclass

from fastapi import APIRouter, Request, Response
from pydantic_core import to_json

from bt_exec.model.errors import StoreError, brief
from bt_exec.server.access import Name
from bt_exec.server.arrivals import (
    BATCH,
    STRUCTURED,
    Arrival,
    as_utf_8,
    batch_in,
    event_in,
    media_type,
)
from bt_exec.server.backend import STOPPING
from bt_exec.server.members import body_of
from bt_exec.server.problems import Refusal, documented
from bt_exec.server.service import Served, Service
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
    403: "Its source is not the token's name, or a person's that its class does not name.",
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
    """
    if service.backlog.is_full and not _may_protect(service, name):
        raise service.backlog.refusal()
    body = as_utf_8(await body_of(request))
    if media_type(request.headers) == BATCH:
        arrivals = [with_trace_context(Arrival.of(raw), request.headers) for raw in batch_in(body)]
        return _batch_answer(await _take(service, name, arrivals))
    arrival = with_trace_context(Arrival.of(event_in(request.headers, body)), request.headers)
    [receipt] = await _take(service, name, [arrival])
    if receipt.reason == "invalid":
        return _json(receipt, 422 if arrival.source else 400)
    return _json(receipt, 202)


def _may_protect(service: Service, name: str) -> bool:
    """If not, its request can be turned away unread, which leaves the CPU to the executive."""
    return service.identities.is_owner(name) or service.backlog.may_protect(name)


async def _require_may_send(service: Service, name: str, arrivals: list[Arrival]) -> None:
    for arrival in arrivals:
        if arrival.source not in (None, name):
            source = brief(arrival.source or "", 80)
            raise Refusal(403, f"this token is {name}'s, and cannot speak as {source}")
    routes = service.program.routes
    named = {kind for kind, route in routes.items() if name in route.signal.__signal_sources__}
    # What is no CloudEvent is only recorded as invalid, which any named source may cause.
    others = [a.type for a in arrivals if a.type not in named and (a.type or not named)]
    # Not on the routes' threads, which may all be waiting for the executive.
    loop = asyncio.get_running_loop()
    asked = loop.run_in_executor(None, service.is_a_person, name) if others else None
    async with service.doorway:
        is_refused = asked and await asked
    if is_refused:
        kind = brief(others[0] or "signals", 80)
        raise Refusal(
            403,
            f"{name} may not send {kind}. Whoever may read, or has had a role, sends only the "
            f"signals whose class names them: source={name!r}. Nothing was taken.",
        )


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
