"""One round: the kernel is stepped over what has arrived, and queued calls meet the gate."""

import time
from typing import NamedTuple

from bt_exec.drivers.logs import log, log_entries
from bt_exec.drivers.records import meta_of
from bt_exec.drivers.temporal import names, wire
from bt_exec.drivers.temporal.limits import MOST_SENDS_A_ROUND
from bt_exec.drivers.temporal.replica import OWN, Replica, Writes
from bt_exec.drivers.temporal.roster import Roster
from bt_exec.drivers.temporal.router import Router
from bt_exec.drivers.temporal.wire import Post, Written
from bt_exec.kernel import cloudevent, keys
from bt_exec.kernel.events import (
    Advanced,
    AttemptEnded,
    Entry,
    Event,
    Lane,
    Reply,
    Send,
    SignalReceived,
    Started,
)
from bt_exec.kernel.program import Program
from bt_exec.kernel.step import Agenda, agenda, step
from bt_exec.model.errors import brief, describe

ROUND_SECONDS = 0.2
_HUNG = f"{OWN}hung/"
_ORDER = ("welcome", "relay", "signals", "join", "report", "commands", "start")


class Opened(NamedTuple):
    post: Post
    events: list[Written]


class Stepping:
    """It changes the replica as it goes, so after a failure the replica must be dropped."""

    def __init__(
        self, program: Program, router: Router, replica: Replica, identity: str, now: int
    ) -> None:
        self._program, self._replica, self._identity = program, replica, identity
        self._partition = replica.start.partition
        meta = meta_of(replica.state)
        self._is_adopted = meta.version == program.version
        self._now = max(now, meta.now or 0)
        self._end = 0.0
        self._has_fired = False
        self._written: dict[str, bool] = {}
        self.roster = Roster(replica, router, self._write)
        self.entries: list[Entry] = []
        self.taken: list[str] = []
        self.replies: dict[str, list[Reply]] = {}
        self.sends: list[Send] = []
        self.stops: list[str] = []

    def take(self, posts: list[Opened]) -> None:
        """Signals are left over when time is up or a reflex has fired. Nothing else is."""
        self._end = time.monotonic() + ROUND_SECONDS
        if not self._is_adopted:
            self._step(Started(self._identity, self._partition, calls_survive=True))
            self.roster.announce_new_code()
        has_taken_signals = False
        for post, events in sorted(posts, key=lambda each: _ORDER.index(each.post.kind)):
            if post.kind == "signals":
                if has_taken_signals and self._must_end():
                    continue
                has_taken_signals = True
            self._take(post, events)
            self.taken.append(post.id)

    def advance(self, free: dict[Lane, int]) -> tuple[Agenda, bool]:
        """Returns what is left, and whether some of that could be done now."""
        free, is_first = dict(free), True
        while (waiting := agenda(self._replica.state)).needs_a_step(self._now, free):
            room = MOST_SENDS_A_ROUND - len(self.sends)
            # A response goes out only when the round is committed, so that is not put off.
            is_urgent = any(send.lane != "ordinary" for send in self.sends)
            if not is_first and (room <= 0 or is_urgent or self._must_end()):
                return waiting, True
            before, is_first = len(self.sends), False
            self._step(Advanced({lane: min(slots, room) for lane, slots in free.items()}))
            for send in self.sends[before:]:
                free[send.lane] -= 1
        return waiting, False

    def give_up_calls_in_flight(self) -> None:
        self._step(Started(self._identity, self._partition))

    @property
    def writes(self) -> Writes:
        """Without the rows that came and went within the round."""
        now = {key: self._replica.get(key) for key in self._written}
        return {key: value for key, value in now.items() if value is not None or self._written[key]}

    def _must_end(self) -> bool:
        return self._has_fired or time.monotonic() >= self._end

    def _take(self, post: Post, events: list[Written]) -> None:
        match post.kind:
            case _ if post.format > wire.FORMAT:
                self.replies[post.id] = [Reply("invalid", f"it has {wire.too_new(post.format)}")]
                log.error("an input is refused: it has %s", wire.too_new(post.format))
            case "signals" | "commands":
                self.replies[post.id] = [self._judge(event) for event in events]
            case "report":
                self._take_report(post, wire.event_of(events[0]))
            case "welcome" | "relay":
                for event in map(wire.event_of, events):
                    if not self._has_heard(event):
                        self._step(event)
            case "join":
                self.roster.join(post.member)
            case "start":
                if self._is_adopted:
                    self._step(Started(self._identity, self._partition, calls_survive=True))
                self.replies[post.id] = []

    def _judge(self, written: Written) -> Reply:
        try:
            event = wire.event_of(written)
        except (KeyError, TypeError, ValueError) as error:
            # From another release, perhaps. It must not stop the partition.
            kind = brief(written[0], 60)
            return Reply("invalid", f"this release cannot read that {kind}: {describe(error)}")
        return self._step(event)

    def _has_heard(self, event: Event) -> bool:
        """Its sender has usually posted it here too, and one entry is enough."""
        assert isinstance(event, SignalReceived)
        signal = cloudevent.parse(event.text)
        return self._replica.state.get(keys.seen(signal.source, signal.id)) is not None

    def _take_report(self, post: Post, report: Event) -> None:
        assert isinstance(report, AttemptEnded)
        if post.overdue:
            # The timeout and the attempt's real end may arrive in either order.
            key = f"{_HUNG}{report.key}/{report.send}"
            is_second = self._replica.own.get(key) is not None
            self._write({key: None if is_second else ""})
        self._step(report)

    def _step(self, event: Event) -> Reply:
        # No two signals arrive in one instant, so a time that counts as now cannot tie.
        self._now += 1
        effects = step(self._program, self._replica.state, self._now, event)
        if self._partition == names.DEFAULT:
            self.roster.observe(event, effects)
        self._write(effects.writes)
        self.entries += effects.entries
        self._has_fired |= effects.has_fired
        log_entries(effects.entries, self._program.unit.name, self._partition)
        for command in effects.commands:
            if isinstance(command, Send):
                self._send(command)
            else:
                self._stop(command.key)
        return effects.reply

    def _send(self, send: Send) -> None:
        if send.errand == "reconcile" and any(self._replica.own.scan(f"{_HUNG}{send.key}/")):
            # "It did not happen" would not be final.
            self._step(send.ended("unknown", reason="an earlier attempt is still running"))
        else:
            self.sends.append(send)

    def _stop(self, key: str) -> None:
        self.stops.append(key)
        for send in self.sends:
            send.stop |= send.key == key

    def _write(self, writes: Writes) -> None:
        for key in writes.keys() - self._written.keys():
            self._written[key] = self._replica.get(key) is not None
        self._replica.write(writes)
