"""Brings the stored world into line with a new definition, or refuses to start (law 21)."""

import json
from typing import Any

from pydantic_core import from_json

from bt_exec.kernel import keys
from bt_exec.kernel.prediction import Prediction
from bt_exec.kernel.records import CallRecord, FieldRecord, PredictionRecord, decode, encode
from bt_exec.kernel.transaction import Transaction
from bt_exec.kernel.world import World
from bt_exec.model.codec import as_json
from bt_exec.model.errors import Error, StoreError, describe
from bt_exec.model.migration import Migration

_ADVICE = "Declare unit.migration(NAME, world=...), or put the field back as it was."


def adopt(txn: Transaction) -> None:
    schema = txn.program.world
    stored = {
        key[len(keys.FIELDS) :]: decode(FieldRecord, text)
        for key, text in txn.view.scan(keys.FIELDS)
    }
    applied = json.loads(txn.view.get(keys.WORLD_MIGRATIONS) or "[]")
    due = [m for m in txn.program.unit.migrations.values() if m.world and m.name not in applied]
    if due and txn.meta.version:
        _migrate(txn, stored, due)
    else:
        _check(txn, stored)
    txn.view.put(keys.WORLD_MIGRATIONS, json.dumps(applied + [each.name for each in due]))
    txn.view.apply(schema.missing(txn.view))
    for name, codec in schema.values.items():
        txn.view.put(keys.FIELDS + name, encode(FieldRecord(codec.shape, name in schema.row_keys)))
    if due:
        _predict_again(txn)


def _check(txn: Transaction, stored: dict[str, FieldRecord]) -> None:
    """A field that is merely dropped stays in the store, so that a deploy can be rolled back."""
    schema = txn.program.world
    gone = [name for name, was in stored.items() if name not in schema.values and not was.is_idle]
    new = [name for name in schema.values if name not in stored]
    if gone and new:
        raise StoreError(
            f"the world has lost the field '{gone[0]}' and gained '{new[0]}', which would start "
            f"from its default. {_ADVICE}"
        )
    for name in gone:
        stored[name].is_idle = True
        txn.view.put(keys.FIELDS + name, encode(stored[name]))
    for name in (name for name in schema.values if name in stored):
        is_table = name in schema.row_keys
        if stored[name].is_table != is_table:
            raise StoreError(f"the world's '{name}' has changed to or from a table. {_ADVICE}")
        try:
            if not is_table:
                World(schema, txn.view).field(name)
            elif stored[name].shape != schema.values[name].shape:
                for key, _ in txn.view.scan(keys.rows(name)):
                    World(schema, txn.view).cell(key)
        except Error as error:
            raise StoreError(f"{error}. {_ADVICE}") from None


def _migrate(txn: Transaction, stored: dict[str, FieldRecord], due: list[Migration]) -> None:
    schema = txn.program.world
    data = {name: _data(txn, name, field) for name, field in stored.items() if not field.is_idle}
    for migration in due:
        assert migration.world is not None
        try:
            data = dict(migration.world(data))
        except Exception as error:
            raise StoreError(f"the migration '{migration.name}' raised {describe(error)}") from None
    problem = f"the world that the migration '{due[-1].name}' gives"
    if unknown := sorted(data.keys() - schema.values.keys()):
        raise StoreError(f"{problem} has '{unknown[0]}', which is no field. Remove it there.")
    for prefix in (keys.WORLD, keys.FIELDS):
        txn.view.apply({key: None for key, _ in txn.view.scan(prefix)})
    for name, value in data.items():
        try:
            txn.view.apply(_writes(txn, name, value))
        except Exception as error:
            raise StoreError(f"{problem} does not fit at '{name}': {describe(error)}") from None
    txn.record("world.migrated", migrations=[migration.name for migration in due])


def _data(txn: Transaction, name: str, field: FieldRecord) -> Any:
    if not field.is_table:
        return from_json(txn.view.get(keys.field(name)) or "null")
    prefix = keys.rows(name)
    return {
        _hashable(from_json(key[len(prefix) :])): from_json(text)
        for key, text in txn.view.scan(prefix)
    }


def _hashable(key: Any) -> Any:
    return tuple(map(_hashable, key)) if isinstance(key, list) else key


def _writes(txn: Transaction, name: str, value: Any) -> dict[str, str]:
    schema = txn.program.world
    codec = schema.values[name]
    if name not in schema.row_keys:
        return {keys.field(name): codec.dump(codec.load(as_json(value)))}
    rows = {
        schema.row(name, schema.row_keys[name].load(as_json(key))): codec.dump(
            codec.load(as_json(row))
        )
        for key, row in value.items()
    }
    return rows | {keys.field(name): str(len(rows))}


def _predict_again(txn: Transaction) -> None:
    """Unsettled calls must go on counting against the fields as they are now named (law 13)."""
    for key, text in list(txn.view.scan(keys.PREDICTED)):
        old = decode(PredictionRecord, text)
        call = CallRecord("", "", "", old.tool, old.arguments, 0)
        try:
            arguments = txn.program.contracts[old.tool].tool.arguments.load(old.arguments)
            record = Prediction(txn, call, arguments).record
        except Exception as error:
            raise StoreError(
                f"an unsettled call of {old.tool} cannot be counted in the migrated world: "
                f"{describe(error)}. Settle it under the old code first."
            ) from None
        txn.view.put(key, encode(record or old))
