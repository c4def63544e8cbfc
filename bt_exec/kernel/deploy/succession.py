"""Renames and retires what a store holds for the whole unit, as a migration says (law 21).

It works on rows, before the step has loaded any record. `old` is what the earlier definition
protected, and is kept in step. A new name of None retires.
"""

from collections.abc import Callable, Iterator, Mapping, Set
from functools import partial
from typing import TypeVar

from bt_exec.kernel.deploy import protections
from bt_exec.kernel.flow import reflexes, standing
from bt_exec.kernel.safety import switches
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import (
    BudgetRecord,
    CallRecord,
    Protections,
    ReflexRecord,
    RunRecord,
    SwitchRecord,
    decode,
    encode,
)
from bt_exec.kernel.work import wakeups
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.model.errors import StoreError
from bt_exec.model.migration import Kind, Migration, Subject, staying_of

V = TypeVar("V")
NewNames = Mapping[str, str | None]
Moves = list[tuple[str, str | None, str]]
"""Rows, each with its old key, its new key and its text."""


def apply(txn: Transaction, migration: Migration, old: Protections) -> None:
    for kind, follow in _FOLLOW.items():
        if names := {s.name: new for s, new in migration.new_names.items() if s.kind == kind}:
            try:
                follow(txn, names, old)
            except FileExistsError as taken:
                raise StoreError(
                    f"the migration '{migration.name}' would rename a {kind} over one that is in "
                    f"use ({taken}). Retire that one in the same migration, or choose another name."
                ) from None


def accept(txn: Transaction, subject: Subject, old: Protections, new: Protections) -> None:
    """What is stored goes on as it is under the changed code."""
    name = subject.name
    if subject.kind == "tree" and name in new.keys:
        old.keys = new.keys | old.keys | {name: new.keys[name]}
    elif subject.kind == "budget" and name in new.windows:
        old.windows[name], old.spenders[name] = new.windows[name], []
    elif subject.kind == "partitions of":
        old.partitioning = new.partitioning
    elif subject.kind == "order":
        old.orders.pop(name, None)
    elif subject.kind == "switch":
        old.switches.pop(name, None)
    elif subject.kind == "property" and (tracker := txn.program.trackers.get(name)):
        if old.properties.pop(name, [""])[0] == tracker.form:
            txn.view.put(keys.property_shape(name), tracker.shape)
    elif subject.kind == "reflex" and name in txn.program.reflexes:
        record = read(txn.view, ReflexRecord, keys.reflex(name))
        if record and record.holds and (onset := reflexes.onset_key(txn, name)) is not None:
            record.onset_key = onset
            txn.view.put(keys.reflex(name), encode(record))


def drop_idle_budgets(txn: Transaction, old: Protections) -> None:
    """Those that are gone with nothing in their windows, which the next deploy could not tell."""
    gone = [name for name in old.windows if name not in txn.program.unit.budgets]
    if stored := [name for name in gone if txn.view.get(keys.budget(name)) is not None]:
        _budgets(txn, dict.fromkeys(stored), old)


def _trees(txn: Transaction, names: NewNames, old: Protections) -> None:
    """A retired tree's keys stay, so that they count again if it comes back."""
    staying = staying_of(names, txn.program.trees)
    for name, new in names.items():
        if new and name not in staying and (last := standing.latest_run(txn, name)):
            paths = [switch.rule[1:] for switch in switches.engaged_in(txn, last).values()]
            root = keys.part(name)
            _switches(txn, {path: keys.part(new) + path.removeprefix(root) for path in paths}, old)
    renamed = {keys.part(name): new for name, new in names.items() if new}
    stands = {tree.name for tree in txn.program.standing}
    moved: dict[str, tuple[str, str]] = {}
    for key, run_id in txn.view.scan(keys.KEYED) if renamed else ():
        run_key, tree = key.removeprefix(keys.KEYED).split("/")
        if to := renamed.get(tree):
            run_key = to if to in stands else keys.name_in(run_key)
            moved[key] = keys.run_with_key(to, run_key), run_id
    txn.view.apply({key: None for key in moved if keys.name_in(key.split("/")[2]) not in staying})
    for key, run_id in moved.values():
        txn.view.put(key, max(run_id, txn.view.get(key) or run_id, key=keys.run))
    old.keys = _rekeyed(old.keys, names, staying)
    old.switches = {
        s: [*_rekeyed(dict.fromkeys(t), names, staying)] for s, t in old.switches.items()
    }


def _budgets(txn: Transaction, names: NewNames, old: Protections) -> None:
    for new in filter(None, names.values()):
        if read(txn.view, BudgetRecord, keys.budget(new)) == BudgetRecord():
            txn.view.delete(keys.budget(new))
    staying = staying_of(names, txn.program.unit.budgets)
    moves: Moves = []
    for each in ({name: name for name in staying}, names):
        moves += [*_rows(txn, keys.budget, each), *_ranges(txn, keys.spending, each)]
    _move(txn, moves)
    for key, call in _calls(txn, '"spends"'):
        call.spends = _rekeyed(call.spends, names, staying)
        txn.view.put(key, encode(call))
    old.windows = _rekeyed(old.windows, names, staying)
    old.spenders = {
        budget: [] if any(names[name] == budget for name in staying) else tools
        for budget, tools in _rekeyed(old.spenders, names).items()
    }


def _orders(txn: Transaction, names: NewNames, old: Protections) -> None:
    # With no order_key, an order's one row has the very prefix as its key.
    keyless = partial(keys.newest, key="")
    _move(txn, [*_rows(txn, keyless, names), *_ranges(txn, keyless, names)])
    old.orders = _rekeyed(old.orders, names)


def _properties(txn: Transaction, names: NewNames, old: Protections) -> None:
    errors = [*_rows(txn, keys.property_error, names)]
    _move(
        txn,
        [*_rows(txn, keys.property_shape, names), *_ranges(txn, keys.histories, names), *errors],
    )
    for _, key, text in errors:
        if key:
            switch = decode(SwitchRecord, text)
            switch.name = keys.name_in(key.rpartition("/")[2])
            txn.view.put(key, encode(switch))
    for key, call in _calls(txn, '"previously"'):
        call.previously = _rekeyed(call.previously, names)
        txn.view.put(key, encode(call))
    old.properties = _rekeyed(old.properties, names)


def _switches(txn: Transaction, names: NewNames, old: Protections) -> None:
    """The unit's are known by their names, and those of standing runs by their paths."""
    moves: Moves = []
    for name, new in names.items():
        run_id = standing.latest_run(txn, keys.name_in(name.partition("/")[0])) or ""
        is_of_a_run = bool(run_id) and txn.view.get(keys.switch(run_id, f"/{name}")) is not None
        owner, slash = (run_id, "/") if is_of_a_run else ("", "")
        key, new_key = keys.switch(owner, slash + name), new and keys.switch(owner, slash + new)
        if (switch := read(txn.view, SwitchRecord, key)) is None:
            continue
        if new:
            switch.rule = slash + new
            switch.name = keys.name_in(new.rpartition("/")[2]) if owner else new
        elif switch.is_engaged:
            txn.record(facts.SwitchReleased(switch=switch.name, by="a migration"), owner or None)
        moves.append((key, new_key, encode(switch)))
        wakeups.changed(txn, key)
        if owner and (run := read(txn.view, RunRecord, keys.run(owner))):
            run.switches = [
                *filter(None, (new_key if each == key else each for each in run.switches))
            ]
            txn.view.put(keys.run(owner), encode(run))
        if new_key and not (read(txn.view, SwitchRecord, new_key) or switch).is_engaged:
            txn.view.delete(new_key)
    _move(txn, moves)
    old.switches = _rekeyed(old.switches, names)


def _reflexes(txn: Transaction, names: NewNames, old: Protections) -> None:
    """A retired one keeps its count of onsets, of which its responses' keys are made."""
    moves: Moves = []
    for key, new_key, text in _rows(txn, keys.reflex, names):
        record = decode(ReflexRecord, text)
        forgotten = ReflexRecord(onsets=record.onsets, fired_at=record.fired_at)
        moves.append((key, new_key or key, text if new_key else encode(forgotten)))
        wakeups.changed(txn, key)
        if new_key and not (read(txn.view, ReflexRecord, new_key) or record).holds:
            txn.view.delete(new_key)
    _move(txn, moves)
    old.closed = _rekeyed(old.closed, names)


def _scopes(txn: Transaction, names: NewNames, old: Protections) -> None:
    old.closed = {reflex: _rekeyed(tools, names) for reflex, tools in old.closed.items()}


def _partitions(txn: Transaction, names: NewNames, old: Protections) -> None:
    old.partitioning = protections.of_program(txn.program).partitioning


_FOLLOW: dict[Kind, Callable[[Transaction, NewNames, Protections], None]] = {
    "switch": _switches,
    "tree": _trees,
    "budget": _budgets,
    "order": _orders,
    "property": _properties,
    "reflex": _reflexes,
    "scope of": _scopes,
    "partitions of": _partitions,
}


def _rows(
    txn: Transaction, key_of: Callable[[str], str], names: NewNames
) -> Iterator[tuple[str, str | None, str]]:
    for name, new in names.items():
        if (text := txn.view.get(key_of(name))) is not None:
            yield key_of(name), new and key_of(new), text


def _ranges(
    txn: Transaction, prefix_of: Callable[[str], str], names: NewNames
) -> Iterator[tuple[str, str | None, str]]:
    for name, new in names.items():
        for key, text in txn.view.scan(prefix := prefix_of(name)):
            yield key, new and prefix_of(new) + key.removeprefix(prefix), text


def _move(txn: Transaction, moves: Moves) -> None:
    """All at once, so that two can swap names."""
    txn.view.apply({key: None for key, _, _ in moves})
    for _, key, text in moves:
        if key and txn.view.get(key) is not None:
            raise FileExistsError(key)
        if key:
            txn.view.put(key, text)


def _calls(txn: Transaction, member: str) -> list[tuple[str, CallRecord]]:
    """Settled ones too, since a late report may yet count them."""
    rows = (row for prefix in keys.ALL_CALLS for row in txn.view.scan(prefix))
    return [(key, decode(CallRecord, text)) for key, text in rows if member in text]


def _rekeyed(
    by_name: Mapping[str, V], names: NewNames, staying: Set[str] = frozenset()
) -> dict[str, V]:
    kept = {name: value for name, value in by_name.items() if name in staying}
    return kept | {new: value for name, value in by_name.items() if (new := names.get(name, name))}
