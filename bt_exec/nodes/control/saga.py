"""Saga: if its child fails or is aborted, what the child did is undone (law 11)."""

from collections.abc import Callable
from dataclasses import dataclass, field

from py_trees.behaviour import Behaviour
from py_trees.common import Status

from bt_exec.sdk import FAILURE, RUNNING, Facts, Node, Site, is_doomed, stop


class Saga(Node):
    """Lets calls in flight settle, undoes finished ones newest first, and only then fails.

    Nothing before an irreversible call that is done is undone. Being stopped while it runs
    aborts it; to pause a subtree instead, put it under `Subsume`.
    """

    @dataclass
    class Memory:
        began: int | None = None
        why_aborted: str | None = None
        undone: list[str] = field(default_factory=list)

    def __init__(self, child: Behaviour, *, name: str = "saga", version: int = 0) -> None:
        super().__init__(name, [child], version=version)
        self.child = child

    @property
    def is_aborted(self) -> bool:
        return self.memory.why_aborted is not None

    @property
    def is_committed(self) -> bool:
        began = self.memory.began
        return began is not None and self.context.undo.point_of_no_return(self) > began

    @property
    def is_clean(self) -> bool:
        began = self.memory.began
        return began is None or self.context.undo.escalation(self, began) is None

    def enclose(self, child: Site) -> None:
        child.undoable = True

    def diagram_facts(self) -> Facts:
        return {"note": "undoes on failure"}

    def wrapped_children(self) -> list[Behaviour]:
        return self.children

    def update(self) -> Status:
        context, memory = self.context, self.memory
        if memory.began is None:
            memory.began = context.position
        if not self.is_aborted:
            status = self.run(self.child)
            if status is not FAILURE:
                return status
            self._begin_undoing(context.why or f"{self.child.name} failed")
        # Aborted along with an outer saga, it also stops at that one's point of no return.
        scope = self._outermost_aborted()
        while context.subtrees.is_calm(self.child) and not context.undo.may_have_committed(scope):
            since = max(memory.began, context.undo.point_of_no_return(scope))
            path = context.undo.newest(self, since)
            if path is None:
                return self.fail(context.undo.escalation(self, memory.began) or memory.why_aborted)
            if path not in memory.undone:
                memory.undone.append(path)
        return RUNNING

    def is_doomed(self) -> bool:
        return self.is_aborted or is_doomed(self.child)

    def abort(self, reason: str) -> None:
        """Stop the child. The ticks that follow undo its work."""
        if not self.is_aborted:
            self._begin_undoing(reason)
            stop(self.child)

    def halt(self) -> None:
        self.abort(f"{self.name} was stopped")
        self.context.subtrees.unwind(self)

    def reopen(self) -> None:
        super().reopen()
        if self.child.status is FAILURE:
            # The saga may have been stopped while undoing, which hides this failure from above.
            self.context.subtrees.reopen(self.child)
        undone, self.memory = self.memory.undone, self.Memory(self.memory.began)
        self.context.undo.rewind(self.child, undone)

    def follow_renaming(self, new: Callable[[str], str]) -> None:
        self.memory.undone = [*map(new, self.memory.undone)]

    def _begin_undoing(self, reason: str) -> None:
        self.memory.why_aborted = reason
        self.context.record(self, "saga.aborted", reason=reason, since=self.memory.began)

    def _outermost_aborted(self) -> "Saga":
        found, above = self, self.parent
        while above is not None:
            found = above if isinstance(above, Saga) and above.is_aborted else found
            above = above.parent
        return found
