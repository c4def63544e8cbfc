"""The simulator: the real kernel on a virtual clock, in memory, with stand-ins for tools."""

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from py_trees.display import unicode_tree

from bt_exec.drivers.attempt import Attempt
from bt_exec.drivers.controls import Controls
from bt_exec.drivers.cues import Cues
from bt_exec.drivers.flights import Flight, Flights
from bt_exec.drivers.memory import MemoryRecords
from bt_exec.drivers.receivers import Receivers, Script
from bt_exec.drivers.rows import Entry
from bt_exec.drivers.script import USUAL, After, Attempted, Unknown
from bt_exec.drivers.slots import DEFAULT_SLOTS, slots_by_lane
from bt_exec.kernel.events import Advanced, AttemptEnded, Effects, Event, Reply, Send, Started
from bt_exec.kernel.program import Program, program_of
from bt_exec.kernel.step import agenda, step
from bt_exec.kernel.ticking import Laid
from bt_exec.kernel.transaction import Transaction
from bt_exec.model.clock import Duration, span, to_datetime, to_instant, to_text
from bt_exec.model.displayed import Displayed
from bt_exec.model.errors import Error
from bt_exec.model.tool import Tool
from bt_exec.model.unit import Unit

START = datetime(2026, 1, 1, tzinfo=UTC)
MOST_STEPS_AT_ONE_INSTANT = 1_000_000


class Simulator(Controls[Reply], MemoryRecords, Displayed):
    """After each input it does all that takes no time. The clock moves only when it is told to.

    A tool is stood in for by its script, or else by its `simulate=`. Only the tools in `real`
    are really called. Attempts of `manual` tools (True means all) wait for `end`.
    """

    def __init__(
        self,
        unit: Unit,
        *,
        start: datetime = START,
        slots: int = DEFAULT_SLOTS,
        real: Iterable[Tool] = (),
        manual: bool | Iterable[Tool] = False,
        ignores_key: Iterable[Tool] = (),
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.seed = seed
        self._now = to_instant(start)
        self._slots = slots_by_lane(slots)
        self._manual = manual if isinstance(manual, bool) else _names(manual)
        self._receivers = Receivers(_names(real), _names(ignores_key))
        self._cues: Cues[Simulator] = Cues()
        self._ids = 0
        self._recover(program_of(unit))
        # Standing trees call nothing before the first input, so their tools can be scripted.
        self._has_begun = False

    def fork(self, *, seed: int | None = None) -> Self:
        """A copy that goes its own way. It has the same luck, unless it is given a new `seed`."""
        twin = copy(self)
        twin.seed = self.seed if seed is None else seed
        twin._state, twin._ledger = self._state.fork(), self._ledger.copy()
        twin._receivers, twin._flights = self._receivers.fork(), self._flights.fork()
        twin._cues = self._cues.fork()
        return twin

    @property
    def now(self) -> datetime:
        return to_datetime(self._now)

    @property
    def due(self) -> datetime | None:
        """When the next thing happens by itself: a timer, a report or a scenario's step."""
        due = _earliest(self._settle(), self._cues.due)
        return None if due is None else to_datetime(max(due, self._now))

    @property
    def attempts(self) -> list[Attempted]:
        """Every attempt that has reached a tool, in order."""
        return list(self._receivers.attempts)

    def landed(self, tool: Tool | str) -> list[Any]:
        """The arguments of each time that `tool` took effect, whatever the unit believes."""
        name = self._name_of(tool)
        return [a.arguments for a in self._receivers.attempts if a.tool == name and a.landed]

    def script(self, tool: Tool | str, *outcomes: Any, then: Any = ...) -> None:
        """Set how the tool's next attempts end, one outcome each, and `then` all the rest.

        An outcome is a result, an exception to raise, `bt.Unknown`, `bt.After`, a function of
        `arguments` and `call` that gives one of those, or `...` for the usual.
        """
        self._receivers.scripts[self._name_of(tool)] = Script(outcomes, then)

    def in_flight(self) -> list[Flight]:
        """The attempts of manual tools that have not been ended, oldest first."""
        if not self._has_begun:
            self._settle()
        return [flight for flight, _ in self._flights.held.values()]

    def end(self, flight: Flight, outcome: Any = ...) -> None:
        """Let a manual attempt reach its tool now, and end as it would in a script."""
        if isinstance(outcome, After):
            raise Error("end() ends an attempt now. Advance the clock first instead of bt.After.")
        self._flights.release(self._now, self._arrive(flight, outcome))
        self._settle()

    def time_out(self, flight: Flight) -> None:
        """Tell the unit that no answer came. The attempt stays in flight, and may still land."""
        self._flights.time_out(self._now, self._held(flight).timed_out())
        self._settle()

    def advance(self, time: Duration | datetime) -> None:
        """Let a length of time pass, or run until a moment. The clock never goes back."""
        end = to_instant(time) if isinstance(time, datetime) else self._now + span(time, "time")
        while self._take_next(end):
            pass
        self._now = max(self._now, end)

    def step(self) -> list[Entry]:
        """Go on to the next thing that happens, and return its entries: none if nothing will."""
        before = len(self._ledger)
        self._settle()
        while len(self._ledger) == before and self._take_next(None):
            pass
        return [Entry.of(entry) for entry in self._ledger[before:]]

    def run_until(
        self, condition: Callable[[Self], object], *, within: Duration = timedelta(days=30)
    ) -> None:
        """Step until `condition(simulator)` holds. It is an error if that takes too long."""
        end = self._now + span(within, "within")
        self._settle()
        while not condition(self):
            if not self._take_next(end):
                why = f"the limit is {to_text(end)}" if self.due else "nothing more is due"
                raise Error(f"the condition does not hold at {to_text(self._now)}, and {why}")

    def restart(
        self,
        unit: Unit | None = None,
        *,
        after: Duration = 0,
        landed: Iterable[Flight] | Mapping[Flight, Any] = (),
    ) -> None:
        """Crash, and recover `after` this long, with the same definition or a new one.

        Manual attempts in flight are lost, except those in `landed`, which may map to results.
        """
        program = self._program if unit is None else program_of(unit)
        downtime = span(after, "after")
        results = dict(landed) if isinstance(landed, Mapping) else dict.fromkeys(landed, USUAL)
        for flight in results:
            self._held(flight)
        for flight, _ in self._flights.held.values():
            self._arrive(flight, Unknown(flight in results, results.get(flight, USUAL)))
        self._now += downtime
        self._recover(program)
        self._settle()

    def show(self, run: str) -> str:
        """The run's tree with its statuses, as `py_trees.display` draws it."""
        txn = Transaction(self._program, self._state, self._now)
        record = txn.run(self.run(run).id)
        if record.parked:
            raise Error(f"{record.id} is parked, so it does not fit the tree")
        with Laid(txn, record):
            return unicode_tree(self._program.trees[record.tree].root.node, show_status=True)

    def _recover(self, program: Program) -> None:
        effects = step(program, self._state, self._now, Started("simulator"))
        self._program, self._flights = program, Flights(self._slots)
        self._carry_out(effects)

    def _submit(self, event: Event) -> Reply:
        if not self._has_begun:
            self._settle()
        reply = self._step(event)
        self._settle()
        return reply

    def _take_next(self, end: int | None) -> bool:
        """Do the next thing, unless it is after `end`. The unit's own go before a cue."""
        own = self._settle()
        due = _earliest(own, self._cues.due)
        if due is None or (end is not None and due > max(end, self._now)):
            return False
        self._now = max(self._now, due)
        if due == own:
            self._settle()
        else:
            self._cues.pop()(self)
        return True

    def _settle(self) -> int | None:
        """Do all that is due now, and return when the next thing is."""
        self._has_begun = True
        for _ in range(MOST_STEPS_AT_ONE_INSTANT):
            while report := self._flights.next_report(self._now):
                self._step(report)
            waiting = agenda(self._state)
            if not waiting.needs_a_step(self._now, self._flights.free):
                return _earliest(waiting.due, self._flights.due)
            self._step(Advanced(dict(self._flights.free)))
        raise Error("the unit keeps working without time passing. Give a tool a bt.After delay.")

    def _step(self, event: Event) -> Reply:
        effects = step(self._program, self._state, self._now, event)
        self._carry_out(effects)
        return effects.reply

    def _carry_out(self, effects: Effects) -> None:
        self._commit(effects)
        for command in effects.commands:
            if isinstance(command, Send):
                self._start(command)
            else:
                self._flights.ask_to_stop(command.key)
        for listener in self._cues.on_request.values():
            for entry in effects.entries:
                if entry.kind == "request.opened":
                    listener(self, entry)

    def _start(self, send: Send) -> None:
        attempt, now = Attempt(self._program, send), self.now
        if self._manual is True or send.tool in (self._manual or ()):
            self._flights.hold(attempt, self._now)
        else:
            outcome = self._receivers.next_outcome(send, now, self.seed)
            self._flights.launch(attempt, self._now, *self._receivers.take(attempt, outcome, now))

    def _held(self, flight: Flight) -> Attempt:
        if (flight.key, flight.number) not in self._flights.held:
            raise Error(f"that attempt of {flight.tool} is not in flight. See in_flight().")
        flight, send = self._flights.held[flight.key, flight.number]
        attempt = Attempt(self._program, send)
        if flight.stop_asked:
            attempt.call.stop.set()
        return attempt

    def _arrive(self, flight: Flight, outcome: Any) -> AttemptEnded:
        return self._receivers.take(self._held(flight), outcome, self.now)[1]

    def _name_of(self, tool: Tool | str) -> str:
        if isinstance(tool, str) and tool not in self._program.contracts:
            known = ", ".join(self._program.contracts) or "none"
            raise Error(f"the unit has no tool '{tool}'. Its tools are: {known}.")
        return tool if isinstance(tool, str) else tool.name

    def _instant(self) -> int:
        return self._now

    def _new_id(self) -> str:
        self._ids += 1
        return f"sim-{self._ids}"


def _names(tools: Iterable[Tool]) -> frozenset[str]:
    return frozenset(tool.name for tool in tools)


def _earliest(one: int | None, other: int | None) -> int | None:
    return other if one is None else one if other is None else min(one, other)
