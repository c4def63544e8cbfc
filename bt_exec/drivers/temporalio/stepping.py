"""One round: the kernel is stepped over what has arrived, and queued calls meet the gate."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

from bt_exec.drivers.logs import log, log_entries
from bt_exec.drivers.store.clock import SMALLEST_JUMP
from bt_exec.drivers.store.inbox import PROMISE
from bt_exec.drivers.temporalio import names, wire
from bt_exec.drivers.temporalio.limits import MOST_SENDS_A_ROUND
from bt_exec.drivers.temporalio.replica import OWN, Replica, Writes
from bt_exec.drivers.temporalio.roster import Roster
from bt_exec.drivers.temporalio.router import Router
from bt_exec.drivers.temporalio.wire import Post, Written
from bt_exec.drivers.temporalio.witness import Interval
from bt_exec.kernel.build.program import Program
from bt_exec.kernel.flow import retention
from bt_exec.kernel.flow.holdback import Holdback, Unread
from bt_exec.kernel.flow.slots import Slots
from bt_exec.kernel.round import Round
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import State
from bt_exec.kernel.step import agenda
from bt_exec.ledger.events import (
    AttemptEnded,
    ClockSet,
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
from bt_exec.model import cloudevent
from bt_exec.model.errors import brief, describe
from bt_exec.model.values.edition import EDITION
from bt_exec.query.records import meta_of

ROUND_SECONDS = 0.2
_HUNG = f"{OWN}hung/"
_PROMISES = f"{OWN}promise/"
_EDITION = f"{OWN}edition"
"""A replay learns of a new edition from a start, which a new worker would not otherwise record."""
_ORDER = ("welcome", "relay", "signals", "join", "report", "commands", "start")


class Opened(NamedTuple):
    post: Post
    events: list[Written]
    dates: Sequence[int]
    """When each of its signals became durable."""


class Stepping:
    """It changes the replica as it goes, so after a failure the replica must be dropped."""

    def __init__(
        self,
        program: Program,
        router: Router,
        replica: Replica,
        holdback: Holdback,
        identity: str,
        now: int,
        terms: dict[str, int] | None = None,
    ) -> None:
        self._setting = retention.setting(replica.state, terms, None)
        self._program, self._replica, self._identity = program, replica, identity
        self._partition = replica.start.partition
        meta = meta_of(replica.state)
        is_this_edition = replica.own.get(_EDITION) == str(EDITION)
        self._is_adopted = meta.version == program.version and is_this_edition
        self._now = max(now, meta.now or 0)
        self._ahead = self._now - now if self._now - now > SMALLEST_JUMP else 0
        self._end = 0.0
        self._has_started = False
        self._round = Round(
            program, State(replica.state), _slots_in(replica), holdback, self._observe
        )
        self._written: dict[str, bool] = {}
        self.roster = Roster(replica, router, self._write)
        self.taken: list[str] = []
        self.replies: dict[str, list[Reply]] = {}

    @property
    def entries(self) -> list[Entry]:
        return self._round.entries

    @property
    def sends(self) -> list[Send]:
        return [each for each in self._round.commands if isinstance(each, Send)]

    @property
    def stops(self) -> list[str]:
        return [each.key for each in self._round.commands if not isinstance(each, Send)]

    def take(self, posts: list[Opened], interval: Interval) -> None:
        """Signals are left over when time is up or a reflex has fired. Nothing else is."""
        self._end = time.monotonic() + ROUND_SECONDS
        if interval.leap:
            self._step(ClockSet(interval.leap))
        if interval.was_down or not self._is_adopted:
            self._start(was_down=interval.was_down)
        if not self._is_adopted:
            self._write({_EDITION: str(EDITION)})
            self.roster.announce_new_code()
        if self._setting:
            self._step(self._setting)
        has_taken_signals = False
        for post, events, dates in sorted(posts, key=lambda each: _ORDER.index(each.post.kind)):
            if post.kind == "signals":
                if has_taken_signals and self._must_end():
                    continue
                has_taken_signals = True
            self._take(post, events, dates)
            self.taken.append(post.id)

    def advance(
        self, free: dict[Lane, int], unread: Mapping[int, Unread]
    ) -> tuple[int | None, bool]:
        """Returns when something is next due, and whether more could be done now."""
        round, is_first = self._round, True
        round.slots.free = dict(free)
        if promised_until := self._promised_until():
            round.holdback.forget()
        while True:
            waiting = agenda(round.state)
            due = min(filter(None, (waiting.due, promised_until)), default=None)
            allowed = round.next_step(self._now, lambda: unread, is_held=bool(promised_until))
            if allowed is None:
                return due, round.has_fired and bool(waiting.queued)
            sends = self.sends
            room = MOST_SENDS_A_ROUND - len(sends)
            # A response goes out only when the round is committed, so that is not put off.
            is_urgent = any(send.lane != "ordinary" for send in sends)
            if not is_first and (room <= 0 or is_urgent or self._must_end()):
                return due, True
            is_first, slots = False, {lane: min(n, room) for lane, n in allowed.slots.items()}
            self._step(replace(allowed, slots=slots))

    def give_up_calls_in_flight(self) -> None:
        self._step(Stopping())
        self._step(Started(self._identity, self._partition, was_down=False))

    @property
    def writes(self) -> Writes:
        """Without the rows that came and went within the round."""
        now = {key: self._replica.get(key) for key in self._written}
        return {key: value for key, value in now.items() if value is not None or self._written[key]}

    def _must_end(self) -> bool:
        return self._round.has_fired or time.monotonic() >= self._end

    def _start(self, *, was_down: bool) -> None:
        self._has_started = True
        self._step(Started(self._identity, self._partition, calls_survive=True, was_down=was_down))

    def _promised_until(self) -> int | None:
        ends = {key: int(until) for key, until in self._replica.own.scan(_PROMISES)}
        self._write({key: None for key, until in ends.items() if until <= self._now})
        return max((until for until in ends.values() if until > self._now), default=None)

    def _take(self, post: Post, events: list[Written], dates: Sequence[int]) -> None:
        if post.promise:
            until = None if post.ends_promise else str(self._now + PROMISE)
            self._write({_PROMISES + post.promise: until})
        match post.kind:
            case _ if post.format > wire.FORMAT:
                self.replies[post.id] = [Reply("invalid", f"it has {wire.too_new(post.format)}")]
                log.error("an input is refused: it has %s", wire.too_new(post.format))
            case "signals" | "commands":
                self.replies[post.id] = [self._judge(*each) for each in zip_longest(events, dates)]
            case "report":
                self._take_report(post, wire.event_of(events[0]))
            case "welcome" | "relay":
                for written, date in zip_longest(events, dates):
                    if not self._has_heard(event := wire.event_of(written)):
                        self._step(self._dated(event, date))
            case "join":
                self.roster.join(post.member)
            case "start":
                if not self._has_started:
                    self._start(was_down=False)
                self.replies[post.id] = []

    def _judge(self, written: Written, date: int | None) -> Reply:
        try:
            event = wire.event_of(written)
        except (KeyError, TypeError, ValueError) as error:
            # From another release, perhaps. It must not stop the partition.
            kind = brief(written[0], 60)
            return Reply("invalid", f"this release cannot read that {kind}: {describe(error)}")
        return self._step(self._dated(event, date))

    def _dated(self, event: Event, date: int | None) -> Event:
        if date is None or not isinstance(event, SignalReceived):
            return event
        return replace(event, at=min(date, self._now + 1), ahead=self._ahead)

    def _has_heard(self, event: Event) -> bool:
        """Its sender has usually posted it here too, and one entry is enough."""
        assert isinstance(event, SignalReceived)
        signal = cloudevent.parse(event.text)
        return self._replica.state.get(keys.seen(signal.source, signal.id)) is not None

    def _take_report(self, post: Post, report: Event) -> None:
        assert isinstance(report, AttemptEnded)
        if not post.overdue:
            self._round.hear(self._tick(), report)
            return
        # The timeout and the attempt's real end may arrive in either order.
        key = f"{_HUNG}{report.key}/{report.send}"
        is_second = self._replica.own.get(key) is not None
        self._write({key: None if is_second else ""})
        (self._round.hear if is_second else self._round.time_out)(self._tick(), report)

    def _step(self, event: Event) -> Reply:
        return self._round.take(self._tick(), event)

    def _tick(self) -> int:
        """No two signals arrive in one instant, so a time that counts as now cannot tie."""
        self._now += 1
        return self._now

    def _observe(self, event: Event, effects: Effects) -> None:
        writes = self._round.state.flush()
        if self._partition == names.DEFAULT:
            self.roster.observe(event, effects.entries, writes)
        self._write(writes)
        log_entries(effects.entries, self._program.unit.name, self._partition)

    def _write(self, writes: Writes) -> None:
        for key in writes.keys() - self._written.keys():
            self._written[key] = self._replica.get(key) is not None
        self._replica.write(writes)


def _slots_in(replica: Replica) -> Slots:
    """The workflow counts the attempts in flight, and says later how many slots are free."""
    slots = Slots({})
    for row, _ in replica.own.scan(_HUNG):
        key, _, send = row.removeprefix(_HUNG).rpartition("/")
        slots.hung[key, int(send)] = None
    return slots
