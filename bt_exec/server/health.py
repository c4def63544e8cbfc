"""`GET /healthz`. It runs on the event loop, so it answers while every thread waits for a step."""

import asyncio
from dataclasses import dataclass

from fastapi import APIRouter, Request

from bt_exec.model.errors import Error
from bt_exec.server.access import identify
from bt_exec.server.backend import STOPPING
from bt_exec.server.problems import Refusal, documented
from bt_exec.server.service import Served, Service

LOOK_UP_SECONDS = 1

router = APIRouter(tags=["Reading"])


@dataclass(frozen=True, slots=True)
class Health:
    status: str


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", responses=documented({503: "It has stopped, is stopping or is blocked."}))
async def health(request: Request, service: Served) -> Health:
    """Needs no token. With one that may read, it names the function that blocks the unit."""
    executive = service.executive
    if executive.stopped.done():
        executive.stopped.result()
    if service.is_closing or executive.stopped.done():
        raise Refusal(503, STOPPING)
    if not (function := executive.blocked_by()):
        return Health("ok")
    if await _may_read(request, service):
        raise Refusal(503, f"{function} blocks the unit")
    raise Refusal(503, "a function blocks the unit. The log names it.")


async def _may_read(request: Request, service: Service) -> bool:
    try:
        name = identify(service.identities, request.headers)
        if service.identities.rights_of(name, holds_a_role=False):
            return True
        caller = await asyncio.wait_for(asyncio.to_thread(service.caller, name), LOOK_UP_SECONDS)
    except (Refusal, Error, TimeoutError):
        return False
    return "read" in caller.rights
