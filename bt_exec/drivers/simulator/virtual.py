"""The simulator's engine: it steps the kernel, starts attempts, and moves the virtual clock."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import datetime
from math import ceil, isinf
from typing import Any, Self, TypeVar

from bt_exec.drivers.attempt import Attempt
from bt_exec.drivers.simulator.flights import Flights
from bt_exec.drivers.simulator.memory import MemoryRecords
from bt_exec.drivers.simulator.receivers import Receivers
from bt_exec.drivers.simulator.scheduled import Schedule
from bt_exec.drivers.simulator.seeds import whole_seed
from bt_exec.drivers.waiting import Waiting
from bt_exec.kernel.build.program import Program
from bt_exec.kernel.deploy.startup import started
from bt_exec.kernel.flow import retention
from bt_exec.kernel.flow.slots import Slots
from bt_exec.kernel.round import Round
from bt_exec.kernel.state.live import State
from bt_exec.ledger.events import Event, Lane, Reply, Send, SignalReceived
from bt_exec.model.clock import to_datetime
from bt_exec.model.errors import Error
from bt_exec.query.facts import PUT_TO_A_ROLE

E = TypeVar("E", bound=Event)
T = TypeVar("T")

MOST_STEPS_AT_ONE_INSTANT = 1_000_000


@dataclass
class Downtime:
    until: int
    inbox: list[Event] = field(default_factory=list)


class VirtualDriver(Waiting, MemoryRecords):
    def __init__(
        self,
        now: int,
        slots: dict[Lane, int],
        receivers: Receivers,
        manual: bool | frozenset[str],
        seed: int,
        terms: dict[str, int] | None = None,
    ) -> None:
        super().__init__()
        self._retention = terms
        self._seed = whole_seed(seed)
        self._now, self._slots, self._receivers, self._manual = now, slots, receivers, manual
        self._flights = Flights()
        self._schedule: Schedule[Any] = Schedule()
        self._ids = 0
        # Nothing is called before the first input, so that every tool can still be scripted.
        self._has_begun = False
        self._inherited: tuple[Send, ...] = ()
        self._downtime: Downtime | None = None

    def fork(self, *, seed: int | None = None) -> Self:
        """A copy that goes its own way. It has the same luck, unless it is given a new `seed`."""
        twin = copy(self)
        twin.seed = self.seed if seed is None else seed
        twin._state, twin._ledger = self._state.fork(), self._ledger.copy()
        twin._receivers, twin._flights = self._receivers.fork(), self._flights.fork()
        twin._schedule = self._schedule.fork()
        twin._round = twin._round_for(self._program, self._round.slots.fork())
        return twin

    @property
    def seed(self) -> int:
        return self._seed

    @seed.setter
    def seed(self, seed: int) -> None:
        self._seed = whole_seed(seed)

    @property
    def now(self) -> datetime:
        return to_datetime(self._now)

    @property
    def due(self) -> datetime | None:
        """When the next thing happens by itself: a timer, a report or a scenario's step."""
        due = _earliest(self._settle(), self._schedule.due)
        return None if due is None else to_datetime(max(due, self._now))

    def _recover(self, program: Program, *, was_down: bool = False) -> None:
        event = replace(started(self._state, "simulator"), was_down=was_down)
        setting = retention.setting(
            self._state, self._retention, lambda kind: self._entries(kind=kind)
        )
        # If the code is refused, the simulator goes on with the code that it has.
        (first := self._round_for(program, Slots(self._slots))).take(self._now, event)
        if setting:
            first.take(self._now, setting)
        self._program, self._round, self._flights = program, first, Flights()
        self._end_the_round()

    def _round_for(self, program: Program, slots: Slots) -> Round:
        return Round(program, State(self._state), slots)

    def _crash(self, program: Program, until: int) -> None:
        """The world goes on meanwhile. As on an executive, what it sends is taken before a call."""
        if self._downtime:
            self._downtime.until = max(self._downtime.until, until)
            return
        self._flights, self._round.slots = Flights(), Slots(self._slots)
        crashed_at = self._now
        downtime = self._downtime = Downtime(until)
        try:
            while (due := self._schedule.due) is not None and max(due, self._now) < downtime.until:
                self._now = max(self._now, due)
                self._schedule.pop()(self)
        finally:
            self._downtime, self._now = None, downtime.until
            self._recover(program, was_down=self._now > crashed_at)
            for event in downtime.inbox:
                self._step(event)
        self._settle()

    def _submit(self, event: Event) -> Reply:
        if self._downtime:
            if isinstance(event, SignalReceived):
                event = replace(event, at=self._now)
            self._downtime.inbox.append(event)
            return Reply()
        if not self._has_begun:
            self._settle()
        reply = self._step(event)
        self._settle()
        return reply

    def _take_next(self, end: int | None) -> bool:
        """Do the next thing, unless it is after `end`. The unit's own precede scheduled ones."""
        own = self._settle()
        due = _earliest(own, self._schedule.due)
        if due is None or (end is not None and due > max(end, self._now)):
            return False
        self._now = max(self._now, due)
        if due == own:
            self._settle()
        else:
            self._schedule.pop()(self)
        return True

    def _begin(self) -> None:
        """Start the attempts that were in flight in the store that this was loaded from."""
        inherited, self._inherited, self._has_begun = self._inherited, (), True
        for send in inherited:
            self._round.slots.take(send)
            self._start(send)

    def _settle(self) -> int | None:
        """Do all that is due now, and return when the next thing is."""
        self._begin()
        for _ in range(MOST_STEPS_AT_ONE_INSTANT):
            while report := self._flights.next_report(self._now):
                take = self._round.time_out if report.is_a_timeout else self._round.hear
                self._in_a_round(take, report.ended)
            if (advanced := self._round.next_step(self._now)) is None:
                return _earliest(self._round.agenda.due, self._flights.due)
            self._step(advanced)
        raise Error("the unit keeps working without time passing. Give a tool a bt.After delay.")

    def _step(self, event: Event) -> Reply:
        return self._in_a_round(self._round.take, event)

    def _in_a_round(self, take: Callable[[int, E], T], event: E) -> T:
        """Each has a round to itself. One that is cut short, as by Ctrl-C, leaves no trace."""
        try:
            outcome = take(self._now, event)
        except BaseException:
            self._round = self._round_for(self._program, self._round.slots)
            raise
        self._end_the_round()
        return outcome

    def _end_the_round(self) -> None:
        pruned, (entries, commands) = self._round.pruned, self._round.close()
        self._commit(self._round.state, entries)
        for entry in pruned:
            self._sweep_after(entry)
        for command in commands:
            if isinstance(command, Send):
                self._start(command)
            else:
                self._flights.ask_to_stop(command.key)
        for listener in self._schedule.on_request.values():
            for entry in entries:
                if entry.kind in PUT_TO_A_ROLE:
                    listener(self, entry)

    def _start(self, send: Send) -> None:
        attempt, now = Attempt(self._program, send), self.now
        if self._manual is True or send.tool in (self._manual or ()):
            self._flights.hold(attempt, self._now)
        else:
            outcome = self._receivers.next_outcome(send, now, self.seed)
            self._flights.launch(attempt, self._now, *self._receivers.take(attempt, outcome, now))

    def _pause(self, seconds: float, most: float) -> float:
        """To wait is to go on to the next thing that happens."""
        began, end = self._now, None if isinf(most) else self._now + ceil(most * 1e6)
        if not self._take_next(end):
            if end is None:
                raise Error("the run has not ended, and nothing more is due")
            self._now = end
            return most
        return (self._now - began) / 1e6

    def _instant(self) -> int:
        return self._now

    def _new_id(self) -> str:
        self._ids += 1
        return f"sim-{self._ids}"


def _earliest(one: int | None, other: int | None) -> int | None:
    return other if one is None else one if other is None else min(one, other)
