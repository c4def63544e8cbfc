"""The quick driver: it steps the real kernel on a state in memory."""

from collections import deque

from bt_exec.drivers.simulator.memory import MemoryRecords
from bt_exec.kernel.deploy import startup
from bt_exec.kernel.state import keys
from bt_exec.kernel.step import agenda, step
from bt_exec.ledger.events import Advanced, SignalReceived, Stopping
from tests.soak.driver import Driver


class InMemory(Driver, MemoryRecords):
    BACKLOG = 2

    def __init__(self, unit, spec, random):
        Driver.__init__(self, unit, spec, random)
        MemoryRecords.__init__(self)
        self._inbox = deque()

    def back_up(self):
        self._backup = self._state.fork(), [*self._ledger], [*self._inbox]
        self._backup[0].put(keys.BACKUP, str(self.now))

    def restore(self):
        state, ledger, inbox = self._backup
        self._state, self._ledger, self._inbox = state.fork(), [*ledger], deque(inbox)

    def _start(self):
        self._submit(startup.started(self._state, "soak"))

    def _halt(self, on_purpose):
        if on_purpose:
            self._submit(Stopping())

    def _post(self, texts):
        self._inbox += [SignalReceived(text, at=self.now) for text in texts]

    def _round(self):
        while self._inbox:
            self._submit(self._inbox.popleft())
        self._agenda = self._agenda or agenda(self._state)
        free = dict(self._lanes)
        for send in self._flying.values():
            free[send.lane] -= 1
        if needs_a_step := self._agenda.needs_a_step(self.now, free):
            self._submit(Advanced(free))
        return needs_a_step

    def _due(self):
        return (self._agenda or agenda(self._state)).due

    def _hear(self, report):
        self._submit(report)

    def _submit(self, event):
        effects = step(self._program, self._state, self.now, event)
        self._agenda = None
        self._commit(effects)
        self._record(event, effects)
        self._carry_out(effects.commands)
        return effects.reply

    def _instant(self):
        return self.now
