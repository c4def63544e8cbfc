"""An administrator gives a role to a person, or takes it away."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, Field

from bt_exec.commands.declaring import LONGEST_NAME, Argument, Driver, R, command, name_of
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import RoleRecord, encode
from bt_exec.kernel.work.asked import Asked
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger.facts import Fact, InputDeclined
from bt_exec.model.errors import Error, brief
from bt_exec.query.records import Records


class RoleChanged(Fact):
    KIND = "role.changed"
    role: str
    holders: list[str]
    by: str


class RoleRefused(InputDeclined):
    KIND = "role.refused"


@dataclass(frozen=True)
class RoleChangeAsked(Asked):
    KIND = "role.asked"
    role: str
    person: str
    holds: bool
    by: str

    def apply(self, txn: Transaction) -> None:
        record = read(txn.view, RoleRecord, keys.role(self.role))
        whom = brief(self.person, 60)
        if record is None or record.declared is None:
            txn.decline(RoleRefused("unknown", f"the unit has no role '{brief(self.role, 60)}'"))
        elif not self.person:
            txn.decline(RoleRefused("invalid", "the person has no name"))
        elif (self.person in record.holders) == self.holds:
            standing = "already holds" if self.holds else "does not hold"
            txn.decline(RoleRefused("resolved", f"{whom} {standing} the role {self.role}"))
        else:
            record.changes[self.person] = self.holds
            txn.view.put(keys.role(self.role), encode(record))
            txn.record(RoleChanged(role=self.role, holders=record.holders, by=self.by))


def _a_name(text: str) -> str:
    if text != text.strip() or not text.isprintable():
        raise ValueError("a name is printable, with no space at either end")
    return text


def _require_the_role(store: Records, role: str, person: str) -> None:
    if role not in store.roles():
        raise Error(f"the unit has no role '{brief(role, 60)}'. `bt-exec roles` lists them.")


Role = Annotated[str, Argument("ROLE", "As `roles` lists it.")]
Person = Annotated[
    str,
    Argument("PERSON", "The name that they give to --as, or their token's."),
    Field(min_length=1, max_length=LONGEST_NAME),
    AfterValidator(_a_name),
]


@command(
    "/roles/assign", right="administer", words="assign {role} to {person}", check=_require_the_role
)
def assign(self: Driver[R], role: Role, person: Person, *, by: str) -> R:
    """Let a person hold a role, whatever the code says now or later."""
    return self._submit(RoleChangeAsked(brief(role), name_of(person), True, name_of(by)))


@command(
    "/roles/unassign",
    right="administer",
    words="unassign {role} from {person}",
    check=_require_the_role,
)
def unassign(self: Driver[R], role: Role, person: Person, *, by: str) -> R:
    """Take a role from a person, whatever the code says now or later."""
    return self._submit(RoleChangeAsked(brief(role), name_of(person), False, name_of(by)))
