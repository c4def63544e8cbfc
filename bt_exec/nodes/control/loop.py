"""Loop: the base of Repeat, ForEach and users' loops. Each turn makes new calls (law 9)."""

from abc import abstractmethod
from dataclasses import dataclass

from py_trees.behaviour import Behaviour
from py_trees.common import Status

from bt_exec.model.errors import DefinitionError, Error
from bt_exec.sdk import RUNNING, SUCCESS, Node

MOST_TURNS_IN_A_TICK = 1_000


class Loop(Node):
    """Runs its child while `has_turn` says so, and fails when a turn fails.

    A turn starts only when the last one's calls have settled.
    """

    fails_with_its_child = True
    starts_over = True

    @dataclass
    class Memory:
        turn: int = 0
        is_in_a_turn: bool = False
        turn_is_over: bool = False
        next_turn: int | None = None
        size: int | None = None
        taken: int = 0
        """How many turns it had begun when it last went back to the first."""

    def __init__(self, name: str, child: Behaviour, *, version: int = 0) -> None:
        super().__init__(name, [child], version=version)
        if not issubclass(self.Memory, Loop.Memory):
            raise DefinitionError(f"{name}: a loop's Memory must subclass bt.Loop.Memory.")
        self.child = child

    @abstractmethod
    def has_turn(self, turn: int) -> bool:
        """Whether there is a turn of this number, from 0. It is not asked again after an undo."""

    def begin_turn(self) -> None:
        """Called before the first tick of each turn."""

    def take_a_breath(self) -> None:
        """Many turns have passed in one tick, so let the step end and go on in the next."""
        self.context.clock.reached(self.context.instant + 1)

    def activation(self) -> int:
        turn: int = self.memory.turn
        return turn

    def update(self) -> Status:
        context, memory = self.context, self.memory
        for _ in range(MOST_TURNS_IN_A_TICK):
            if not memory.is_in_a_turn:
                turn = memory.turn + memory.turn_is_over
                if turn >= memory.taken and not self._is_a_turn(turn):
                    return SUCCESS
                if memory.turn_is_over:
                    is_time = memory.next_turn is None or context.clock.reached(memory.next_turn)
                    if not (is_time and context.subtrees.is_calm(self.child)):
                        return RUNNING
                    with context.subtrees.new_turn(self.child):
                        memory.turn, memory.turn_is_over = turn, False
                memory.is_in_a_turn = True
                self.begin_turn()
            status = self.run(self.child)
            if status is not SUCCESS:
                return status
            memory.is_in_a_turn, memory.turn_is_over = False, True
        self.take_a_breath()
        return RUNNING

    def _is_a_turn(self, turn: int) -> bool:
        answer: object = self.has_turn(turn)
        if answer is None or isinstance(answer, Status):
            raise Error(f"has_turn() returned {answer}. Return True or False.")
        return bool(answer)

    def rewind(self) -> None:
        """Earlier turns were undone too. In each, only what was undone runs again."""
        super().rewind()
        memory = self.memory
        begun = memory.turn + (memory.is_in_a_turn or memory.turn_is_over)
        self.memory = self.Memory(size=memory.size, taken=max(memory.taken, begun))
