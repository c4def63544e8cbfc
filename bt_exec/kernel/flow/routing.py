"""What an accepted signal does, in order: reducers, reflexes, signal buffers, triggers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bt_exec.kernel.build.program import BoundReducer, Route, Trigger
from bt_exec.kernel.build.tree import Tree
from bt_exec.kernel.flow import ordering, reflexes, runs
from bt_exec.kernel.safety import predicted, properties, switches
from bt_exec.kernel.state import keys, signal_buffer
from bt_exec.kernel.state.records import RunRecord, SignalRecord, decode, encode
from bt_exec.kernel.state.view import Overlay, View
from bt_exec.kernel.state.world import MOST_SHOWN, World, name_of
from bt_exec.kernel.work import wakeups
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.ledger.codes import Declined
from bt_exec.ledger.events import Reply
from bt_exec.model.clock import to_text
from bt_exec.model.errors import Error, brief, describe
from bt_exec.model.notices import Notice
from bt_exec.model.signal import Envelope, Signal
from bt_exec.model.values import redaction
from bt_exec.model.values.secrets import as_key, masked
from bt_exec.sdk.truth import in_place, is_true

LONGEST_SHOWN = 200
LONGEST_KEY = 1024


@dataclass
class Given:
    """What reducers and triggers are called with."""

    txn: Transaction
    record: SignalRecord
    signal: Signal
    world: Any = None
    view_before: View | None = None

    @property
    def envelope(self) -> Envelope:
        return self.record.envelope

    @property
    def now(self) -> Any:
        return self.txn.moment

    @cached_property
    def before(self) -> Any:
        return World(self.txn.program.world, self.view_before or self.txn.view).model


def do_nothing(txn: Transaction, reason: Declined, detail: str) -> None:
    txn.decline(facts.SignalIgnored(reason, detail))


def deliver(txn: Transaction, record: SignalRecord, signal: Signal | None = None) -> None:
    route = txn.program.routes[record.type]
    about = {"type": record.type, "source": record.source, "id": record.id}
    txn.cause = txn.record(facts.SignalAccepted(**about, time=to_text(record.time)))
    record.seq = record.seq or txn.cause
    try:
        given = Given(txn, record, signal or signal_buffer.opened(route.signal, record))
        addresses = [box.address(dict(iter(given.signal))) for box in route.buffers.values()]
        writes = _reduce(txn, route, given)
    except Exception as error:
        _keep(txn, route, record, describe(error))
        return
    if record.predicted:
        predicted.forget(txn, record.predicted)
    if isinstance(writes, str):
        do_nothing(txn, "stale", f"{record.type}: {writes}")
        if any(reducer.protective for reducer in route.reducers):
            txn.record(facts.SignalOutdated(**about))
        return
    has_changed = _change_world(txn, given, writes)
    properties.observe_signal(txn, record.type, given.signal, changed_world=has_changed)
    if route.is_sampled:
        txn.view.put(keys.sample(record.type), encode(record))
        wakeups.changed(txn, keys.sample(record.type), txn.cause)
    is_heard = any(
        tracker.hears("signal", record.type) for tracker in txn.program.trackers.values()
    )
    has_mattered = has_changed or route.is_sampled or is_heard
    for address in addresses:
        txn.view.put(address + keys.number(txn.cause), encode(record))
        wakeups.changed(txn, address, txn.cause)
    answers = {trigger.tree.name: _pull(txn, trigger, given) for trigger in route.triggers}
    declined = [why for why in answers.values() if why]
    # A tree whose run for this key is over no longer waits for it.
    are_over = {name for name, why in answers.items() if why and why[0] == "duplicate"}
    has_mattered |= not route.waiters <= are_over
    if not (route.triggers or has_mattered):
        declined = [("irrelevant", "it changes nothing")]
    for reason, detail in declined:
        txn.record(facts.SignalIgnored(reason=reason, detail=detail))
    if declined and not (has_mattered or None in answers.values()):
        txn.reply = Reply(*declined[0])


def hand_on(txn: Transaction, ended: RunRecord) -> None:
    """What came for its key and was not taken starts the next run, or is recorded as ignored."""
    tree = txn.program.trees.get(ended.tree)
    prefix, ended.letters = ended.letters, ""
    while letters := txn.view.first(prefix):
        [(key, text)] = letters
        txn.view.delete(key)
        record, txn.cause = decode(SignalRecord, text), int(key.removeprefix(prefix))
        txn.reply = Reply()
        why: tuple[Declined, str] | None = "duplicate", f"{ended.id} has ended without taking it"
        if tree and tree.declaration.again:
            why = _pull_again(txn, tree, record)
        if why:
            txn.record(facts.SignalIgnored(*why), ended.id)
        elif txn.reply.runs:
            _succeed(txn, ended, txn.run(txn.reply.runs[0]), prefix, record)
            return


def _pull_again(txn: Transaction, tree: Tree, record: SignalRecord) -> tuple[Declined, str] | None:
    route = txn.program.routes.get(record.type)
    for trigger in route.triggers if route else ():
        if route and trigger.tree is tree:
            try:
                given = Given(txn, record, signal_buffer.opened(route.signal, record))
            except Exception as error:
                return "invalid", f"it no longer fits: {describe(error)}"
            return _pull(txn, trigger, given)
    return "irrelevant", f"{tree.name} no longer starts on {record.type}"


def _succeed(
    txn: Transaction, ended: RunRecord, run: RunRecord, letters: str, record: SignalRecord
) -> None:
    """The new run may take the later letters, but for those that the old one took."""
    run.letters, run.hears_from = letters, txn.cause or 0
    of_its_type = keys.BUFFERED + keys.part(record.type) + "/"
    old = keys.buffer_cursor(ended.id, of_its_type)
    for key, taken in [*txn.view.scan(old)]:
        txn.view.put(keys.buffer_cursor(run.id, of_its_type) + key.removeprefix(old), taken)


def _reduce(txn: Transaction, route: Route, given: Given) -> dict[str, str | None] | str:
    """What the reducers would write, or why the signal is too old for all of them."""
    if not route.reducers:
        return {}
    world = World(txn.program.world, txn.view, writable=True)
    given.world = world.model
    stamps: dict[str, str | None] = {}
    applied, objection = False, None
    for reducer in route.reducers:
        try:
            objection = reducer.order and _out_of_order(txn, reducer, given, stamps)
            if not objection:
                in_place(reducer.apply(given), world.model)
                applied = True
        except Exception as error:
            how = "failed:" if type(error) is Error else "raised"
            raise Error(f"the reducer {reducer.name} {how} {describe(error)}") from error
    return world.changes() | stamps if applied else str(objection)


def _out_of_order(
    txn: Transaction, reducer: BoundReducer, given: Given, stamps: dict[str, str | None]
) -> str | None:
    """Why the signal is stale. If it is not, its mark is put in `stamps`."""
    assert reducer.order is not None
    key = keys.newest(reducer.order, as_key(reducer.order_key(given)) if reducer.order_key else "")
    marks = ordering.marks_in(txn.view.get(key))
    mark = ordering.mark_of(given.record, is_protective=reducer.protective)
    objection = ordering.objection(mark, marks)
    if not objection and (reducer.protective or key not in stamps):
        stamps[key] = encode(ordering.with_mark(marks, mark))
    return objection


def _change_world(txn: Transaction, given: Given, writes: dict[str, str | None]) -> bool:
    before = given.view_before = Overlay(txn.view)
    changes = {key: text for key, text in writes.items() if key.startswith(keys.WORLD)}
    before.apply({key: txn.view.get(key) for key in changes})
    txn.view.apply(writes)
    if changes:
        seq = txn.record(facts.WorldChanged(changes=_summary(txn, changes)))
        for key in changes:
            wakeups.changed(txn, key, seq)
        reflexes.review(txn, given.record)
    return bool(changes)


def _summary(txn: Transaction, changes: dict[str, str | None]) -> dict[str, Any]:
    """For readers of the ledger. Replay recomputes the changes, so long values are cut."""
    summary: dict[str, Any] = {}
    for key, text in changes.items():
        if len(summary) == MOST_SHOWN:
            return summary | {"…": "and more"}
        if name_of(key) not in txn.program.world.row_keys:
            text = text and masked(text)
            is_long = text is not None and len(text) > LONGEST_SHOWN
            value = text and (brief(text, LONGEST_SHOWN) if is_long else redaction.shown(text))
            summary[name_of(key)] = value
    return summary


def _keep(txn: Transaction, route: Route, record: SignalRecord, error: str) -> None:
    """Law 6: nothing changes, the signal waits for a redrive, and its reflexes assume the worst."""
    kept_as = record.kept_as or txn.meta.seq + 1
    txn.cause = txn.record(facts.SignalKept(error=error, redrive=kept_as))
    txn.note_error("", error)
    record.error = error
    txn.view.put(keys.FAILED_SIGNALS + keys.number(kept_as), encode(record))
    switches.interrupt_dwells(txn)
    txn.reply = Reply(
        "failed", f"{error.removesuffix('.')}. The signal is kept for redrive as {kept_as}."
    )
    for name in route.trips:
        reflexes.record_of(txn, name).tripped_by.append(kept_as)
    reflexes.review(txn, record)


def _pull(txn: Transaction, trigger: Trigger, given: Given) -> tuple[Declined, str] | None:
    """Start a run, or say why not. If the trigger itself fails, a failed run shows that."""
    tree, record = trigger.tree, given.record
    given.world = World(txn.program.world, txn.view).model
    key, state, failure = None, "null", None
    is_a_notice = isinstance(given.signal, Notice)
    if is_a_notice and tree.name in record.through:
        # Or a notifier that is in trouble would tell of that for ever.
        return "irrelevant", f"{tree.name} has itself led to this"
    try:
        if trigger.when and not is_true(trigger.when, given):
            return "irrelevant", f"the trigger of {tree.name} does not hold"
        key = run_key(trigger.key(given)) if trigger.key else None
        earlier = key is not None and txn.view.get(keys.run_with_key(tree.name, key))
        if earlier and tree.awaits_its_trigger and not runs.is_over(txn, earlier):
            _hold(txn, txn.run(earlier), record)
            return None
        if earlier and not (tree.declaration.again and runs.is_over(txn, earlier)):
            return "duplicate", f"{brief(str(key), 80)} already has the run {earlier}"
        state = _first_state(trigger, given)
    except Exception as error:
        txn.note_error("", failure := f"its trigger raised {describe(error)}")
    run = runs.start(txn, tree, [record.source, record.id], key)
    run.state, run.through = state, record.through + [tree.name] * is_a_notice
    txn.view.put(keys.run_input(run.id), encode(record))
    txn.reply.runs.append(run.id)
    if failure:
        run.result, run.reason = "failed", failure
    elif key is not None:
        txn.view.put(keys.run_with_key(tree.name, key), run.id)
    return None


def _hold(txn: Transaction, run: RunRecord, record: SignalRecord) -> None:
    assert txn.cause is not None
    run.letters, run.refusals = run.letters or keys.letters(run.id), 0
    txn.view.put(run.letters + keys.number(txn.cause), encode(record))
    txn.record(facts.SignalHeld(record.type, record.source, record.id), run.id)
    txn.to_tick.setdefault(run.id, txn.cause)


def run_key(value: object) -> str:
    key = as_key(value)
    if value is None or len(key) > LONGEST_KEY:
        raise Error(f"a key must be a value of at most {LONGEST_KEY:,} characters")
    return brief(key, LONGEST_KEY)


def _first_state(trigger: Trigger, given: Given) -> str:
    codec, kind = trigger.tree.state, trigger.tree.declaration.state
    if codec is None or kind is None:
        return "null"
    if trigger.start:
        return codec.dump(codec.validate(trigger.start(given)))
    return codec.dump(codec.validate({n: v for n, v in given.signal if n in kind.model_fields}))
