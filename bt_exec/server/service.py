"""What every route works with: the executive, and who may speak to it."""

from collections import Counter
from typing import Annotated

from fastapi import Depends, Request

from bt_exec.drivers.rows import Run
from bt_exec.model.errors import Error, StoreError
from bt_exec.server.backend import Backend
from bt_exec.server.backlog import Backlog
from bt_exec.server.identity import Caller, Identities
from bt_exec.server.problems import Refusal


class Service:
    def __init__(self, executive: Backend, identities: Identities) -> None:
        self.executive = executive
        self.identities = identities
        self.program = executive.program
        self.backlog = Backlog(self.program)
        self.streams: Counter[str] = Counter()
        self.is_closing = False
        routes = self.program.routes.values()
        self._sources = {source for route in routes for source in route.signal.__signal_sources__}

    def caller(self, name: str) -> Caller:
        roles = [role for role, people in self.executive.roles().items() if name in people]
        rights = self.identities.rights_of(
            name, holds_a_role=bool(roles), is_a_source=name in self._sources
        )
        return Caller(name, roles, rights)

    def rearming_roles(self, switch: str, run: str | None) -> list[str]:
        """Empty if the kernel may let anyone re-arm it. The right to operate then decides."""
        if switch in self.program.trackers and not run:
            return []
        roles = [rule.role for rule in self.program.latch_rules.values() if rule.name == switch]
        return sorted({role for role in roles if role}) if all(roles) else []

    def run(self, id_or_key: str) -> Run:
        try:
            return self.executive.run(id_or_key)
        except StoreError:
            raise
        except Error as error:
            raise Refusal(404, str(error)) from None


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]
