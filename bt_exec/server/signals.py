"""`POST /signals`. The answer is 202 only once every signal in the request is durable (law 1)."""

import asyncio
from dataclasses import dataclass

from fastapi import APIRouter, Request, Response
from pydantic_core import to_json
from starlette.requests import ClientDisconnect

from bt_exec.kernel.events import Reply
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
    403: "Its source is not the token's name. Nothing was taken.",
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
    try:
        body = as_utf_8(await request.body())
    except ClientDisconnect:
        raise Refusal(400, "the body was cut short") from None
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


async def _take(service: Service, name: str, arrivals: list[Arrival]) -> list[Receipt]:
    for arrival in arrivals:
        if arrival.source not in (None, name) and not service.identities.is_owner(name):
            source = brief(arrival.source or "", 80)
            raise Refusal(403, f"this token is {name}'s, and cannot speak as {source}")
    executive = service.executive
    with service.backlog.place_for(name, arrivals) as goes_ahead:
        take = executive.take_ahead if goes_ahead else executive.take
        try:
            futures = [take(arrival.signal) for arrival in arrivals]
            if futures:
                # They are answered in order, so one wake-up of the loop is enough.
                await asyncio.wrap_future(futures[-1])
            replies: list[Reply] = [future.result() for future in futures]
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
