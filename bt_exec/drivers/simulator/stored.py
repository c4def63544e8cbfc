"""Carries a unit between a store and the simulator's memory, in both directions."""

import tempfile
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from bt_exec.drivers.restepping import is_told_alike, retold
from bt_exec.drivers.store import files, schema
from bt_exec.drivers.store.journal import Journal
from bt_exec.drivers.store.store import StorePath
from bt_exec.kernel.build.program import Program
from bt_exec.kernel.calls.reasoner_calls import reasoner_request
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import State
from bt_exec.kernel.state.records import Waiter
from bt_exec.kernel.state.view import Overlay, View
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger.events import Entry, Send
from bt_exec.model.clock import to_instant, to_text
from bt_exec.model.errors import Error, StoreError
from bt_exec.query.records import Records, meta_of


class Past(NamedTuple):
    state: Overlay
    ledger: list[Entry]
    now: int


def read(program: Program, source: Records, at: int | datetime | str | None) -> Past:
    with source._snapshot() as view:
        unit = meta_of(view).unit
        if unit != program.unit.name:
            holds = f"belongs to the unit '{unit}'" if unit else "is empty"
            raise StoreError(f"this store {holds}, so '{program.unit.name}' cannot be loaded.")
        if at is None:
            state, ledger = Overlay(), list(source._entries())
            # A simulation makes no real call, so that of a backup is not held.
            state.apply({key: value for key, value in view.scan("") if key != keys.BACKUP})
        elif meta_of(view).pruned_before is not None:
            raise Error(
                "an earlier point is reached by replay, which needs a ledger that is whole, and "
                "this one is pruned. Load the store at its end, or a backup from before the prune."
            )
        else:
            state, ledger = _replayed(program, source, view, _position(source, at))
    return Past(state, ledger, to_instant(at) if isinstance(at, datetime) else ledger[-1].instant)


def in_flight(program: Program, past: Past) -> tuple[Send, ...]:
    txn = Transaction(program, State(past.state), past.now)
    waiters = (Waiter.of(text) for _, text in past.state.scan(keys.FLYING))
    calls = sorted((txn.call(w.run, w.call) for w in waiters), key=lambda call: call.sent or 0)
    tools = {name: contract.tool for name, contract in program.contracts.items()}
    return tuple(
        Send(c.run, c.id, c.key, c.sends, c.tool, c.arguments,
             c.attempt_kind, c.attempts, c.lane, c.stop_asked,
             reasoner_request(txn, c, tools[c.tool]) if tools[c.tool].prompt else "")
        for c in calls
    )  # fmt: skip


def require_new(path: Path) -> None:
    with schema.explained(path):
        files.require_new(files.path_of(path), "simulation")


def write(state: Overlay, ledger: list[Entry], to: StorePath) -> None:
    """The store appears whole, or not at all."""
    path = files.path_of(to)
    require_new(path)
    with schema.explained(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".simulation-", dir=path.parent) as folder:
            draft = Path(folder, "store")
            with closing(Journal(draft)) as journal:
                journal.view.apply(state.writes)
                journal.commit(ledger)
            with closing(schema.connect(draft)) as db:
                schema.close_as_a_simulation(db)
            path.touch(files.PRIVATE, exist_ok=False)
            draft.replace(path)


def _position(source: Records, at: int | datetime | str) -> int:
    if isinstance(at, str):
        for entry in source._entries(source.run(at).id, "run.started"):
            return entry.seq
        raise Error(f"the start of {at} is no longer in the ledger")
    is_a_time = isinstance(at, datetime)
    goal, last = to_instant(at) if isinstance(at, datetime) else at, 0
    for entry in source._entries():
        if (entry.instant if is_a_time else entry.seq) > goal:
            if not last:
                first = to_text(entry.instant) if is_a_time else f"entry {entry.seq}"
                raise Error(f"{at} is before the ledger begins, at {first}")
            return last
        last = entry.seq
    if not is_a_time and goal > last:
        raise Error(f"there is no entry {at}: the ledger ends at {last}")
    return last


def _replayed(
    program: Program, source: Records, view: View, position: int
) -> tuple[Overlay, list[Entry]]:
    """Up to the end of the step that wrote this entry. Each entry is checked on the way."""
    state = Overlay()
    ledger: list[Entry] = []
    for entry, again in retold(program, source._entries(), view, state, position):
        # Without the version, as other code will do if it decides the same.
        if entry and not is_told_alike(entry, again and again._replace(version=entry.version)):
            raise Error(
                f"this definition does not write entry {entry.seq} ({entry.kind}) as the store has "
                "it. An earlier point needs the code that ran then, and a ledger that is whole. "
                "Load with that code and restart under the new, or load the store at its end."
            )
        ledger += [again] if again else []
    return state, ledger
