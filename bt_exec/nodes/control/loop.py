"""What Repeat and ForEach share: each turn makes the child's finished nodes new (law 9)."""

from abc import abstractmethod
from dataclasses import dataclass

from py_trees.behaviour import Behaviour
from py_trees.common import Status

from bt_exec.sdk.node import Node

MOST_TURNS_IN_A_TICK = 1_000


class Loop(Node):
    """Fails when a turn fails. A turn starts only when the last one's calls have settled."""

    fails_with_its_child = True
    starts_over = True

    @dataclass
    class Memory:
        turn: int = 0
        is_in_a_turn: bool = False
        turn_is_over: bool = False
        next_turn: int | None = None
        size: int | None = None

    def __init__(self, name: str, child: Behaviour, version: int) -> None:
        super().__init__(name, [child], version=version)
        self.child = child

    @abstractmethod
    def has_turn(self, turn: int) -> bool: ...

    def begin_turn(self) -> None:
        """Called before the first tick of each turn."""

    def take_a_breath(self) -> None:
        """Many turns have passed in one tick, so let the step end and go on in the next."""
        self.context.clock.reached(self.context.after(1))

    def activation(self) -> int:
        turn: int = self.memory.turn
        return turn

    def update(self) -> Status:
        context, memory = self.context, self.memory
        for _ in range(MOST_TURNS_IN_A_TICK):
            if not memory.is_in_a_turn:
                if not self.has_turn(memory.turn + memory.turn_is_over):
                    return Status.SUCCESS
                if memory.turn_is_over:
                    is_time = memory.next_turn is None or context.clock.reached(memory.next_turn)
                    if not (is_time and context.is_calm(self.child)):
                        return Status.RUNNING
                    if not self.site.undoable:
                        context.forget(self.child)
                    context.layout.renew(self.child)
                    memory.turn, memory.turn_is_over = memory.turn + 1, False
                memory.is_in_a_turn = True
                self.begin_turn()
            status = self.run(self.child)
            if status is not Status.SUCCESS:
                return status
            memory.is_in_a_turn, memory.turn_is_over = False, True
        self.take_a_breath()
        return Status.RUNNING

    def rewind(self) -> None:
        """Earlier turns were undone too. Those calls that still stand give their results again."""
        super().rewind()
        self.memory = self.Memory(size=self.memory.size)
        self.context.layout.renew(self.child)
