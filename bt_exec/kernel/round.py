"""A round is the steps that one commit holds. Every driver takes its steps through this.

The driver supplies the time, a store and a way to make attempts. What may go out when is decided
here, so no driver has a rule that another lacks:

    round.take(now, event)        for each input, and `hear` or `time_out` for each attempt
    round.take(now, advanced)     with the step that `next_step` gives, if it gives one
    round.close()                 store what this returns with `state.flush()`, and then act on it
"""

from collections.abc import Callable, Mapping

from bt_exec.kernel.build.program import Program
from bt_exec.kernel.flow.holdback import Holdback, Unread
from bt_exec.kernel.flow.slots import Slots
from bt_exec.kernel.state.live import State
from bt_exec.kernel.step import Agenda, agenda, step
from bt_exec.ledger.events import (
    Advanced,
    AttemptEnded,
    Command,
    Effects,
    Entry,
    Event,
    Lane,
    Reply,
    Send,
)
from bt_exec.ledger.facts import StorePruned, StoreTrimmed

_ENDS_OF_PRUNES = (StorePruned.KIND, StoreTrimmed.KIND)


class Round:
    """`observe` is told of each step, before the next is taken."""

    def __init__(
        self,
        program: Program,
        state: State,
        slots: Slots,
        holdback: Holdback | None = None,
        observe: Callable[[Event, Effects], None] | None = None,
    ) -> None:
        self.program, self.state, self.slots = program, state, slots
        self.holdback = holdback or Holdback()
        self._observe = observe
        self._agenda: Agenda | None = None
        self.entries: list[Entry] = []
        self.commands: list[Command] = []
        self.has_fired = False
        """A reflex has. Close the round soon, so that its response goes out."""
        self.pruned: list[Entry] = []
        """Its entries that end a prune, after which the ledger is to be swept."""

    @property
    def agenda(self) -> Agenda:
        if self._agenda is None:
            self._agenda = agenda(self.state)
        return self._agenda

    def take(self, now: int, event: Event) -> Reply:
        self._agenda = None
        effects = step(self.program, self.state, now, event)
        self.entries += effects.entries
        self.has_fired |= effects.has_fired
        if isinstance(event, Advanced):
            self.pruned += [entry for entry in effects.entries if entry.kind in _ENDS_OF_PRUNES]
        if effects.dequeued:
            self.holdback.observe(effects.dequeued)
        if self._observe:
            self._observe(event, effects)
        if effects.commands:
            for report in [*filter(None, map(self._admit, effects.commands))]:
                self.take(now, report)
        return effects.reply

    def hear(self, now: int, report: AttemptEnded) -> None:
        """An attempt has returned. After its timeout, only a *done* is still news."""
        if self.slots.end(report) or report.ending == "done":
            self.take(now, report)

    def time_out(self, now: int, report: AttemptEnded) -> None:
        """An attempt has outlived its timeout. It counts as running until it is heard."""
        self.slots.hang(report)
        self.take(now, report)

    def free(self, *, is_held: bool = False) -> dict[Lane, int]:
        """The slots that calls may take now. If the driver `is_held`, no ordinary call may."""
        # What is left by a round that a reflex has cut short may be a reason not to make a call.
        return (
            self.slots.free | {"ordinary": 0} if is_held or self.has_fired else {**self.slots.free}
        )

    def next_step(
        self, now: int, unread: Callable[[], Mapping[int, Unread]] = dict, *, is_held: bool = False
    ) -> Advanced | None:
        """The step in which timers fire and calls meet the gate, if there is work for one.

        `unread` gives the protective signals that wait in each of the driver's lines.
        """
        waiting, free = self.agenda, self.free(is_held=is_held)
        if not waiting.needs_a_step(now, free):
            return None
        advanced = self.holdback.advanced(self.state, free, unread())
        return advanced if waiting.needs_a_step(now, advanced.slots) else None

    def close(self) -> tuple[list[Entry], list[Command]]:
        """End this round, and begin the next."""
        made = self.entries, self.commands
        self.entries, self.commands, self.pruned, self.has_fired = [], [], [], False
        return made

    def _admit(self, command: Command) -> AttemptEnded | None:
        """Returns how an attempt ends that is not to be made."""
        if not isinstance(command, Send):
            for earlier in self.commands:
                if isinstance(earlier, Send) and earlier.key == command.key:
                    earlier.stop = True
        elif report := self.slots.obstacle(command):
            return report
        else:
            self.slots.take(command)
        self.commands.append(command)
        return None
