"""Keeps each temporal property's history, in the step in which each event happens.

A history that could not be updated, because one of the user's functions raised, is no longer to
be trusted: the property counts as broken until someone re-arms it.
"""

from dataclasses import dataclass
from typing import Any

from bt_exec.kernel.build.history import Memory, Reading
from bt_exec.kernel.build.trackers import Happening, Tracker
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import CallRecord, HistoryRecord, SwitchRecord, encode
from bt_exec.kernel.state.world import World
from bt_exec.kernel.work import notices, wakeups
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.model.clock import to_text
from bt_exec.model.errors import brief, describe
from bt_exec.model.notices import Switched

MOST_TIMES_SHOWN = 10


@dataclass(frozen=True)
class Finding:
    """`evidence` is None if the property holds. `topics` and `due` say when to look again."""

    evidence: dict[str, Any] | None
    topics: set[str]
    due: int | None = None


def observe_call(txn: Transaction, what: str, call: CallRecord) -> None:
    for tracker in txn.program.trackers.values():
        if tracker.hears(what, call.tool):
            try:
                arguments = txn.program.contracts[call.tool].tool.arguments.load(call.arguments)
            except ValueError:
                # Refused by its schema, it has no arguments to be told apart by.
                if not tracker.needs_subject(what, call.tool):
                    _observe(txn, tracker, Happening(what, call.tool, None, call.run))
            else:
                memory = _observe(txn, tracker, Happening(what, call.tool, arguments, call.run))
                if what == "called" and memory and tracker.lookbacks:
                    values = (tracker.evaluator.held(memory, part) for part in tracker.lookbacks)
                    call.previously[tracker.name] = [*map(bool, values)]


def observe_signal(txn: Transaction, kind: str, signal: object, *, changed_world: bool) -> None:
    for tracker in txn.program.trackers.values():
        if tracker.hears("signal", kind):
            _observe(txn, tracker, Happening("signal", kind, signal))
        elif changed_world:
            _observe_world(txn, tracker)


def adopt(txn: Transaction) -> None:
    """Those that are gone or have changed have no history, or the code would have been refused."""
    txn.view.apply({key: None for key, _ in txn.view.scan(keys.PROPERTY_SHAPES)})
    for name, tracker in txn.program.trackers.items():
        txn.view.put(keys.property_shape(name), tracker.shape)
        _observe_world(txn, tracker)


def judge(txn: Transaction, tracker: Tracker, call: CallRecord, arguments: object) -> Finding:
    """Whether it would hold if this call went out. A resend is no new event, but is looked at."""
    happening = Happening("called", call.tool, arguments, call.run)
    if error := _error_of(txn, tracker.name):
        return Finding({"error": error}, set())
    key = tracker.key_of(happening)
    history = txn.load(HistoryRecord, keys.history(tracker.name, key))
    atoms = tracker.atoms(happening, World(txn.program.world, txn.view))
    atoms.update(zip(tracker.lookbacks, call.previously.get(tracker.name, ()), strict=False))
    is_event = call.attempts == 0 and tracker.hears("called", call.tool)
    look = tracker.evaluator.at_event if is_event else tracker.evaluator.glance
    reading = look(history.memory if history else None, txn.elapsed, atoms)
    return Finding(None if reading.holds else _evidence(txn, reading, key), set())


def check(txn: Transaction, tracker: Tracker, key: str, since: int) -> Finding:
    """Whether it holds now, and has at every event after the ledger position `since`."""
    topics = {keys.history(tracker.name, key), keys.property_error(tracker.name)}
    if error := _error_of(txn, tracker.name):
        return Finding({"error": error}, topics)
    history = txn.load(HistoryRecord, keys.history(tracker.name, key)) or HistoryRecord()
    world = World(txn.program.world, txn.view)
    reading = tracker.evaluator.glance(history.memory, txn.elapsed, tracker.atoms(None, world))
    evidence = None if reading.holds else _evidence(txn, reading, key)
    evidence = history.evidence if history.broken_at > since else evidence
    due = reading.changes_at and reading.changes_at + txn.meta.skipped
    return Finding(evidence, topics | world.reads, due)


def forget_run(txn: Transaction, run_id: str) -> None:
    for name, tracker in txn.program.trackers.items():
        if tracker.per == "run":
            txn.view.delete(keys.history(name, run_id))


def _error_of(txn: Transaction, name: str) -> str | None:
    switch = read(txn.view, SwitchRecord, keys.property_error(name))
    return switch.why if switch else None


def _observe_world(txn: Transaction, tracker: Tracker) -> None:
    if tracker.per == "unit" and tracker.world_checks:
        _observe(txn, tracker, None)


def _observe(txn: Transaction, tracker: Tracker, happening: Happening | None) -> Memory | None:
    evaluator, name = tracker.evaluator, tracker.name
    try:
        key = tracker.key_of(happening) if happening else ""
        atoms = tracker.atoms(happening, World(txn.program.world, txn.view))
    except Exception as error:
        if _error_of(txn, name) is None:
            txn.record(facts.PropertyFailed(property=name, error=describe(error)))
            txn.note_error(name, describe(error))
            why = f"its history could not be kept: {describe(error)}"
            switch = SwitchRecord(name, back="rearm", is_engaged=True, engaged_at=txn.now, why=why)
            txn.view.put(keys.property_error(name), encode(switch))
            wakeups.changed(txn, keys.property_error(name))
            notices.send(txn, Switched, None, switch=name, reason=why)
        return None
    history = txn.load_or_new(HistoryRecord, keys.history(name, key))
    if not happening and all(evaluator.held(history.memory, p) is now for p, now in atoms.items()):
        return None
    reading = evaluator.at_event(history.memory, txn.elapsed, atoms)
    history.memory = reading.memory
    if not reading.holds:
        history.evidence = _evidence(txn, reading, key)
        history.evidence["event"] = f"{happening.what} {happening.name}" if happening else "world"
        history.broken_at = txn.record(
            facts.PropertyBroken(property=name, evidence=history.evidence)
        )
    wakeups.changed(txn, keys.history(name, key))
    return history.memory


def _evidence(txn: Transaction, reading: Reading, key: str) -> dict[str, Any]:
    evidence: dict[str, Any] = {"key": brief(key, 80)} if key else {}
    if reading.evidence:
        evidence["counts"] = [
            {
                "at least": len(times),
                "latest": [to_text(t + txn.meta.skipped) for t in times[-MOST_TIMES_SHOWN:]],
            }
            for times in reading.evidence
        ]
    return evidence
