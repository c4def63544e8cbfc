"""Simplex: an advanced side that is not trusted, and a fallback that is (law 17)."""

from dataclasses import dataclass

from py_trees.behaviour import Behaviour
from py_trees.common import Status

from bt_exec.kernel.node import Node, stop
from bt_exec.kernel.site import Site
from bt_exec.model.binding import Offer
from bt_exec.nodes.saga import Saga


class Simplex(Node):
    """If the advanced side fails, is refused or raises, the fallback takes over for good.

    The advanced side is undone first, unless the fallback is `immediate`. Functions in the
    fallback get the cause as `why`. The node fails once the fallback has run, because the job
    that it was given is not done.
    """

    @dataclass
    class Memory:
        why: str | None = None

    def __init__(
        self,
        *,
        advanced: Behaviour,
        fallback: Behaviour,
        immediate: bool = False,
        name: str = "simplex",
        version: int = 0,
    ) -> None:
        self.advanced = Saga(advanced, name="advanced")
        self.fallback = Saga(fallback, name="fallback")
        self.immediate = immediate
        super().__init__(name, [self.advanced, self.fallback], version=version)

    def enclose(self, child: Site) -> None:
        if child.node is self.fallback:
            child.no_reasoner = "a Simplex fallback"
            child.immediate |= self.immediate
            child.offer(Offer("why", None, lambda _: self.memory.why))

    def update(self) -> Status:
        context, memory = self.context, self.memory
        if memory.why is None:
            try:
                status = self.run(self.advanced)
            except Exception as error:
                self._switch(context.contain(error, self.advanced))
            else:
                if not self.advanced.is_aborted:
                    return status
                self._switch(context.why)
        if not (self.immediate or context.is_calm(self.advanced)):
            return Status.RUNNING
        status = self.run(self.fallback)
        if status is Status.RUNNING:
            return status
        if status is Status.FAILURE:
            context.escalate(self, f"{memory.why}; then the fallback failed: {context.why}")
            return status
        return self.fail(memory.why)

    def _switch(self, why: str) -> None:
        self.memory.why = why
        self.context.record(self, "simplex.switched", reason=why)
        if self.advanced.status is Status.RUNNING:
            stop(self.advanced)
