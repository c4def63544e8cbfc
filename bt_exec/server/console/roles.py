"""Who holds each role, and whether anyone can sign in under that name."""

from dataclasses import dataclass
from difflib import get_close_matches

from bt_exec.server.access import Administrator, Reader
from bt_exec.server.console.data import data_router
from bt_exec.server.identity import AGENTS, TOKENS, Identities
from bt_exec.server.service import Served

router = data_router()


@dataclass(frozen=True, slots=True)
class Holder:
    """With a `warning` they cannot answer here. `near` is a token's name that may be meant."""

    name: str
    warning: str = ""
    near: str | None = None


@dataclass(frozen=True, slots=True)
class Role:
    name: str
    holders: list[Holder]


@router.get("/roles")
def roles(caller: Reader, service: Served) -> list[Role]:
    """Only an admin is told the names of other tokens."""
    names = _people(service.identities) if "administer" in caller.rights else []
    return [
        Role(role, [_holder(service.identities, person, names) for person in people])
        for role, people in service.executive.roles().items()
    ]


@router.get("/holder")
def holder(_: Administrator, service: Served, name: str = "") -> Holder:
    return _holder(service.identities, name, _people(service.identities))


def _people(identities: Identities) -> list[str]:
    return [name for name in identities.names if name not in identities.agents]


def _holder(identities: Identities, name: str, others: list[str]) -> Holder:
    if name in identities.agents:
        return Holder(name, f"“{name}” is in {AGENTS}, and an agent gets nothing from a role.")
    if name in identities.names:
        return Holder(name)
    folded = {other.casefold(): other for other in others}
    near = [folded[match] for match in get_close_matches(name.casefold(), folded, 1)]
    warning = f"No token in {TOKENS} is named “{name}”, so nobody can answer here in that name."
    return Holder(name, warning, *near)
