"""Who holds each role: those whom the code names, with the changes that operators have made."""

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import RoleRecord, decode, encode
from bt_exec.kernel.state.view import View
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.ledger.events import RoleChangeAsked
from bt_exec.model.errors import brief


def holders(view: View) -> dict[str, list[str]]:
    records = (decode(RoleRecord, text) for _, text in view.scan(keys.ROLES))
    return {record.name: record.holders for record in records if record.declared is not None}


def holds(txn: Transaction, person: str, role: str) -> bool:
    record = read(txn.view, RoleRecord, keys.role(role))
    return record is not None and person in record.holders


def adopt(txn: Transaction) -> None:
    """An operator's change outlives every deploy, so that none brings back someone who left."""
    stored = (decode(RoleRecord, text) for _, text in txn.view.scan(keys.ROLES))
    changes = {record.name: record.changes for record in stored}
    declared = txn.program.unit.roles
    for name in [*changes, *declared]:
        people = [*declared[name]] if name in declared else None
        txn.view.put(keys.role(name), encode(RoleRecord(name, people, changes.get(name, {}))))


def change(txn: Transaction, event: RoleChangeAsked) -> None:
    record = read(txn.view, RoleRecord, keys.role(event.role))
    person = brief(event.person, 60)
    if record is None or record.declared is None:
        txn.decline(facts.RoleRefused("unknown", f"the unit has no role '{brief(event.role, 60)}'"))
    elif not event.person:
        txn.decline(facts.RoleRefused("invalid", "the person has no name"))
    elif (event.person in record.holders) == event.holds:
        standing = "already holds" if event.holds else "does not hold"
        txn.decline(facts.RoleRefused("resolved", f"{person} {standing} the role {event.role}"))
    else:
        record.changes[event.person] = event.holds
        txn.view.put(keys.role(event.role), encode(record))
        txn.record(facts.RoleChanged(role=event.role, holders=record.holders, by=event.by))
