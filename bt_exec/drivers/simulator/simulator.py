"""The simulator: the real kernel on a virtual clock, in memory, with stand-ins for tools."""

from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from py_trees.display import unicode_tree

from bt_exec.drivers.attempt import Attempt
from bt_exec.drivers.simulator import results, stored
from bt_exec.drivers.simulator.flights import Flight
from bt_exec.drivers.simulator.receivers import Receivers, Script
from bt_exec.drivers.simulator.script import USUAL, After, Attempted, Unknown
from bt_exec.drivers.simulator.virtual import VirtualDriver
from bt_exec.drivers.store.store import Store, StorePath
from bt_exec.kernel.build.program import program_of
from bt_exec.kernel.flow.retention import stored as stored_retention
from bt_exec.kernel.flow.slots import DEFAULT_SLOTS, slots_by_lane
from bt_exec.kernel.state.live import State
from bt_exec.kernel.ticking.ticker import Mounted
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger.events import AttemptEnded
from bt_exec.model.clock import Duration, span, to_instant, to_text
from bt_exec.model.displayed import Displayed
from bt_exec.model.errors import Error, require
from bt_exec.model.retention import Retention, terms_of
from bt_exec.model.tool import Tool
from bt_exec.model.unit import Unit
from bt_exec.query.records import Records
from bt_exec.query.rows import Entry

START = datetime(2026, 1, 1, tzinfo=UTC)
_IN_PYTHON = {
    "done": "...",
    "refused": "bt.Refused()",
    "busy": "bt.Busy()",
    "stopped": "bt.Stopped()",
    "unknown-landed": "bt.Unknown(landed=True)",
    "unknown-lost": "bt.Unknown()",
}
"""For the words of scenarios, which a script would silently take as a broken result."""


class Simulator(VirtualDriver, Displayed):
    """After each input it does all that takes no time. The clock moves only when it is told to.

    A tool is stood in for by its script, or else by its `simulate=`. Only the tools in `real`
    are really called. Attempts of `manual` tools (True means all) wait for `end`.
    With a `retention` it prunes itself as an executive would.
    """

    def __init__(
        self,
        unit: Unit,
        *,
        start: datetime = START,
        slots: int = DEFAULT_SLOTS,
        real: Iterable[Tool | str] = (),
        manual: bool | Iterable[Tool | str] = False,
        ignores_key: Iterable[Tool | str] = (),
        seed: int = 0,
        retention: Retention | Duration | None = None,
    ) -> None:
        self._program = program_of(unit)
        is_a_time = isinstance(start, datetime) and start.utcoffset() is not None
        require(is_a_time, "Simulator", "start", start, "Give a datetime with a time zone.")
        called = self._names("real", real)
        tools = (self._program.unit.tools.get(name) for name in called)
        called |= {tool.summariser.name for tool in tools if tool and tool.prompt}
        receivers = Receivers(called, self._names("ignores_key", ignores_key))
        held = manual if isinstance(manual, bool) else self._names("manual", manual)
        lanes, terms = slots_by_lane(slots), terms_of(retention)
        super().__init__(to_instant(start), lanes, receivers, held, seed, terms)
        self._recover(self._program)

    def __repr__(self) -> str:
        return f"<simulator of {self._program.unit.name} at {to_text(self._now)}>"

    @staticmethod
    def load(
        unit: Unit,
        source: Records | StorePath,
        *,
        at: int | datetime | str | None = None,
        slots: int = DEFAULT_SLOTS,
        manual: bool | Iterable[Tool | str] = False,
    ) -> "Simulator":
        """A copy of a store as it is now, or `at` a ledger position, a time, or a run's start.

        Attempts that were in flight then go to the stand-ins. No tool is really called.
        """
        simulator = Simulator(unit, slots=slots, manual=manual)
        program = simulator._program
        past = stored.read(program, source if isinstance(source, Records) else Store(source), at)
        simulator._state, simulator._ledger, simulator._now = past.state, past.ledger, past.now
        simulator._retention = stored_retention(past.state).terms
        simulator._round = simulator._round_for(program, simulator._round.slots)
        # The store may itself be a saved simulation, whose ids must not be used again.
        simulator._ids = past.ledger[-1].seq
        if past.ledger[-1].version == program.version:
            simulator._inherited = stored.in_flight(program, past)
        else:
            simulator._recover(program)
        return simulator

    def save(self, path: StorePath) -> None:
        """Write a new store for the commands that read one. No executive will run on it."""
        stored.write(self._state, self._ledger, path)

    @property
    def attempts(self) -> list[Attempted]:
        """Every attempt that has reached a tool, in order."""
        return list(self._receivers.attempts)

    def landed(self, tool: Tool | str) -> list[Any]:
        """The arguments of each time that `tool` took effect, whatever the unit believes."""
        name = self._name_of(tool)
        return [a.arguments for a in self._receivers.attempts if a.tool == name and a.landed]

    def run_rows(self) -> list[dict[str, Any]]:
        """A flat record for each run, with its times and its number of attempts."""
        return results.of_runs(self)

    def attempt_rows(self) -> list[dict[str, Any]]:
        """A flat record for each attempt, with a column for each of its arguments."""
        return results.of_attempts(self, self._receivers.attempts)

    def script(self, tool: Tool | str, *outcomes: Any, then: Any = ...) -> None:
        """Set how the tool's next attempts end, one outcome each, and `then` all the rest.

        An outcome is a result, an exception to raise, `bt.Unknown`, `bt.After`, a function of
        `arguments` and `call` that gives one of those, or `...` for the usual.
        """
        name = self._name_of(tool)
        for outcome in (*outcomes, then):
            if isinstance(outcome, str) and outcome in _IN_PYTHON:
                try:
                    self._program.contracts[name].tool.result.validate(outcome)
                except ValueError:
                    advice = f"Here text is a result. Give {_IN_PYTHON[outcome]}."
                    require(False, f"script of {name}", "an outcome", outcome, advice)
        self._receivers.scripts[name] = Script(outcomes, then)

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

    def advance(self, time: Duration | str | datetime, /) -> None:
        """Let a length of time pass, or run until a moment. The clock never goes back."""
        end = to_instant(time) if isinstance(time, datetime) else self._now + span(time, "time")
        while self._take_next(end):
            pass
        self._now = max(self._now, end)

    def step(self) -> list[Entry]:
        """Go on to the next thing that happens, and return its entries: none if nothing will."""
        before = self._ledger[-1].seq
        self._settle()
        while self._ledger[-1].seq == before and self._take_next(None):
            pass
        return [*map(Entry._of, self._entries_after(before))]

    def run_until(
        self, condition: Callable[[Self], object], *, within: Duration | str = timedelta(days=30)
    ) -> None:
        """Step until `condition(simulator)` holds. It is an error if that takes too long."""
        advice = "Give a function of the simulator, such as lambda sim: sim.approvals()."
        require(callable(condition), "run_until", "the condition", condition, advice)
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
        after: Duration | str = 0,
        landed: Iterable[Flight] | Mapping[Flight, Any] = (),
    ) -> None:
        """Crash, and recover `after` this long, with the same definition or a new one.

        Manual attempts in flight are lost, except those in `landed`, which may map to results.
        """
        program = self._program if unit is None else program_of(unit)
        downtime = span(after, "after")
        self._begin()
        arrived = dict(landed) if isinstance(landed, Mapping) else dict.fromkeys(landed, USUAL)
        for flight in arrived:
            self._held(flight)
        for flight, _ in self._flights.held.values():
            self._arrive(
                flight, Unknown(landed=flight in arrived, result=arrived.get(flight, USUAL))
            )
        self._crash(program, self._now + downtime)

    def show(self, run: str) -> str:
        """The run's tree with its statuses, as `py_trees.display` draws it."""
        txn = Transaction(self._program, State(self._state), self._now)
        record = txn.run(self.run(run).id)
        if record.parked:
            raise Error(f"{record.id} is parked, so it does not fit the tree")
        with Mounted(txn, record):
            return unicode_tree(self._program.trees[record.tree].root.node, show_status=True)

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
        require(isinstance(tool, Tool | str), "Simulator", "a tool", tool, "Give one, or its name.")
        return tool if isinstance(tool, str) else tool.name

    def _names(self, what: str, tools: Iterable[Tool | str]) -> frozenset[str]:
        is_a_list = isinstance(tools, Iterable) and not isinstance(tools, str)
        require(is_a_list, "Simulator", what, tools, "Give a list of tools.")
        return frozenset(map(self._name_of, tools))
