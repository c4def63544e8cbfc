"""Which rounds need no commit of their own, so that a control loop takes one a cycle.

A round may ride with the next if a crash that loses it does no harm: it holds only the outcomes of
calls that a loop could as well make again, timers and pruning. Nothing outside has heard of it, and
whatever depends on it is committed with it (law 8).
"""

import threading
import time

from bt_exec.kernel.round import Round
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import CallRecord
from bt_exec.ledger.events import AttemptEnded, Command, Send

LONGEST_LAG_SECONDS = 0.1
OUTCOME_SECONDS = 0.005
"""A sample that comes so soon after a loop's call waits for its outcome, to share a commit."""
READER_SECONDS = 1
"""How long a reader waits for an engine that is blocked. Then it sees what is committed."""

_ROUTINE = frozenset({
    "attempt.ended", "call.done", "call.proposed", "run.ticked", "driver.advanced", "store.trimmed",
    # Of an outcome that a reducer takes. A signal from outside begins with `signal.received`.
    "signal.accepted", "signal.ignored", "world.changed",
})  # fmt: skip


class Riding:
    """For the engine's thread, but for `until` and `wait_for_the_commit`."""

    def __init__(self, round: Round) -> None:
        self._round = round
        self._must_commit = False
        self._checked = 0
        self._committed = threading.Event()
        self._committed.set()
        self.until: float | None = None
        """When the steps that ride must be committed at the latest. None if there are none."""
        self.outcome_due = 0.0

    def note_sent(self, commands: list[Command], in_flight: int) -> None:
        """Only a lone call is waited for. A busy unit's commits are shared anyway."""
        is_alone = len(commands) == in_flight == 1
        if is_alone and isinstance(send := commands[0], Send) and self._is_harmless(send):
            self.outcome_due = time.monotonic() + OUTCOME_SECONDS

    def note(self, report: AttemptEnded) -> None:
        """Before its step, in which the loop may forget the call."""
        self._must_commit = self._must_commit or not self._is_harmless(report)

    def insist(self) -> None:
        self._must_commit = True

    def may_wait(self) -> bool:
        """At the end of a round. If so, it stays open and the next round's steps are added."""
        entries, now = self._round.entries, time.monotonic()
        if (
            self._must_commit
            or self._round.commands
            or not entries
            or now >= (self.until or now + 1)
        ):
            return False
        if not all(entry.kind in _ROUTINE for entry in entries[self._checked :]):
            return False
        if self.until is None:
            self._committed, self.until = threading.Event(), now + LONGEST_LAG_SECONDS
        self._checked = len(entries)
        return True

    def close(self) -> None:
        """The round is about to be committed."""
        self._must_commit, self._checked = False, 0

    def arrive(self) -> None:
        """The round has been committed, or never will be."""
        self.until = None
        self._committed.set()

    def wait_for_the_commit(self) -> None:
        self._committed.wait(READER_SECONDS)

    def _is_harmless(self, attempt: AttemptEnded | Send) -> bool:
        state = self._round.state
        call = state.look(CallRecord, keys.call(attempt.run, attempt.call))
        if call is None or call.undoes or call.tool not in self._round.program.contracts:
            return False
        tool = self._round.program.contracts[call.tool].tool
        # A reasoner is never asked again for an answer that it has given (law 18).
        if tool.is_reasoner or not tool.is_harmless_to_repeat:
            return False
        is_in_a_loop = state.get(keys.stash(call.run, call.path, call.id, keys.CALL_MARK))
        return is_in_a_loop is not None
