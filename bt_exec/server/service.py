"""What every route works with: the executive, and who may speak to it."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import Depends, Request

from bt_exec.adapters.mcp.serving.calls import Calls, gateways_of
from bt_exec.adapters.polling import Poller
from bt_exec.model.errors import Error, StoreError, needs_extra
from bt_exec.query.people import is_named_in_a_role
from bt_exec.query.rows import Run
from bt_exec.query.safeguards import rearming_roles
from bt_exec.server.backend import Backend
from bt_exec.server.backlog import Backlog
from bt_exec.server.identity import Caller, Identities
from bt_exec.server.lanes import Lanes
from bt_exec.server.problems import Refusal
from bt_exec.server.turned_away import TurnedAway

if TYPE_CHECKING:
    from bt_exec.adapters.mcp.serving.http import StreamableHttp

WAITS_OF_A_NAME = 256


class Service:
    def __init__(self, executive: Backend, identities: Identities) -> None:
        self.executive = executive
        self.identities = identities
        self.program = executive.program
        self.backlog = Backlog(self.program)
        self.lanes = Lanes(executive)
        self.doorway = asyncio.Lock()
        """Keeps requests with signals in their order while their senders are looked up."""
        self.streams: Counter[str] = Counter()
        self.turned_away = TurnedAway()
        self.is_closing = False
        self.poller = Poller(executive)
        self._waits: Counter[str] = Counter()
        self.gateways = gateways_of(self.program)
        self.mcp = self._new_mcp() if self.gateways and identities.agents else None

    def _new_mcp(self) -> "StreamableHttp":
        with needs_extra("agents"):
            from bt_exec.adapters.mcp.serving.http import StreamableHttp

        executive = self.executive
        return StreamableHttp(self.program, Calls(executive, executive._submit, self.poller))

    @contextmanager
    def place_to_wait(self, name: str) -> Iterator[None]:
        """For a request that waits for a call or a run. Only the event loop's thread uses it."""
        if self._waits[name] >= WAITS_OF_A_NAME:
            raise Refusal(429, f"{name} has {WAITS_OF_A_NAME} requests waiting")
        self._waits[name] += 1
        try:
            yield
        finally:
            self._waits[name] -= 1

    def caller(self, name: str) -> Caller:
        roles = [role for role, people in self.executive.roles().items() if name in people]
        return Caller(name, roles, self.identities.rights_of(name, holds_a_role=bool(roles)))

    def is_a_person(self, name: str) -> bool:
        """One who has lost a role still is, or losing it would let their token send more.

        An agent counts as one, or it could send the all-clear that lifts a reflex.
        """
        if name in self.identities.agents:
            return True
        # On Temporal the stored roles lag behind the code until a worker has taken a step.
        is_in_the_code = any(name in people for people in self.program.unit.roles.values())
        if self.identities.rights_of(name, holds_a_role=is_in_the_code):
            return True
        return is_named_in_a_role(self.executive, name)

    def rearming_roles(self, switch: str, run: str | None) -> list[str]:
        """If there are none, the right to operate decides."""
        return rearming_roles(self.executive, self.program, switch, run)

    def result_schema(self, tool: str) -> Any:
        """None if the code no longer has the tool."""
        contract = self.program.contracts.get(tool)
        return contract and contract.tool.result.schema

    def run(self, id_or_key: str) -> Run:
        try:
            return self.executive.run(id_or_key)
        except StoreError:
            raise
        except Error as error:
            raise Refusal(404, str(error)) from None

    def run_if_kept(self, id_or_key: str) -> Run | None:
        try:
            return self.run(id_or_key)
        except Refusal:
            return None


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]
