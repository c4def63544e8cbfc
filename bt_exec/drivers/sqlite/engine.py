"""The executive's one working thread.

Each round takes what has arrived, steps the kernel over it, lets queued calls meet the gate, and
commits it all at once. Only then do calls start and senders hear back (laws 1 and 8). If anything
fails, the round is dropped whole and the engine stops: the store is as after a crash.

When much is waiting, the next round's first steps are made while SQLite writes. So that some are
left for that, a round takes the outcomes of at most half the slots. A round of which nobody waits
to hear may ride with the next, as `riding` explains.
"""

import asyncio
import threading
import time
import uuid
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from bt_exec.drivers.counts import Counts
from bt_exec.drivers.logs import log_entries, log_failure
from bt_exec.drivers.protective import protective_signals
from bt_exec.drivers.sqlite.backlog import Inputs, PostedSignals
from bt_exec.drivers.sqlite.riding import Riding
from bt_exec.drivers.sqlite.workers import Workers
from bt_exec.drivers.store import schema
from bt_exec.drivers.store.clock import SteadyClock
from bt_exec.drivers.store.files import MEMORY
from bt_exec.drivers.store.in_memory import MemoryStore
from bt_exec.drivers.store.journal import Journal
from bt_exec.drivers.store.memory_journal import MemoryJournal
from bt_exec.drivers.store.store import Store
from bt_exec.drivers.watchdog import Watchdog
from bt_exec.kernel.build.program import Program
from bt_exec.kernel.deploy.startup import started
from bt_exec.kernel.flow import retention
from bt_exec.kernel.flow.holdback import Unread
from bt_exec.kernel.flow.slots import Slots
from bt_exec.kernel.round import Round
from bt_exec.kernel.step import LONGEST_STALL, Agenda
from bt_exec.ledger.events import (
    AttemptEnded,
    ClockSet,
    Command,
    Effects,
    Entry,
    Event,
    Lane,
    Reply,
    Send,
    SignalReceived,
    Started,
    Stopping,
)
from bt_exec.model.errors import Error

MOST_SIGNALS_AT_ONCE = 64
FEWEST_TO_OVERLAP = 16
MOST_DATED_TOGETHER = 16
INBOX_SECONDS = 0.1
HEAD_START_SECONDS = 0.005
ENTRIES_A_SWEPT_CHUNK = 32
"""A large commit sweeps more, so that sweeps keep up under any load."""


class Engine:
    def __init__(
        self,
        program: Program,
        store: Path | MemoryStore,
        slots: dict[Lane, int],
        loop: asyncio.AbstractEventLoop,
        is_held: bool,
        counts: Counts | None,
        terms: dict[str, int] | None = None,
    ) -> None:
        self._is_held = is_held
        self._program = program
        self._path = store if isinstance(store, Path) else Path(MEMORY)
        self._journal = Journal(store) if isinstance(store, Path) else MemoryJournal(store)
        self._workers = Workers(program, loop, self._queue_report)
        self._news, self._may_wait = threading.Condition(), False
        self._reports: deque[AttemptEnded] = deque()
        self._reports_a_round = max(slots["ordinary"] // 2, FEWEST_TO_OVERLAP)
        self._reports_taken = self._signals_taken = 0
        self._reports_dated = 0
        """How many of those that wait had come by the last reading of the clock."""
        self._round = Round(program, self._journal.view, Slots(slots), observe=self._observe)
        self._riding, self._is_commit_awaited = Riding(self._round), False
        self._urgent, self._inputs, self._answers = Inputs(), Inputs(), Inputs()
        self._protective = protective_signals(program)
        self._idlers: list[tuple[int, Future[None]]] = []
        self._replies: list[tuple[Future[Reply], Reply]] = []
        self._counts = counts
        self._stop_by: float | None = None
        self._has_said_it_stops = self._has_stalled = False
        self._now = 0
        self._inbox_due = 0.0
        self.stopped: Future[None] = Future()
        self.stopped.set_running_or_notify_cancel()
        self.watchdog = Watchdog(program.unit)
        try:
            self.watchdog.watch_this_thread()
            with schema.explained(self._path):
                inbox = self._inbox = self._journal.inbox
                self.clock = SteadyClock(inbox.db)
                inbox.look(self._tick())
                self._posted = PostedSignals(inbox, self._protective, program)
                inbox.retention = terms["keep"] if terms else None
                setting = retention.setting(
                    self._journal.view, terms, lambda kind: Store(self._path)._entries(kind=kind)
                )
                self._step(started(self._journal.view, uuid.uuid4().hex))
                if setting:
                    self._step(setting)
                entries, _ = self._round.close()
                self._journal.commit(entries)
        except BaseException:
            self.watchdog.close()
            self._journal.close()
            raise
        self._tell_of_the_commit(entries, [])
        self._thread = threading.Thread(target=self._serve, name="bt-exec engine", daemon=True)
        self._thread.start()

    def submit(self, event: Event) -> Future[Reply]:
        """What people say keeps its order, and does not wait behind a backlog of signals."""
        is_signal = isinstance(event, SignalReceived)
        return self._queue(self._inputs if is_signal else self._answers, event)

    def submit_ahead(self, event: Event) -> Future[Reply]:
        """Ahead of all that waits from `submit`."""
        return self._queue(self._urgent, event)

    def _queue(self, inputs: Inputs, event: Event) -> Future[Reply]:
        reply: Future[Reply] = Future()
        protects = isinstance(event, SignalReceived) and self._protective.catches(event.text)
        with self._news:
            self._require_running()
            inputs.add(event, reply, is_protective=protects)
            self._news.notify()
        return reply

    def idle(self, horizon: int) -> Future[None]:
        """Done when nothing is in flight, queued, or due within `horizon` microseconds."""
        idle: Future[None] = Future()
        with self._news:
            self._require_running()
            self._idlers.append((horizon, idle))
            self._inbox_due = 0
            self._news.notify()
        return idle

    def catch_up(self) -> None:
        """Before a read: have the steps that ride committed."""
        if self._riding.until is not None and threading.current_thread() is not self._thread:
            with self._news:
                self._is_commit_awaited = True
                self._news.notify()
            self._riding.wait_for_the_commit()

    def release(self) -> None:
        with self._news:
            self._is_held = False
            self._news.notify()

    def stop(self, grace: float) -> None:
        """Start no more calls, and give those in flight `grace` seconds to end."""
        with self._news:
            self._stop_by = min(time.monotonic() + grace, self._stop_by or float("inf"))
            self._news.notify()

    def _require_running(self) -> None:
        if self.stopped.done():
            self.stopped.result()
        if self._stop_by is not None:
            raise Error("the executive is closed")

    def _queue_report(self, report: AttemptEnded) -> None:
        self._reports.append(report)
        # The engine says that it will wait before it looks for news, so none is missed.
        if self._may_wait:
            with self._news:
                self._news.notify()

    @contextmanager
    def _about_to_wait(self) -> Iterator[None]:
        with self._news:
            self._may_wait = True
            try:
                yield
            finally:
                self._may_wait = False

    def _serve(self) -> None:
        failure: BaseException | None = None
        self.watchdog.watch_this_thread()
        try:
            with schema.explained(self._path):
                self._take_a_round()
                while self._is_busy() or self._wait(self._round.agenda):
                    self._await_the_outcome()
                    self._take_steps()
                    if not self._may_ride():
                        self._commit()
                self.clock.note_a_jump(self._journal.inbox.db, self._journal.in_turn)
        except BaseException as error:
            failure = error
            log_failure(error, self._program.unit.name)
        finally:
            self.watchdog.close()
            self._riding.arrive()
            with suppress(Exception):
                self._workers.close()
            with suppress(Exception):
                self._journal.close()
            self._finish(failure)

    def _take_a_round(self) -> None:
        self._take_steps()
        self._commit()

    def _take_steps(self) -> None:
        self.clock.note_a_jump(self._journal.inbox.db, self._journal.in_turn)
        if leap := self.clock.leap():
            self._step(ClockSet(leap))
        for take in (self._take_signals, self._take_posted_signals, self._take_reports):
            # Once a reflex has fired, the rest waits a round, so that its response goes out first.
            if not self._round.has_fired:
                take()
        # Every answer given by this instant is heard before the timers due by then fire.
        now, answers = self._tick(), len(self._answers)
        inbox = self._journal.inbox
        inbox.look(now)
        for number, event in inbox.commands():
            inbox.replies[number] = self._step(event, now)
        for _ in range(answers):
            self._take(self._answers, now)
        if self._stop_by is None:
            self._advance(now)
        if self._must_say_it_stops():
            self._has_said_it_stops = True
            self._step(Stopping(), now)
        self._reports_taken = self._signals_taken = 0

    def _await_the_outcome(self) -> None:
        """Nothing that protects, and no person, waits for it."""

        def must_go_on() -> bool:
            return bool(self._reports or self._urgent or self._answers or self._inputs.unread())

        left = self._riding.outcome_due - time.monotonic()
        if left > 0 and self._inputs and self._workers.in_flight == 1:
            with self._about_to_wait():
                self._news.wait_for(must_go_on, left)

    def _may_ride(self) -> bool:
        is_awaited = self._replies or self._inbox.replies or self._is_commit_awaited
        has_chores = self._stop_by is not None or self._journal.sweeper.is_awaited
        return not (is_awaited or has_chores) and self._riding.may_wait()

    def _advance(self, now: int) -> None:
        if self._inbox.is_awaiting_a_promise:
            self._round.holdback.forget()
        if advanced := self._round.next_step(now, self._unread, is_held=self._holds_calls()):
            self._step(advanced, now)

    def _unread(self) -> dict[int, Unread]:
        lines = self._urgent.unread(), self._inputs.unread(), self._posted.unread()
        return {line: found for line, found in enumerate(lines) if found}

    def _must_say_it_stops(self) -> bool:
        """Before the grace and not after, since whoever asked may not wait that long."""
        is_stopping = self._stop_by is not None
        return is_stopping and bool(self._workers.in_flight) and not self._has_said_it_stops

    def _commit(self) -> None:
        chunks_to_sweep = self._chunks_to_sweep()
        (entries, commands), senders = self._round.close(), len(self._replies)
        self._riding.close()
        self._is_commit_awaited = False
        is_urgent = any(isinstance(each, Send) and each.lane != "ordinary" for each in commands)
        is_crowded = self._workers.in_flight + len(self._inputs) >= FEWEST_TO_OVERLAP
        meanwhile = self._take_one if is_crowded and not is_urgent else None
        self._journal.commit(entries, meanwhile, chunks_to_sweep)
        self._riding.arrive()
        self._workers.carry_out(commands)
        self._riding.note_sent(commands, self._workers.in_flight)
        self._tell_of_the_commit(entries, commands)
        replies, self._replies = self._replies[:senders], self._replies[senders:]
        for future, answer in replies:
            if future.set_running_or_notify_cancel():
                future.set_result(answer)
        if is_urgent:
            self._give_a_head_start()

    def _chunks_to_sweep(self) -> int:
        """The retention's sweeps make no commit of their own, unless someone waits for idleness."""
        sweeper, entries = self._journal.sweeper, len(self._round.entries)
        for pruned in self._round.pruned:
            sweeper.follow(pruned)
        has_a_commit = entries or sweeper.is_awaited or self._is_commit_awaited
        if self._round.has_fired or not (sweeper.has_work and has_a_commit):
            return 0
        return 1 + entries // ENTRIES_A_SWEPT_CHUNK

    def _give_a_head_start(self) -> None:
        """A busy engine would make an urgent call wait for Python's lock at each of its I/Os."""
        with self._about_to_wait():
            self._news.wait_for(self._has_news, HEAD_START_SECONDS)

    def _has_news(self) -> bool:
        return bool(self._urgent or self._inputs or self._answers or self._reports)

    def _holds_calls(self) -> bool:
        return self._is_held or self._inbox.is_awaiting_a_promise

    def _take_signals(self) -> None:
        for inputs in (self._urgent, self._inputs):
            for _ in range(min(len(inputs), MOST_SIGNALS_AT_ONCE)):
                if self._round.has_fired:
                    return
                self._take_signal(inputs)

    def _take_posted_signals(self) -> None:
        self._inbox_due = time.monotonic() + INBOX_SECONDS
        inbox = self._journal.inbox
        inbox.look(self._tick())
        for number, event in inbox.signals(MOST_SIGNALS_AT_ONCE if self._stop_by is None else 0):
            inbox.replies[number] = self._step(event)
            if self._round.has_fired:
                return

    def _take_reports(self) -> None:
        while self._take_one():
            pass
        for report in self._workers.timed_out():
            self._workers.release(report)
            self._riding.insist()
            self._round.time_out(self._instant(), report)

    def _take_one(self) -> bool:
        """Step over an outcome, but first a signal that has come meanwhile. False if neither."""
        if self._round.has_fired:
            return False
        if (inputs := self._urgent or self._inputs) and self._signals_taken < MOST_SIGNALS_AT_ONCE:
            self._take_signal(inputs)
        elif self._reports and self._reports_taken < self._reports_a_round:
            self._take_report(self._reports.popleft())
        else:
            return False
        return True

    def _take_signal(self, inputs: Inputs) -> None:
        self._signals_taken += 1
        self._take(inputs, self._tick())

    def _take_report(self, report: AttemptEnded) -> None:
        self._reports_taken += 1
        self._workers.release(report)
        if self._reports_dated:
            self._reports_dated -= 1
            self._now += 1
        else:
            self._reports_dated = min(len(self._reports), MOST_DATED_TOGETHER)
            self._tick()
        self._riding.note(report)
        self._round.hear(self._instant(self._now), report)

    def _take(self, inputs: Inputs, now: int) -> None:
        event, future = inputs[0]
        self._replies.append((future, self._step(event, now)))
        inputs.drop_first()

    def _tick(self) -> int:
        """No two signals arrive in one instant, so a time that counts as now cannot tie."""
        now = self.clock.now()
        # Even an idle engine looks at the clock ten times a second.
        self._has_stalled |= 0 < self._now < now - LONGEST_STALL
        self._now = max(now, self._now + 1)
        return self._now

    def _instant(self, now: int | None = None) -> int:
        """The time of the next step. After a stall the unit's dwells begin again."""
        now = now or self._tick()
        if self._has_stalled:
            self._has_stalled = False
            self._round.take(now, ClockSet(0))
        return now

    def _step(self, event: Event, now: int | None = None) -> Reply:
        now = now or self._tick()
        if isinstance(event, ClockSet | Started):
            self._has_stalled = False
        elif self.clock.ahead and isinstance(event, SignalReceived):
            event = replace(event, ahead=self.clock.ahead)
        return self._round.take(self._instant(now), event)

    def _observe(self, event: Event, effects: Effects) -> None:
        self._journal.require_sound_reads()

    def _tell_of_the_commit(self, entries: list[Entry], commands: list[Command]) -> None:
        if self._counts:
            self._counts.add(entries, commands)
        log_entries(entries, self._program.unit.name)

    def _wait(self, waiting: Agenda) -> bool:
        """Sleep until there is something to do. False means that it is time to stop."""
        workers, now = self._workers, self.clock.now()
        with self._about_to_wait():
            if self._has_news() or self._must_say_it_stops() or self._is_commit_awaited:
                return True
            riding = self._riding.until
            wake = [self._inbox_due, workers.next_deadline(), self._stop_by, riding]
            if self._stop_by is not None:
                if riding is not None:
                    return True
                if not workers.in_flight or time.monotonic() >= self._stop_by:
                    return False
            elif waiting.needs_a_step(now, self._round.free(is_held=self._holds_calls())):
                return True
            elif waiting.due is not None:
                wake.append(time.monotonic() + (waiting.due - now) / 1e6)
            if not (workers.in_flight or waiting.queued) and self._inbox_due:
                idlers = self._idlers_done(None if waiting.due is None else waiting.due - now)
                has_a_sweep = self._journal.sweeper.has_work and self._stop_by is None
                if idlers and (riding is not None or has_a_sweep):
                    self._is_commit_awaited = True
                    return True
                self._release(idlers)
            self._news.wait(min(t for t in wake if t is not None) - time.monotonic())
        return True

    def _is_busy(self) -> bool:
        has_chores = self._journal.sweeper.is_awaited or self._inbox.has_more
        has_steps = bool(self._round.entries) and self._riding.until is None
        return has_steps or (has_chores and self._stop_by is None) or self._has_news()

    def _idlers_done(self, quiet_for: int | None) -> list[tuple[int, Future[None]]]:
        return [idler for idler in self._idlers if quiet_for is None or quiet_for > idler[0]]

    def _release(self, idlers: list[tuple[int, Future[None]]]) -> None:
        for idler in idlers:
            self._idlers.remove(idler)
            if idler[1].set_running_or_notify_cancel():
                idler[1].set_result(None)

    def _finish(self, failure: BaseException | None) -> None:
        with self._news:
            self._stop_by = 0
            waiters: list[Future[Any]] = [future for future, _ in self._replies]
            waiters += [future for _, future in (*self._urgent, *self._inputs, *self._answers)]
            waiters += [future for _, future in self._idlers]
            for future in waiters:
                if not future.done() and future.set_running_or_notify_cancel():
                    future.set_exception(failure or Error("the executive is closed"))
            if failure:
                self.stopped.set_exception(failure)
            else:
                self.stopped.set_result(None)
