"""Finally: a clean-up that runs however its body ends."""

from dataclasses import dataclass

from py_trees.behaviour import Behaviour
from py_trees.common import Status

from bt_exec.kernel import sketch
from bt_exec.kernel.node import Node, stop
from bt_exec.kernel.site import Site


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
            child.loops = self.site.loops

    def activation(self) -> int:
        """Each try of the body under a Retry gets its own clean-up, unless that is irreversible."""
        tries: int = self.memory.tries
        return tries

    def diagram_facts(self) -> sketch.Row:
        return {"note": "the second always runs"}

    def update(self) -> Status:
        context, memory = self.context, self.memory
        if not memory.body_ended:
            status = self.run(self.body)
            if status is Status.RUNNING:
                return status
            memory.body_ended = True
            memory.why_failed = context.why if status is Status.FAILURE else None
        if not context.is_calm(self.body):
            return Status.RUNNING
        status = self.run(self.cleanup)
        if status is Status.FAILURE:
            context.escalate(self, f"the clean-up failed: {context.why}")
        elif status is Status.SUCCESS and memory.why_failed is not None:
            return self.fail(memory.why_failed)
        return status

    def halt(self) -> None:
        if not self.memory.body_ended:
            self.memory.body_ended, self.memory.why_failed = True, f"{self.name} was stopped"
            stop(self.body)
        self.context.unwind(self)

    def reopen(self) -> None:
        super().reopen()
        tools = (self.site.tree.site_of(node).tool for node in self.cleanup.iterate())
        if any(tool and tool.effect == "irreversible" for tool in tools):
            self.memory = self.Memory(tries=self.memory.tries)
        else:
            self.memory = self.Memory(tries=self.memory.tries + 1)
            self.context.layout.renew(self.cleanup)
