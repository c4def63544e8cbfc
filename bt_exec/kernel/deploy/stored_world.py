"""Brings the stored world into line with a new definition, or refuses to start (law 21)."""

import hashlib
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from bt_exec.kernel.safety.prediction import Prediction
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import CallRecord, FieldRecord, PredictionRecord, decode, encode
from bt_exec.kernel.state.view import Overlay
from bt_exec.kernel.state.world import World
from bt_exec.kernel.upgrade import fields
from bt_exec.kernel.upgrade.losses import Loss
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.model.errors import Error, StoreError, describe
from bt_exec.model.migration import Migration
from bt_exec.model.values import redaction
from bt_exec.model.values.codec import as_json
from bt_exec.model.values.given import as_stored

_ADVICE = "Declare unit.migration(NAME, world=...), or put the field back as it was."


def adopt(txn: Transaction, due: list[Migration]) -> list[Loss]:
    """Returns the stored fields that this code would drop, once those migrations are applied."""
    schema = txn.program.world
    stored = {
        key[len(keys.FIELDS) :]: decode(FieldRecord, text)
        for key, text in txn.view.scan(keys.FIELDS)
    }
    due = [each for each in due if each.world or each.names_fields]
    lost = {
        loss.subject: loss for loss in (_migrate(txn, stored, due) if due else _check(txn, stored))
    }
    txn.view.apply(schema.missing(txn.view))
    # A field that is gone stays in the store, so that a deploy can be rolled back.
    for name in (gone := [name for name in stored if name not in schema.values]):
        if txn.view.get(keys.field(name)) is not None:
            txn.view.put(keys.FIELDS + name, encode(replace(stored[name], is_idle=True)))
    defaults = schema.missing(Overlay())
    for name, codec in schema.values.items():
        field = FieldRecord(codec.shape, name in schema.row_keys)
        is_fixed = not field.is_table or defaults[keys.field(name)] == "0"
        field.default = _digest(defaults[keys.field(name)]) if is_fixed else ""
        txn.view.put(keys.FIELDS + name, encode(field))
    if not lost and (due or any(not stored[name].is_idle for name in gone)):
        _predict_again(txn)
    try:
        if not lost:
            World(schema, txn.view, writable=True).validate([*map(keys.field, schema.values)])
    except Error as error:
        raise StoreError(f"{error}. Declare unit.migration(NAME, world=...) to mend it.") from None
    return [*lost.values()]


def _digest(stored: str | None) -> str:
    return hashlib.sha256(str(stored).encode()).hexdigest()[:12]


def _check(txn: Transaction, stored: dict[str, FieldRecord]) -> Iterator[Loss]:
    schema = txn.program.world
    for name, was in stored.items():
        if name not in schema.values:
            if not (was.is_idle or was.default == _digest(txn.view.get(keys.field(name)))):
                yield fields.loss((name,), [new for new in schema.values if new not in stored])
            continue
        is_table, codec = name in schema.row_keys, schema.values[name]
        if was.is_table != is_table:
            raise StoreError(f"the world's '{name}' has changed to or from a table. {_ADVICE}")
        if is_table and was.shape == codec.shape:
            continue
        cells = txn.view.scan(keys.rows(name)) if is_table else [(keys.field(name), "")]
        for key, _ in cells:
            try:
                World(schema, txn.view).cell(key)
            except Error as error:
                raise StoreError(f"{error}. {_ADVICE}") from None
            path = (name, fields.EACH) if is_table else (name,)
            yield from fields.lost(codec, txn.view.get(key) or "null", path)


def _migrate(
    txn: Transaction, stored: dict[str, FieldRecord], due: list[Migration]
) -> Iterator[Loss]:
    schema = txn.program.world
    data = {name: _data(txn, name, field) for name, field in stored.items() if not field.is_idle}
    for migration in due:
        try:
            if not migration.tree:
                fields.migrate(data, migration)
            data = dict(migration.world(data)) if migration.world else data
        except Exception as error:
            raise StoreError(f"the migration '{migration.name}' raised {describe(error)}") from None
    retired = {subject.name for each in due for subject in each.retires if subject.kind == "field"}
    for name, field in stored.items():
        if name in data or not (field.is_idle or name in retired - schema.values.keys()):
            gone = [keys.FIELDS + name, keys.field(name), *dict(txn.view.scan(keys.rows(name)))]
            txn.view.apply(dict.fromkeys(gone))
    for name, value in data.items():
        if name not in schema.values:
            yield fields.loss((name,), [new for new in schema.values if new not in data])
            continue
        is_table = name in schema.row_keys
        try:
            txn.view.apply(_writes(txn, name, value))
            for cell in value.values() if is_table else [value]:
                path = (name, fields.EACH) if is_table else (name,)
                yield from fields.lost(schema.values[name], as_json(cell), path)
        except Exception as error:
            raise StoreError(
                f"the world that the migration '{due[-1].name}' gives does not fit at '{name}': "
                f"{describe(error)}"
            ) from None
    txn.record(facts.WorldMigrated(migrations=[migration.name for migration in due]))


def _data(txn: Transaction, name: str, field: FieldRecord) -> Any:
    if not field.is_table:
        return redaction.opened(txn.view.get(keys.field(name)) or "null")
    prefix = keys.rows(name)
    return {
        _hashable(redaction.opened(key[len(prefix) :])): redaction.opened(text)
        for key, text in txn.view.scan(prefix)
    }


def _hashable(key: Any) -> Any:
    return tuple(map(_hashable, key)) if isinstance(key, list) else key


def _writes(txn: Transaction, name: str, value: Any) -> dict[str, str]:
    schema = txn.program.world
    codec = schema.values[name]
    if name not in schema.row_keys:
        return {keys.field(name): codec.dump(codec.load(as_stored(value)))}
    rows = {
        schema.row(name, schema.row_keys[name].load(as_json(key))): codec.dump(
            codec.load(as_stored(row))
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
