"""The quick driver: it steps the real kernel on a state in memory."""

from collections import deque

from bt_exec.drivers.simulator.memory import MemoryRecords
from bt_exec.kernel.deploy import startup
from bt_exec.kernel.flow import retention
from bt_exec.kernel.flow.slots import Slots
from bt_exec.kernel.round import Round
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import State
from bt_exec.ledger.events import SignalReceived, Stopping
from tests.soak.driver import Driver

STEPS_A_FLUSH = 7


class InMemory(Driver, MemoryRecords):
    BACKLOG = 2

    def __init__(self, unit, spec, random, retention):
        Driver.__init__(self, unit, spec, random, retention)
        MemoryRecords.__init__(self)
        self._inbox = deque()

    def back_up(self):
        self._store()
        self._backup = self._state.fork(), [*self._ledger], [*self._inbox]
        self._backup[0].put(keys.BACKUP, str(self.now))

    def restore(self):
        state, ledger, inbox = self._backup
        self._state, self._ledger, self._inbox = state.fork(), [*ledger], deque(inbox)

    def _start(self):
        first = Round(self._program, State(self._state), Slots(self._lanes), observe=self._record)
        setting = retention.setting(self._state, self._terms, None)
        first.take(self.now, startup.started(self._state, "soak"))
        if setting:
            first.take(self.now, setting)
        self._rounds = first
        self._end_the_round()

    def _halt(self, on_purpose):
        if on_purpose:
            self._submit(Stopping())
        self._store()

    def _post(self, texts):
        self._inbox += [SignalReceived(text, at=self.now) for text in texts]

    def _round(self):
        while self._inbox:
            self._submit(self._inbox.popleft())
        if advanced := self._rounds.next_step(self.now):
            self._submit(advanced)
        return advanced is not None

    def _due(self):
        return self._rounds.agenda.due

    def _hear(self, report):
        self._rounds.hear(self.now, report)
        self._end_the_round()

    def _submit(self, event):
        reply = self._rounds.take(self.now, event)
        self._end_the_round()
        return reply

    def _end_the_round(self):
        """Records stay live for some rounds, as they do through the many steps of a commit."""
        entries, commands = self._rounds.close()
        self._ledger += entries
        if self.steps % STEPS_A_FLUSH == 0:
            self._store()
        self._carry_out(commands)

    def _store(self):
        self._commit(self._rounds.state, [])

    def _snapshot(self):
        self._store()
        return super()._snapshot()

    def _instant(self):
        return self.now
