"""The kernel: `step(program, state, now, event)` changes the state, and gives entries and commands.

    signal -> reducers -> reflexes -> triggers -> tick woken runs -> queue
       ^                                                               |
       +--- outcome <--- driver <--- commands <--- gate <--- a slot is free

A step records its event, handles it, and follows through: outcomes become signals, and the runs
that were touched tick until they are quiet. Calls only queue then. They meet the gate in an
`Advanced` step, which the driver takes last before each commit, so a call is judged on
everything that is known at the moment it goes out.

Every step is bounded. What is left over stays in the state, and `agenda` tells the driver.
"""

from dataclasses import dataclass

from bt_exec.kernel.build.program import Program
from bt_exec.kernel.calls import attempts, lifecycle, requests
from bt_exec.kernel.deploy import startup
from bt_exec.kernel.flow import (
    dispatch,
    intake,
    leftovers,
    pruning,
    reflexes,
    retention,
    routing,
    runs,
)
from bt_exec.kernel.safety import switches
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import State
from bt_exec.kernel.state.records import Meta, Waiter
from bt_exec.kernel.work import recording, wakeups
from bt_exec.kernel.work.asked import Asked
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger.events import (
    LANES,
    Advanced,
    AttemptEnded,
    ClockSet,
    Effects,
    Event,
    Lane,
    Reply,
    RetentionSet,
    SignalReceived,
    Started,
    Stopping,
)
from bt_exec.model.clock import SECOND
from bt_exec.model.exposure import hiding_secrets

MOST_WAKEUPS = 8
MOST_TIMERS = 32
MOST_TURNED_AWAY = 32
LONGEST_STALL = 10 * SECOND


@hiding_secrets
def step(program: Program, state: State, now: int, event: Event) -> Effects:
    txn = Transaction(program, state, now)
    event = recording.record(txn, event)
    if txn.now - txn.last_step > LONGEST_STALL and program.switch_policies and _has_stalled(txn):
        switches.interrupt_dwells(txn)
    match event:
        case AttemptEnded():
            leftovers.note_artifacts(txn, event)
            attempts.ended(txn, event)
        case SignalReceived():
            intake.receive(txn, event)
        case Advanced():
            _advance(txn, event)
        case Started():
            startup.start(txn, event)
        case ClockSet():
            txn.meta.skipped += event.by
            switches.interrupt_dwells(txn)
        case RetentionSet():
            retention.adopt(txn, event)
        case Stopping():
            txn.meta.has_stopped = True
        case Asked():
            event.apply(txn)
    _follow_through(txn)
    # A reflex's response does not wait behind the runs that the reflex has woken.
    if txn.meta.wakeups and not (txn.has_fired or isinstance(event, Advanced)):
        _wake(txn)
    pruning.after_a_step(txn)
    return txn.finish()


@dataclass(slots=True)
class Agenda:
    """What an `Advanced` step would find: wake-ups, queued calls, and the next timer."""

    has_wakeups: bool
    queued: list[Lane]
    due: int | None

    def needs_a_step(self, now: int, slots: dict[Lane, int]) -> bool:
        is_due = self.due is not None and self.due <= now
        return is_due or self.has_wakeups or any(map(slots.get, self.queued))


def agenda(view: State) -> Agenda:
    meta = view.look(Meta, keys.META) or Meta()
    due, queued = meta.review_due, []
    for key, _ in view.first(keys.TIMERS):
        timer = keys.instant_in(key.split("/")[1])
        due = timer if due is None else min(due, timer)
    if view.first(keys.QUEUES):
        queued = [lane for lane in LANES if view.first(keys.queue(lane))]
    return Agenda(meta.wakeups > 0 or meta.pruning is not None, queued, due)


def _has_stalled(txn: Transaction) -> bool:
    """With no step for long, a timer that is long overdue tells a stall from a quiet time."""
    due = agenda(txn.view).due
    return due is not None and txn.now - due > LONGEST_STALL


def _follow_through(txn: Transaction) -> None:
    cause, reply = txn.cause, txn.reply
    while txn.needs_review or txn.outcomes or txn.to_tick:
        if txn.needs_review:
            reflexes.review(txn)
        elif txn.outcomes:
            txn.reply = Reply()
            outcome, txn.cause = txn.outcomes.popleft()
            routing.deliver(txn, outcome)
        else:
            run_id = next(iter(txn.to_tick))
            txn.cause = txn.to_tick.pop(run_id)
            runs.tick(txn, run := txn.run(run_id))
            if run.letters and run.ended:
                routing.hand_on(txn, run)
    txn.cause, txn.reply = cause, reply


def _advance(txn: Transaction, event: Advanced) -> None:
    if txn.meta.review_due is not None and txn.meta.review_due <= txn.now:
        reflexes.review(txn)
        _follow_through(txn)
    if _dispatch(txn, "reflex", event.slots["reflex"]):
        # Commands go out only after the step, so a response gets a short one to itself.
        return
    if txn.meta.pruning:
        pruning.go_on(txn, txn.meta.pruning)
    for waiter in wakeups.due_timers(txn, MOST_TIMERS):
        if waiter.request:
            requests.keep_time(txn, waiter.request)
        else:
            _rouse(txn, waiter, txn.cause)
    _follow_through(txn)
    _wake(txn)
    # Every lane, because the timers and wake-ups may have queued responses too.
    for lane in LANES:
        _dispatch(txn, lane, event.slots[lane], event.only if lane == "ordinary" else None)


def _wake(txn: Transaction) -> None:
    for waiter, change in wakeups.pending(txn, MOST_WAKEUPS):
        if waiter.call or txn.run(waiter.run).ticked < change.change_count:
            _rouse(txn, waiter, change.cause)
    _follow_through(txn)


def _rouse(txn: Transaction, waiter: Waiter, cause: int | None) -> None:
    if not waiter.call:
        txn.run(waiter.run).refusals = 0
        txn.to_tick.setdefault(waiter.run, cause)
    elif (call := txn.call(waiter.run, waiter.call)).phase in ("held", "backoff"):
        lifecycle.enqueue(txn, call)


def _dispatch(txn: Transaction, lane: Lane, slots: int, only: list[str] | None = None) -> int:
    """Judge the lane's oldest calls until its slots are full. Returns how many were sent."""
    sent = turned_away = 0
    while sent < slots and turned_away < MOST_TURNED_AWAY:
        if only is None:
            batch = txn.view.first(keys.queue(lane), slots - sent)
        else:
            batch = [(key, text) for key in only if (text := txn.view.get(key))][: slots - sent]
        for place, text in batch:
            run_id, call_id = text.split()
            run = txn.run(run_id)
            if wakeups.is_behind(txn, run):
                txn.to_tick[run.id] = txn.cause
                _follow_through(txn)
            if txn.view.get(place) is None:
                # A tick since the batch was read has withdrawn it, and a loop may have dropped it.
                turned_away += 1
                continue
            call = txn.call(run_id, call_id)
            dispatch.take_to_the_gate(txn, run, call)
            if call.phase == "sent":
                sent += 1
            else:
                turned_away += 1
            _follow_through(txn)
        if not batch:
            break
    return sent
