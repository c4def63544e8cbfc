"""Finally: a clean-up that runs however its body ends."""

from dataclasses import dataclass

from py_trees.behaviour import Behaviour
from py_trees.common import Status

from bt_exec.sdk import FAILURE, RUNNING, SUCCESS, Facts, Node, Site, stop


class Finally(Node):
    """Runs `cleanup` once, after `body` has ended or been stopped and its calls have settled.

    It succeeds if both do. A clean-up that fails is escalated.
    """

    fails_with_its_child = True

    @dataclass
    class Memory:
        body_ended: bool = False
        why_failed: str | None = None
        tries: int = 0

    def __init__(
        self, body: Behaviour, cleanup: Behaviour, *, name: str = "finally", version: int = 0
    ) -> None:
        super().__init__(name, [body, cleanup], version=version)
        self.body, self.cleanup = body, cleanup

    def enclose(self, child: Site) -> None:
        if child.node is self.body:
            child.ignore_turns()
        else:
            child.is_a_clean_up = True

    def activation(self) -> int:
        """Each try of the body under a Retry gets its own clean-up, unless that is irreversible."""
        tries: int = self.memory.tries
        return tries

    def diagram_facts(self) -> Facts:
        return {"note": "the second always runs"}

    def update(self) -> Status:
        context, memory = self.context, self.memory
        if not memory.body_ended:
            status = self.run(self.body)
            if status is RUNNING:
                return status
            self._end_body(context.why if status is FAILURE else None)
        if not context.subtrees.is_calm(self.body):
            return RUNNING
        status = self.run(self.cleanup)
        if status is FAILURE:
            context.undo.escalate(self, f"the clean-up failed: {context.why}")
        elif status is SUCCESS and memory.why_failed is not None:
            return self.fail(memory.why_failed)
        return status

    def halt(self) -> None:
        if not self.memory.body_ended:
            self._end_body(f"{self.name} was stopped")
            stop(self.body)
        self.context.subtrees.unwind(self)

    def reopen(self) -> None:
        super().reopen()
        # If only the clean-up failed, it goes on from where it was.
        if not self.memory.body_ended or self.memory.why_failed is not None:
            self._begin_another_try()

    def rewind(self) -> None:
        super().reopen()
        self._begin_another_try()

    def _begin_another_try(self) -> None:
        if self._is_irreversible:
            self.memory = self.Memory(tries=self.memory.tries)
        else:
            self.memory = self.Memory(tries=self.memory.tries + 1)
            self.context.subtrees.renew(self.cleanup)

    @property
    def _is_irreversible(self) -> bool:
        tools = (node.site.tool for node in self.cleanup.iterate() if isinstance(node, Node))
        return any(tool and tool.effect == "irreversible" for tool in tools)

    def _end_body(self, why_failed: str | None) -> None:
        self.memory.body_ended, self.memory.why_failed = True, why_failed
