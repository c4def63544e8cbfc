"""Steps the real kernel on a virtual clock, and keeps the history that the checker reads.

`bt.Simulator` finishes all its work after each input. The executive does not: under load it takes
many inputs before the gate's step, and it may stall or die with wake-ups pending. So does this.
"""

import heapq
from itertools import count

from bt_exec.drivers.controls import Controls
from bt_exec.drivers.memory import MemoryRecords
from bt_exec.drivers.slots import slots_by_lane
from bt_exec.kernel.events import Advanced, Send, Started
from bt_exec.kernel.program import program_of
from bt_exec.kernel.step import agenda, step
from tests.soak.checker import Event
from tests.soak.receivers import Receivers
from tests.soak.spec import SECOND, TIMEOUT

START = 1_800_000_000 * SECOND
MOST_STEPS_AT_ONE_INSTANT = 5_000


class Driver(Controls, MemoryRecords):
    def __init__(self, unit, spec, random):
        super().__init__()
        self.history, self.steps, self.now = [], 0, START
        self.receivers = Receivers(spec, random, self.note)
        self._program, self._slots, self._random = program_of(unit), spec.slots, random
        self._ids, self._order = count(1), count()
        self._arrivals, self._reports, self._flying = [], [], {}

    def note(self, kind, **data):
        self.history.append(Event(None, self.now, kind, None, data))

    def start(self):
        self._free = slots_by_lane(self._slots)
        self._submit(Started("soak"))

    def crash(self, downtime):
        """Every answer is lost. An attempt on its way may still arrive."""
        self._arrivals = [each for each in sorted(self._arrivals) if self._random.random() < 0.6]
        self._reports, self._flying = [], {}
        self.stall(downtime)
        self.start()

    def stall(self, seconds):
        """Time passes for the receivers, and the kernel takes no step."""
        self._deliver(self.now + int(seconds * SECOND))

    def work(self, rounds=MOST_STEPS_AT_ONE_INSTANT):
        """Take up to this many rounds. Returns whether nothing is left to do now."""
        for _ in range(rounds):
            self._deliver(self.now)
            while self._reports and self._reports[0][0] <= self.now:
                self._report(*heapq.heappop(self._reports)[2:])
            self._agenda = self._agenda or agenda(self._state)
            if not self._agenda.needs_a_step(self.now, self._free):
                return True
            self._submit(Advanced(dict(self._free)))
        assert rounds < MOST_STEPS_AT_ONE_INSTANT, "the unit works for ever at one instant"
        return False

    def live(self, seconds):
        end = self.now + int(seconds * SECOND)
        while self.work() and self.now < end:
            times = [queue[0][0] for queue in (self._arrivals, self._reports) if queue]
            self.now = min(end, self._agenda.due or end, *times)

    def _deliver(self, until):
        while self._arrivals and self._arrivals[0][0] <= until:
            self.now, _, attempt = heapq.heappop(self._arrivals)
            self.receivers.arrive(attempt)
        self.now = until

    def _report(self, send, attempt, is_timeout):
        is_first = self._flying.pop(attempt, None) is not None
        self._free[send.lane] += is_first
        ending, details = ("unknown", {"reason": "timed out"}) if is_timeout else attempt.answer
        if is_first or ending == "done":
            self._submit(send.ended(ending, **details))

    def _submit(self, event):
        effects = step(self._program, self._state, self.now, event)
        self.steps, self._agenda = self.steps + 1, None
        self._commit(effects)
        self.history += [Event(e.seq, e.instant, e.kind, e.run, e.data) for e in effects.entries]
        for command in effects.commands:
            if isinstance(command, Send):
                self._send(command)
            else:
                for attempt in self._flying:
                    attempt.stop_asked |= attempt.key == command.key
        self.note("step.ended")
        return effects.reply

    def _send(self, send):
        is_reconcile, deadline = send.errand == "reconcile", self.now + TIMEOUT * SECOND
        attempt = self.receivers.accept(send.tool, send.key, send.arguments, is_reconcile, self.now)
        attempt.stop_asked, self._flying[attempt] = send.stop, send
        self._free[send.lane] -= 1
        heapq.heappush(self._arrivals, (attempt.arrives, next(self._order), attempt))
        heapq.heappush(self._reports, (attempt.answers, next(self._order), send, attempt, False))
        if attempt.answers >= deadline:
            heapq.heappush(self._reports, (deadline, next(self._order), send, attempt, True))

    def _instant(self):
        return self.now

    def _new_id(self):
        return f"s{next(self._ids)}"
