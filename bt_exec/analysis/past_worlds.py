"""The world as it was after each change, with masks for its secrets.

The ledger has a summary of each change, which needs no code but cuts long values. A replay gives
the whole world in its own types, but needs the unit and a ledger that is whole.
"""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from bt_exec.drivers.restepping import is_told_alike, retold
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.view import Overlay, Row, View, first
from bt_exec.kernel.state.world import World
from bt_exec.model.clock import to_datetime
from bt_exec.model.errors import Error
from bt_exec.model.values import redaction
from bt_exec.model.values.secrets import masked
from bt_exec.query.records import Records, UnitRecords, meta_of

Past = Iterator[tuple[datetime, Any]]
"""Each world is good only until the next is asked for."""

_CUT = "…"


class NotRecorded(Error):
    """The ledger's summary lacks a value that has changed."""


class NotReplayable(Error):
    """The unit is not at hand, or does not write this ledger again."""


class Unknown(LookupError):
    """The field had a value then, but the ledger has not yet said which."""


class Recorded(dict[Any, Any]):
    """JSON data whose members are attributes too, as the model's fields were."""

    def __getattribute__(self, name: str) -> Any:
        return self[name] if name in self else super().__getattribute__(name)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"the data has no '{name}'. It has: {', '.join(map(str, self))}")

    def __getitem__(self, name: Any) -> Any:
        if (value := super().__getitem__(name)) is Unknown:
            raise Unknown(name)
        if value is NotRecorded:
            raise NotRecorded(f"the ledger has only a summary of '{name}'")
        return value


def recorded(records: Records) -> Past:
    """A table's rows are those that have changed."""
    world, tables, began = _before_any_change(records)
    for entry in records._entries(kind="world.changed"):
        if began is not None and entry.instant > began:
            yield to_datetime(began), world
        changes, began = entry.data["changes"], None
        if _CUT in changes:
            dict.update(world, dict.fromkeys(world, NotRecorded))
        for name, value in changes.items():
            field, is_a_row, row = name.partition("[")
            if not is_a_row and name != _CUT:
                world[name] = _as_recorded(value)
            elif is_a_row and _CUT not in changes and not row.endswith(f"{_CUT}]"):
                tables.setdefault(field, Recorded())[_key(row[:-1])] = _as_recorded(value)
                if dict.get(world, field) is not NotRecorded:
                    world[field] = tables[field]
        yield to_datetime(entry.instant), world
    if began is not None:
        yield to_datetime(began), world


def replayed(records: Records) -> Past:
    if not isinstance(records, UnitRecords):
        raise NotReplayable("a store has no code to replay it. Use bt.Simulator.load(unit, store)")
    program, state = records._program, Overlay()
    shown, began = _Masked(state), None
    with records._snapshot() as view:
        if meta_of(view).pruned_before is not None:
            raise NotReplayable("a pruned ledger cannot be replayed")
        for entry, again in retold(program, records._entries(), view, state):
            if entry is None or not (entry.seq == 1 or entry.kind == "world.changed"):
                continue
            if not is_told_alike(entry, again and again._replace(version=entry.version)):
                raise NotReplayable(f"this definition does not write entry {entry.seq} again")
            if entry.seq == 1:
                began = entry.instant, _Masked(state.fork())
                continue
            if began and entry.instant > began[0]:
                yield to_datetime(began[0]), World(program.world, began[1]).model
            began = None
            yield to_datetime(entry.instant), World(program.world, shown).model
    if began:
        yield to_datetime(began[0]), World(program.world, began[1]).model


def _before_any_change(records: Records) -> tuple[Recorded, dict[str, Recorded], int | None]:
    """Each field with its first value, where that is known; the tables; and the first instant."""
    changed = {n for entry in records._entries(kind="world.changed") for n in entry.data["changes"]}
    start = next(records._entries(), None)
    world, tables = Recorded(), dict[str, Recorded]()
    with records._snapshot() as view:
        pruned_before = meta_of(view).pruned_before
        is_whole = pruned_before is None
        schema = records._program.world if isinstance(records, UnitRecords) and is_whole else None
        defaults = schema.missing(Overlay()) if schema else {}
        for name, text in _fields(view):
            if first(view, keys.rows(name)) or any(n.startswith(f"{name}[") for n in changed):
                world[name] = tables[name] = _Rows()
            elif name in changed or _CUT in changed:
                default = defaults.get(keys.field(name))
                world[name] = _data(redaction.shown(default)) if default else Unknown
            else:
                world[name] = _data(redaction.shown(text))
    return world, tables, pruned_before or (start.instant if start else None)


class _Rows(Recorded):
    def __missing__(self, key: object) -> None:
        raise Unknown(key)


def _fields(view: View) -> Iterator[tuple[str, str]]:
    """Without reading the rows of tables."""
    after = ""
    while rows := first(view, keys.WORLD, 1, after):
        [(key, text)] = rows
        name = keys.field_in(key)
        yield from [(name, text)] if key == keys.field(name) else ()
        after = key if key == keys.field(name) else keys.rows(name) + "\U0010ffff"


def _as_recorded(value: Any) -> Any:
    return NotRecorded if isinstance(value, str) and value.endswith(_CUT) else _data(value)


def _data(value: Any) -> Any:
    if isinstance(value, dict):
        return Recorded({name: _data(part) for name, part in value.items()})
    return [*map(_data, value)] if isinstance(value, list) else value


def _key(text: str) -> Any:
    key = json.loads(text)
    return text if isinstance(key, dict | list) else key


class _Masked:
    def __init__(self, view: View) -> None:
        self._view = view

    def get(self, key: str) -> str | None:
        text = self._view.get(key)
        return text and masked(text)

    def scan(self, prefix: str, after: str = "") -> Iterator[Row]:
        return ((key, masked(text)) for key, text in self._view.scan(prefix, after))
