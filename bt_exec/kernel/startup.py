"""What happens when a driver takes over a unit's state, new or recovered."""

import json

from bt_exec.kernel import (
    attempts,
    keys,
    latches,
    properties,
    reflexes,
    restores,
    roles,
    runs,
    sketch,
    stored_world,
    wakeups,
)
from bt_exec.kernel.events import Started
from bt_exec.kernel.records import ReflexRecord, decode
from bt_exec.kernel.transaction import Transaction
from bt_exec.kernel.tree import Tree
from bt_exec.kernel.view import View
from bt_exec.model.errors import StoreError


def started(view: View, identity: str) -> Started:
    """The event with which a driver takes over this state. It says if the state is a backup."""
    taken = view.get(keys.BACKUP)
    return Started(identity, backup=None if taken is None else int(taken))


def start(txn: Transaction, event: Started) -> None:
    meta, program = txn.meta, txn.program
    if not meta.unit:
        meta.unit, meta.identity = program.unit.name, event.identity
        meta.partition = event.partition
    adopt(txn)
    if event.backup is not None:
        restores.begin(txn, event.backup)
    attempts.lost_in_a_crash(txn, event)
    if event.was_down:
        latches.interrupt_dwells(txn)
    reflexes.review(txn)
    for tree in program.standing:
        _stand(txn, tree)


def adopt(txn: Transaction) -> None:
    """Make the state this definition's, or refuse it."""
    meta, program = txn.meta, txn.program
    if meta.unit != program.unit.name:
        raise StoreError(
            f"this store belongs to the unit '{meta.unit}', not '{program.unit.name}'. "
            "Use another store."
        )
    if meta.version != program.version:
        _adopt_definition(txn)


def _stand(txn: Transaction, tree: Tree) -> None:
    """Start a standing tree's run, unless one is under way. Its key is the tree's name."""
    index = keys.run_with_key(tree.name, tree.name)
    if (run_id := txn.view.get(index)) and not runs.is_over(txn, run_id):
        return
    run = runs.start(txn, tree, [txn.meta.identity, txn.meta.runs], tree.name)
    run.state = tree.first_state()
    txn.view.put(index, run.id)


def _adopt_definition(txn: Transaction) -> None:
    program = txn.program
    stored_world.adopt(txn)
    roles.adopt(txn)
    txn.record("definition.adopted", previous=txn.meta.version or None, foreign=program.foreign())
    txn.meta.version = program.version
    txn.view.put(keys.definition(program.version), json.dumps(program.outline))
    txn.view.put(keys.migrations(program.version), json.dumps([*program.unit.migrations]))
    txn.view.put(keys.sketch(program.version), json.dumps(sketch.of_program(program)))
    wakeups.changed(txn, keys.DEFINITION_TOPIC)
    properties.adopt(txn)
    latches.adopt(txn)
    declared = {keys.reflex(name) for name in program.reflexes}
    for key, text in list(txn.view.scan(keys.REFLEXES)):
        # The reflex may be gone, or close other scopes now, so held calls are judged again.
        wakeups.changed(txn, key)
        if key not in declared and decode(ReflexRecord, text).holds:
            txn.load_or_new(ReflexRecord, key).holds = False
