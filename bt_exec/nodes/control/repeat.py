"""Repeat: runs a subtree again and again, with new calls each time."""

from py_trees.behaviour import Behaviour

from bt_exec.model.binding import Function, name_of
from bt_exec.model.clock import SECOND, Duration, span
from bt_exec.model.errors import DefinitionError, Error
from bt_exec.nodes.control.loop import MOST_TURNS_IN_A_TICK, Loop
from bt_exec.sdk import Facts, Site, in_words, is_true


class Repeat(Loop):
    """Runs its child `times` times, or for ever if that is None.

    `until` is asked between turns and ends the loop early. Turns start at least `every` apart.
    """

    def __init__(
        self,
        times: int | None,
        child: Behaviour,
        *,
        until: Function | None = None,
        every: Duration = 0,
        name: str = "repeat",
        version: int = 0,
    ) -> None:
        super().__init__(name, child, version=version)
        if times is not None and (not isinstance(times, int) or times < 0):
            raise DefinitionError(f"{name}: times is {times!r}. Give 0 or more, or None.")
        self.times = times
        self._function = until
        self._every = span(every, f"{name}: every")

    def prepare(self, site: Site) -> None:
        self._until = None if self._function is None else site.bind(self._function)

    def diagram_facts(self) -> Facts:
        notes = [] if self.times is None else ["once" if self.times == 1 else f"{self.times} times"]
        if self._function:
            notes.append(f"until {name_of(self._function, 'its guard holds')}")
        if self._every:
            notes.append(f"every {in_words(self._every / SECOND)}")
        return {"family": "loop", "note": ", ".join(notes) or "for ever"}

    def has_turn(self, turn: int) -> bool:
        if self.times is not None and turn >= self.times:
            return False
        return not (self._until and is_true(self._until, self.context))

    def begin_turn(self) -> None:
        if self._every:
            self.memory.next_turn = self.context.instant + self._every

    def take_a_breath(self) -> None:
        if self.times is None:
            raise Error(
                f"the tree never goes quiet: {MOST_TURNS_IN_A_TICK:,} turns passed with nothing to "
                "wait for. Give the loop every=, or a wait."
            )
        super().take_a_breath()
