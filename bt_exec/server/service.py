"""What every route works with: the executive, and who may speak to it."""

import asyncio
from collections import Counter
from typing import Annotated

from fastapi import Depends, Request

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import RoleRecord, SwitchRecord, decode
from bt_exec.model.errors import Error, StoreError
from bt_exec.query.records import meta_of
from bt_exec.query.rows import Run
from bt_exec.server.backend import Backend
from bt_exec.server.backlog import Backlog
from bt_exec.server.identity import Caller, Identities
from bt_exec.server.lanes import Lanes
from bt_exec.server.problems import Refusal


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
        self.is_closing = False

    def caller(self, name: str) -> Caller:
        roles = [role for role, people in self.executive.roles().items() if name in people]
        return Caller(name, roles, self.identities.rights_of(name, holds_a_role=bool(roles)))

    def is_a_person(self, name: str) -> bool:
        """One who has lost a role still is, or losing it would let their token send more."""
        # On Temporal the stored roles lag behind the code until a worker has taken a step.
        is_in_the_code = any(name in people for people in self.program.unit.roles.values())
        if self.identities.rights_of(name, holds_a_role=is_in_the_code):
            return True
        with self.executive._snapshot() as view:
            roles = [decode(RoleRecord, text) for _, text in view.scan(keys.ROLES)]
        return any(name in (role.declared or ()) or name in role.changes for role in roles)

    def rearming_roles(self, switch: str, run: str | None) -> list[str]:
        """Empty if the kernel may let anyone re-arm it. The right to operate then decides.

        Switches in several places may share a name, so those that have tripped are the ones asked.
        """
        with self.executive._snapshot() as view:
            if not run and (
                switch in meta_of(view).set_aside or view.get(keys.property_error(switch))
            ):
                return []
            stored = [decode(SwitchRecord, text) for _, text in view.scan(keys.switches(run or ""))]
        rules = self.program.switch_policies
        tripped = {each.rule for each in stored if each.is_engaged and each.name == switch}
        named = {id: rule.role for id, rule in rules.items() if rule.name == switch}
        roles = [named.get(id) for id in tripped or named]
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
