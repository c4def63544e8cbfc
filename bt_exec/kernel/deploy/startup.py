"""What happens when a driver takes over a unit's state, new or recovered."""

import json

from bt_exec.kernel.build import sketch
from bt_exec.kernel.calls import attempts, requests, restores
from bt_exec.kernel.deploy import migrations, protections, stored_world, succession
from bt_exec.kernel.flow import reflexes, standing
from bt_exec.kernel.safety import predicted, properties, roles, switches
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import encode
from bt_exec.kernel.state.view import View
from bt_exec.kernel.upgrade import losses
from bt_exec.kernel.work import wakeups
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.ledger.events import Started
from bt_exec.model.errors import StoreError
from bt_exec.model.exposure import hiding_secrets


def started(view: View, identity: str) -> Started:
    """The event with which a driver takes over this state. It says if the state is a backup."""
    taken = view.get(keys.BACKUP)
    return Started(identity, backup=None if taken is None else int(taken))


def start(txn: Transaction, event: Started) -> None:
    meta, program = txn.meta, txn.program
    if not meta.unit:
        meta.unit, meta.identity = program.unit.name, event.identity
        meta.partition = event.partition
    meta.is_a_partition |= event.calls_survive
    adopt(txn)
    if meta.pruning and not meta.pruning.rows_kept:
        # It may be of a release that did not note which runs can take which signals.
        meta.pruning.stage, meta.pruning.cursor = 0, ""
    if event.backup is not None:
        restores.begin(txn, event.backup)
    attempts.lost_in_a_crash(txn, event)
    if event.was_down:
        switches.interrupt_dwells(txn)
    reflexes.review(txn)
    for tree in program.standing:
        standing.stand(txn, tree)


@hiding_secrets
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


def _adopt_definition(txn: Transaction) -> None:
    program = txn.program
    has_renamed = _keep_protections(txn)
    predicted.adopt(txn)
    roles.adopt(txn)
    requests.adopt(txn)
    txn.record(
        facts.DefinitionAdopted(previous=txn.meta.version or None, foreign=program.foreign())
    )
    txn.meta.version = program.version
    txn.view.put(keys.definition(program.version), json.dumps(program.outline))
    txn.view.put(keys.migrations(program.version), json.dumps([*program.unit.migrations]))
    txn.view.put(keys.sketch(program.version), json.dumps(sketch.of_program(program)))
    if has_renamed:
        migrations.follow_the_unit(txn)
    wakeups.changed(txn, keys.DEFINITION_TOPIC)
    properties.adopt(txn)
    switches.adopt(txn, [standing.latest_run(txn, tree.name) for tree in program.standing])
    for key, _ in list(txn.view.scan(keys.REFLEXES)):
        # It may close other scopes now, so held calls are judged again.
        wakeups.changed(txn, key)


def _keep_protections(txn: Transaction) -> bool:
    """Apply the migrations of the whole unit, once each. Returns whether any renames."""
    declared = txn.program.unit.migrations
    applied = json.loads(txn.view.get(keys.UNIT_MIGRATIONS) or "[]")
    pending = [m for m in declared.values() if (m.world or not m.tree) and m.name not in applied]
    txn.view.put(keys.UNIT_MIGRATIONS, json.dumps(applied + [each.name for each in pending]))
    due = pending if txn.meta.version else []
    of_the_unit = [migration for migration in due if not migration.tree]
    old, new = protections.of_store(txn), protections.of_program(txn.program)
    protections.note_held_calls(txn, old)
    for migration in of_the_unit:
        succession.apply(txn, migration, old)
    lost = stored_world.adopt(txn, due)
    for subject in (subject for migration in of_the_unit for subject in migration.accepts):
        succession.accept(txn, subject, old, new)
    if lost := [*lost, *protections.losses(txn, old, new)]:
        raise losses.DeployRefused(
            [*{loss.subject: loss for loss in lost}.values()], {*applied, *declared}
        )
    succession.drop_idle_budgets(txn, old)
    txn.view.put(keys.PROTECTIONS, encode(new))
    if names := [m.name for m in of_the_unit if m.renames or m.retires or m.accepts]:
        txn.record(facts.DefinitionMigrated(migrations=names))
    return any(migration.renames for migration in of_the_unit)
