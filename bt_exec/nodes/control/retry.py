"""Retry: tries again what was refused or undone, and nothing that is done (law 9)."""

from dataclasses import dataclass

from py_trees.behaviour import Behaviour
from py_trees.common import Status

from bt_exec.model.clock import SECOND, Duration, span
from bt_exec.model.errors import DefinitionError
from bt_exec.model.values.edition import since_edition
from bt_exec.sdk import FAILURE, RUNNING, Facts, Node, in_words


class Retry(Node):
    """Gives its child up to `tries` tries, `pause` apart.

    With `tries=None` it never gives up. A child that fails at once is then tried again when
    something that it read changes, or polled if it has foreign leaves. Any other is tried again
    after at least a second.

    A stop, as by a preemption, gives it all its tries again. A crash or a suspension does not.
    """

    @dataclass
    class Memory:
        failures: int = 0
        next_try: int | None = None
        was_cut_short: bool = False
        resumed_at: int | None = None
        """When its first try since a stop began, until the next tick."""
        is_stopped_at_once: bool = False

    def __init__(
        self,
        tries: int | None,
        child: Behaviour,
        *,
        pause: Duration = 0,
        name: str = "retry",
        version: int = 0,
    ) -> None:
        super().__init__(name, [child], version=version)
        if tries is not None and (not isinstance(tries, int) or tries < 1):
            raise DefinitionError(f"{name}: tries is {tries!r}. Give 1 or more, or None.")
        self.child = child
        self.tries = tries
        self._pause = span(pause, f"{name}: pause")
        leaves = (node for node in child.iterate() if not node.children)
        self._has_foreign_leaves = not all(isinstance(leaf, Node) for leaf in leaves)

    def diagram_facts(self) -> Facts:
        tries = {None: "for ever", 1: "1 try"}.get(self.tries, f"{self.tries} tries")
        pause = f", {in_words(self._pause / SECOND)} apart" if self._pause else ""
        return {"family": "loop", "note": tries + pause}

    def wrapped_children(self) -> list[Behaviour]:
        return self.children

    def update(self) -> Status:
        context, memory = self.context, self.memory
        memory.resumed_at = None
        if memory.next_try is not None:
            if not (
                context.subtrees.is_calm(self.child) and context.clock.reached(memory.next_try)
            ):
                return RUNNING
            context.subtrees.reopen(self.child)
            memory.next_try, memory.is_stopped_at_once = None, False
            if not memory.failures and since_edition(2):
                memory.resumed_at = context.instant
        was_running = self.child.status is RUNNING
        status = self.run(self.child)
        if status is not FAILURE:
            return status
        memory.failures += not memory.was_cut_short
        memory.was_cut_short = False
        if self.tries is not None and memory.failures >= self.tries:
            return status
        is_endless = self.tries is None
        # A stock race that is won starts and stops its losers on every tick, which would spin.
        may_spin = (is_endless and was_running) or memory.is_stopped_at_once
        pause = max(self._pause, SECOND) if may_spin else self._pause
        memory.next_try = context.instant + pause
        if pause or not is_endless:
            context.record(self, "retry.scheduled", failures=memory.failures, reason=context.why)
            # Without a pause, other runs still get their turn between the tries.
            context.clock.reached(context.instant + (pause or 1))
        elif self._has_foreign_leaves:
            context.poll()
        return RUNNING

    def halt(self) -> None:
        self.memory.failures = 0
        # Between tries the child's statuses say what to reopen, so they are left alone.
        if self.memory.next_try is None:
            super().halt()
            # A saga that is stopped fails for that alone, which is no try of the new series.
            self.memory.was_cut_short |= self.context.subtrees.is_aborting(self.child)
            is_at_once = self.memory.resumed_at == self.context.instant
            self.memory.is_stopped_at_once = is_at_once and self.memory.was_cut_short

    def reopen(self) -> None:
        super().reopen()
        self.memory = self.Memory()
