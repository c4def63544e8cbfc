"""The application: the request guard, then a router for each concern."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from importlib.metadata import version

from fastapi import APIRouter, Depends, FastAPI

from bt_exec.server import (
    actions,
    console,
    gateways,
    health,
    live,
    metrics,
    problems,
    reading,
    reference,
    restores,
    results,
    signals,
    stuck_routes,
)
from bt_exec.server.members import refuse_stray_members
from bt_exec.server.request_guard import RequestGuard
from bt_exec.server.service import Service

_DESCRIPTION = """Send signals to a unit, read what it did, and answer what it asks.

Give a token as 'Authorization: Bearer TOKEN'. With none, or an unknown one, the answer is 401.
A refusal is JSON with a `reason` of one word and a `detail`."""


def create_app(service: Service) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with service.mcp.running() if service.mcp else nullcontext():
            yield

    app = FastAPI(
        lifespan=lifespan,
        title="bt-exec",
        version=version("bt-exec"),
        description=_DESCRIPTION,
        # FastAPI's own pages load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        exception_handlers=problems.HANDLERS,
        responses=problems.documented({422: "A parameter does not fit."}),
    )
    app.state.service = service
    app.add_middleware(RequestGuard, identities=service.identities)
    for router in routers():
        # CloudEvents and MCP say for themselves what members a body may have.
        is_of_a_standard = router is signals.router or router is gateways.router
        checks = [] if is_of_a_standard else [Depends(refuse_stray_members)]
        app.include_router(router, dependencies=checks)
    return app


def routers() -> list[APIRouter]:
    parts = (signals, gateways, health, reading, results, stuck_routes, restores, live, actions)
    return [part.router for part in (*parts, metrics, reference)] + console.ROUTERS
