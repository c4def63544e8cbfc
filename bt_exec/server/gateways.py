"""`POST /mcp`: each gateway as an MCP server. The token's name is the caller."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.types import Receive, Scope, Send

from bt_exec.adapters.mcp.serving.calls import LONGEST_WAIT, Address, Asker
from bt_exec.drivers.sessions import USUAL_WAIT
from bt_exec.model.errors import Error, StoreError, brief
from bt_exec.server.access import Name
from bt_exec.server.identity import AGENTS
from bt_exec.server.members import body_of
from bt_exec.server.problems import Refusal, documented
from bt_exec.server.service import Served, Service

_PARAMETERS = ("session", "state", "run", "wait")
_HEADERS = ("bt-session", "bt-state", "bt-run")
_GATEWAY = {"name": "gateway", "in": "path", "required": True, "schema": {"type": "string"}}
_REFUSALS = {
    403: f"The token's name is not in {AGENTS}, or is there only for other gateways.",
    404: "There is no such gateway, or no run with that id and a gateway.",
    429: "The name has too many requests waiting.",
}

router = APIRouter(tags=["Gateways"], responses=documented(_REFUSALS))


class _Exchange(Response):
    """The library writes the answer, for as long as that takes."""

    def __init__(self, service: Service, asker: Asker, message: bytes) -> None:
        super().__init__()
        self._service, self._asker, self._message = service, asker, message

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        service, asker = self._service, self._asker
        assert service.mcp
        # A cancel must get through when its sender has no room for more calls.
        may_wait = service.mcp.is_a_request(self._message)
        with service.place_to_wait(asker.address.by) if may_wait else nullcontext():
            await service.mcp.answer(asker, self._message, scope, receive, send)


@router.post("/mcp", response_class=Response)
@router.post("/mcp/{gateway}", response_class=Response, openapi_extra={"parameters": [_GATEWAY]})
async def speak_mcp(
    request: Request,
    name: Name,
    service: Served,
    session: Annotated[str | None, Query(description="The session's name.")] = None,
    state: Annotated[str | None, Query(description="Its first state, as JSON.")] = None,
    run: Annotated[str | None, Query(description="The id of a run with a `bt.Gateway`.")] = None,
    wait: Annotated[float, Query(ge=0, le=LONGEST_WAIT, description="In seconds.")] = USUAL_WAIT,
    bt_session: Annotated[str | None, Header()] = None,
    bt_state: Annotated[str | None, Header()] = None,
    bt_run: Annotated[str | None, Header()] = None,
) -> Response:
    """MCP's streamable HTTP. `/mcp` is the unit's only gateway. A call that has no outcome within
    `wait` returns that it is pending. The headers stand in for the parameters of the same names.
    """
    if name not in service.identities.agents or service.mcp is None:
        raise Refusal(403, f"{name} may not call a gateway. That takes a place in {AGENTS}.")
    _refuse_what_would_be_ignored(request)
    address = Address(
        name,
        request.path_params.get("gateway"),
        _either("session", session, bt_session) or "",
        _either("state", state, bt_state),
        _either("run", run, bt_run),
    )
    body = await body_of(request)
    address = await run_in_threadpool(_admitted, service, address)
    try:
        await run_in_threadpool(service.mcp.calls.line, address)
    except StoreError:
        raise
    except Error as error:
        raise Refusal(422, str(error)) from None
    return _Exchange(service, Asker(address, wait), body)


def _admitted(service: Service, address: Address) -> Address:
    """With its gateway named, if it is no run's."""
    may_call = partial(service.identities.may_call, address.by)
    if address.run is not None:
        run = service.run_if_kept(address.run)
        # No key, which would let a token find out what other runs are about.
        if run and run.id == address.run and run.tree in service.gateways and may_call(run.tree):
            return address
        raise Refusal(404, f"no run with that id has a gateway that {address.by} may call")
    known = [name for name, tree in service.gateways.items() if tree.is_of_sessions]
    gateway = address.gateway or (known[0] if len(known) == 1 else None)
    if gateway not in known:
        paths = ", ".join(f"/mcp/{name}" for name in known if may_call(name))
        raise Refusal(404, f"there is no gateway here. Use {paths or '/mcp?run=ID'}.")
    if not may_call(gateway):
        pair = f"{address.by}={gateway}"
        raise Refusal(403, f"{address.by} may not call {gateway}. That takes {pair} in {AGENTS}.")
    return replace(address, gateway=gateway)


def _either(what: str, in_the_query: str | None, header: str | None) -> str | None:
    if header is None:
        return in_the_query
    if in_the_query is not None:
        raise Refusal(422, f"the {what} is in both the address and a header. Give it once.")
    try:
        return header.encode("latin-1").decode()
    except UnicodeError:
        raise Refusal(422, f"the header with the {what} is not UTF-8") from None


def _refuse_what_would_be_ignored(request: Request) -> None:
    """A misspelt name would put the caller in another session."""
    query = [name for name, _ in request.query_params.multi_items()]
    headers = [name for name in request.headers if name.startswith("bt-")]
    for given, known in ((query, _PARAMETERS), (headers, _HEADERS)):
        for name in given:
            if name not in known:
                problem = f"this route does not take '{brief(name, 60)}'"
                raise Refusal(422, f"{problem}. It takes {', '.join(known)}.")
            if given.count(name) > 1:
                raise Refusal(422, f"'{name}' is given twice. Give it once.")
