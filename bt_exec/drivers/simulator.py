"""The simulator: the real kernel on a virtual clock, in memory, with stand-ins for tools."""

import heapq
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
from itertools import count
from typing import Any

from py_trees.display import unicode_tree

from bt_exec.drivers.attempt import Attempt
from bt_exec.drivers.controls import Controls
from bt_exec.drivers.receivers import Receivers
from bt_exec.drivers.records import UnitRecords
from bt_exec.drivers.script import Attempted
from bt_exec.drivers.slots import DEFAULT_SLOTS, slots_by_lane
from bt_exec.kernel.events import (
    Advanced,
    AttemptEnded,
    Entry,
    Event,
    Reply,
    Send,
    Started,
)
from bt_exec.kernel.program import Program, program_of
from bt_exec.kernel.step import agenda, step
from bt_exec.kernel.ticking import Laid
from bt_exec.kernel.transaction import Transaction
from bt_exec.kernel.view import Overlay, View
from bt_exec.model.clock import Duration, span, to_datetime, to_instant
from bt_exec.model.displayed import Displayed
from bt_exec.model.errors import Error
from bt_exec.model.tool import Tool
from bt_exec.model.unit import Unit

START = datetime(2026, 1, 1, tzinfo=UTC)
MOST_STEPS_AT_ONE_INSTANT = 1_000_000


class Simulator(Controls[Reply], UnitRecords, Displayed):
    """After each input it does all that takes no time. Only `advance` moves the clock.

    A tool is stood in for by its script, or else by its `simulate=`. Only the tools in `real`
    are really called.
    """

    def __init__(
        self,
        unit: Unit,
        *,
        start: datetime = START,
        slots: int = DEFAULT_SLOTS,
        real: Iterable[Tool] = (),
    ) -> None:
        self._now = to_instant(start)
        self._slots = slots_by_lane(slots)
        self._state = Overlay()
        self._ledger: list[Entry] = []
        self._receivers = Receivers({tool.name for tool in real})
        self._counter = count(1)
        self._recover(program_of(unit))
        # Standing trees call nothing before the first input, so their tools can be scripted.
        self._has_begun = False

    @property
    def now(self) -> datetime:
        return to_datetime(self._now)

    @property
    def attempts(self) -> list[Attempted]:
        """Every attempt that has reached a tool, in order."""
        return list(self._receivers.attempts)

    def landed(self, tool: Tool) -> list[Any]:
        """The arguments of each time that `tool` took effect, whatever the unit believes."""
        return [a.arguments for a in self._receivers.attempts if a.tool == tool.name and a.landed]

    def script(self, tool: Tool, *outcomes: Any, then: Any = ...) -> None:
        """Set how the tool's next attempts end, one outcome each, and `then` all the rest.

        An outcome is a result, an exception to raise, `bt.Unknown`, `bt.After`, a function of
        `arguments` and `call` that gives one of those, or `...` for the usual.
        """
        self._receivers.script(tool, outcomes, then)

    def advance(self, time: Duration | datetime) -> None:
        """Let a length of time pass, or run until a moment. The clock never goes back."""
        end = to_instant(time) if isinstance(time, datetime) else self._now + span(time, "time")
        while (due := self._settle()) is not None and due <= end:
            self._now = due
        self._now = max(self._now, end)

    def restart(self, unit: Unit | None = None, *, after: Duration = 0) -> None:
        """Crash, and recover `after` this long, with the same definition or a new one."""
        program = self._program if unit is None else program_of(unit)
        self._now += span(after, "after")
        self._recover(program)
        self._settle()

    def _recover(self, program: Program) -> None:
        effects = step(program, self._state, self._now, Started("simulator"))
        self._program = program
        self._free = dict(self._slots)
        self._flying: dict[tuple[str, int], Attempt] = {}
        self._reports: list[tuple[int, int, AttemptEnded]] = []
        self._state.apply(effects.writes)
        self._ledger += effects.entries

    def show(self, run: str) -> str:
        """The run's tree with its statuses, as `py_trees.display` draws it."""
        txn = Transaction(self._program, self._state, self._now)
        record = txn.run(self.run(run).id)
        if record.parked:
            raise Error(f"{record.id} is parked, so it does not fit the tree")
        with Laid(txn, record):
            return unicode_tree(self._program.trees[record.tree].root.node, show_status=True)

    def _submit(self, event: Event) -> Reply:
        if not self._has_begun:
            self._settle()
        reply = self._step(event)
        self._settle()
        return reply

    def _settle(self) -> int | None:
        """Do all that is due now, and return when the next thing is."""
        self._has_begun = True
        for _ in range(MOST_STEPS_AT_ONE_INSTANT):
            while self._reports and self._reports[0][0] <= self._now:
                report = heapq.heappop(self._reports)[2]
                if attempt := self._flying.pop((report.key, report.send), None):
                    self._free[attempt.send.lane] += 1
                self._step(report)
            waiting = agenda(self._state)
            if not waiting.needs_a_step(self._now, self._free):
                times = [waiting.due, self._reports[0][0] if self._reports else None]
                return min((time for time in times if time is not None), default=None)
            self._step(Advanced(dict(self._free)))
        raise Error("the unit keeps working without time passing. Give a tool a bt.After delay.")

    def _step(self, event: Event) -> Reply:
        effects = step(self._program, self._state, self._now, event)
        self._state.apply(effects.writes)
        self._ledger += effects.entries
        for command in effects.commands:
            if isinstance(command, Send):
                self._start(Attempt(self._program, command))
        return effects.reply

    def _start(self, attempt: Attempt) -> None:
        send, timeout = attempt.send, attempt.tool.timeout_span
        self._free[send.lane] -= 1
        self._flying[send.key, send.send] = attempt
        delay, report = self._receivers.take(attempt, self.now)
        if delay >= timeout:
            heapq.heappush(
                self._reports, (self._now + timeout, next(self._counter), attempt.timed_out())
            )
        if delay < timeout or report.ending == "done":
            heapq.heappush(self._reports, (self._now + delay, next(self._counter), report))

    def _instant(self) -> int:
        return self._now

    def _new_id(self) -> str:
        return f"sim-{next(self._counter)}"

    def _snapshot(self) -> AbstractContextManager[View]:
        return nullcontext(self._state)

    def _entries(self, run: str | None = None, kind: str | None = None) -> Iterator[Entry]:
        return (e for e in self._ledger if run in (None, e.run) and kind in (None, e.kind))

    def _entry(self, seq: int) -> Entry:
        return self._ledger[seq - 1]
