"""A route says who may use it by the type of one parameter: `Reader`, `Operator` and so on."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPBearer
from starlette.datastructures import Headers

from bt_exec.server.identity import ADMINS, AGENTS, OPERATORS, READERS, Caller, Identities, Right
from bt_exec.server.problems import Refusal
from bt_exec.server.service import Served

_ADVICE: dict[Right, str] = {
    "read": f"That takes a role in the unit, or a place in {READERS} or {OPERATORS}.",
    "operate": f"That takes a place in {OPERATORS}. No role gives it.",
    "administer": f"That takes a place in {ADMINS}.",
}


def identify(identities: Identities, headers: Headers) -> str:
    """No cookie or query counts, so a browser never sends a token of its own accord."""
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise Refusal(401, "give a token, as in 'Authorization: Bearer TOKEN'")
    if (name := identities.name_of(token.strip())) is None:
        raise Refusal(401, "that token is not known")
    return name


def require(caller: Caller, right: Right) -> Caller:
    if right not in caller.rights:
        raise Refusal(403, f"{caller.name} may not {right}. {_ADVICE[right]}")
    return caller


_IN_THE_SCHEMA = Depends(HTTPBearer(scheme_name="token", auto_error=False))


async def _name(request: Request, service: Served, _: Annotated[object, _IN_THE_SCHEMA]) -> str:
    return identify(service.identities, request.headers)


Name = Annotated[str, Depends(_name)]


def _with(right: Right) -> Callable[..., Caller]:
    def caller(name: Name, service: Served) -> Caller:
        if name in service.identities.agents:
            raise Refusal(403, f"{name} may not {right}. No name in {AGENTS} may.")
        return require(service.caller(name), right)

    return caller


Reader = Annotated[Caller, Depends(_with("read"))]
Operator = Annotated[Caller, Depends(_with("operate"))]
Administrator = Annotated[Caller, Depends(_with("administer"))]
