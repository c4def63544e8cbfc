"""Reflexes are reviewed after every change of the world, before any run ticks (law 16)."""

import json
from types import SimpleNamespace

from bt_exec.kernel.build.program import BoundReflex
from bt_exec.kernel.flow import runs
from bt_exec.kernel.safety import switches
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import ReflexRecord, SignalRecord
from bt_exec.kernel.state.world import World
from bt_exec.kernel.work import wakeups
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.model.clock import Clock
from bt_exec.model.errors import describe
from bt_exec.model.values.packing import pack
from bt_exec.sdk.truth import truth


def review(txn: Transaction, signal: SignalRecord | None = None) -> None:
    """Dwells come first, because a reflex may look at the switches that they release."""
    due = [*switches.review(txn)]
    txn.needs_review = False
    due += [_review(txn, reflex, signal) for reflex in txn.program.reflexes.values()]
    txn.meta.review_due = min((time for time in due if time is not None), default=None)


def record_of(txn: Transaction, name: str) -> ReflexRecord:
    return txn.load_or_new(ReflexRecord, keys.reflex(name))


def onset_key(txn: Transaction, name: str) -> str | None:
    """As this code would have had it at the step before. None if it would not have held."""
    try:
        holds, key = _evaluate(txn, txn.program.reflexes[name], Clock(txn.last_step))
    except Exception:
        return None
    return key if holds else None


def _review(txn: Transaction, reflex: BoundReflex, signal: SignalRecord | None) -> int | None:
    name, clock = reflex.declared.name, Clock(txn.now)
    record = record_of(txn, name)
    try:
        holds, onset_key, error = *_evaluate(txn, reflex, clock), ""
    except Exception as problem:
        holds, onset_key, error = True, record.onset_key, describe(problem)
    if error and error != record.error:
        txn.record(facts.ReflexFailed(reflex=name, error=error))
        txn.note_error(name, error)
    trip = max(record.tripped_by, default=0)
    was_held = record.holds
    is_new = not was_held or trip > record.last_trip or (holds and onset_key != record.onset_key)
    holds, record.last_trip = holds or bool(trip), max(trip, record.last_trip)
    record.holds, record.onset_key, record.error = holds, onset_key, error
    if holds and is_new:
        _begin(txn, reflex, record, signal)
    elif was_held and not holds:
        txn.record(facts.ReflexCleared(reflex=name))
    if holds != was_held:
        wakeups.changed(txn, keys.reflex(name))
    return clock.next_look(reflex.declared.poll)


def _evaluate(txn: Transaction, reflex: BoundReflex, clock: Clock) -> tuple[bool, str]:
    world = World(txn.program.world, txn.view)
    given = SimpleNamespace(world=world.model, clock=clock, switches=switches.Switches(txn, set()))
    holds = truth(reflex.when(given), world)
    if not (holds and reflex.onset):
        return holds, ""
    return True, json.dumps(pack(reflex.onset(given), "the onset key"))


def _begin(
    txn: Transaction, reflex: BoundReflex, record: ReflexRecord, signal: SignalRecord | None
) -> None:
    record.onsets += 1
    declared, cause = reflex.declared, txn.cause
    txn.cause = txn.record(
        facts.ReflexFired(reflex=declared.name, onset=record.onsets, closes=[*declared.closes])
    )
    record.fired_at, txn.has_fired = txn.cause, True
    if reflex.response:
        origin = [signal.source, signal.id] if signal else [txn.meta.identity]
        run = runs.start(txn, reflex.response, [*origin, record.onsets])
        run.priority = declared.priority
    txn.cause = cause
