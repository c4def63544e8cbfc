"""The world as it was after each change, with masks for its secrets.

The ledger has a summary of each change, which needs no code but cuts long values. A replay gives
the whole world in its own types, but needs the unit and a ledger that is whole.
"""

import json
from collections.abc import Iterator
from datetime import datetime
from itertools import chain, takewhile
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
    """A table's rows are those that have changed. Nothing is known across what was pruned."""
    with records._snapshot() as view:
        pruned_before = meta_of(view).pruned_before
    if (start := next(records._entries(), None)) is None:
        return
    whole_from = start.instant if pruned_before is None else pruned_before
    known = _known_at(records, whole_from, has_defaults=pruned_before is None)
    world, last = _unknown(known), start
    for entry in takewhile(lambda entry: entry.instant < whole_from, records._entries()):
        if entry.seq > last.seq + 1:
            yield to_datetime(last.instant), (world := _unknown(known))
        if (last := entry).kind == "world.changed":
            yield to_datetime(entry.instant), _changed(world, entry.data["changes"])
    if last.instant < whole_from:
        yield to_datetime(last.instant), _unknown(known)
    changes = (e for e in records._entries(kind="world.changed") if e.instant >= whole_from)
    # A default that was replaced at once would only be a spike.
    if (first_change := next(changes, None)) is None or first_change.instant > whole_from:
        yield to_datetime(whole_from), known
    for entry in chain([first_change] if first_change else [], changes):
        yield to_datetime(entry.instant), _changed(known, entry.data["changes"])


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


def _known_at(records: Records, instant: int, *, has_defaults: bool) -> Recorded:
    """A field that has not changed since is as it is now. Any other was at its default, at best."""
    later = (e for e in records._entries(kind="world.changed") if e.instant >= instant)
    changed = {name for entry in later for name in entry.data["changes"]}
    tables = {name.partition("[")[0] for name in changed if "[" in name}
    defaults, world = {}, Recorded()
    if has_defaults and isinstance(records, UnitRecords):
        defaults = records._program.world.missing(Overlay())
    with records._snapshot() as view:
        for name, text in _fields(view):
            if name in tables or first(view, keys.rows(name)):
                world[name] = _Rows()
            else:
                then = defaults.get(keys.field(name)) if {name, _CUT} & changed else text
                world[name] = _data(redaction.shown(then)) if then else Unknown
    return world


def _unknown(world: Recorded) -> Recorded:
    fields = dict.items(world)
    return Recorded({name: _Rows() if type(was) is _Rows else Unknown for name, was in fields})


def _changed(world: Recorded, changes: dict[str, Any]) -> Recorded:
    if _CUT in changes:
        # The summary does not say which others have changed.
        dict.update(world, dict.fromkeys(world, NotRecorded))
    for name, value in changes.items():
        field, is_a_row, row = name.partition("[")
        if not is_a_row and name != _CUT:
            world[name] = _as_recorded(value)
        elif type(table := dict.get(world, field)) is _Rows and not row.endswith(f"{_CUT}]"):
            table[_key(row[:-1])] = _as_recorded(value)
    return world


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
