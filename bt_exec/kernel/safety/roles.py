"""Who holds each role: those whom the code names, with the changes that operators have made."""

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import RoleRecord, decode, encode
from bt_exec.kernel.state.view import View
from bt_exec.kernel.work.transaction import Transaction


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
